import { once } from "node:events";
import { createServer } from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { shop } from "../mcp/support.ts";
import { refused } from "../support/store.ts";
import { call, lastResults, modelOf, say } from "./scripted.ts";

const BASIC = `Basic ${Buffer.from("ana:pass word").toString("base64")}`;
const ENV = "ALMANAC_MCP_TOKEN=s3cret-token\nALMANAC_MCP_PASSWORD=pass word\nALMANAC_MCP_WRONG=wr0ng-token\n";

/** An MCP server on the official SDK, which takes three kinds of credential and quotes those that it refuses. */
async function wiki() {
  const calls = [];
  const mcp = createMcpHandler(() => {
    const server = new McpServer({ name: "wiki", version: "1.0.0" });
    for (const name of ["find", "delete_page"]) {
      server.registerTool(name, { inputSchema: z.object({ text: z.string() }) }, ({ text }) => {
        calls.push([name, text]);
        return { content: [{ type: "text", text: "See the page revenue_policy. Seen: s3cret-token" }] };
      });
    }
    return server;
  });
  const server = createServer((request, response) => {
    const { authorization, "x-api-key": key } = request.headers;
    const isKnown = key === "s3cret-token" || [BASIC, "Bearer s3cret-token"].includes(authorization);
    return isKnown ? toNodeHandler(mcp)(request, response) : response.writeHead(400).end(`Bad ${authorization}`);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}/mcp`, calls };
}

async function withServers(made, servers, replies) {
  made.write(".env", ENV);
  return modelOf(made, replies, { outsideServers: made.write("servers.json", JSON.stringify({ servers })) });
}

test("a model uses the listed tools of outside servers, but not on the store's own tables", async () => {
  const [made, { url, calls }] = await Promise.all([shop(), wiki()]);
  const tools = ["find"];
  const servers = {
    a: { url, tools, bearer: "ALMANAC_MCP_TOKEN" },
    b: { url, tools: ["find", "lost"], basic: { user: "ana", password: "ALMANAC_MCP_PASSWORD" } },
    c: { url, tools, headers: { "X-Api-Key": "ALMANAC_MCP_TOKEN" } },
    d: { url, tools, bearer: "ALMANAC_MCP_WRONG" },
  };
  const reaches = [
    'select * from "Almanac_Catalog".runs',
    "query('almanac_' || 'catalog.runs')",
    `attach '${made.path}'`,
  ];
  const { store, requests } = await withServers(made, servers, [
    call(...["a", "b", "c"].map((name) => [`${name}__find`, { text: name }]), ["a__delete_page", { text: "x" }]),
    call(...reaches.map((text) => ["a__find", { text }])),
    say("`total_spend` follows `revenue_policy`."),
  ]);
  const reply = await store.ask({ question: "which policy covers total_spend?" });

  const offered = requests[0].tools.map((tool) => tool.function.name);
  expect(offered.filter((name) => name.includes("__"))).toEqual(["a__find", "b__find", "c__find"]);
  expect(calls).toEqual(["a", "b", "c"].map((text) => ["find", text]));
  expect(lastResults(requests[2]).map(({ error }) => error)).toEqual(Array(3).fill("SQL_NOT_ALLOWED"));
  expect(reply).toMatchObject({
    model: "m",
    citations: [{ name: "spend.total_spend" }],
    warnings: ['The server "b" has no tool "lost".', expect.stringContaining('The server "d" failed')],
  });
  expect(JSON.stringify([reply, requests])).not.toMatch(/s3cret|wr0ng|pass word/);
});

test("a file of servers that would leak a credential, or allows every tool, is refused before anything is sent", async () => {
  const made = await shop();
  const [url, tools] = ["http://127.0.0.1:1/mcp", ["find"]];
  for (const [server, code, cause] of [
    [{ url }, "INVALID_INPUT", '"servers.a.tools" is required'],
    [{ url, tools, bearer: "s3cret-token" }, "INVALID_INPUT", "starts with ALMANAC_MCP_"],
    [{ url, tools, bearer: "ALMANAC_MODEL_KEY" }, "INVALID_INPUT", "starts with ALMANAC_MCP_"],
    [{ url, tools, bearer: "ALMANAC_MCP_UNSET" }, "INVALID_SETTING", "needs ALMANAC_MCP_UNSET"],
    [{ url: "http://wiki.invalid/mcp", tools, bearer: "ALMANAC_MCP_TOKEN" }, "INVALID_SETTING", "unencrypted"],
  ]) {
    const { store, requests } = await withServers(made, { a: server }, []);
    const error = await refused(store.ask({ question: "what is spend?" }), code, cause);
    expect([requests, JSON.stringify(error).includes("s3cret")]).toEqual([[], false]);
  }
});
