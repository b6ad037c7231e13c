import { existsSync, readFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { startServer } from "../../src/http/server.ts";
import { factStore, mar } from "../support/facts.ts";
import { engine, newStore } from "../support/store.ts";

export const JSON_BODY = { "content-type": "application/json" };
export const PARQUET = "application/vnd.apache.parquet";
/** Would run for days. */
export const ENDLESS = { sql: "select sum(hash(a.range + b.range)) from range(100000000) a, range(100000000) b" };

export const eventually = (check) => vi.waitUntil(check, { timeout: 60_000, interval: 10 });

let built;

/** The process `p`, in which `a` is 1 from March 1 and 2 from March 5, and `b` is 7 until then. */
export async function smallStore() {
  if (built) {
    const context = await newStore();
    for (const [name, bytes] of built) context.write(name, bytes);
    return context;
  }
  const context = await factStore([
    ["a", 1, mar(1)],
    ["b", 7, mar(1)],
    ["a", 2, mar(5)],
  ]);
  // Copying the files is quicker than building them again.
  const files = engine === "duckdb" ? ["shop.duckdb", "facts.csv"] : undefined;
  built = files?.map((name) => [name, readFileSync(join(context.folder, name))]);
  return context;
}

/** Begins a request to a server on this machine. `fetch` would not let a test set Host. */
export function begin(port, path, { method = "POST", headers = {} } = {}) {
  const sent = request({ host: "127.0.0.1", port, path, method, headers, agent: false });
  const answer = new Promise((resolve, reject) => {
    sent.on("error", reject).on("response", (response) => {
      response.toArray().then((chunks) => {
        const bytes = Buffer.concat(chunks);
        const isJson = response.headers["content-type"] === "application/json" && bytes.length > 0;
        const { statusCode: status, headers: received } = response;
        resolve({ status, headers: received, bytes, body: isJson ? JSON.parse(bytes) : bytes.toString() });
      }, reject);
    });
  });
  answer.catch(() => undefined);
  return { sent, answer };
}

/** Serves a test's store in this process, on a free port. */
export async function serve({ path, folder }, settings = {}) {
  const auditLog = join(folder, "audit.log");
  const server = await startServer({ given: { store: path, port: 0, auditLog, ...settings } });
  let closing;
  const close = () => (closing ??= server.close());
  onTestFinished(close);
  const port = Number(new URL(server.url).port);
  const send = (target, body, options) => {
    const { sent, answer } = begin(port, target, options);
    sent.end(body);
    return Object.assign(answer, { leave: () => sent.destroy() });
  };
  const get = (target, headers) => send(target, undefined, { method: "GET", headers });
  const metric = async (start) => {
    const line = (await get("/metrics")).body.split("\n").find((each) => each.startsWith(start));
    return Number(line?.split(" ").at(-1) ?? 0);
  };
  const lines = () => (existsSync(auditLog) ? readFileSync(auditLog, "utf8").split("\n").slice(0, -1) : []);
  return {
    port,
    url: `http://127.0.0.1:${port}`,
    auditLog,
    close,
    send,
    get,
    metric,
    call: (name, input = {}, headers = {}) =>
      send(`/api/${name}`, JSON.stringify(input), { headers: { ...JSON_BODY, ...headers } }),
    invoke: (body, headers = {}) =>
      send(`${settings.pathPrefix ?? ""}/invoke`, JSON.stringify(body), { headers: { ...JSON_BODY, ...headers } }),
    /** The request for the metrics is itself one. */
    untilBusyWith: (count) => eventually(async () => (await metric("almanac_http_requests_in_flight")) === count + 1),
    audited: () => lines().map((line) => JSON.parse(line)),
  };
}

export async function expectFailure(answer, status, code, ...fragments) {
  const found = await answer;
  expect({ status: found.status, ...found.body.error }).toMatchObject({ status, code });
  for (const fragment of fragments) expect(found.body.error.message).toContain(fragment);
  return found;
}

export function eventsOf(text) {
  return [...text.matchAll(/^event: (\w+)\ndata: (.*)\n\n/gm)].map(([, event, data]) => [event, JSON.parse(data)]);
}
