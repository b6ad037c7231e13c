import { expect, test } from "vitest";
import { newStore, refused } from "../support/store.ts";

const schemas = { t: ["a", "b", "k"], "shop.u": { k: "int", c: "text" } };

const CASES = [
  ["teradata", "locking row for access sel A from T qualify rank() over (order by b) = 1", "A<t.a"],
  ["mssql", "select top 3 x = a + 1, q.c from t cross apply (select c from u where u.k = t.k) q", "x<t.a c<shop.u.c"],
  ["tsql", "with r(x, y) as (select a, b from t union all select y, x from r) select x from r", "x<t.a,t.b"],
  ["snowflake", "select * exclude (a) rename (b as z) from t", "z<t.b k<t.k"],
  [
    "snowflake",
    "select f.value as v, datediff(day, a, b) as d from t, lateral flatten(input => k) f",
    "v<t.k d<t.a,t.b",
  ],
  ["snowflake", "select * from t unpivot (v for n in (a, b))", "k<t.k n<t.a,t.b v<t.a,t.b"],
  ["bigquery", "select e, x.f as f from t, unnest(a) e, t.b x", "e<t.a f<t.b"],
  ["bigquery", "select * except (k) replace (k as a) from t", "a<t.k b<t.b"],
  ["hive", "select e from t lateral view explode(a) x as e", "e<t.a"],
  ["spark", "select * from t pivot (sum(a) for b in (1 as one))", "k<t.k one<t.a,t.b"],
  ["trino", "select transform(a, b -> b + k) as m from t", "m<t.a,t.k"],
  ["mysql", "with w as (select a from t) select a from w union select a + c from w, u", "a<shop.u.c,t.a"],
  ["postgres", "select sum(a) over (w order by b) as s from t window w as (partition by k)", "s<t.a,t.b,t.k"],
  ["oracle", "insert into z (p, q) select a, b from t", "p<t.a q<t.b"],
  ["redshift", "create view v as select x, t.a from elsewhere join t using (k)", "x<elsewhere.x a<t.a"],
];

test("the SQL of other systems is traced, and what cannot be is said", async () => {
  const { store } = await newStore();
  const trace = (dialect, sql) => store.sql.lineage({ sql, dialect, schemas });
  for (const [dialect, sql, expected] of CASES) {
    const { columns, unknown } = await trace(dialect, sql);
    expect
      .soft([columns.map(({ name, from }) => `${name}<${from.join()}`).join(" "), ...unknown], sql)
      .toEqual([expected]);
  }
  expect(await trace("tsql", "select a into dbo.copy from t")).toMatchObject({ tables: ["t"], target: "dbo.copy" });
  for (const sql of ["select x from p, q", "select * from p", "select a from identifier('t')"]) {
    expect((await trace("snowflake", sql)).columns[0]).toMatchObject({ unknown: [expect.any(String)] });
  }
  await refused(trace("snowflak", "select 1"), "INVALID_INPUT", '"snowflake"');
  await refused(trace("mysql", "select ((("), "INVALID_SQL", "unknown");
  await refused(trace("mysql", "drop table t"), "INVALID_SQL", "unknown");
});

test("a field of a stored struct is named beside its column, and one of a struct that the query made is not", async () => {
  const { store } = await newStore();
  const { columns } = await store.sql.lineage({
    sql: `with w as (select a.x.y + t.b.z as n, {'x': k} as s, * replace ({'x': k} as a) from t where a.hidden > 0)
      select n, s.x as made, a.x as replaced from w`,
    schemas,
  });
  expect(columns).toEqual([
    { name: "n", from: ["t.a", "t.b"], fields: ["t.a.x.y", "t.b.z"] },
    { name: "made", from: ["t.k"] },
    { name: "replaced", from: ["t.k"] },
  ]);
});
