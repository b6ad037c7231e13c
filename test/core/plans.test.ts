import { expect, onTestFinished, test } from "vitest";
import { engineOpener } from "../../src/app.ts";
import { Definitions } from "../../src/core/catalog/definitions.ts";
import { factsOf } from "../../src/core/optimizer/facts.ts";
import { Subject } from "../../src/core/optimizer/subject.ts";
import { openStore } from "../../src/index.ts";
import { loadSettings } from "../../src/kernel/settings.ts";
import { formatDay } from "../../src/kernel/time.ts";
import { byEngine, engine, hasKeys, newStore, refused, series } from "../support/store.ts";

// DuckDB needs none, and Iceberg takes them as it writes.
test.skipIf(engine === "duckdb" || engine === "trino")(
  "statistics that are missing come with the statement that takes them",
  async () => {
    const { store, outside } = await newStore();
    await outside(
      `create table visits (id integer, k integer) ${byEngine({ postgres: "with (autovacuum_enabled = off)", teradata: "primary index (id)" })}`,
    );
    const grow = (count) => outside(`insert into visits select n, n from ${series(count)}`);
    const findings = async () => (await store.sql.explain({ sql: "select k from visits" })).findings;
    await grow(12_000);
    const [missing, ...others] = await findings();
    expect([missing, ...others]).toMatchObject([
      { id: "missing-statistics", place: { column: 15, excerpt: "visits" } },
    ]);
    for (const statement of missing.statements) await outside(statement);
    expect(await findings()).toEqual([]);
    await grow(12_000);
    expect(await findings()).toMatchObject([{ id: "stale-statistics" }]);
  },
);

test("only analyze runs the query, within the time limit, and bad input is refused", async () => {
  const { store, outside, options } = await newStore();
  await outside("create table t (n integer)");
  await outside(`insert into t select n from ${series(1000)}`);
  const sql = "select max(a.n + b.n * c.n - d.n) as x from t a, t b, t c, t d";
  const { plan, findings } = await store.sql.explain({ sql });
  expect(plan.join()).toContain("on t");
  // The stand-in's plans are no optimizer's.
  const products = findings.filter(({ id }) => id === "product-join").map(({ place }) => place.excerpt);
  expect(products.toSorted()).toEqual(engine === "teradata" ? [] : ["t b", "t c", "t d"]);
  const hasty = await openStore({ ...options, queryTimeout: engine === "teradata" ? "60s" : "100ms" });
  onTestFinished(() => hasty.close());
  await refused(hasty.sql.explain({ sql, analyze: true }), engine === "teradata" ? "INVALID_INPUT" : "TIMEOUT");
  await refused(store.sql.explain({ sql: "delete from t", analyze: engine !== "teradata" }), "SQL_NOT_ALLOWED");
  await refused(store.sql.explain({}), "INVALID_INPUT", '"plan"');
  await refused(store.sql.explain({ sql, process: "p" }), "INVALID_INPUT", "exactly one");
  await refused(store.sql.explain({ sql, at: ["2020-01-01", "2020-01-02"] }), "INVALID_INPUT", "one instant");
  await refused(store.sql.explain({ plan: "1) We do a SUM step.", analyze: true }), "INVALID_INPUT", "pasted");
  await refused(store.sql.explain({ plan: "hello" }), "INVALID_INPUT", "No step");
});

test("a subject binds any text as its process would be, and knows what its tables declare", async () => {
  const { store, outside, load, path } = await newStore();
  await outside(
    `create table keyed (a integer not null, b integer not null, c integer ${hasKeys ? ", primary key (a, b)" : ""})`,
  );
  if (engine === "postgres") await outside("create unique index on keyed (c) where a > 0");
  await load("sales", "k,ts\n1,2020-01-01 09:00\n1,2020-01-05 09:00\n2,2020-01-07 09:00", { time: "ts" });
  const sql = "select k, count(*) as n from sales where ts >= $previous group by k";
  await store.process.define({
    name: "daily",
    entity: ["k"],
    sql,
    incremental: true,
    every: "1 day",
    lookback: "3 days",
  });

  const opened = await engineOpener(loadSettings({ given: { store: path } }))(path);
  onTestFinished(() => opened.close());
  await opened.session({ mode: "read" }, async (db) => {
    const subject = Subject.of(db, await Definitions.load(db, "default"), { process: "daily" });
    expect((await subject.instants()).map(formatDay)).toEqual(["2020-01-04", "2020-01-06", "2020-01-08"]);
    const other = await subject.select("select count(*) as n from sales where ts < $previous");
    expect((await db.query(other)).rows).toEqual([[1]]);
    const facts = await factsOf(subject, "select 1 from keyed, sales, keyed again");
    expect(facts).toMatchObject([
      {
        uniqueKeys: hasKeys ? [["a", "b"]] : [],
        columns: [{ notNull: true }, { notNull: true }, { name: "c", notNull: false }],
      },
      { uniqueKeys: [], columns: [{ name: "k" }, { name: "ts" }] },
    ]);
    const reader = new Subject(db, subject.definitions, "select * from daily");
    expect(await factsOf(reader)).toMatchObject([{ uniqueKeys: [["k"]] }]);
  });
});
