import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import type { ReadableStream } from "node:stream/web";
import type { BodyAllowance } from "./allowance.ts";
import { readJsonBytes } from "./body.ts";
import type { Exchange } from "./exchange.ts";

/** Lets a handler of web requests answer, with the body's limits applied and without the caller's credentials. */
export async function answerWith(
  exchange: Exchange,
  limit: BodyAllowance,
  handle: (request: Request) => Promise<Response>,
): Promise<void> {
  const { request, response, signal } = exchange;
  const { method, url } = request;
  const headers = Object.entries(request.headers).flatMap(([name, value]): [string, string][] =>
    name !== "authorization" && typeof value === "string" ? [[name, value]] : [],
  );
  const body = method === "POST" ? await readJsonBytes(exchange, limit) : undefined;
  const answer = await handle(new Request(`http://localhost${url}`, { method, headers, body, signal }));
  response.writeHead(answer.status, Object.fromEntries(answer.headers));
  if (!answer.body) return void response.end();
  response.flushHeaders();
  await pipeline(Readable.fromWeb(answer.body as ReadableStream), response, { signal });
}
