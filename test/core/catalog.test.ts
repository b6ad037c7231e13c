import { existsSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { expect, test } from "vitest";
import { openStore } from "../../src/index.ts";
import { factStore, mar } from "../support/facts.ts";
import { byEngine, duckdb, engine, newStore, refused, scratchFolder } from "../support/store.ts";

test.runIf(engine === "duckdb")("a missing store is an error with its full path, and nothing is made", async () => {
  const folder = scratchFolder();
  await refused(
    openStore({ path: `${folder}/data/shop.duckdb` }),
    "STORE_NOT_FOUND",
    `${folder}/data/shop.duckdb`,
    "almanac init",
  );
  expect(readdirSync(folder)).toEqual([]);
});

test.runIf(engine === "duckdb")(
  "a file that is no database is left alone, and a database keeps its tables",
  async () => {
    const { write, folder } = await newStore();
    for (const name of ["sales.csv", "notes.duckdb"]) {
      const path = write(name, "a,b\n1,2\n");
      await refused(openStore({ path, create: true }), "STORE_NOT_FOUND", "not a DuckDB database");
      expect(readFileSync(path, "utf8")).toBe("a,b\n1,2\n");
    }
    const path = `${folder}/own.duckdb`;
    await duckdb("create table mine as select 1 as a", path);
    await refused(openStore({ path }), "STORE_NOT_FOUND");
    const store = await openStore({ path, create: true });
    expect((await store.sql.query({ sql: "select * from mine" })).rows).toEqual([{ a: 1 }]);
    await refused(
      store.source.load({ name: "mine", files: [`${folder}/sales.csv`], ifExists: "replace" }),
      "ALREADY_EXISTS",
    );
    await store.close();
    await refused(store.info(), "STORE_CLOSED");
  },
);

test("a newer format is refused, by a store that is already open too", async () => {
  const { store, options, outside } = await newStore();
  await outside('update almanac_catalog.store set "format" = 99');
  await refused(openStore({ ...options, create: true }), "FORMAT_TOO_NEW", "format 99", "Upgrade");
  await refused(store.docs.set({ target: "x", description: "y" }), "FORMAT_TOO_NEW");
});

test("bad definitions name their cause, and register nothing", async () => {
  const { store, folder } = await factStore([["a", 1, mar(1)]]);
  const define = (sql, more = {}) => store.process.define({ name: "q", entity: ["k"], sql, ...more });
  await refused(define("select k,\n  v frm facts"), "INVALID_SQL", "line 2");
  await refused(define("select k, vv from facts"), "UNKNOWN_COLUMN", '"vv"', 'Did you mean "v"');
  await refused(define("select k, v from fact"), "NOT_FOUND", 'Did you mean "facts"');
  await refused(define("select k, v from facts", { entity: ["key"] }), "UNKNOWN_COLUMN", '"key"');
  await refused(define("select k, sum(v) from facts group by k"), "INVALID_DEFINITION", "Item 2");
  await refused(define("select k from facts"), "INVALID_DEFINITION", "at least one feature");
  await refused(define("select k, v from facts where ts < $when"), "INVALID_SQL", "$at");
  await refused(define("select k, v from facts", { defaults: { v: 0.5 } }), "INVALID_VALUE", "0.5");
  await refused(define("select k, v from facts", { name: "facts" }), "ALREADY_EXISTS", "source");
  await refused(define("select k, v from q"), "DEPENDENCY_CYCLE");
  await refused(define(undefined), "INVALID_INPUT", '"sql" or "view"');
  await refused(define("select 1", { entitiy: ["k"] }), "INVALID_INPUT", 'Did you mean "entity"?');
  await refused(
    store.source.load({ name: "s", files: [`${folder}/nope*.csv`] }),
    "FILE_NOT_FOUND",
    `${folder}/nope*.csv`,
  );
  await refused(store.source.load({ name: "facts", files: [`${folder}/facts.csv`] }), "ALREADY_EXISTS", "append");
  await refused(store.process.run({ names: ["pp"] }), "NOT_FOUND", 'Did you mean "p"?');
  await refused(store.feature.get({ features: ["p.vv"], keys: [] }), "NOT_FOUND", '"p.v"');
  expect(await store.info()).toMatchObject({ sources: 1, processes: 1, runs: 1 });
});

test("SQL that fails on the data fails its run whole", async () => {
  const { store, state, runAt, get } = await factStore([["a", "1", mar(1)]], {
    types: { v: "VARCHAR" },
    define: { sql: "select k, cast(v as int) as v from facts where ts = $at" },
  });
  await state([
    ["a", "2", mar(2)],
    ["b", "oops", mar(2)],
  ]);
  const { details } = await refused(
    runAt(mar(2)),
    "QUERY_FAILED",
    byEngine({ duckdb: "oops", postgres: "oops", teradata: "bad character" }),
    "wrote nothing",
  );
  expect(await store.run.show({ id: details.runId })).toMatchObject({ status: "failed", errorCode: "QUERY_FAILED" });
  expect(await get("a")).toBe(1);
});

test("an append checks its columns, and gives an empty column its first type", async () => {
  const { load, rows } = await newStore();
  await load("t", "k,note\n1,\n");
  await refused(load("t", "k,remark\n2,x\n", { ifExists: "append" }), "UNKNOWN_COLUMN", 'lack "note" and add "remark"');
  expect(await load("t", "NOTE,K\n7,2\n", { ifExists: "append" })).toMatchObject({ rowsLoaded: 1, rowCount: 2 });
  expect(await rows("select * from t order by k")).toEqual([
    { k: 1, note: null },
    { k: 2, note: 7 },
  ]);
});

test("later loads keep the declared types and conventions, and a replace tells of a changed type", async () => {
  const { store, load, rows } = await newStore();
  const again = (text, fields) => load("paid", text, { ifExists: "replace", ...fields });
  const first = { types: { Amount: "DECIMAL(9,2)", zip: "VARCHAR" }, dateFormat: "day-first", decimal: "comma" };
  const { columns } = await again("amount;zip;due\n1,50;1;03/04/2024\n", first);
  await store.source.define({ name: "paid", time: "due" });
  expect(await again("amount;zip;due\n1.250;2;05/04/2024\n")).toMatchObject({ columns, warnings: [] });
  await again("amount;zip;due\n2,5;3;06/04/2024\n", { ifExists: "append" });
  expect(await rows("select amount, due from paid order by zip")).toEqual([
    { amount: "1250.00", due: "2024-04-05" },
    { amount: "2.50", due: "2024-04-06" },
  ]);
  const narrower = "amount;due\n1,5;05/04/2024\n";
  expect((await again(narrower, { types: { due: "DATE" } })).warnings).toEqual([]);
  expect((await again(narrower, { types: {} })).warnings.join()).toMatch(/"amount" from \S+9,2\) to (double|float)/i);
});

test("everything can be listed, shown and described", async () => {
  const { store } = await factStore(
    [
      ["a", 1, mar(1)],
      ["a", 2, mar(3)],
    ],
    { define: { descriptions: { v: "A value" } } },
  );
  await store.dataset.snapshot({ name: "latest", features: ["v"] });
  for (const [target, kind] of [["facts"], ["facts.ts"], ["p"], ["latest"], ["k", "entity"], ["default"]]) {
    await store.docs.set({ target, kind, description: `About ${target}` });
  }
  expect(await store.source.show({ name: "FACTS" })).toMatchObject({
    description: "About facts",
    rowCount: 2,
    from: mar(1),
    to: mar(3),
    columns: [{ name: "k" }, { name: "v" }, { name: "ts", description: "About facts.ts" }],
    usedBy: [{ kind: "process", name: "p" }],
  });
  expect((await store.process.list()).processes).toMatchObject([
    { name: "p", description: "About p", instants: 2, lastRunAt: `${mar(3)}T00:00:00Z` },
  ]);
  expect(await store.feature.show({ name: "v" })).toMatchObject({
    name: "p.v",
    type: "INTEGER",
    description: "A value",
    datasets: ["latest"],
  });
  expect((await store.entity.list()).entities).toMatchObject([{ name: "k", description: "About k", processes: ["p"] }]);
  expect(await store.entity.show({ name: "K" })).toMatchObject({ features: ["p.v"] });
  expect(await store.dataset.show({ name: "latest" })).toMatchObject({
    at: "now",
    columns: [{ name: "k" }, { feature: "p.v" }],
  });
  expect((await store.domain.list()).domains).toMatchObject([
    { name: "default", description: "About default", features: 1 },
  ]);
  expect(await store.run.list({ limit: 1 })).toMatchObject({ runs: [{ id: 2, changed: 1 }], total: 2, nextOffset: 1 });
  await store.docs.set({ target: "v", description: "" });
  expect((await store.feature.list()).features).toEqual([
    { name: "p.v", type: "INTEGER", entity: ["k"], process: "p", lastRunAt: expect.any(String) },
  ]);
});

test("domains keep names apart, and can read each other", async () => {
  const { store, load, options } = await newStore();
  for (const [domain, v] of [
    ["shop", 1],
    ["bank", 2],
  ]) {
    await load("t", `k,v\na,${v}\n`, { domain });
    await store.process.define({ name: "p", domain, entity: ["k"], sql: "select * from t" });
    await store.process.run({ domain, at: mar(1) });
  }
  await store.process.define({
    name: "both",
    entity: ["k"],
    sql: "select s.k, s.v + b.v as v from shop.p s join bank.p b on s.k = b.k",
  });
  await store.process.run({ at: mar(1) });
  const { rows } = await store.feature.get({ features: ["shop.p.v", "bank.p.v", "v"], keys: [{ k: "a" }] });
  expect(rows).toEqual([{ k: "a", shop__p__v: 1, bank__p__v: 2, both__v: 3 }]);
  await refused(store.process.show({ name: "p" }), "NOT_FOUND", '"bank.p" or "shop.p"');
  const bank = await openStore({ ...options, domain: "bank" });
  expect((await bank.feature.list()).features.map(({ name }) => name)).toEqual(["p.v"]);
  await bank.close();
  expect(await store.domain.show({ name: "shop" })).toMatchObject({ sources: ["shop.t"], entities: ["shop.k"] });
  await refused(load("t", "k\n1\n", { domain: "almanac_catalog" }), "INVALID_INPUT", "reserved");
});

test("a snapshot is a view that other tools can read, in any zone, and it follows new runs", async () => {
  const { store, state, runAt, load, path, folder, outside } = await factStore([
    ["a", 1, mar(1)],
    ["b", 2, mar(1)],
  ]);
  await load("people", "k,age\na,30\nc,40\n");
  await store.process.define({ name: "q", entity: ["k"], sql: "select * from people" });
  await store.process.run({ names: ["q"], at: mar(1) });
  await store.dataset.snapshot({ name: "any_value", features: ["v", "age"] });
  await store.dataset.snapshot({ name: "all_values", features: ["v", "age"], join: "inner" });
  const soon = new Date(Date.now() + 3_600_000).toISOString();
  await state([
    ["a", 5, mar(2)],
    ["b", 2, mar(2)],
    ["a", 6, soon],
  ]);
  await runAt(mar(2));
  await runAt(soon);
  await store.process.define({
    name: "by_age",
    entity: ["age"],
    sql: "select age, count(*) as n from people group by age",
  });
  await refused(
    store.dataset.snapshot({ name: "mixed", features: ["v", "n"] }),
    "INVALID_DEFINITION",
    "one row per entity",
  );

  // A view must not depend on the name of its file.
  if (engine === "duckdb") renameSync(path, `${folder}/moved.duckdb`);
  const run = byEngine({ duckdb: (sql) => duckdb(sql, `${folder}/moved.duckdb`), postgres: outside });
  const tokyo = engine === "teradata" ? "time zone interval '09:00' hour to minute" : "TimeZone = 'Asia/Tokyo'";
  const read = (view) => run(`set ${tokyo}; select k, v, cast(age as int) as age from ${view} order by k`);
  expect(await read("any_value")).toEqual([
    { k: "a", v: 5, age: 30 },
    { k: "b", v: 2, age: null },
    { k: "c", v: null, age: 40 },
  ]);
  expect(await read("all_values")).toEqual([{ k: "a", v: 5, age: 30 }]);
  expect(existsSync(path)).toBe(false);
});

test("a path in place of the options says how to give it", async () => {
  await expect(openStore("store.duckdb")).rejects.toThrow("{ path }");
});
