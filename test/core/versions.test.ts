import { expect, test } from "vitest";
import { csv, mar } from "../support/facts.ts";
import { byEngine, engine, newStore, refused } from "../support/store.ts";

const BASE = "select k, sum(amount) as total from sales where amount > 0 group by k";

async function versionedStore(sql = BASE) {
  const context = await newStore();
  const { store, load } = context;
  const state = (amounts, ifExists = "replace", first = 1) =>
    load(
      "sales",
      csv(
        "k,amount,ts",
        amounts.map((amount, index) => ["a", amount, `${mar(first + index)} 12:00`]),
      ),
      { time: "ts", ifExists },
    );
  await state([1, 10, 100]);
  const define = (text, more = {}) => store.process.define({ name: "p", entity: ["k"], sql: text, ...more });
  await define(sql);
  const backfill = (more = {}) => store.process.backfill({ from: mar(2), to: mar(4), ...more });
  const statuses = async (more) =>
    (await backfill(more)).runs.map(({ status }) => (status[1] === "k" ? "skipped" : "ran"));
  await backfill();
  const spine = context.write(
    "spine.csv",
    csv("k,ts", [
      ["a", mar(2)],
      ["a", mar(4)],
    ]),
  );
  const join = (more = {}) => store.dataset.join({ spine, time: "ts", features: ["total"], ...more });
  return { ...context, state, define, backfill, statuses, join };
}

test("a run is skipped while what it could see is unchanged", async () => {
  const { state, statuses, define, join } = await versionedStore();
  expect(await statuses()).toEqual(["skipped", "skipped", "skipped"]);
  await state([1, 10, 100]);
  await state([1000], "append", 4);
  await define(`-- reformatted\n${BASE.toUpperCase().replaceAll(" ", "\n ")}`, { defaults: { total: 0 } });
  expect(await statuses()).toEqual(["skipped", "skipped", "skipped"]);
  await state([20], "append", 2);
  expect(await statuses()).toEqual(["skipped", "ran", "ran"]);
  expect(
    (await join()).rows.map(
      (row) => row[byEngine({ duckdb: "TOTAL", postgres: "total", teradata: "TOTAL", trino: "TOTAL" })],
    ),
  ).toEqual([1, 131]);
  expect(await statuses({ force: true })).toEqual(["ran", "ran", "ran"]);
});

test("changes made by other tools outdate runs too", async () => {
  const { store, outside, statuses, define } = await versionedStore();
  await outside(`delete from sales where amount = 100`);
  expect(await statuses()).toEqual(["skipped", "skipped", "ran"]);
  await outside("create table lines as select * from sales; create table rates as select 2 as rate");
  await store.source.define({ name: "lines", time: "ts" });
  const { warnings } = await define("select k, sum(amount * rate) as total from lines, rates group by k");
  expect(warnings.join()).toContain('"rates" is no source');
  await statuses();
  await outside("update lines set amount = 11 where amount = 10");
  expect(await statuses()).toEqual(["skipped", "ran", "ran"]);
  await outside("update rates set rate = 3");
  expect(await statuses()).toEqual(["ran", "ran", "ran"]);
});

test("a training set refuses to mix two definitions, and names the backfill that mends it", async () => {
  const { store, define, join, backfill } = await versionedStore();
  expect(await define(BASE)).toMatchObject({ version: 1, status: "unchanged" });
  const [{ id: lastOld }] = (await store.run.list()).runs;
  expect(await define(BASE.replace("sum", "max"))).toMatchObject({
    version: 2,
    status: "updated",
    changes: ['redefines "total"'],
  });
  expect((await join()).warnings.join()).toContain("older version");
  await store.process.run({ at: mar(4) });
  await refused(join(), "MIXED_VERSIONS", `almanac process backfill p --from ${mar(2)} --to ${mar(3)} --existing`);
  const totals = async (more) => (await join(more)).rows.map(({ total }) => total);
  expect(await totals({ mixedVersions: true })).toEqual([1, 100]);
  expect(await totals({ knownAt: lastOld })).toEqual([1, 111]);
  expect((await backfill({ to: mar(3), existing: true })).computed).toBe(2);
  expect(await join()).toMatchObject({ warnings: [], processes: [{ versions: [2] }] });
});

test("only a change to what computes a feature is a new definition of it", async () => {
  const { define } = await versionedStore();
  const cte = (inner, outer) => `with t as (select k, ${inner} from sales) select k, ${outer} from t group by 1`;
  const all = (keys) => byEngine({ duckdb: "all", postgres: keys, teradata: keys });
  const same = [
    [BASE, BASE.replace("as total", "as total, count(*) as n")],
    [BASE, BASE.replace("k, sum", "min(ts) as earliest, k, sum")],
    [cte("amount * 2 as x", "sum(x) as total"), cte("amount * 2 as x, ts", "sum(x) as total, max(ts) as latest")],
    [
      `select k, sum(amount) as total from sales group by ${all("k")}`,
      `select k, sum(amount) as total, avg(amount) as m from sales group by ${all("k")}`,
    ],
  ];
  const different = [
    [BASE, BASE.replace("> 0", "> 1")],
    [cte("amount * 2 as x", "sum(x) as total"), cte("amount * 3 as x", "sum(x) as total")],
    [1, 2].map((x) =>
      byEngine({
        duckdb: `select k, ${x} as x, x + 1 as total from sales`,
        postgres: `select k, x, x + 1 as total from sales, lateral (select ${x} as x) l`,
        teradata: `select k, ${x} as x, x + 1 as total from sales`,
      }),
    ),
    ["select k, 'a' as total from sales", "select k, 'A' as total from sales"],
    ...[
      (extra) => `select k, count(*) as total from (select distinct k ${extra} from sales) t group by k`,
      (extra) =>
        `select k, count(*) as total from (select k ${extra} from sales group by ${all(extra ? "1, 2" : "1")}) t group by k`,
      (extra) =>
        `select k, count(*) as total from (select 'a' as k ${extra && ", max(amount) as m"} from sales) t group by k`,
      (extra) =>
        `select k, count(*) as total from (select k ${extra} from sales union select k ${extra} from sales) t group by k`,
      // Neither has a table's rows as values, NATURAL JOIN, or UNNEST in a select list.
      ...(engine === "teradata" || engine === "trino"
        ? []
        : [
            (extra) => `select k, count(distinct t) as total from (select k ${extra} from sales) t group by k`,
            (extra) =>
              `select k, count(*) as total from (select k ${extra} from sales) a natural join sales group by k`,
            (extra) =>
              `select k, count(*) as total from (select k ${extra && ", unnest(array[1, 2]) as u"} from sales) t group by k`,
          ]),
    ].map((query) => [query(""), query(", amount")]),
  ];
  const redefines = async ([before, after]) => {
    await define(before);
    return (await define(after)).changes.some((change) => /^redefines .*"total"/.test(change));
  };
  for (const pair of same) expect([pair, await redefines(pair)]).toEqual([pair, false]);
  for (const pair of different) expect([pair, await redefines(pair)]).toEqual([pair, true]);
  await define(BASE);
  expect((await define(BASE, { lookback: "9 days" })).changes).toEqual(['redefines "total"', 'changes "lookback"']);
});

test("a new sibling is NULL, with no default, until it is computed", async () => {
  const { store, define, join } = await versionedStore();
  await store.process.define({ name: "reader", entity: ["k"], sql: "select * from p" });
  await define(BASE.replace("as total", "as total, count(*) as n"), { defaults: { n: 0 } });
  await store.process.run({ names: ["p"], at: mar(4) });
  const { rows, warnings } = await join({ features: ["p"] });
  expect(rows).toMatchObject([
    { total: 1, n: null },
    { total: 111, n: 3 },
  ]);
  expect(warnings.join()).toContain("--existing");
  const stranger = async (asOf) => (await store.feature.get({ features: ["p.n"], keys: [{ k: "z" }], asOf })).rows[0].n;
  expect([await stranger(mar(2)), await stranger(mar(4))]).toEqual([null, 0]);
  await refused(store.process.run({ names: ["reader"], at: mar(2) }), "UPSTREAM_NOT_RUN", '"n"');
});

test("a source that outgrows its type widens the feature, and rounds nothing", async () => {
  const { store, state, join, rows } = await versionedStore();
  await store.dataset.snapshot({ name: "latest", features: ["total"] });
  await state([0.5], "append", 3);
  expect((await store.process.run({ at: mar(4) })).runs).toMatchObject([{ version: 2 }]);
  expect((await join()).rows.map(({ total }) => total)).toEqual([1, 111.5]);
  expect(await rows("select total from latest")).toEqual([{ total: 111.5 }]);
  await refused(state(["many"], "append"), "INVALID_VALUE", "many");
});

test("keys cannot change, and a feature that a snapshot shows cannot go", async () => {
  const { store, define } = await versionedStore();
  await refused(
    define("select k, ts, amount as total from sales", { entity: ["k", "ts"] }),
    "KEYS_CHANGED",
    "new name",
  );
  await refused(define("select 1 as k, 2 as total"), "KEYS_CHANGED");
  await store.dataset.snapshot({ name: "latest", features: ["total"] });
  await refused(define("select k, 1 as other from sales"), "IN_USE", '"latest"');
  expect((await store.process.show({ name: "p" })).version).toBe(1);
});

test("a run that suddenly returns nothing is refused, except in a backfill or with allowEmpty", async () => {
  const { store, define } = await versionedStore();
  await define(BASE, { lookback: "1 day" });
  await refused(store.process.run({ at: mar(9) }), "EMPTY_RUN", "allowEmpty");
  const [failed] = (await store.run.list({ status: "failed" })).runs;
  expect(failed).toMatchObject({ process: "p", errorCode: "EMPTY_RUN", at: `${mar(9)}T00:00:00Z` });
  expect((await store.process.backfill({ from: mar(9), to: mar(9) })).runs).toMatchObject([{ rows: 0, vanished: 1 }]);
  await define(BASE, { lookback: "1 day", allowEmpty: true });
  expect((await store.process.run({ at: mar(8) })).runs).toMatchObject([{ rows: 0, vanished: 1 }]);
});

test("months step from the first instant", async () => {
  const { store } = await versionedStore();
  const { runs } = await store.process.backfill({ from: "2024-01-31", to: "2024-04-30", every: "1 month" });
  expect(runs.map(({ at }) => at.slice(0, 10))).toEqual(["2024-01-31", "2024-02-29", "2024-03-31", "2024-04-30"]);
});

test("a new version names the options that it changes, and warns of those that it leaves out", async () => {
  const { define } = await versionedStore();
  const first = await define(BASE, { ttl: "2 days", defaults: { total: 0 }, tags: ["money"], allowEmpty: false });
  expect(first).toMatchObject({ changes: [expect.anything(), 'changes "ttl", "tags" and "defaults"'], warnings: [] });
  const second = await define(BASE, { ttl: "9 days" });
  expect(second.changes).toContain('changes "ttl"');
  expect(second.warnings).toEqual([expect.stringContaining('"p" no longer has tags ["money"], defaults {"total":0}:')]);
});
