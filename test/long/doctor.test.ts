import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, readdirSync, readFileSync, truncateSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createTcpServer } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { TLSSocket } from "node:tls";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { startServer } from "../../src/http/server.ts";
import { openStore } from "../../src/index.ts";
import { isSecret, settingNames, variableOf } from "../../src/kernel/settings-table.ts";
import { chromaServer } from "../support/chroma.ts";
import { almanac, startAlmanac, startNode } from "../support/cli.ts";
import { complaints, examine, resultOf } from "../support/doctor.ts";
import { newStore } from "../support/store.ts";
import { certificateAuthority, serveTls } from "../support/tls.ts";

async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections?.());
  return `127.0.0.1:${server.address().port}`;
}

/** An OpenAI-compatible API that behaves as `api` says at the time. */
function modelApi(api) {
  return async (request, response) => {
    const send = (status, body) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    const refuse = (status, message) => send(status, { error: { message } });
    if (request.headers.authorization !== "Bearer right-key") return refuse(401, "Bad key");
    if (request.url.endsWith("/models")) return send(200, { data: [{ id: "llama-3-70b" }, { id: "mistral" }] });
    const { model, input, tools, response_format: format } = await json(request);
    if (input) {
      const embedding = Array.from({ length: api.size }, (_, at) => at + 1);
      return (await api.onEmbed?.(input)) ? refuse(500, "Down") : send(200, { data: input.map(() => ({ embedding })) });
    }
    if (api.hangs) return undefined;
    if (model !== "llama-3-70b") return refuse(404, "No such model");
    const treatment = api[tools ? "tool" : { json_schema: "schema", json_object: "json" }[format?.type]];
    if (treatment === "refuses") return refuse(400, "Unsupported");
    const answer = JSON.stringify({ colour: "ochre" });
    const calls = [{ id: "1", type: "function", function: { name: "answer", arguments: answer } }];
    const said = treatment !== "enforces" ? { content: "banana" } : tools ? { tool_calls: calls } : { content: answer };
    return send(200, { choices: [{ message: { role: "assistant", content: "", ...said } }] });
  };
}

async function wiki(state) {
  const handler = createMcpHandler(() => {
    const server = new McpServer({ name: "wiki", version: "1.0.0" });
    const add = (name, config) =>
      server.registerTool(name, config, () => {
        state.called.push(name);
        return { isError: state.broken, content: [{ type: "text", text: "Disk full" }] };
      });
    add("wipe", {});
    add("find", { inputSchema: z.object({ text: z.string() }), annotations: { readOnlyHint: true } });
    add("status", { annotations: { readOnlyHint: true } });
    return server;
  });
  return `http://${await listen(createServer(toNodeHandler(handler)))}/mcp`;
}

/** A machine on which every check has something to look at, and finds nothing wrong. */
async function machine() {
  const made = await newStore();
  const api = { size: 8, schema: "enforces", tool: "enforces", json: "enforces" };
  const outside = { called: [], broken: false, url: "" };
  outside.url = await wiki(outside);
  const { bundle, issue } = await certificateAuthority(made.folder);
  const serve = async (identity) => {
    const server = await serveTls(identity, modelApi(api));
    onTestFinished(() => server.close());
    return `${server.url}/v1`;
  };
  const allow = (...tools) =>
    made.write("servers.json", JSON.stringify({ servers: { wiki: { url: outside.url, tools } } }));
  const url = await serve(await issue());
  const given = {
    store: made.path,
    caBundle: bundle,
    model: "llama-3-70b",
    modelUrl: url,
    modelKey: "right-key",
    embeddingModel: "small",
    embeddingUrl: url,
    embeddingKey: "right-key",
    outsideServers: allow("wipe", "find", "status"),
  };
  const config = made.write("almanac.json", "{}");
  const check = (options) => examine(given, options, config);
  return { ...made, sql: made.outside, api, outside, given, issue, serve, allow, check };
}

async function indexed({ given: { store: path, ...settings } }) {
  const store = await openStore({ path, ...settings });
  await store.source.load({ name: "sales", rows: [{ n: 1 }] });
  await store.index.update({}).finally(store.close);
}

/** Answers PostgreSQL's request for TLS, with this certificate. */
async function postgresWith(identity) {
  const server = createTcpServer((socket) =>
    socket
      .on("error", () => undefined)
      .once("data", () => {
        socket.write("S");
        new TLSSocket(socket, { isServer: true, ...identity }).on("error", () => undefined);
      }),
  );
  return `postgres://ana@localhost:${(await listen(server)).split(":")[1]}/shop?sslmode=verify-full`;
}

const set = (values) => (m) => Object.assign(m.given, values);
const certified = (options) => async (m) => (m.given.modelUrl = await m.serve(await m.issue(options)));
const postgresCertified = (options) => async (m) =>
  (m.given.store = `${await postgresWith(await m.issue(options))}&sslrootcert=${m.given.caBundle}`);
const envFile = (m, mode) => chmodSync(m.write(".env", "ALMANAC_CHROMA_KEY=hush-hush\n"), mode);

/** On a busy machine, healthy servers could miss so short a limit too. */
const HURRIED = { timeout: "1 second", only: ["node", "model", "model-output"] };

const faults = {
  "a settings file that is not JSON": [(m) => m.write("almanac.json", "{"), /^settings failed: .*JSON/],
  "a misspelt setting": [(m) => m.write("almanac.json", '{"domian":"a"}'), /^settings failed: .*"domain"/],
  "a model URL that is none": [set({ modelUrl: "llm.example" }), /^settings failed: .*modelUrl/],
  "a .env that others can read": [(m) => envFile(m, 0o644), /^settings warning: .*chmod 600/],
  "a .env in git": [
    (m) => {
      envFile(m, 0o600);
      for (const args of [["init"], ["add", "-f", ".env"]])
        execFileSync("git", args, { cwd: m.folder, stdio: "ignore" });
    },
    /^settings warning: .*git tracks/,
  ],
  "no sign-in": [
    (m) => {
      for (const name of ["XDG_CONFIG_HOME", "HOME", "APPDATA"]) vi.stubEnv(name, m.folder);
      onTestFinished(() => void vi.unstubAllEnvs());
      const store = "teradata://127.0.0.1/shop?logmech=JWT";
      Object.assign(m.given, { store, oauthIssuer: m.given.modelUrl, oauthClient: "almanac" });
    },
    /^sign-in failed: .*almanac login/,
  ],
  "no store": [(m) => (m.given.store = join(m.folder, "none.duckdb")), /^store failed: .*almanac init/],
  "a locked store": [
    async (m) => {
      const hold = `const { DuckDBInstance } = require("@duckdb/node-api");
        DuckDBInstance.create(process.argv[1]).then((held) => { console.log("held"); setInterval(() => held, 1000); })`;
      await once(startNode(["-e", hold, m.path]).child.stdout, "data");
      m.given.lockTimeout = "1 second";
    },
    /^store failed: .*is held by/,
  ],
  "a store that is cut short": [(m) => truncateSync(m.path, 20_000), /^store failed: .*backup/],
  "a lost catalog table": [(m) => m.sql("drop table almanac_catalog.docs"), /^store failed: .*damaged/],
  "a newer format": [(m) => m.sql("update almanac_catalog.store set format = 99"), /^store failed: .*Upgrade/],
  "a certificate for another host": [certified({ host: "llm.example" }), /^tls failed: .*is for llm.example/],
  "an expired certificate": [certified({ days: -1 }), /^tls failed: .*has expired/],
  "a certificate about to expire": [certified({ days: 3 }), /^tls warning: .*expires in 2 days/],
  "an unknown issuer": [
    async (m) => (m.given.modelUrl = await m.serve(await (await certificateAuthority(m.folder, "other")).issue())),
    /^tls failed: .*issuer.*caBundle/,
  ],
  "PostgreSQL's wrong host": [postgresCertified({ host: "db.example" }), /^tls failed: .*is for db.example/],
  "PostgreSQL's expiry": [postgresCertified({ host: "localhost", days: -1 }), /^tls failed: .*has expired/],
  "PostgreSQL's unknown issuer": [
    async (m) => (m.given.store = await postgresWith(await m.issue({ host: "localhost" }))),
    /^tls failed: .*sslrootcert/,
  ],
  "a wrong key": [set({ modelKey: "wrong-key" }), /^model failed: .*ALMANAC_MODEL_KEY/],
  "a misspelt model": [set({ model: "lama-3-70b" }), /^model failed: .*Did you mean "llama-3-70b"/],
  "a model that hangs": [(m) => (m.api.hangs = true), /^model failed: There was no answer in 1 s/, HURRIED],
  "a schema that is ignored": [(m) => (m.api.schema = "ignores"), /^model-output warning: .*modelOutput to tool/],
  "a pinned method that is refused": [
    (m) => ([m.api.tool, m.given.modelOutput] = ["refuses", "tool"]),
    /^model-output failed: .*modelOutput to schema/,
  ],
  "another embedding size": [
    (m) => indexed(m).then(() => (m.api.size = 12)),
    /^embedding failed: .*12 numbers.*of 8.*--rebuild/,
  ],
  "a vector server that is not one": [
    async (m) => {
      const address = await listen(createServer((_, response) => response.writeHead(503).end()));
      Object.assign(m.given, { vectorIndex: "chroma", chromaUrl: `http://${address}` });
    },
    /^vectors failed: Chroma/,
  ],
  "an outside tool that is gone": [(m) => m.allow("lost"), /^mcp failed: .*no tool "lost"/],
  "an outside tool that fails": [(m) => (m.outside.broken = true), /^mcp failed: .*calling status fails.*Disk full/],
};

test("with no fault all is quiet, and only a harmless or a named tool is called", async () => {
  const m = await machine();
  const checks = await m.check();
  const passed = checks.filter(({ status }) => status === "ok").map(({ check }) => check);
  expect(complaints(checks)).toEqual([]);
  expect([...new Set(passed)].join(" ")).toBe(
    "node settings tls store rights model model-output vectors embedding mcp",
  );
  await m.check({ only: ["mcp"], call: ["wiki.wipe"] });
  m.allow("wipe", "find");
  await m.check({ only: ["mcp"] });
  expect(m.outside.called).toEqual(["status", "wipe"]);
});

test.for(Object.entries(faults))("%s is named by its check alone", async ([, [plant, complaint, options]]) => {
  const m = await machine();
  await plant(m);
  expect(complaints(await m.check(options))).toEqual([expect.stringMatching(complaint)]);
});

test("no secret is in any output, though every server quotes all of them", async () => {
  const { folder, write } = await newStore();
  const secrets = Object.fromEntries(
    [...settingNames.filter(isSecret).map(variableOf), "ALMANAC_MCP_TOKEN"].map((name, at) => [
      name,
      name === "ALMANAC_TRINO_POSTGRES" ? `postgres://ana:planted-${at}-zq@127.0.0.1/catalog` : `planted-${at}-zq`,
    ]),
  );
  const said = Object.values(secrets).toReversed().join(" ");
  const echo = (request, response) =>
    response
      .writeHead(400)
      .end(JSON.stringify({ error: { message: `Echo ${request.headers.authorization} ${said}` } }));
  const url = `http://${await listen(createServer(echo))}`;
  const refusal = Buffer.from("SFATAL\0C28P01\0MEcho planted/url planted%2Furl\0\0");
  const header = Buffer.from([69, 0, 0, 0, refusal.length + 4]);
  const database = await listen(
    createTcpServer((socket) => socket.once("data", () => socket.end(Buffer.concat([header, refusal])))),
  );
  const servers = { wiki: { url, tools: ["find"], bearer: "ALMANAC_MCP_TOKEN" } };
  const settings = { model: "m", modelUrl: url, embeddingUrl: url, vectorIndex: "chroma", chromaUrl: url };
  const config = write(
    "almanac.json",
    JSON.stringify({ ...settings, outsideServers: write("servers.json", JSON.stringify({ servers })) }),
  );
  for (const [store, flags, echoes] of [
    [`postgres://ana:planted%2Furl@${database}/shop`, [], 5],
    [`postgres://ana:planted/url@${database}/shop`, ["--json"], 4],
  ]) {
    const env = { ...secrets, ALMANAC_STORE: store, ALMANAC_EMBEDDING_MODEL: "e", ALMANAC_LOG_LEVEL: "debug" };
    const { code, stdout, stderr } = await almanac(["doctor", "--config", config].concat(flags), { cwd: folder, env });
    expect([code, stdout.match(/Echo/g)?.length]).toEqual([7, echoes]);
    expect(stdout + stderr).not.toMatch(/plant|-zq/);
  }
});

test("the command runs on a broken settings file, and --pin saves what is enforced", async () => {
  const { folder, write, api, given } = await machine();
  const config = write("almanac.json", "{");
  const broken = await almanac(["doctor", "--config", config], { cwd: folder });
  expect([broken.code, broken.stdout]).toEqual([7, expect.stringMatching(/FAILED +settings/)]);

  const { modelKey, embeddingKey: _, ...open } = given;
  write("almanac.json", JSON.stringify(open));
  api.schema = "ignores";
  const run = (...flags) =>
    almanac(["doctor", "--config", config, ...flags], { cwd: folder, env: { ALMANAC_MODEL_KEY: modelKey } });
  expect((await run("--only", "model", "--pin")).stdout).toContain("modelOutput is now tool");
  expect(await run()).toMatchObject({ code: 0, stdout: expect.stringMatching(/uses tool\.[^]* 0 warnings/) });
});

test("over HTTP a reader learns what fails, and no path or host", async () => {
  const { folder, given } = await machine();
  for (const access of ["read", "admin"]) {
    const server = await startServer({ given: { ...given, model: "none-such", access, port: 0 } });
    onTestFinished(server.close);
    const headers = { "content-type": "application/json" };
    const post = (input) => fetch(`${server.url}/api/doctor`, { method: "POST", headers, body: JSON.stringify(input) });
    const text = await (await post({})).text();
    expect(resultOf(JSON.parse(text).checks, "model").status).toBe("failed");
    expect([folder, "127.0.0.1", "wiki"].map((part) => text.includes(part))).toEqual(Array(3).fill(access === "admin"));
    expect((await post({ call: ["wiki.wipe"] })).status).toBe(access === "admin" ? 200 : 403);
  }
});

test("the self-test leaves nothing behind when it passes, fails or is interrupted", async () => {
  const { folder, path, api, given, check, write } = await machine();
  const { modelKey, embeddingKey, ...open } = given;
  const config = write("almanac.json", JSON.stringify(open));
  const everything = () => [readdirSync(folder, { recursive: true }), readFileSync(path).toString("base64")];
  const before = everything();
  const selfTest = async () => resultOf(await check({ selfTest: true }), "self-test");
  expect(await selfTest()).toMatchObject({ status: "ok", message: expect.stringContaining("by meaning") });

  api.onEmbed = ([text]) => text !== "ready";
  expect(await selfTest()).toMatchObject({ status: "failed", message: expect.stringContaining("At index.update") });

  const env = { ALMANAC_EMBEDDING_MODEL: "small", ALMANAC_MODEL_KEY: modelKey, ALMANAC_EMBEDDING_KEY: embeddingKey };
  const { child, done } = startAlmanac(["doctor", "--config", config, "--only", "self-test", "--self-test"], {
    cwd: folder,
    env,
  });
  api.onEmbed = () => new Promise(() => child.kill("SIGINT"));
  expect((await done).code).toBe(130);
  expect(everything()).toEqual(before);
});

test("in Chroma, the size is compared and the self-test's collection is removed", async (context) => {
  const [chroma, m] = [await chromaServer(context), await machine()];
  Object.assign(m.given, { vectorIndex: "chroma", chromaUrl: chroma.url });
  await indexed(m);
  const before = await chroma.request("");
  const checks = await m.check({ selfTest: true });
  expect([complaints(checks), resultOf(checks, "self-test").status]).toEqual([[], "ok"]);
  expect(await chroma.request("")).toEqual(before);
  m.api.size = 12;
  expect(complaints(await m.check())).toEqual([expect.stringMatching(/^embedding failed: .*of 8/)]);
});
