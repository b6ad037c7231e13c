import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";

function completionOf({ content = null, calls = [] }) {
  const tool_calls = calls.map(({ name, input }, index) => ({
    id: `call_${index}`,
    type: "function",
    function: { name, arguments: typeof input === "string" ? input : JSON.stringify(input) },
  }));
  const message = { role: "assistant", content, ...(calls.length > 0 && { tool_calls }) };
  return { id: "c", object: "chat.completion", choices: [{ index: 0, message, finish_reason: "stop" }] };
}

function embeddingsOf(vectors, { encoding_format }) {
  const encode = (vector) =>
    encoding_format === "base64" ? Buffer.from(Float32Array.from(vector).buffer).toString("base64") : vector;
  return { object: "list", data: vectors.map((vector, index) => ({ index, embedding: encode(vector) })) };
}

/**
 * An OpenAI-compatible server on loopback, for one test. `script(body, index)` says how to answer each request:
 * `{ content }`, `{ calls: [{ name, input }] }`, `{ vectors }`, `{ status, message, headers }`, `{ raw }` or `{ hang: true }`.
 */
export async function scriptedServer(script) {
  const requests = [];
  const load = { now: 0, most: 0 };
  const server = createServer(async (request, response) => {
    const body = await json(request);
    const index = requests.push({ ...body, path: request.url, authorization: request.headers.authorization }) - 1;
    load.most = Math.max(load.most, ++load.now);
    response.on("close", () => load.now--);
    const reply = await script(body, index);
    if (reply.hang) return;
    response.writeHead(reply.status ?? 200, { "content-type": "application/json", ...reply.headers });
    const answer = reply.vectors ? embeddingsOf(reply.vectors, body) : completionOf(reply);
    response.end(reply.raw ?? JSON.stringify(reply.status ? { error: { message: reply.message ?? "No." } } : answer));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => {
    server.close().closeAllConnections();
  });
  return { url: `http://127.0.0.1:${server.address().port}/v1`, requests, load };
}
