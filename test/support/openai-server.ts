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

/** `pieces` are texts, and functions to wait for between them. With `breaks`, the stream never says that it is done. */
async function streamTo(response, { pieces, breaks, ...reply }) {
  const send = (delta, finish_reason = null) => {
    const chunk = { id: "c", object: "chat.completion.chunk", choices: [{ index: 0, delta, finish_reason }] };
    response.write(`data: ${JSON.stringify(chunk)}\n\n`);
  };
  response.writeHead(200, { "content-type": "text/event-stream" });
  send({ role: "assistant", content: "" });
  const { content, tool_calls = [] } = completionOf(reply).choices[0].message;
  const inBits = (text) => text?.match(/.{1,3}/gsu) ?? [];
  for (const piece of pieces ?? [content]) {
    if (typeof piece === "function") await piece();
    else for (const bit of inBits(piece)) send({ content: bit });
  }
  for (const [index, { function: called, ...call }] of tool_calls.entries()) {
    send({ tool_calls: [{ index, ...call, function: { name: called.name, arguments: "" } }] });
    for (const bit of inBits(called.arguments)) send({ tool_calls: [{ index, function: { arguments: bit } }] });
  }
  if (!breaks) send({}, "stop");
  response.end(breaks ? "" : "data: [DONE]\n\n");
}

function embeddingsOf(vectors, { encoding_format }) {
  const encode = (vector) =>
    encoding_format === "base64" ? Buffer.from(Float32Array.from(vector).buffer).toString("base64") : vector;
  return { object: "list", data: vectors.map((vector, index) => ({ index, embedding: encode(vector) })) };
}

/**
 * An OpenAI-compatible server on loopback, for one test. `script(body, index)` says how to answer each request:
 * `{ content }`, `{ calls: [{ name, input }] }`, `{ vectors }`, `{ status, message, headers }`, `{ raw }` or `{ hang: true }`.
 * A request for a stream gets one, three characters at a time, unless the reply has `whole`.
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
    if (body.stream && !(reply.status || reply.raw || reply.whole)) return await streamTo(response, reply);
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
