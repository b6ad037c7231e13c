import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
} from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { operations } from "../../src/app.ts";
import { openStore } from "../../src/index.ts";
import { rules } from "../../src/workflows/federation/rules.ts";
import { call, modelOf, say } from "../agent/scripted.ts";
import { clientOf } from "../mcp/support.ts";
import { AT, duckdbStore, LEGACY, namesOf, OURS } from "../support/federation.ts";
import { duckdb, refused, scratchFolder } from "../support/store.ts";
import { topicEmbedder } from "../support/topic-embedder.ts";

const root = mkdtempSync(join(tmpdir(), "almanac-test-"));
const away = join(root, "away");
const keys = [{ customer: 1 }];
let store;
let path;
let legacy;

beforeAll(async () => {
  mkdirSync(away);
  const third = await duckdbStore(root, "third.duckdb", { ...LEGACY, feature: "far_off" });
  legacy = await duckdbStore(away, "legacy.duckdb", LEGACY, async (old) => {
    await old.dataset.snapshot({ name: "today", features: ["spend"] });
    await old.calendar.define({ name: "days", instants: [AT] });
    await old.segments.define({ name: "parts", rows: [{ part: 1 }] });
    await old.prep.fit({ name: "scaled", from: "select 1 as x", steps: [{ columns: "x", apply: { kind: "scale" } }] });
    await old.ingestion.define({ name: "sync", from: away, tables: [{ target: "copied", files: "*.csv" }] });
    await old.federation.attach({ name: "third", database: third });
  });
  rmSync(`${legacy}.state`, { recursive: true });
  path = await duckdbStore(root, "shop.duckdb", OURS, (ours) =>
    ours.federation.attach({ name: "Legacy", database: legacy }),
  );
  store = await openStore({ path });
});
afterAll(async () => {
  await store.close();
  rmSync(root, { recursive: true });
});

/** Our store again, for a test that changes it. */
async function copy(options = {}) {
  const folder = scratchFolder();
  const own = join(folder, "shop.duckdb");
  cpSync(path, own);
  const opened = await openStore({ path: own, ...options });
  onTestFinished(() => opened.close());
  return { store: opened, folder, path: own };
}

test("lists give our own first, page as a whole, and do not follow an attached store's attachments", async () => {
  const both = ["support.longest_call", "legacy:spend.spend_30d"];
  expect(namesOf((await store.feature.list()).features)).toEqual(both);
  expect(await store.feature.list({ limit: 1 })).toMatchObject({
    features: [{ name: both[0] }],
    total: 2,
    nextOffset: 1,
  });
  const last = await store.feature.list({ limit: 1, offset: 1 });
  expect([namesOf(last.features), last.nextOffset]).toEqual([[both[1]], undefined]);
  for (const filter of [{ domain: "legacy:" }, { process: "legacy:spend" }, { process: "spend" }]) {
    expect(namesOf((await store.feature.list(filter)).features)).toEqual([both[1]]);
  }
  await refused(store.feature.list({ process: "none" }), "NOT_FOUND");
  await refused(store.feature.show({ name: "legacy:third:far_off" }), "NOT_FOUND", '"legacy"');
  expect((await store.feature.list({ knownAt: 1 })).warnings).toEqual([expect.stringContaining("a run's id")]);
});

test("a show gives names that lead on, and values come only from a store that is named", async () => {
  const shown = {
    store: "legacy",
    name: "legacy:spend.spend_30d",
    process: "legacy:spend",
    inputs: [{ name: "legacy:payments" }],
  };
  expect(await store.feature.show({ name: "legacy:spend.spend_30d" })).toMatchObject(shown);
  expect(await store.feature.show({ name: "spend_30d" })).toMatchObject(shown);
  expect((await store.feature.get({ features: ["legacy:spend_30d"], keys })).rows).toEqual([
    { customer: 1, spend_30d: 70 },
  ]);
  expect((await store.sql.query({ sql: "select max(amount) as m from payments", domain: "legacy:" })).rows).toEqual([
    { m: 70 },
  ]);
  await refused(store.feature.get({ features: ["spend_30d"], keys }), "NOT_FOUND");
  await refused(
    store.feature.get({ features: ["legacy:spend_30d", "longest_call"], keys }),
    "INVALID_INPUT",
    "one store",
  );
  const graph = await store.lineage.show({ name: "legacy:spend", format: "mermaid" });
  expect(namesOf(graph.nodes)).toEqual(["legacy:payments", "legacy:spend", "legacy:today"]);
  expect(graph.mermaid).toContain("legacy#58;payments");
});

test("search ranks all stores together", async () => {
  const top = async (input) => namesOf((await store.search({ kind: "feature", ...input })).hits);
  expect(await top({ query: "card revenue phone" })).toEqual(["legacy:spend.spend_30d", "support.longest_call"]);
  expect(await top({ query: "phone minutes revenue" })).toEqual(["support.longest_call", "legacy:spend.spend_30d"]);
  expect(await top({ query: "*", domain: "legacy:" })).toEqual(["legacy:spend.spend_30d"]);
  expect((await store.search({ query: "legacy:spend.spend_30d" })).hits[0]).toMatchObject({
    store: "legacy",
    kind: "feature",
  });
});

test.for([
  ["Which features are about revenue?", "legacy:spend.spend_30d"],
  ["What is legacy:spend.spend_30d?", "legacy:spend.spend_30d"],
  ["How is spend_30d computed?", "legacy:spend.spend_30d"],
  ["Where does legacy:spend_30d come from?", "legacy:payments"],
  ["What uses legacy:payments?", "legacy:spend"],
  ["Is legacy:spend up to date?", "legacy:spend"],
  ["Summarise the process legacy:spend", "legacy:spend.spend_30d"],
  ["What is legacy:today?", "legacy:spend.spend_30d"],
])("the agent answers %s", async ([question, cited]) => {
  const { citations } = await store.ask({ question });
  expect(namesOf(citations)).toContain(cited);
  expect(namesOf(citations).filter((name) => !name.startsWith("legacy:"))).toEqual([]);
});

test("the agent proposes no dataset of an attached store's features, and counts them in an overview", async () => {
  const { answer, proposal } = await store.ask({ question: "Build a dataset with legacy:spend.spend_30d" });
  expect([answer, proposal]).toEqual([expect.stringContaining("attached store"), undefined]);
  expect((await store.ask({ question: "Give me an overview of the store" })).answer).toContain("2 features");
});

test("a chat model's names in attached stores are cited, and one that it makes up is caught", async () => {
  const question = "what is spend_30d, and how often has it run?";
  const look = call(["feature_show", { name: "legacy:spend_30d" }]);
  const text = "legacy:spend.spend_30d is made by `legacy:spend` from `payments`.";
  const honest = await (await modelOf({ options: { path } }, [look, say(text)])).store.ask({ question });
  expect([honest.answer, namesOf(honest.citations)]).toEqual([
    text,
    ["legacy:spend.spend_30d", "legacy:spend", "legacy:payments"],
  ]);
  const made = say("It is like `legacy:longest_call`.");
  const { answer } = await (await modelOf({ options: { path } }, [look, made, made])).store.ask({ question });
  expect(answer).not.toContain("legacy:longest_call");
});

test("MCP's tools and resources span the stores", async () => {
  const { client, answer } = await clientOf({ path }, { kind: "v1" });
  const { uri } = (await client.listResources()).resources.find(({ name }) => name === "legacy:spend.spend_30d");
  expect((await client.readResource({ uri })).contents[0].text).toContain(LEGACY.description);
  expect((await answer("search", { query: "revenue" })).hits[0].store).toBe("legacy");
  expect((await answer("show", { kind: "process", name: "legacy:spend" })).name).toBe("legacy:spend");
});

const named = (name) => ({ name: `legacy:${name}` });
const READS = {
  "source.show": named("payments"),
  "process.show": named("spend"),
  "feature.show": named("spend_30d"),
  "dataset.show": named("today"),
  "calendar.show": named("days"),
  "segments.show": named("parts"),
  "entity.show": named("customer"),
  "domain.show": named("default"),
  "ingestion.show": named("sync"),
  "prep.show": named("scaled"),
  "prep.export": named("scaled"),
  "prep.diagram": named("scaled"),
  "lineage.show": named("spend"),
  "lineage.impact": named("payments"),
  search: { query: "revenue" },
  ask: { question: "What is spend_30d?" },
  "feature.get": { features: ["legacy:spend"], keys },
  "feature.explain": { feature: "legacy:spend_30d", key: keys[0] },
  "feature.profile": { features: ["legacy:spend"] },
  "source.profile": named("payments"),
  "feature.history": { feature: "legacy:spend_30d", key: keys[0] },
  "feature.examples": { feature: "legacy:spend_30d" },
  "process.calendar": named("spend"),
  "process.plan": { names: ["legacy:spend"], at: "2025-03-07" },
  "process.confirmed": named("spend"),
  "process.audit": named("spend"),
  "run.list": { process: "legacy:spend" },
  log: { domain: "legacy:" },
  "sql.query": { sql: "select * from spend", domain: "legacy:" },
  "sql.lineage": { sql: "select * from spend", domain: "legacy:" },
  "sql.explain": { sql: "select * from spend", domain: "legacy:" },
};

const traces = () =>
  [".", ...readdirSync(away, { recursive: true })].map((name) => {
    const stats = statSync(join(away, name));
    return [
      name,
      stats.mtimeMs,
      stats.isFile() &&
        createHash("sha1")
          .update(readFileSync(join(away, name)))
          .digest("hex"),
    ];
  });

test("no read leaves a trace in or beside an attached store", async () => {
  const before = traces();
  for (const name of [...rules.keys(), "federation.list"]) {
    const result = await store.invoke(name, READS[name] ?? {});
    const { output } = operations.find((operation) => operation.name === name);
    expect([name, output.strict().safeParse(result).error]).toEqual([name, undefined]);
    expect([name, traces()]).toEqual([name, before]);
  }
  expect(existsSync(`${legacy}.state`)).toBe(false);
});

test("the vectors of an attached store's entries are kept with ours", async () => {
  const before = traces();
  const { options, sent } = await topicEmbedder();
  const { store: ours, path: own } = await copy(options);
  expect((await ours.search({ query: "income", kind: "feature" })).hits[0].name).toBe("legacy:spend.spend_30d");
  await ours.close();
  sent();
  const again = await openStore({ path: own, ...options });
  onTestFinished(() => again.close());
  expect(await again.index.update()).toMatchObject({ embedded: 0 });
  expect(traces()).toEqual(before);
});

test("a file that another program is writing is left out, and we take no place in its line", async () => {
  const { store: ours, folder } = await copy({ attachTimeout: "1 second" });
  const busy = join(folder, "busy.duckdb");
  cpSync(legacy, busy);
  await ours.federation.attach({ name: "busy", database: busy });
  mkdirSync(`${busy}.state`);
  const hold = `const { DuckDBInstance } = require("@duckdb/node-api");
    DuckDBInstance.create(process.argv[1]).then((db) => { console.log("held"); setInterval(() => db, 1000); })`;
  const holder = spawn(process.execPath, ["-e", hold, busy]);
  onTestFinished(() => holder.kill());
  await once(holder.stdout, "data");
  expect((await ours.process.list()).warnings).toContainEqual(expect.stringMatching(/"busy".*busy or down/));
  expect(readdirSync(`${busy}.state`)).toEqual([]);
});

test("a write that names an attached store is refused", async () => {
  const before = [traces(), (await store.log()).total];
  const sql = "select 1 as k, 2 as v";
  for (const [name, input] of [
    ["process.define", { ...named("new"), entity: ["k"], sql }],
    ["process.define", { name: "new", entity: ["k"], sql, domain: "legacy:default" }],
    ["process.run", { names: ["LEGACY:spend"] }],
    ["process.remove", { ...named("spend"), confirm: true }],
    ["docs.set", { target: "legacy:spend", description: "Changed" }],
    ["dataset.snapshot", { name: "copy", features: ["legacy:spend"] }],
    ["entity.erase", { entity: "legacy:customer", key: keys[0], confirm: true }],
  ]) {
    await refused(store.invoke(name, input), "ACCESS_DENIED", '"legacy" is attached read-only');
  }
  expect([traces(), (await store.log()).total]).toEqual(before);
});

test("attaching checks the name and the place, and keeps no password", async () => {
  const { store: ours, folder, path: own } = await copy();
  const attach = (name, database) => ours.federation.attach({ name, database });
  expect(await attach("legacy", legacy)).toMatchObject({ changed: false, engine: "duckdb" });
  await refused(attach("legacy", join(root, "third.duckdb")), "ALREADY_EXISTS", "federation detach legacy");
  await refused(attach("again", legacy), "ALREADY_EXISTS");
  await refused(attach("me", own), "INVALID_INPUT", "this store itself");
  await refused(attach("a:b", legacy), "INVALID_INPUT");
  await refused(attach("none", join(folder, "none.duckdb")), "STORE_UNREACHABLE", "There is no store at");
  const { message } = await refused(
    attach("pg", "postgres://me:hunter2@127.0.0.1/db"),
    "INVALID_DEFINITION",
    "passwordEnv",
  );
  expect(message).not.toContain("hunter2");

  await attach("third", join(root, "third.duckdb"));
  await refused(ours.process.show({ name: "spend" }), "AMBIGUOUS_NAME", '"legacy:spend" or "third:spend"');
  await ours.federation.detach({ name: "legacy" });
  expect(namesOf((await ours.process.list()).processes)).toEqual(["support", "third:spend"]);
  await refused(ours.federation.detach({ name: "legacy" }), "NOT_FOUND");
  expect((await ours.log({ kind: "store" })).changes.map(({ action }) => action)).toEqual([
    "detach",
    "attach",
    "attach",
  ]);

  await ours.process.define({ name: "legacy:mine", entity: ["k"], sql: "select 1 as k, 2 as v" });
  await refused(attach("legacy", legacy), "ALREADY_EXISTS", "would hide");
});

test("a program that is confined to folders and hosts reads no store outside them", async () => {
  const { store: ours } = await copy({ folders: [scratchFolder()] });
  expect(await ours.process.list()).toMatchObject({ total: 1, warnings: [expect.stringContaining('"legacy"')] });
  await refused(ours.feature.get({ features: ["legacy:spend"], keys }), "PATH_DENIED");
  await refused(
    ours.federation.attach({ name: "pg", database: "postgres://me@127.0.0.1/db" }),
    "ACCESS_DENIED",
    "--ingest-hosts",
  );
});

test("a store that is gone gives a warning and the rest of the answer, and is read again once it is back", async () => {
  renameSync(legacy, `${legacy}.moved`);
  try {
    const warnings = [expect.stringContaining('"legacy": There is no store at')];
    expect(await store.feature.list()).toMatchObject({ total: 1, warnings });
    expect(await store.search({ query: "phone", kind: "feature" })).toMatchObject({ total: 1, warnings });
    expect((await store.ask({ question: "What is longest_call?" })).warnings).toEqual(expect.arrayContaining(warnings));
    expect((await store.federation.list()).stores).toMatchObject([{ name: "legacy", reachable: false }]);
    await refused(store.feature.get({ features: ["legacy:spend"], keys }), "STORE_UNREACHABLE");
  } finally {
    renameSync(`${legacy}.moved`, legacy);
  }
  expect((await store.feature.list()).total).toBe(2);
  expect((await store.federation.list()).stores).toMatchObject([{ reachable: true, engine: "duckdb" }]);
});

test("a server that never answers is waited for once", async () => {
  const sockets = [];
  const server = createServer((socket) => sockets.push(socket.resume()));
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const { store: ours, path: own } = await copy({ attachTimeout: "1 second" });
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  await duckdb(
    `update almanac_catalog.attachments set location = 'postgres://me@127.0.0.1:${server.address().port}/db'`,
    own,
  );
  const partial = { total: 1, warnings: [expect.stringContaining("no answer in 1 s")] };
  expect(await ours.feature.list()).toMatchObject(partial);
  expect(await ours.search({ query: "phone", kind: "feature" })).toMatchObject(partial);
  expect(sockets).toHaveLength(1);
  await ours.close();
  await vi.waitFor(() => expect(sockets[0].destroyed).toBe(true), { timeout: 5000 });
});
