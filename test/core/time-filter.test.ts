import { describe, expect, test } from "vitest";
import { csv, mar } from "../support/facts.ts";
import { byEngine, engine, newStore, refused } from "../support/store.ts";

/** One sale of 1, 10, 100 and 1000 at noon on each of the first four days: a sum tells which rows were seen. */
async function salesStore(fields = {}, stamp = (day) => `${mar(day)} 12:00`) {
  const context = await newStore();
  await context.load(
    "sales",
    csv(
      "k,amount,ts",
      [1, 2, 3, 4].map((day) => ["a", 10 ** (day - 1), stamp(day)]),
    ),
    { time: "ts", ...fields },
  );
  let count = 0;
  const define = (sql, more = {}) => context.store.process.define({ name: `p${++count}`, entity: ["k"], sql, ...more });
  const seen = async (sql, at, more = {}) => {
    const { name } = await define(sql, more);
    await context.store.process.run({ names: [name], at });
    return (await context.store.feature.get({ features: [`${name}.total`], keys: [{ k: "a" }] })).rows[0].total;
  };
  return { ...context, define, seen };
}

const sumOf = (from) => `select k, cast(sum(amount) as int) as total from ${from} group by k`;

describe("a process sees only the past", () => {
  test("a timestamp row shows after its instant, or from it when inclusive", async () => {
    const plain = await salesStore();
    expect(await plain.seen(sumOf("sales"), `${mar(2)} 12:00`)).toBe(1);
    expect(await plain.seen(sumOf("sales"), `${mar(2)} 12:00:00.000001`)).toBe(11);
    expect(await (await salesStore({ inclusive: true })).seen(sumOf("sales"), `${mar(2)} 12:00`)).toBe(11);
  });

  test("a date row shows when its day ends, or when it starts if inclusive", async () => {
    const plain = await salesStore({}, mar);
    expect(await plain.seen(sumOf("sales"), `${mar(2)} 23:59:59`)).toBe(1);
    expect(await plain.seen(sumOf("sales"), mar(3))).toBe(11);
    expect(await plain.seen(sumOf("sales"), `${mar(4)} 06:00`, { lookback: "2 days" })).toBe(110);
    expect(await (await salesStore({ inclusive: true }, mar)).seen(sumOf("sales"), mar(2))).toBe(11);
  });

  test("lookback includes its start", async () => {
    const { seen } = await salesStore();
    expect(await seen(sumOf("sales"), `${mar(4)} 12:00`, { lookback: "2 days" })).toBe(110);
    expect(await seen(sumOf("sales"), `${mar(4)} 12:00:01`, { lookback: "2 days" })).toBe(1100);
  });

  test("however the source is named, nested or shadowed", async () => {
    const { store, outside, rows, system, cluster, newSchema } = await salesStore();
    const main = byEngine({ duckdb: "main", postgres: "almanac", teradata: system?.name, trino: cluster?.schema });
    const other = await newSchema("other");
    const names = engine === "trino" ? "" : "(k, amount)";
    await outside(`create view plain as select * from sales; create view renamed ${names} as select k, amount from plain;
      create view ${other}.sales as select * from ${main}.sales`);
    await store.source.define({ name: "untimed", table: "sales" });
    await store.source.define({ name: "big", sql: "select * from sales where amount > 0" });
    const nested = [
      "((with sales as (select 'a' k, 0 amount) select * from sales) union all select k, amount from sales) t",
      "(select 1) o, lateral (select * from sales) t",
      "sales t (k, amount)",
    ].map(sumOf);
    // On Teradata, a query in WITH may read a later one.
    nested.push(`with "ſALES" as (select 1 as x), t as (select * from sales), sales as (select 1 as x) ${sumOf("t")}`);
    const queries = [
      ...["SALES", '"Sales" s', `${main}.sales`, `${main} /* x */ . sales as s`, '"default".sales'].map(sumOf),
      ...["plain", "renamed", `${other}.sales`, "untimed", "big", "sales t (k, amount, ts)"].map(sumOf),
      `select 'é€😀' as note, 'a' as k, cast((select sum(amount) from sales) as int) as total; -- from sales`,
      `select ${main}.sales.k, cast(sum(${main}.sales.amount) as int) as total from ${main}.sales group by 1`,
      `with sales as (select * from sales) ${sumOf("sales")}`,
      `with sales as (select 1 as x) ${sumOf(`${main}.sales`)}`,
      ...byEngine({
        teradata: [
          `locking row for access ${sumOf("sales")}`.replace("select", "sel"),
          sumOf("(sel * from sales qualify rank() over (order by ts) > 0) t"),
        ],
        trino: [
          // Its alias lists name every column, and no branch of a UNION has a WITH.
          nested[1],
          nested[3],
          ...[`Iceberg.${main}.sales`, `"iceberg.${main}".sales`, "((sales))", "sales tablesample system (100)"].map(
            sumOf,
          ),
          `with recursive t (k, amount, ts) as (select * from sales), sales (x) as (select 1) ${sumOf("t")}`,
          sumOf("sales match_recognize (order by ts all rows per match pattern (a) define a as amount > 0)"),
        ],
        duckdb: [
          ...nested,
          ...["shop.main.sales", "s: sales", "(from sales) t"].map(sumOf),
          `with recursive sales as (select k, amount from sales union select k, amount from sales) ${sumOf("sales")}`,
          "select k, total::int as total from (select k, amount, 'total' as label from sales) pivot (sum(amount) for label in ('total'))",
        ],
        postgres: [
          ...nested,
          `with "SALES" as (select 1 as x) ${sumOf("sales")}`,
          `with recursive t as (select * from sales), sales as (select * from almanac.sales) ${sumOf("t")}`,
          sumOf(`U&"s\\0061les" where k <> '$at' and k <> $x$ $at $x$ /* $at /* $at */ */ and ts < $at`),
        ],
      }),
    ];
    for (const sql of queries) expect([sql, (await rows(sql, { at: mar(3) }))[0].total]).toEqual([sql, 11]);
  });

  test("through a view, whose edits make a new version", async () => {
    const { store, outside } = await salesStore();
    await outside(`create view totals as ${sumOf("sales")}`);
    await store.process.define({ name: "totals", entity: ["k"], view: "totals" });
    await store.process.run({ at: mar(3) });
    const total = async () => (await store.feature.get({ features: ["total"], keys: [{ k: "a" }] })).rows[0].total;
    expect(await total()).toBe(11);
    await outside(`create or replace view totals as ${sumOf("sales where amount > 1")}`);
    expect((await store.process.run({ at: mar(3) })).runs).toMatchObject([{ version: 2, status: "succeeded" }]);
    expect(await total()).toBe(10);
  });

  test("inside a source that sums another, with lookback on the outer one only", async () => {
    const { store, seen } = await salesStore();
    await store.source.define({
      name: "running",
      sql: "select k, ts, sum(amount) over (partition by k) as amount from sales",
      time: "ts",
    });
    expect(await seen(sumOf("running"), mar(4), { lookback: "1 day" })).toBe(111);
  });

  test("in an existing table, by its own name too, and a reload keeps the time column", async () => {
    const { store, outside, seen, load, newSchema } = await salesStore();
    const lines = `${await newSchema("erp")}.lines`;
    await outside(`create table ${lines} as select * from sales`);
    await store.source.define({ name: "orders", table: lines, time: "ts" });
    expect([await seen(sumOf("orders"), mar(3)), await seen(sumOf(lines), mar(3))]).toEqual([11, 11]);
    await load(
      "sales",
      csv("k,amount,ts", [
        ["a", 1, mar(1)],
        ["a", 10, mar(9)],
      ]),
      { ifExists: "replace" },
    );
    expect(await seen(sumOf("sales"), mar(3))).toBe(1);
  });
});

test("what could see the future is refused, and nothing is registered", async () => {
  const { store, define, outside } = await salesStore();
  await define(sumOf("sales"));
  await store.dataset.snapshot({ name: "latest", features: ["total"] });
  await outside(`create view recent as select * from sales where ts > current_date - interval '9' day;
    create view over_dataset as select * from latest;
    create table hidden as select * from sales; create view shown as select * from hidden`);
  await store.source.define({ name: "shown", time: "ts" });
  const own = engine === "teradata" ? ["date", "temporal_timestamp"] : ["now()", "localtimestamp"];
  for (const clock of ["current_date", "CURRENT_TIMESTAMP", ...own]) {
    await refused(define(sumOf(`sales where ts < ${clock}`)), "TIME_LEAK", "$at");
  }
  if (engine === "duckdb" || engine === "postgres")
    await refused(define("select k, max(age(ts)) as a from sales group by k"), "TIME_LEAK", "age()");
  await refused(define(sumOf("recent")), "TIME_LEAK", "current_date");
  await refused(define("select * from latest"), "TIME_LEAK", "dataset");
  await refused(define("select * from over_dataset"), "TIME_LEAK", "dataset");
  await refused(define(sumOf("hidden")), "TIME_LEAK", '"shown"');
  expect((await store.process.list()).total).toBe(1);
});

test.runIf(engine === "duckdb")("DuckDB's ways around a table's name are refused", async () => {
  const { define, outside, seen } = await salesStore();
  await outside(`create macro grand() as (select sum(amount) from sales); create macro wrapped() as grand();
    create macro all_sales() as table select * from sales; create macro today_is() as current_date; create macro twice(x) as x * 2`);
  for (const from of [
    "query_table('sales')",
    "query('from sales')",
    "all_sales()",
    "histogram_values(sales, amount)",
  ]) {
    await refused(define(sumOf(from)), "SQL_NOT_ALLOWED");
  }
  await refused(define("select 'a' as k, wrapped() as total"), "SQL_NOT_ALLOWED", "grand()");
  await refused(define("select 'a' as k, today_is() as total"), "TIME_LEAK");
  await refused(define(sumOf("(table sales)")), "INVALID_SQL", "select * from sales");
  expect(await seen("select k, twice(sum(amount))::int as total from sales group by k", mar(3))).toBe(22);
});

test("a backfill refuses a process that cannot depend on its instant, until its source has a time", async () => {
  const { store, load } = await newStore();
  const loaded = await load("people", `k,age,seen\na,30,${mar(1)}\n`);
  expect(loaded.warnings.join()).toContain('"seen"');
  await store.process.define({ name: "p", entity: ["k"], sql: "select k, age from people" });
  const backfill = () => store.process.backfill({ from: mar(1), to: mar(2) });
  await refused(backfill(), "NOT_TEMPORAL");
  expect((await store.run.list()).total).toBe(0);
  await store.source.define({ name: "people", time: "seen" });
  expect((await backfill()).runs.map(({ rows }) => rows)).toEqual([0, 1]);
});

test("a process reads another as of its instant, and runs after it", async () => {
  const { store, rows } = await salesStore();
  await store.process.define({ name: "total", entity: ["k"], sql: sumOf("sales") });
  await store.process.define({ name: "doubled", entity: ["k"], sql: "select k, total * 2 as twice from total" });
  await refused(
    store.process.run({ names: ["doubled"], at: mar(3) }),
    "UPSTREAM_NOT_RUN",
    `almanac process run total --at ${mar(3)}`,
  );
  const { runs } = await store.process.backfill({
    names: ["doubled", "total"],
    from: mar(2),
    to: mar(4),
    every: "2 days",
  });
  expect(runs.map(({ process }) => process)).toEqual(["total", "total", "doubled", "doubled"]);
  await store.process.run({ names: ["doubled"], at: mar(3) });
  expect([await rows("select * from doubled", { at: mar(3) }), await rows("select * from doubled")]).toEqual([
    [{ k: "a", twice: 2 }],
    [{ k: "a", twice: 222 }],
  ]);
  await store.process.run({ names: ["total"], at: mar(3) });
  expect((await store.process.run({ names: ["doubled"], at: mar(3) })).computed).toBe(1);
  expect(await rows("select * from doubled", { at: mar(3) })).toEqual([{ k: "a", twice: 22 }]);

  const circle = "select k, twice as total from doubled";
  await refused(
    store.process.define({ name: "total", entity: ["k"], sql: circle }),
    "DEPENDENCY_CYCLE",
    "total -> doubled -> total",
  );
  await refused(
    store.process.define({ name: "total", entity: ["k"], sql: "select k, 1 as other from sales" }),
    "IN_USE",
    '"doubled"',
  );
});

test("giving a table a time column marks the runs that saw all of it, and a dataset cannot be read at an instant", async () => {
  const { store, outside, define, rows } = await salesStore();
  await outside("create table lines as select * from sales");
  const { name } = await define(sumOf("lines"));
  await store.process.run({ at: mar(3) });
  expect((await store.source.define({ name: "lines", time: "ts" })).warnings.join()).toContain(
    `backfill ${name} --existing`,
  );
  const get = () => store.feature.get({ features: ["total"], keys: [{ k: "a" }] });
  expect((await get()).warnings.join()).toContain("stale");
  await store.process.backfill({ existing: true });
  expect(await get()).toMatchObject({ rows: [{ total: 11 }], warnings: [] });
  await store.dataset.snapshot({ name: "latest", features: ["total"] });
  await refused(rows("select * from latest", { at: mar(2) }), "TIME_LEAK");
});
