import { readdirSync, readFileSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Client as ClientV2, StreamableHTTPClientTransport as HttpV2 } from "@modelcontextprotocol/client";
import { StdioClientTransport as TransportV2 } from "@modelcontextprotocol/client/stdio";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as TransportV1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as HttpV1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { expect, onTestFinished, vi } from "vitest";
import { createApp, operations } from "../../src/app.ts";
import { mcpEndpoint } from "../../src/mcp/http.ts";
import { servedSettings } from "../../src/mcp/served-settings.ts";
import { binary, startAlmanac } from "../support/cli.ts";
import { byEngine, duckdb, newStore } from "../support/store.ts";

const identity = { name: "almanac-tests", version: "1.0.0" };
const clients = {
  v1: () => [new ClientV1(identity), TransportV1, HttpV1],
  v2: () => [new ClientV2(identity, { versionNegotiation: { mode: { pin: "2026-07-28" } } }), TransportV2, HttpV2],
  "v2 with the older handshake": () => [new ClientV2(identity), TransportV2, HttpV2],
};
export const clientKinds = Object.keys(clients);

/** Would run for days. */
export const ENDLESS_QUERY = byEngine({
  duckdb: "select sum(hash(a.range + b.range)) from range(100000000) a, range(100000000) b",
  postgres: "select max(i) from (select generate_series(1, 1000000000000) as i) t",
});

/** Starts `almanac mcp` under an official client, away from the store's folder. */
export async function connect(args, { kind = "v2", cwd = tmpdir(), env } = {}) {
  const [client, Transport] = clients[kind]();
  onTestFinished(() => client.close());
  await client.connect(new Transport({ command: process.execPath, args: [binary, "mcp", ...args], cwd, env }));
  return using(client, kind);
}

const ENDPOINT = "http://localhost/mcp";

/** The HTTP endpoint in this process, with no socket. `as` connects an official client to it. */
export async function serve({ path }, given = {}) {
  const { settings, cwd } = servedSettings({ given: { store: path, ...given } });
  const app = await createApp(settings);
  const endpoint = mcpEndpoint({ operations, invoke: app.invoke, settings, cwd });
  onTestFinished(() => endpoint.close().then(app.close));
  const fetchAs =
    ({ access = "admin", user } = {}) =>
    (url, init) =>
      endpoint.fetch(new Request(url, init), { access, user });

  async function as({ kind = "v2", ...caller } = {}) {
    const [client, , Transport] = clients[kind]();
    onTestFinished(() => client.close());
    await client.connect(new Transport(new URL(ENDPOINT), { fetch: fetchAs(caller) }));
    // A client checks each result against the output schema that it was listed with.
    await client.listTools();
    return using(client, kind);
  }

  /** One request of revision 2026-07-28, as it is on the wire. Gives the JSON-RPC response. */
  async function request(method, params = {}, { extensions = {}, ...caller } = {}) {
    const name = params.name ?? params.uri ?? params.taskId;
    const _meta = {
      "io.modelcontextprotocol/protocolVersion": "2026-07-28",
      "io.modelcontextprotocol/clientInfo": identity,
      "io.modelcontextprotocol/clientCapabilities": { extensions },
    };
    const response = await fetchAs(caller)(ENDPOINT, {
      method: "POST",
      headers: {
        "content-type": "application/json",
        accept: "application/json, text/event-stream",
        "mcp-protocol-version": "2026-07-28",
        "mcp-method": method,
        ...(name && { "mcp-name": name }),
      },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params: { ...params, _meta } }),
    });
    return response.json();
  }
  return { as, request };
}

/** A client of a server in this process. */
export async function clientOf(made, { kind, ...given } = {}) {
  return (await serve(made, given)).as({ kind });
}

function using(client, kind) {
  const call = (name, input = {}, options = {}) =>
    client.callTool({ name, arguments: input }, ...(kind === "v1" ? [undefined, options] : [options]));
  const answer = async (name, input, options) => {
    const result = await call(name, input, options);
    expect(result.isError && result.content[0].text).toBeUndefined();
    return result.structuredContent;
  };
  const operation = (name, input) => call("operation_call", { operation: name, input });
  return { client, call, answer, operation, tools: async () => (await client.listTools()).tools };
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

/** Every file and folder with its content, but for the store's working state, which reads may write. */
export function contentsOf(folder) {
  const names = readdirSync(folder, { recursive: true }).filter((name) => !name.startsWith("shop.duckdb.state"));
  const content = (path) => (statSync(path).isFile() ? readFileSync(path, "base64") : "folder");
  return Object.fromEntries(names.map((name) => [name, content(join(folder, name))]));
}
