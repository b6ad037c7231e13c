import { tmpdir } from "node:os";
import { Client as ClientV2 } from "@modelcontextprotocol/client";
import { StdioClientTransport as TransportV2 } from "@modelcontextprotocol/client/stdio";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as TransportV1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { expect, onTestFinished, vi } from "vitest";
import { binary, startAlmanac } from "../support/cli.ts";
import { duckdb, newStore } from "../support/store.ts";

const identity = { name: "almanac-tests", version: "1.0.0" };
const clients = {
  v1: () => [new ClientV1(identity), TransportV1],
  v2: () => [new ClientV2(identity, { versionNegotiation: { mode: { pin: "2026-07-28" } } }), TransportV2],
  "v2 with the older handshake": () => [new ClientV2(identity), TransportV2],
};
export const clientKinds = Object.keys(clients);

/** Would run for days. */
export const ENDLESS_QUERY = "select sum(hash(a.range + b.range)) from range(100000000) a, range(100000000) b";

/** Starts `almanac mcp` under an official client, away from the store's folder. */
export async function connect(args, { kind = "v2", cwd = tmpdir(), env } = {}) {
  const [client, Transport] = clients[kind]();
  onTestFinished(() => client.close());
  await client.connect(new Transport({ command: process.execPath, args: [binary, "mcp", ...args], cwd, env }));
  const call = (name, input = {}, options = {}) =>
    client.callTool({ name, arguments: input }, ...(kind === "v1" ? [undefined, options] : [options]));
  const answer = async (name, input, options) => {
    const result = await call(name, input, options);
    expect(result.isError && result.content[0].text).toBeUndefined();
    return result.structuredContent;
  };
  return { client, call, answer, tools: async () => (await client.listTools()).tools };
}

/** Starts `almanac mcp` with nothing between the test and its pipes. */
export async function rawServer(args, options) {
  const server = startAlmanac(["mcp", ...args], options);
  const messages = () => server.output.stdout.split("\n").slice(0, -1).map(JSON.parse);
  const send = (message) => server.child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  let lastId = 0;
  const start = (method, params) => {
    send({ id: ++lastId, method, params });
    return lastId;
  };
  const request = (method, params) => {
    const id = start(method, params);
    return eventually(() => messages().find((message) => message.id === id));
  };
  await request("initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: identity });
  send({ method: "notifications/initialized" });
  return { ...server, messages, start, request };
}

export const eventually = (check) => vi.waitUntil(check, { timeout: 60_000, interval: 20 });

export function expectFailure(result, code, ...fragments) {
  expect(result.content[0].text).toMatch(new RegExp(`^${code}: `));
  expect(result).toMatchObject({ isError: true, structuredContent: { error: { code } } });
  for (const fragment of fragments) {
    expect(result.content[0].text).toContain(fragment);
    expect(result.structuredContent.error.message).toContain(fragment);
  }
}

export const SPEND_SQL = "select customer, sum(amount)::integer as total_spend from sales group by customer";

/** Three sales, and the process `spend` run on 5 March 2025: customer 1 has spent 7, and customer 2 has spent 5. */
export async function shop() {
  const made = await newStore();
  const sales = "customer,amount,sold_at\n1,3,2025-03-01 10:00\n1,4,2025-03-02 10:00\n2,5,2025-03-03 10:00\n";
  await made.load("sales", sales, { time: "sold_at" });
  const descriptions = { total_spend: "Lifetime revenue from the customer" };
  await made.store.process.define({ name: "spend", entity: ["customer"], sql: SPEND_SQL, descriptions });
  await made.store.process.run({ at: "2025-03-05" });
  made.write("labels.csv", "customer,ts\n2,2025-03-06\n1,2025-03-06\n");
  return { ...made, args: ["--store", made.path] };
}

export const lookUp = { features: ["total_spend"], keys: [{ customer: 1 }] };
export const trainingSet = { spine: "labels.csv", time: "ts", features: ["total_spend"] };

/** Waits until another program holds the store, as a writer that tries to open it finds. */
export function untilHeld(path) {
  const isLocked = (error) => /Could not set lock/.test(error.message) || Promise.reject(error);
  return eventually(() => duckdb("select 1", path).then(() => false, isLocked));
}
