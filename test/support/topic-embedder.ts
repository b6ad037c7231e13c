import { scriptedServer } from "./openai-server.ts";

const TOPICS = [/revenue|income|amount/i, /weather|rain/i, /churn|leav/i, /secret/i];

/** One dimension for each topic, and then one for texts with none. */
function topicsOf(text) {
  const topics = TOPICS.map((topic) => Number(topic.test(text)));
  return [...topics, topics.includes(1) ? 0 : 1];
}

/** An embedding endpoint that knows a few synonyms. `interfere` may answer in its place; `sent()` takes the texts so far. */
export async function topicEmbedder(interfere = async () => undefined) {
  const server = await scriptedServer(
    async (body, index) => (await interfere(body, index)) ?? { vectors: body.input.map(topicsOf) },
  );
  let taken = 0;
  const sent = () => {
    const texts = server.requests.slice(taken).flatMap(({ input }) => input);
    taken = server.requests.length;
    return texts;
  };
  return { ...server, sent, options: { embeddingUrl: server.url, embeddingModel: "topics" } };
}
