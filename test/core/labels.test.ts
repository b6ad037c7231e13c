import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { csv, mar } from "../support/facts.ts";
import { engine, newStore, refused, valuesOf } from "../support/store.ts";

const [HOUR, DAY] = [3_600_000, 86_400_000];
const iso = (time) => new Date(time).toISOString().replace(".000", "");
const hour = (count) => Date.UTC(2025, 0, 28) + count * HOUR;
const midnight = (time) => time - (time % DAY);

function monthAfter(time) {
  const date = new Date(time);
  const [year, month] = [date.getUTCFullYear(), date.getUTCMonth()];
  return Math.min(Date.UTC(year, month + 1, date.getUTCDate()), Date.UTC(year, month + 2, 0)) + (time % DAY);
}

const HORIZONS = { "1 day": (at) => at + DAY, "36 hours": (at) => at + 36 * HOUR, "1 month": monthAfter };

test("a spine agrees with a naive model, for each sort of time column", async () => {
  const { store, load } = await newStore();
  // Half days over one week, so that rows, instants and splits often coincide; and the week a month later.
  const time = fc.integer({ min: 0, max: 14 }).map((half) => hour(half * 12));
  const eventTime = fc.oneof({ weight: 3, arbitrary: time }, { weight: 1, arbitrary: time.map(monthAfter) });
  const cases = fc.record({
    events: fc.array(fc.tuple(fc.integer({ min: 1, max: 4 }), eventTime), { minLength: 8, maxLength: 30 }),
    instants: fc.uniqueArray(time, { minLength: 3, maxLength: 8 }),
    cut: time.filter((at) => at > hour(0)),
  });
  const agrees =
    (isDate, inclusive) =>
    async ({ events, instants, cut }) => {
      const stamped = events.map(([k, at]) => [k, iso(at).slice(0, isDate ? 10 : 19)]);
      await load("events", csv("k,at_time", stamped), {
        time: "at_time",
        inclusive,
        ifExists: "replace",
        types: { at_time: isDate ? "DATE" : "TIMESTAMP" },
      });
      const appears = (at) => (isDate ? midnight(at) + (inclusive ? 0 : DAY) : at);
      const seen = (k, when) =>
        events.filter(([own, at]) => own === k && (isDate || inclusive ? appears(at) <= when : at < when)).length;
      const complete = Math.max(...events.map(([, at]) => appears(at)));

      for (const [horizon, endOf] of Object.entries(HORIZONS)) {
        const splits = horizon === "1 month" ? undefined : { test: iso(cut), train: iso(hour(0)) };
        const expected = { rows: [], dropped: { incomplete: 0, crossingSplit: 0 }, completeUpTo: iso(complete) };
        for (const at of instants.toSorted((a, b) => a - b)) {
          for (const k of [1, 2, 3, 4].filter((key) => seen(key, at) > 0)) {
            const row = { k, ts: iso(at), past: seen(k, at), n: seen(k, endOf(at)) - seen(k, at) || -1 };
            if (endOf(at) > complete) expected.dropped.incomplete++;
            else if (splits && at < cut && endOf(at) > cut) expected.dropped.crossingSplit++;
            else expected.rows.push(splits ? { ...row, split: at < cut ? "train" : "test" } : row);
          }
        }
        const spine = await store.dataset.spine({
          population: "select k, count(*) as past from events group by k",
          entity: ["k"],
          label: "select count(*) as n, k from events group by k",
          defaults: { n: -1 },
          at: instants.map(iso),
          horizon,
          splits,
        });
        const absent = expected.rows.filter(({ n }) => n === -1).length;
        expect(spine).toMatchObject({ ...expected, rowCount: expected.rows.length, absent });
      }
    };
  for (const sort of [0, 1, 2, 3]) {
    await fc.assert(fc.asyncProperty(fc.noBias(cases), agrees(sort > 1, sort % 2 === 1)), {
      numRuns: Number(process.env.ALMANAC_TEST_CASES ?? 2),
      seed: Number(process.env.ALMANAC_TEST_SEED ?? 4) + sort,
      endOnFailure: true,
    });
  }
});

const CHURN = {
  population: "spend",
  label: "select distinct k, 0 as churned from sales",
  defaults: { churned: 1 },
  horizon: "5 days",
  at: [mar(5), mar(10)],
};

async function shop() {
  const context = await newStore();
  const sales = [
    [1, 10, 1],
    [2, 20, 2],
    [1, 30, 6],
    [3, 5, 7],
    [2, 1, 12],
    [1, 1, 20],
  ];
  await context.load(
    "sales",
    csv(
      "k,amount,sold",
      sales.map(([k, amount, day]) => [k, amount, `${mar(day)} 12:00:00`]),
    ),
    { time: "sold" },
  );
  await context.store.process.define({
    name: "spend",
    entity: ["k"],
    sql: "select k, cast(sum(amount) as integer) as total from sales group by k",
  });
  await context.store.process.backfill({ from: mar(5), to: mar(10), every: "5 days" });
  const spine = (fields = {}) => context.store.dataset.spine({ ...CHURN, ...fields });
  return {
    ...context,
    spine,
    values: async (fields) => (await spine(fields)).rows.map((row) => Object.values(row).at(-1)),
  };
}

test("a spine goes to a file or a table, which is a dataset like any other", async () => {
  const { store, spine, folder, rows } = await shop();
  await spine({ out: join(folder, "labels.csv"), time: "as of" });
  const lines = readFileSync(join(folder, "labels.csv"), "utf8").trim().split("\n");
  expect([lines[0], lines.length]).toEqual(["k,as of,churned", 6]);

  const made = await spine({ into: "churn", splits: { "it's train": mar(1), test: mar(10), later: mar(30) } });
  expect(made.splits.map((split) => split.rows)).toEqual([2, 3, 0]);
  expect(made.warnings).toEqual([`The split "later" has no rows.`]);
  await refused(spine({ into: "churn" }), "ALREADY_EXISTS");
  await refused(
    spine({ into: "churn", ifExists: "replace", label: "select 1 as k, amount as churned from sales" }),
    "DUPLICATE_KEY",
  );
  const train = await store.dataset.join({ spine: "churn", time: "ts", features: ["total"] });
  // Where tables have no order, a spine is sorted by its columns.
  const inOrder =
    engine === "teradata" || engine === "trino" ? train.rows.toSorted((a, b) => a.ts.localeCompare(b.ts)) : train.rows;
  expect(inOrder.map(({ k, churned, split, total }) => [k, churned, split, total])).toEqual([
    [1, 0, "it's train", 10],
    [2, 1, "it's train", 20],
    [1, 1, "test", 40],
    [2, 0, "test", 20],
    [3, 1, "test", 5],
  ]);
  expect((await store.dataset.list()).datasets).toMatchObject([{ name: "churn", type: "spine" }]);
  expect((await store.dataset.show({ name: "churn" })).labelling).toMatchObject({ entity: ["k"], horizon: "5 days" });

  await spine({ into: "by_sql", population: "select distinct k from sales" });
  await store.entity.erase({ entity: "k", key: { k: 1 }, confirm: true });
  expect(await rows("select k from churn union select k from by_sql order by 1")).toEqual([{ k: 2 }, { k: 3 }]);
  await store.process.remove({ name: "spend", confirm: true });
  await store.dataset.remove({ name: "churn", confirm: true });
  await store.dataset.restore({ name: "churn" });
  expect(await rows("select count(*) as n from churn")).toEqual([{ n: 3 }]);
});

test("what label SQL reads, and how far its data is complete", async () => {
  const { store, spine, values, load } = await shop();
  const grew = `select sales.k, case when sum(amount) > max(total) then 1 else 0 end as grew
    from sales join spend on spend.k = sales.k group by 1`;
  expect(await values({ label: grew, defaults: {} })).toEqual([1, null, null, 0, null]);
  expect(
    await values({
      label: "select distinct cast(k as decimal(9, 1)) as k, cast(null as integer) as churned from sales",
    }),
  ).toEqual([null, 1, 1, null, 1]);

  // Cut to the horizon, the sales under it would make every buyer new.
  await store.source.define({
    name: "firsts",
    sql: "select k, min(sold) as since from sales group by k",
    time: "since",
  });
  const joined = {
    population: `select k from ${valuesOf([1, 3])} as t (k)`,
    label: "select k, 1 as joined from firsts",
    defaults: { joined: 0 },
  };
  expect(await values(joined)).toEqual([0, 1, 0, 0]);

  await load("refunds", `k,refunded\n1,${mar(11)}\n2,2999-01-01\n`, { time: "refunded" });
  await load("staff", "k\n3\n");
  const label =
    "select k, 0 as churned from (select k from sales except select k from refunds except select k from staff) as b";
  const cautious = await spine({ label });
  expect(cautious).toMatchObject({ rowCount: 2, dropped: { incomplete: 3 }, completeUpTo: `${mar(12)}T00:00:00Z` });
  expect(cautious.warnings).toEqual([
    expect.stringContaining(`"staff" gave the label SQL today's rows`),
    expect.stringMatching(`"refunds" has no row at all in the horizon of ${mar(5)}.*starts only at ${mar(11)}`),
    expect.stringContaining(`"refunds" is complete only up to ${mar(12)}`),
  ]);
  expect(await spine({ label, completeUpTo: mar(15) })).toMatchObject({ rowCount: 5, dropped: { incomplete: 0 } });
  expect(await spine({ completeUpTo: mar(1) })).toMatchObject({ rows: [], dropped: { incomplete: 5 } });
  await refused(spine({ label, horizon: "6 hours" }), "INVALID_TIME", "timed by dates");

  const many = await spine({ at: undefined, from: mar(5), to: mar(14), every: "6 hours", limit: 1000 });
  const times = many.rows.map(({ ts }) => ts);
  expect([new Set(times).size, times]).toEqual([37, times.toSorted((a, b) => Date.parse(a) - Date.parse(b))]);
  expect(many.warnings).toEqual([
    expect.stringContaining("Past its last run"),
    expect.stringContaining("data is missing there"),
  ]);

  const backwards = await spine({ label: `${CHURN.label} where sold < $at` });
  expect(backwards.warnings).toEqual([
    expect.stringMatching(`matched no entity at ${mar(5)} and ${mar(10)}.*take it out`),
  ]);
  const visits = Array.from({ length: 120 }, (_, index) => [1, mar(1 + (index % 10))]);
  await load("visits", csv("k,seen", [...visits, [1, "2026-03-04"]]), { time: "seen" });
  const mistyped = await spine({ label: "select distinct k, 0 as churned from visits" });
  expect(mistyped).toMatchObject({
    completeUpTo: `${mar(11)}T00:00:00Z`,
    warnings: [expect.stringContaining("1 row far later")],
  });

  // In UTC, a month from this midnight would end on 28 March.
  await store.calendar.define({
    name: "months",
    from: mar(1),
    to: "2025-04-01",
    every: "1 month",
    timeZone: "Europe/Paris",
  });
  const monthly = { population: "select 1 as k", at: undefined, calendar: "months", horizon: "1 month" };
  expect(await spine({ ...monthly, completeUpTo: mar(30) })).toMatchObject({ rowCount: 0 });
  expect(await spine({ ...monthly, completeUpTo: "2025-04-01" })).toMatchObject({ rowCount: 1 });
});

test("mistakes are refused with their cause", async () => {
  const { spine } = await shop();
  for (const [fields, ...expected] of [
    [
      { population: "select k from sales" },
      "DUPLICATE_KEY",
      `the population, such as 2 rows for (k = 1) at ${mar(10)}`,
    ],
    [{ label: "select nullif(k, 3) as k, 0 as churned from sales" }, "NULL_KEY", `1 row for (k = null) at ${mar(5)}`],
    [{ population: "sales" }, "INVALID_INPUT", "is a source"],
    [{ population: "spnd" }, "NOT_FOUND", `"spend"`],
    [{ at: [mar(4)] }, "UPSTREAM_NOT_RUN", mar(4)],
    [{ label: "select k, total as churned from spend" }, "NOT_TEMPORAL", "LEAD"],
    [{ label: "select k, 0 as churned from sales where sold < current_timestamp" }, "TIME_LEAK"],
    [{ label: "select k from sales" }, "INVALID_DEFINITION", "only key columns"],
    [{ label: "select 0 as churned from sales" }, "UNKNOWN_COLUMN", "the label SQL"],
    [{ label: "select cast(k as varchar(9)) as k, 0 as churned from sales" }, "INVALID_DEFINITION", "Cast one"],
    [{ defaults: { churned: "yes" } }, "INVALID_VALUE"],
    [{ time: "churned" }, "COLUMN_CLASH"],
    [{ horizon: "0 days" }, "INVALID_TIME"],
    [{ completeUpTo: "2999-01-01" }, "INVALID_TIME", "future"],
    [{ every: "1 day" }, "INVALID_INPUT", "one way"],
    [{ splits: { test: mar(10) } }, "INVALID_INPUT", "before the first split"],
    [{ splits: { train: mar(1), test: mar(1) } }, "INVALID_INPUT", "both start"],
  ]) {
    await refused(spine(fields), ...expected);
  }
});
