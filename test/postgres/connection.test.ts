import { execFileSync } from "node:child_process";
import { inspect } from "node:util";
import pg from "pg";
import { expect, inject, onTestFinished, test, vi } from "vitest";
import { openStore } from "../../src/index.ts";
import { connect } from "../mcp/support.ts";
import { countingStore, day, expectWholeRuns } from "../support/backfill.ts";
import { almanac, libraryEntry, startNode } from "../support/cli.ts";
import { factStore, mar } from "../support/facts.ts";
import { holding, newDatabase, patiently } from "../support/postgres.ts";
import { PASSWORD, startServer, urlOf } from "../support/postgres-server.ts";
import { newStore, refused, scratchFolder } from "../support/store.ts";

const OURS = "from pg_stat_activity where datname = current_database() and application_name = 'almanac'";
const ENDLESS = "select max(i) from (select generate_series(1, 1000000000000) as i) t";

test("a store outlives a restart of its server, and says so while the server is down", async () => {
  const server = await startServer(inject("postgres").binaries);
  onTestFinished(server.remove);
  const store = await openStore({ url: urlOf(server.port, "admin", "postgres"), create: true });
  onTestFinished(() => store.close());
  const runAt = (at) => store.process.run({ at });
  await store.process.define({ name: "p", entity: ["k"], sql: "select 1 as k, cast($at as date) as v" });
  await Promise.all([runAt(mar(1)), store.info(), store.info()]);
  await server.stop();
  await server.start();
  await runAt(mar(2));
  expect((await store.sql.query({ sql: "select v from p" })).rows).toEqual([{ v: mar(2) }]);

  await server.stop();
  await refused(runAt(mar(3)), "STORE_UNREACHABLE", `127.0.0.1:${server.port}/postgres`, "server is up");
  await server.start();
  expect((await store.run.list()).total).toBe(2);
});

test("a pooled connection that died unnoticed is replaced before any work is sent", async () => {
  const { store, load, outside, path } = await newStore();
  await Promise.all([store.info(), store.info(), store.info()]);
  // While another program runs in the foreground, this one cannot hear that its connections have closed.
  const script = `const client = new (require("pg").Client)(process.argv[1]);
    client.connect().then(() => client.query(process.argv[2])).then(() => client.end());`;
  execFileSync(process.execPath, ["-e", script, path, `select pg_terminate_backend(pid, 10000) ${OURS}`]);
  await load("t", "k\n1\n");
  expect(await outside("select k::int from t")).toEqual([{ k: 1 }]);
});

test("a connection killed in the middle of a run loses only that run", async () => {
  const context = await countingStore();
  const { store, outside, path } = context;
  await store.process.backfill({ from: day(0), to: day(1) });
  // The run has written its values by the time it waits here to publish them.
  const release = await holding(path, "lock table almanac_catalog.steps in share mode");
  const failure = refused(store.process.backfill({ from: day(0), to: day(5) }), "STORE_UNREACHABLE", "rolled back");
  await vi.waitFor(async () => {
    expect(await outside(`select pg_terminate_backend(pid) ${OURS} and wait_event_type = 'Lock'`)).toHaveLength(1);
  }, patiently);
  await release();
  await failure;
  expect(await expectWholeRuns(context, 6)).toBe(2);
  expect(await store.process.backfill({ from: day(0), to: day(5) })).toMatchObject({ skipped: 2, computed: 4 });
  expect(await expectWholeRuns(context, 6)).toBe(6);
});

test("a write whose commit goes unanswered is reported, and not sent again", async () => {
  const { load, rows } = await newStore();
  await load("t", "k\n1\n");
  const { query } = Object.getOwnPropertyDescriptors(pg.Client.prototype);
  let stepped = false;
  onTestFinished(() => vi.restoreAllMocks());
  vi.spyOn(pg.Client.prototype, "query").mockImplementation(function (statement, ...rest) {
    stepped ||= /^insert into \S+"steps"/.test(statement.text);
    const answer = query.value.call(this, statement, ...rest);
    if (!stepped || statement !== "commit") return answer;
    // The server commits, but its answer is lost with the connection.
    return answer.then(() => {
      this.connection.stream.destroy();
      return query.value.call(this, "select 1");
    });
  });
  await refused(load("t", "k\n2\n", { ifExists: "append" }), "OUTCOME_UNKNOWN", "not sent again");
  vi.restoreAllMocks();
  expect(await rows("select k from t order by k")).toEqual([{ k: 1 }, { k: 2 }]);
});

test("cancelling stops the query on the server", async () => {
  const { store, outside, rows } = await newStore();
  const running = () => outside(`select pid ${OURS} and state = 'active' and query like '%generate_series(1, 1%'`);
  const stop = new AbortController();
  const failure = refused(store.sql.query({ sql: ENDLESS }, { signal: stop.signal }), "CANCELLED");
  await vi.waitFor(async () => expect(await running()).toHaveLength(1), patiently);
  stop.abort();
  await failure;
  expect(await running()).toEqual([]);
  expect(await rows("select 1 as one")).toEqual([{ one: 1 }]);
});

test("with every connection busy, jobs are still listed and a further call waits its time", async () => {
  const { store, outside } = await newStore({ lockTimeout: "200 ms" });
  const stop = new AbortController();
  const calls = Array.from({ length: 8 }, () =>
    refused(store.sql.query({ sql: ENDLESS }, { signal: stop.signal }), "CANCELLED"),
  );
  await refused(store.info(), "STORE_BUSY", "8 connections");
  expect((await store.job.list()).jobs).toEqual([]);
  stop.abort();
  await Promise.all(calls);
  expect(await outside(`select pid ${OURS} and state = 'active'`)).toEqual([]);
});

test("an idle store holds no lock or table, and keeps no program alive", async () => {
  const { outside, options, get } = await factStore([["a", 1, mar(1)]]);
  await get("a");
  const left = `select from pg_locks where locktype = 'advisory' and pid in (select pid ${OURS})
    union all select from pg_class where relpersistence = 't'`;
  expect(await outside(left)).toEqual([]);
  const script = `const store = await (await import(${JSON.stringify(libraryEntry)})).openStore(${JSON.stringify(options)});
    await store.process.run({ at: "${mar(2)}" });
    setImmediate(() => console.log(process.getActiveResourcesInfo().filter((kind) => /TCP|Timeout/.test(kind))));`;
  expect(await startNode(["--input-type=module", "-e", script]).done).toMatchObject({ code: 0, stdout: "[]\n" });
});

test("the password is in no result, error, log or job record", async () => {
  const { store, path: url, outside, write } = await newStore();
  const { name, url: empty } = await newDatabase();
  const seen = [await store.info(), await store.init()];
  const attempts = [
    [empty, "STORE_NOT_FOUND"],
    [empty.replace(name, "nowhere"), "STORE_NOT_FOUND"],
    [url.replace(PASSWORD, `${PASSWORD}x`), "ACCESS_DENIED"],
    [url.replace(`:${PASSWORD}`, "").concat(`?password=${PASSWORD}x`), "ACCESS_DENIED"],
    [url.replace(PASSWORD, `1/${PASSWORD}`), "INVALID_SETTING"],
    [url.replace(/:\d+\//, ":port/"), "INVALID_SETTING"],
    [url.replace("postgres", "postgers"), "INVALID_SETTING"],
  ];
  const cwd = scratchFolder();
  for (const [attempt, code] of attempts) {
    seen.push(await refused(openStore({ url: attempt }), code));
    seen.push(await almanac(["info", "--log-level", "debug"], { cwd, env: { ALMANAC_STORE: attempt } }));
  }
  const load = await almanac(["source", "load", "t", write("t.csv", "k\n1\n"), "--store", url, "--log-level", "debug"]);
  expect(load.code).toBe(0);
  const records = await outside("select value from almanac_catalog.working_state");
  expect(records).toHaveLength(1);
  expect(seen[0].location).toBe(url.replace(`:${PASSWORD}`, ""));
  expect(inspect([seen, load, records], { depth: null, showHidden: true, maxStringLength: null })).not.toContain(
    PASSWORD,
  );
});

test("the MCP server outlives a restart of the database while it is idle", async () => {
  const server = await startServer(inject("postgres").binaries);
  onTestFinished(server.remove);
  const args = ["--store", urlOf(server.port, "admin", "postgres"), "--create", "--access", "write"];
  const { answer } = await connect(args);
  const query = async () => (await answer("sql_query", { sql: "select 1 as one" })).rows;
  expect(await query()).toEqual([{ one: 1 }]);
  await server.stop();
  await server.start();
  expect(await query()).toEqual([{ one: 1 }]);
});

test("the MCP server serves a store on a server, and keeps its password from the client", async () => {
  const { path } = await newStore();
  const { client, answer, call } = await connect(["--store", path]);
  expect((await answer("sql_query", { sql: "select 1 as one" })).rows).toEqual([{ one: 1 }]);
  const { next } = (await call("process_run")).structuredContent;
  expect(next).toContain("--store postgres://");
  expect(next).not.toContain(PASSWORD);
  expect(client.getInstructions()).not.toContain(PASSWORD);
});
