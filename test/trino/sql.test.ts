// What Trino's reader and its plans are held to, by a cluster.
import { expect, test } from "vitest";
import { newStore, refused, series } from "../support/store.ts";
import { trino } from "../support/trino.ts";
import { FORMS } from "../trino-sql/forms.ts";

test("the cluster takes each form that the reader does, once bound, and each column is traced", async () => {
  const { store, outside } = await newStore();
  await outside(`create table u (k bigint, w bigint);
    create table t (k bigint, g bigint, v double, ts timestamp(6), tags array(varchar), r row(a int, b varchar))`);
  await store.source.define({ name: "t", time: "ts" });
  for (const [sql, , sources] of FORMS) {
    const { columns, unknown } = await store.sql.lineage({ sql });
    const traced = columns.map(({ from }) => [...new Set(from.map((name) => name.slice(2)))].toSorted().join("+"));
    expect.soft([traced.join(" "), ...unknown], sql).toEqual([sources]);
    await expect.soft(store.sql.query({ sql, at: "2024-01-01" }), sql).resolves.toBeDefined();
  }
});

test("a table of another catalog is a source, filtered under each of its names", async () => {
  const { store, cluster, outside, rows } = await newStore();
  const erp = `${cluster.schema}xerp`;
  await cluster.inPostgres(`create schema ${erp}; create table ${erp}.lines as
    select 'a' as k, 10 ^ n as amount, timestamp '2025-03-01' + n * interval '1 day' as ts from generate_series(0, 2) as n`);
  await store.source.define({ name: "orders", table: `postgresql.${erp}.lines`, time: "ts" });
  await outside(`create view over_lines as select * from postgresql.${erp}.lines`);
  for (const from of ["orders", `PostgreSQL.${erp}.lines`, `"postgresql.${erp}".lines`, "over_lines"]) {
    expect([from, await rows(`select sum(amount) as total from ${from}`, { at: "2025-03-03" })]).toEqual([
      from,
      [{ total: 11 }],
    ]);
  }
  await refused(rows(`select * from nowhere.${erp}.lines`), "NOT_FOUND");
  await store.process.define({
    name: "p",
    entity: ["k"],
    sql: "select k, sum(amount) as total from orders group by k",
  });
  await store.process.run({ at: "2025-03-02" });
  expect(await rows("select total from p")).toEqual([{ total: 1 }]);
});

test("a short name in a view means what it does to the cluster, or the view is refused", async () => {
  const { cluster, path, outside, rows, newSchema } = await newStore();
  const [theirs, views] = [await newSchema("theirs"), await newSchema("views")];
  const asThem = (sql) => trino(path.replace(cluster.schema, theirs), sql);
  await outside(
    `create table sales as select 'ours' as whose; create table ${views}.sales as select 'beside' as whose`,
  );
  await asThem(`create table sales as select 'theirs' as whose; create table empty (whose varchar);
    create view ${views}.bare as select * from sales union all select * from empty`);
  expect(await rows(`select * from ${views}.bare`)).toEqual([{ whose: "theirs" }]);

  await cluster.inPostgres(`create schema ${theirs}; create table ${theirs}.sales as select 'far' as whose`);
  await trino(
    path.replace("/iceberg/", "/postgresql/"),
    `create view iceberg.${views}.half as select * from ${theirs}.sales`,
  );
  expect(await rows(`select * from ${views}.half`)).toEqual([{ whose: "far" }]);

  // One "sales" is a view over the other.
  await outside(`drop table sales; create view sales as select upper(whose) as whose from iceberg.${theirs}.sales;
    create view layered as select * from sales`);
  expect(await rows("select * from layered")).toEqual([{ whose: "THEIRS" }]);

  await asThem(`create view ${views}.unclear as select * from sales union all select * from ${cluster.schema}.sales`);
  await refused(rows(`select * from ${views}.unclear`), "AMBIGUOUS_NAME", '"sales"', "catalog.schema.table");
});

test("a plan is one tree across fragments, with findings in their places and no values", async () => {
  const { store, outside } = await newStore();
  await outside(`create table t as select n as k, n % 7 as g, cast(n as varchar) as code from ${series(5000)}`);
  const sql = `select a.g, count(*) as n from t a join t b on a.k < b.k + a.g
    where substr(a.code, 1, 1) in ('1', 'secret') and b.k < 300 group by 1`;
  const { plan, findings } = await store.sql.explain({ sql });
  expect(plan.filter((line) => line.includes("on t"))).toHaveLength(2);
  expect(plan.join()).not.toMatch(/secret|exchange|remote/);
  expect(Object.fromEntries(findings.map(({ id, place }) => [id, place?.line]))).toEqual({
    "product-join": 1,
    "unpushed-filter": 2,
  });
  const counted = await store.sql.explain({ sql, analyze: true });
  expect(counted.plan[0]).toMatch(/aggregate.*\b7 rows/);
  expect(counted.ms).toBeGreaterThan(0);
  const [printed] = Object.values((await outside(`explain ${sql}`))[0]);
  expect(await store.sql.explain({ plan: printed, sql })).toMatchObject({ engine: "trino", plan });
});
