import { readdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { almanac } from "../support/cli.ts";
import { startPagedServer } from "../support/rest-server.ts";
import { byEngine, duckdb, engine, newStore, refused } from "../support/store.ts";
import { actions, file } from "./support.ts";

const patiently = { timeout: 60_000, interval: 20 };
const at = (time) => `2024-03-01T${time}:00Z`;
const statuses = ({ tables }) => Object.fromEntries(tables.map(({ target, status }) => [target, status]));

/** A store, and an API that serves `tables`. */
async function withApi(tables, options = {}) {
  const made = await newStore();
  const server = await startPagedServer({ tables, pageSize: 2, ...options });
  onTestFinished(() => server.close());
  const { ingestion } = made.store;
  const name = "sync";
  return {
    ...made,
    server,
    ingestion,
    define: (own, fields) => ingestion.define({ name, from: { api: server.url, attempts: 1 }, tables: own, ...fields }),
    run: (fields, call) => ingestion.run({ name, ...fields }, call),
    column: async (table, column) =>
      (await made.rows(`select ${column} as v from ${table} order by 1`)).map(({ v }) => v),
  };
}

test("a job is saved whole, versioned, listed, traced and removed", async () => {
  const { store, ingestion, define, run, rows } = await withApi({ a: [{ id: 1 }], b: [{ id: 2 }] });
  const bad = (table, ...failure) => refused(define([{ target: "a" }, { target: "b", ...table }]), ...failure);
  await bad({ write: "merge" }, "INVALID_DEFINITION", '"b"', '"keys"');
  await bad({ cursor: "id", write: "replace" }, "INVALID_DEFINITION", "lose its earlier rows");
  await bad({ query: "select 1" }, "INVALID_DEFINITION", '"b"', "an API");
  await bad({ transform: "delete from incoming" }, "SQL_NOT_ALLOWED");
  await bad(
    {
      transform: byEngine({
        duckdb: "from incoming, read_csv('a.csv')",
        postgres: "select pg_read_file('a.csv') as a from incoming",
        teradata: "select * from incoming, read_nos(using location('a.csv')) as a",
      }),
    },
    "SQL_NOT_ALLOWED",
  );
  await bad({ transform: "select * from a" }, "INVALID_SQL", 'only "incoming"');
  await bad({ cursor: "id", transform: "select id, current_timestamp as seen from incoming" }, "INVALID_SQL", "clock");
  await bad({ target: "sync" }, "ALREADY_EXISTS");
  expect((await ingestion.list({})).ingestions).toEqual([]);

  await define(
    [
      { target: "a", keys: ["id"] },
      { target: "A", path: "a" },
    ],
    { cursor: "id", description: "From the shop" },
  );
  expect((await ingestion.logs({ name: "sync", table: "a" })).reason).toContain("No run");
  const add = () => ingestion.add({ name: "sync", tables: [{ target: "b", load: "full" }] });
  expect(await add()).toMatchObject({ version: 2, notes: ['adds "b"'] });
  expect(await add()).toMatchObject({ version: 2, status: "unchanged" });
  await refused(define([{ target: "b" }], { name: "other" }), "ALREADY_EXISTS", 'filled by the ingestion "sync"');
  await ingestion.disable({ name: "sync", tables: ["b"] });
  expect(statuses(await run())).toEqual({ A: "succeeded", b: "disabled" });
  expect((await ingestion.logs({ name: "sync", table: "b" })).reason).toContain("disabled");
  expect(await ingestion.show({ name: "sync" })).toMatchObject({
    version: 3,
    description: "From the shop",
    tables: [
      { load: "incremental", write: "append", reached: 1 },
      { load: "full", write: "replace", enabled: false },
    ],
  });

  expect((await store.log({ kind: "ingestion", action: "define" })).changes).toHaveLength(3);
  expect(await store.lineage.show({ name: "sync" })).toMatchObject({ edges: [{ from: "sync", to: "A" }], unknown: [] });
  expect((await store.storage.check({})).findings).toEqual([]);
  await refused(rows("select * from sync"), "INVALID_SQL", "has no rows");
  await ingestion.remove({ name: "sync", purge: true, confirm: true });
  await refused(run(), "NOT_FOUND");
  expect(await rows("select * from a")).toEqual([{ id: 1 }]);
});

test("ties, late rows and true duplicates each arrive once, also when two runs overlap", async () => {
  const event = (n, time) => ({ n, at: at(time) });
  const events = [{ ...event(1, "08:00"), note: "x" }, event(2, "10:00"), event(2, "10:00")];
  const { store, server, define, run, column } = await withApi({ events }, { cursorColumn: "at" });
  const table = { target: "events", cursor: "at", cursorParam: "since", time: "at" };
  await define([table]);
  await run();
  events.push(event(2, "10:00"), event(3, "10:00"), event(4.5, "09:30"), event(5, "08:59"));
  const both = await Promise.all([run(), run()]);
  expect(both.map(({ tables }) => tables[0].rowsLoaded).toSorted((a, b) => a - b)).toEqual([0, 3]);
  expect(server.requests.at(-1).url.searchParams.get("since")).toContain("09:00:00");
  expect(await column("events", "n")).toEqual([1, 2, 2, 2, 3, 4.5]);

  // Row 5 was later than the overlap. A wider one finds it, and a row from the future hides nothing.
  await define([{ ...table, overlap: "2 hours" }]);
  events.push({ n: 6, at: "2999-01-01T00:00:00Z" });
  await run();
  events.push({ n: 7, at: new Date().toISOString() });
  await run();
  const all = [1, 2, 2, 2, 3, 4.5, 5, 6, 7];
  expect(await column("events", "n")).toEqual(all);

  await store.source.load({ name: "events", rows: [events[0]], ifExists: "replace", types: { n: "DOUBLE" } });
  await run();
  expect(await column("events", "n")).toEqual(all);
});

test("a merge keeps the newest version of each key, through mappings and a transform", async () => {
  const order = (Id, cents, v) => ({ Id, cents, v, card: "4111" });
  const orders = [order(1, 100, 1), order(2, 200, 2), order(1, 150, 3)];
  const { ingestion, define, run, rows } = await withApi({ orders });
  const transform = "select order_id, cents * 2 as twice, v from incoming where cents > 0";
  const table = { target: "orders", cursor: "v", rename: { id: "order_id" }, exclude: ["card"], transform };
  const merging = { ...table, keys: ["order_id"], overlap: 0 };
  await define([merging]);
  await run();
  orders.push(order(2, 250, 4), order(3, -1, 5));
  expect((await run()).tables).toMatchObject([{ rowsLoaded: 1, rowsRemoved: 1, rowCount: 2, cursor: 5 }]);
  const merged = [
    { order_id: 1, twice: 300, v: 3 },
    { order_id: 2, twice: 500, v: 4 },
  ];
  expect(await rows("select * from orders order by 1")).toEqual(merged);

  orders.push(order(2, 1, 6), order(2, 2, 6));
  await refused(run(), "DUPLICATE_KEY", "order_id = 2");
  orders.splice(-2, 2, order(4, 1, null));
  await refused(run(), "INVALID_VALUE", "NULL in 1 row");
  orders.pop();
  expect((await ingestion.show({ name: "sync" })).tables[0].reached).toBe(5);
  await define([{ ...merging, transform: "select order_id, cents as twice, v + 100 as v from incoming" }]);
  await refused(run(), "INVALID_DEFINITION", "changes the cursor");
  await define([{ ...table, transform: "select order_id, v from incoming" }]);
  await refused(run(), "INVALID_DEFINITION", "--full");
  expect(await rows("select * from orders order by 1")).toEqual(merged);
  expect((await run({ full: true })).tables).toMatchObject([{ rowCount: 5 }]);
});

test("a merge tells a key from the same with a blank at its end", async () => {
  const tag = (k, v) => ({ k, v });
  const tags = [tag("a", 1), tag("a ", 2)];
  const { define, run, rows } = await withApi({ tags });
  await define([{ target: "tags", cursor: "v", keys: ["k"], overlap: 0 }]);
  await run();
  tags.push(tag("a  ", 2));
  await run();
  expect(await rows("select k, v from tags order by character_length(k)")).toEqual(tags);
});

test("one table fails and another is stopped from a second program, and the rest go on", async () => {
  const tables = { slow: [{ id: 1 }], good: [{ id: 1 }] };
  const { ingestion, server, path, define, run, column } = await withApi(tables);
  await define([{ target: "slow" }, { target: "lost" }, { target: "good" }], { workers: 1 });
  server.faults.push("hang");
  const running = refused(run(), "ORIGIN_RESPONSE", "1 table", "lost: ");
  await vi.waitFor(async () => {
    expect((await ingestion.logs({ name: "sync", table: "slow" })).log).not.toEqual([]);
  }, patiently);
  expect((await ingestion.logs({ name: "sync", table: "good" })).reason).toContain("waits for a free worker");
  expect((await ingestion.list({})).ingestions[0].lastRun.status).toBe("running");
  // The store is free while the API is silent.
  await ingestion.disable({ name: "sync", tables: ["lost"] });
  expect(await almanac(["ingestion", "stop", "sync", "slow", "--store", path])).toMatchObject({ code: 0 });
  await running;
  expect(statuses(await ingestion.status({ name: "sync" }))).toEqual({
    slow: "stopped",
    lost: "failed",
    good: "succeeded",
  });
  const { log } = await ingestion.logs({ name: "sync" });
  expect([...new Set(log.map(({ table }) => table))]).toEqual(["slow", "lost", "good"]);
  expect((await ingestion.list({})).ingestions[0].lastRun.status).toBe("failed");
  expect(readdirSync(tmpdir()).filter((name) => name.match(`^almanac-ingestion-.*-${process.pid}-`))).toEqual([]);
  await refused(ingestion.stop({ name: "sync", table: "slow" }), "JOB_STATE");

  tables.good = [];
  await run();
  expect([await column("slow", "id"), await column("good", "id")]).toEqual([[1], []]);
});

test("a job that breaks off midway goes on from its cursor, and ends equal to its database and its API", async () => {
  const payments = [1, 2, 2, 2, 3, 4, 4].map((id) => ({ id }));
  const { folder, server, ingestion, define, run, column } = await withApi({ payments }, { cursorColumn: "id" });
  const erp = join(folder, "erp.duckdb");
  await duckdb(
    "create table orders as select i // 3 as id, if(i = 14, null, date '2024-03-01') as day from range(18) r(i)",
    erp,
  );
  const tables = [
    { target: "orders", from: erp, batchSize: 6, time: "day" },
    { target: "payments", cursorParam: "since" },
  ];
  await define(tables, { cursor: "id", overlap: 0 });
  server.faults.push(undefined, "cut");
  await expect(run()).rejects.toThrow("2 tables");
  const [{ reached }, { reached: paid }] = (await ingestion.show({ name: "sync" })).tables;
  const ids = Array.from({ length: 18 }, (_, index) => Math.floor(index / 3));
  expect([reached, paid]).toEqual([3, undefined]);
  expect(await column("orders", "id")).toEqual(ids.filter((id) => id <= reached));

  await duckdb("update orders set day = date '2024-03-01'; insert into orders values (3, '2024-03-01')", erp);
  expect((await run()).tables[0]).toMatchObject({ rowsFetched: 10, rowsLoaded: 7 });
  expect(await column("orders", "id")).toEqual([...ids, 3].toSorted((a, b) => a - b));
  expect(await column("payments", "id")).toEqual(payments.map(({ id }) => id));
});

test("bad rows fail their table, or are set aside on request", async () => {
  const { store, folder, write, rows } = await newStore();
  write("in/t.csv", "id,n\n1,1\n2,two\n3,3\n");
  const job = {
    name: "sync",
    from: join(folder, "in"),
    cursor: "id",
    types: { n: "BIGINT" },
    tables: [{ target: "t" }],
  };
  await store.ingestion.define(job);
  await refused(store.ingestion.run({ name: "sync" }), "INVALID_VALUE", "line 3");
  await store.ingestion.define({ ...job, badRows: "setAside" });
  const { tables } = await store.ingestion.run({ name: "sync" });
  expect(tables).toMatchObject([{ rowsLoaded: 2, rowsBad: 1, errorTable: "t_errors", cursor: 3 }]);
  expect(await rows("select raw from t_errors")).toEqual([{ raw: "2,two" }]);

  write("in/t.csv", "id,n\n1,1\n2,two\n3,3\n2,two\n");
  for (const rowsBad of [1, 0]) {
    expect((await store.ingestion.run({ name: "sync" })).tables).toMatchObject([{ rowsBad, rowCount: 2 }]);
  }
  expect(await rows("select line from t_errors order by 1")).toEqual([{ line: 3 }, { line: 5 }]);
});

test("rows later than the overlap are found in a database and in files, also beside an update", async () => {
  const { folder, write, define, run, column } = await withApi({});
  const erp = join(folder, "erp.duckdb");
  await duckdb("create table t as select i as id, i * 10 as v from range(1, 7) r(i)", erp);
  write("in/filed.csv", "id,v\n1,10\n2,20\n3,60\n");
  const transform = "select id, v from incoming where id <> 2";
  const tables = [
    { target: "merged", from: erp, table: "t", keys: ["id"], batchSize: 2, transform },
    { target: "filed", from: join(folder, "in") },
  ];
  await define(tables, { cursor: "v", overlap: 5 });
  await run();
  await duckdb("update t set v = 70 where id = 1; insert into t values (7, 15)", erp);
  write("in/filed.csv", "id,v\n4,15\n3,60\n");
  const warned = { warnings: [expect.stringContaining("1 more row")] };
  expect((await run()).tables).toMatchObject([warned, warned]);
  expect(await column("merged", "v")).toEqual([15, 30, 40, 50, 60, 70]);
  expect(await column("filed", "v")).toEqual([10, 15, 20, 60]);

  await duckdb("update t set v = 80 where id = 3", erp);
  expect((await run()).tables).toMatchObject([
    { rowsFetched: 2, rowsLoaded: 1, warnings: [] },
    { rowsLoaded: 0, warnings: [] },
  ]);
  await duckdb("insert into t values (8, null)", erp);
  await refused(run(), "INVALID_VALUE", "NULL in 1 row");
});

test("a text cursor follows the times that it spells, and a new column names the way on", async () => {
  const { folder, define, run, column } = await withApi({});
  const erp = join(folder, "erp.duckdb");
  await duckdb("create table t (id int, seen text)", erp);
  await define([{ target: "t", from: erp, cursor: "seen" }]);
  await run();
  await duckdb("insert into t values (1, 'soon')", erp);
  await refused(run(), "INVALID_VALUE", 't: Batch 1 of those fetched, row 1, column "seen"');
  await duckdb("update t set seen = '2024-03-01T10:00:00Z'", erp);
  await run();
  await duckdb("insert into t values (2, '2024-03-01 11:00:00'), (3, '2024-03-01T07:00:00-05:00')", erp);
  expect((await run()).tables).toMatchObject([{ cursor: at("12:00") }]);
  expect(await column("t", "id")).toEqual([1, 2, 3]);
  await duckdb("alter table t add column note text", erp);
  await refused(run(), "UNKNOWN_COLUMN", 'add "note"', '"exclude"', "almanac ingestion run sync t --full");
  await define([{ target: "t", from: erp, cursor: "seen", exclude: ["note"] }]);
  expect((await run()).tables).toMatchObject([{ rowsLoaded: 0, rowCount: 3 }]);
});

test("an incremental transform that looks across rows is refused", async () => {
  const { define, run } = await withApi({ t: [1, 2].map((id) => ({ id, n: id })) });
  for (const selected of [
    "id, sum(n) over (order by id) as x",
    "id, max(n) over () as x",
    "distinct id",
    `id, random(${engine === "teradata" ? "1, 1000000" : ""}) as x`,
  ]) {
    await define([{ target: "t", cursor: "id", transform: `select ${selected} from incoming` }]);
    await refused(run(), "INVALID_SQL", "each row by itself");
  }
  await define([{ target: "t", cursor: "id", keys: ["id"], transform: "select distinct id from incoming" }]);
  expect((await run()).tables).toMatchObject([{ rowCount: 2 }]);
});

test("an export with only its header leaves the types to its first rows", async () => {
  const { folder, write, define, run, column } = await withApi({});
  await define([{ target: "t", from: join(folder, "in"), cursor: "id", transform: "select * from incoming" }]);
  for (const rows of ["", "1,5\n", ""]) {
    write("in/t.csv", `id,n\n${rows}`);
    await run();
  }
  expect(await column("t", "n")).toEqual([5]);
});

test("a job is defined by a file, loads each file once, and refreshes what depends on it", async () => {
  const { store, folder, write } = await newStore();
  const sale = (day, amount) => write(`data/sales/${day}.csv`, `k,amount,at\n1,${amount},2024-03-0${day} 12:00:00\n`);
  const table =
    "{ target: sales, write: append, files: sales, time: at, transform: 'select k, amount * 10 as amount, i.\"at\" from incoming i' }";
  write("defs/sync.sql", file(`kind: ingestion\nfrom: ../data\nrefresh: yes\ntables:\n  - ${table}`));
  const apply = () => store.apply({ dir: "defs", confirm: true }, { cwd: folder });
  expect(actions(await apply())).toEqual(["create ingestion sync"]);
  expect(actions(await apply())).toEqual(["none ingestion sync"]);
  sale(1, 1);
  sale(2, 2);
  await store.ingestion.run({ name: "sync" });
  await store.process.define({
    name: "spend",
    entity: ["k"],
    sql: "select k, sum(amount) as total from sales group by k",
  });
  await store.process.run({ at: "2024-03-05" });

  sale(2, 3);
  sale(3, 4);
  const { tables, refreshed } = await store.ingestion.run({ name: "sync" });
  expect(tables).toMatchObject([{ rowsLoaded: 2, rowsRemoved: 1, rowCount: 3 }]);
  expect(refreshed.computed).toBe(1);
  expect(Number((await store.feature.get({ features: ["total"], keys: [{ k: 1 }] })).rows[0].total)).toBe(80);
});
