import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { build } from "esbuild";
import { printRow, race } from "./measure.mjs";

const ONE_TOOL_SERVER = `
  import { McpServer } from "@modelcontextprotocol/server";
  import { serveStdio } from "@modelcontextprotocol/server/stdio";
  import * as z from "zod";
  serveStdio(() => {
    const server = new McpServer({ name: "one-tool", version: "1.0.0" });
    server.registerTool("echo", { inputSchema: z.object({ text: z.string() }) }, ({ text }) => ({
      content: [{ type: "text", text }],
    }));
    return server;
  });`;

/** From the spawn to the tool list, against the least server that the SDK allows, bundled as Almanac is. */
export async function mcp({ folder, cli, store, rounds }) {
  const baseline = join(folder, "one-tool.mjs");
  await build({
    stdin: { contents: ONE_TOOL_SERVER, resolveDir: process.cwd() },
    outfile: baseline,
    bundle: true,
    format: "esm",
    platform: "node",
  });
  let server;
  const contender = (args) => ({
    before: () => stop(server),
    run: () => {
      server = spawn(process.execPath, args, { stdio: ["pipe", "pipe", "inherit"] });
      return listTools(server);
    },
  });
  const times = await race(rounds * 4, {
    almanac: contender([cli, "mcp", "--store", store, "--access", "write"]),
    oneTool: contender([baseline]),
  });
  await stop(server);
  printRow("MCP server: spawn to tool list", times.almanac, times.oneTool, "a one-tool server, bundled", 1.5);
}

async function listTools({ stdin, stdout }) {
  const replies = createInterface({ input: stdout })[Symbol.asyncIterator]();
  const send = (message) => stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const clientInfo = { name: "bench", version: "1.0.0" };
  send({ id: 1, method: "initialize", params: { protocolVersion: "2025-11-25", capabilities: {}, clientInfo } });
  await replies.next();
  send({ method: "notifications/initialized" });
  send({ id: 2, method: "tools/list" });
  assert(JSON.parse((await replies.next()).value).result.tools.length > 0);
}

async function stop(server) {
  if (!server || server.exitCode !== null) return;
  server.stdin.end();
  await once(server, "exit");
}
