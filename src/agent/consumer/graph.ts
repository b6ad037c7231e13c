import { Annotation, END, START, StateGraph } from "@langchain/langgraph";
import type { Skill } from "../../skills/skill-file.ts";
import type { Hit } from "../../vector/hits.ts";
import { search } from "../../vector/search.ts";
import { answerDataset } from "./answer-dataset.ts";
import { answerDefinition } from "./answer-definition.ts";
import { answerNone } from "./answer-none.ts";
import { answerSearch } from "./answer-search.ts";
import type { Catalog } from "./catalog.ts";
import { type Focus, type Intent, type Reply } from "./reply.ts";
import { type Route, routerOf } from "./router.ts";
import { tokensOf } from "./tokens.ts";

const answerers = {
  search: answerSearch,
  definition: answerDefinition,
  dataset: answerDataset,
  none: answerNone,
} as const;
type ServedIntent = keyof typeof answerers;

/** The other intents are all about one object, and its definition holds their main facts. */
function servedAs(intent: Intent): ServedIntent {
  return intent in answerers ? (intent as ServedIntent) : "definition";
}

/** How many hits are checked for being named in the question. */
const CANDIDATES = 200;

const State = Annotation.Root({
  question: Annotation<string>(),
  focus: Annotation<Focus>(),
  hits: Annotation<Hit[]>(),
  route: Annotation<Route>(),
  intent: Annotation<ServedIntent>(),
  reply: Annotation<Reply>(),
});
type Turn = typeof State.State;

export type Consumer = (turn: Pick<Turn, "question" | "focus">) => Promise<Pick<Turn, "intent" | "reply" | "focus">>;

/** The graph: look the question's words up, route by the skills' phrasings, then answer in the intent's node. */
export function consumerOf(skills: readonly Skill[], catalog: Catalog): Consumer {
  const router = routerOf(skills);
  const answerNode =
    (intent: ServedIntent) =>
    async ({ route, focus }: Turn): Promise<Partial<Turn>> => {
      const reply = await answerers[intent](route, catalog);
      return { reply, focus: { ...focus, ...reply.focus } };
    };
  const graph = new StateGraph(State)
    .addNode("lookUp", async ({ question }) => {
      const { hits } = await catalog(search, { query: question, limit: CANDIDATES });
      return { hits };
    })
    .addNode("router", ({ question, hits, focus }) => {
      const route = router({ tokens: tokensOf(question), hits, focus });
      return { route, intent: servedAs(route.intent) };
    })
    .addNode("search", answerNode("search"))
    .addNode("definition", answerNode("definition"))
    .addNode("dataset", answerNode("dataset"))
    .addNode("none", answerNode("none"))
    .addEdge(START, "lookUp")
    .addEdge("lookUp", "router")
    .addConditionalEdges("router", ({ intent }) => intent, Object.keys(answerers) as ServedIntent[])
    .addEdge("search", END)
    .addEdge("definition", END)
    .addEdge("dataset", END)
    .addEdge("none", END)
    .compile();
  return (turn) => graph.invoke(turn);
}
