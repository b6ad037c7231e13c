import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath, pathToFileURL } from "node:url";

// Extra certificates slow every start of Node, which would flatter the ratio.
const { NODE_EXTRA_CA_CERTS: _certificates, ...inherited } = process.env;
// A model's time is not ours, and indexing in the background would slow every other call.
const env = { ...inherited, ALMANAC_EMBEDDING_MODEL: "none" };
const PROBE = ["--import", new URL("probe.mjs", import.meta.url).href];
export const STORE = "shop.duckdb";

async function timed(work) {
  const start = performance.now();
  const outcome = await work();
  return { time: performance.now() - start, ...outcome };
}

/** A program that answers many calls. `ready` gives the function that makes one. */
async function served(args, cwd, ready) {
  const child = spawn(process.execPath, [...PROBE, ...args], { cwd, env, stdio: ["pipe", "pipe", "inherit", "ipc"] });
  const ended = once(child, "exit");
  const alive = (promise) => Promise.race([promise, ended.then(() => Promise.reject(new Error(`${args[0]} ended`)))]);
  const ask = async (message) => {
    child.send(message);
    return (await alive(once(child, "message")))[0];
  };
  const call = await alive(ready(child, ask));
  return {
    async call(name, input) {
      const before = await ask("totals");
      const outcome = await alive(timed(() => call(name, input)));
      const after = await ask("totals");
      const [statements, floor, cpu] = ["statements", "engine", "cpu"].map((of) => after[of] - before[of]);
      return { ...outcome, statements, floor, cpu };
    },
    stop() {
      child.kill("SIGKILL");
      return ended;
    },
  };
}

const serverArgs = (dist, command) => [resolve(dist, "cli.js"), command, "--store", STORE, "--access", "admin"];

/** Each starts on the store in a folder. A call gives its `output` or `error`, `time`, `cpu`, `statements` and `floor`. */
export const SURFACES = {
  library(dist, cwd) {
    const host = fileURLToPath(new URL("library-host.mjs", import.meta.url));
    return served([host, pathToFileURL(resolve(dist, "index.js")).href, join(cwd, STORE)], cwd, async (child, ask) => {
      await once(child, "message");
      return (name, input) => ask({ name, input });
    });
  },

  http: (dist, cwd) =>
    served([...serverArgs(dist, "serve"), "--port", "0", "--json"], cwd, async ({ stdout }) => {
      const { url } = JSON.parse((await once(stdout, "data")).toString());
      return async (name, input) => {
        const request = {
          method: "POST",
          headers: { "content-type": "application/json" },
          body: JSON.stringify(input),
        };
        const response = await fetch(`${url}/api/${name}`, request);
        const body = await response.json();
        return response.status === 200 ? { output: body } : { error: JSON.stringify(body) };
      };
    }),

  mcp: (dist, cwd) =>
    served([...serverArgs(dist, "mcp"), "--job-after", "1 hour"], cwd, async ({ stdin, stdout }) => {
      const replies = createInterface({ input: stdout })[Symbol.asyncIterator]();
      const send = (message) => stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
      let lastId = 0;
      const request = async (method, params) => {
        send({ id: ++lastId, method, params });
        for (;;) {
          const reply = JSON.parse((await replies.next()).value);
          if (reply.id === lastId) return reply.result;
        }
      };
      const clientInfo = { name: "bench", version: "1.0.0" };
      await request("initialize", { protocolVersion: "2025-11-25", capabilities: {}, clientInfo });
      send({ method: "notifications/initialized" });
      return async (operation, input) => {
        const result = await request("tools/call", { name: "operation_call", arguments: { operation, input } });
        return result.isError ? { error: result.content[0].text } : { output: result.structuredContent };
      };
    }),

  async cli(dist, cwd) {
    const options = { cwd, env, stdio: ["ignore", "pipe", "pipe", "pipe"], encoding: "utf8", maxBuffer: 2 ** 30 };
    const node = (...args) => timed(() => spawnSync(process.execPath, [...PROBE, ...args], options));
    const starts = [];
    for (let round = 0; round < 5; round++) starts.push((await node("-e", "0")).time);
    const start = starts.toSorted((a, b) => a - b)[2];
    return {
      async call(name, input) {
        const flags = ["--store", STORE, "--json", "--input", JSON.stringify(input)];
        const { time, stdout, stderr, output } = await node(resolve(dist, "cli.js"), ...name.split("."), ...flags);
        const { statements, engine, cpu } = JSON.parse(output[3]);
        // A check that finds something exits with a code, and has still succeeded.
        const answer = stdout === "" ? { error: stderr } : JSON.parse(stdout);
        const outcome = answer.error ? { error: JSON.stringify(answer.error) } : { output: answer };
        return { ...outcome, time, cpu, statements, floor: start + engine };
      },
      stop() {},
    };
  },
};
