import { expect, test } from "vitest";
import { engine, newStore } from "../support/store.ts";

test("sql.compare stays small and ends by itself, whatever the queries would form", { timeout: 120_000 }, async () => {
  const { store, outside } = await newStore({ memoryLimit: "1GB" });
  await outside("create table t (id integer primary key, k integer not null)");
  const compare = (a, b = a) => store.sql.compare({ a, b, effort: "quick" });
  const joined = (count, on) =>
    `t as t0 ${Array.from({ length: count - 1 }, (_, n) => `join t as t${n + 1} on ${on(`t${n + 1}`)}`).join(" ")}`;
  for (const count of [5, 10]) {
    const byKey = `select t0.k from ${joined(count, (t) => `${t}.id = t0.id`)}`;
    expect((await compare(byKey, "select k from t")).verdict).toBe("no_difference_found");
  }
  const crossed = (least) => `select t0.k from ${joined(10, () => "1 = 1")} group by t0.k having count(*) > ${least}`;
  expect((await compare(crossed(50), crossed(0))).verdict).toBe("different");
  for (const endless of [
    "with recursive r (n) as (select 1 union all select n + 1 from r) select max(n) as n from r",
    "select count(distinct n) as n from generate_series(1, 1000000000) as s (n) left join t on k = n",
  ]) {
    expect(await compare(endless)).toMatchObject({
      verdict: "inconclusive",
      reason: expect.stringContaining("stopped"),
    });
  }
  expect(process.resourceUsage().maxRSS).toBeLessThan(2_000_000);
});

test.runIf(engine === "duckdb")(
  "sql.compare keeps what a table's own DDL declares, and fills columns of any type",
  async () => {
    const { store, outside } = await newStore();
    await outside(`create table t (
    id uuid primary key, "Code" varchar not null, size enum('s', 'm') not null, price decimal(8, 2) check (price > 500),
    low integer, high integer, place struct(x integer, "the name" varchar) not null, days date[] not null,
    counts map(varchar, integer) not null, check (low <= high));
    create unique index by_code on t ("Code"); create unique index by_sum on t (low, (high + 1))`);
    const verdicts = [
      ['select distinct "Code" from t', 'select "Code" from t', "no_difference_found"],
      ["select id from t where price > 0", "select id from t where price is not null", "no_difference_found"],
      ["select id from t where low <= high", "select id from t where low + high is not null", "no_difference_found"],
      ["select id from t where low < high", "select id from t where low <= high", "different"],
      ["select distinct low from t where low > 0", "select low from t where low > 0", "different"],
      ["select id from t where place.x > 1", "select id from t where place.x >= 1", "different"],
      ["select id from t where len(days) > 0 and size = 'm'", "select id from t where size = 'm'", "different"],
      ["select id from t where cardinality(counts) = 0", "select id from t", "different"],
    ];
    for (const [a, b, verdict] of verdicts) {
      expect.soft(await store.sql.compare({ a, b, effort: "quick" }), a).toMatchObject({ verdict });
    }
  },
);
