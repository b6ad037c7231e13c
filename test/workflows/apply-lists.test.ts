import { expect, test } from "vitest";
import { refused } from "../support/store.ts";
import { actions, file, processFile, SPEND, shop } from "./support.ts";

const calendar = (header) => file(`kind: calendar\n${header}`);

test("calendars and segments are planned without writing, before the processes that read them", async () => {
  const { store, rows, plan, apply, steps } = await shop();
  const before = await steps();
  const created = ["source large", "calendar months", "segments buyers", "process a"];
  const shown = await plan({
    "a.sql": processFile("select customer_id, business_date as day from buyers, months"),
    "buyers.sql": file("kind: segments", "select customer_id from large"),
    "large.sql": file("kind: source\ntime: sold_at", "select * from sales where amount > 5"),
    "months.sql": calendar("from: 2024-02-01\nto: 2024-03-01\nevery: 1 month\ndefault: yes"),
  });
  expect(actions(shown)).toEqual(created.map((step) => `create ${step}`));
  expect(await steps()).toEqual(before);
  await apply();
  expect((await store.process.backfill({})).computed).toBe(4);
  expect(await rows("select distinct day from a")).toEqual([{ day: "2024-03-01" }]);
  await store.calendar.move({ name: "months", to: "last" });
  expect(actions(await apply())).toEqual(created.map((step) => `none ${step}`));
});

test("a header can list the items, or name a file beside it", async () => {
  const { rows, plan, apply } = await shop();
  await plan({
    "lists/days.csv": "day\n2024-01-05\n",
    "lists/filed.sql": calendar("file: days.csv"),
    "typed.sql": calendar("instants: 2024-01-09, 2024-01-07"),
    "zips.sql": file("kind: segments\nrows:\n  - { zip: 00501, tier: 1 }"),
  });
  await apply();
  expect(await rows("select f.business_date as f, t.business_date as t, z.* from filed f, typed t, zips z")).toEqual([
    { f: "2024-01-05", t: "2024-01-07", zip: "00501", tier: 1 },
  ]);
  await refused(plan({ "lists/filed.sql": calendar("file: gone.csv") }), "FILE_NOT_FOUND", "filed.sql: ");
});

test("the default passes from one calendar to another, and two files cannot both have it", async () => {
  const { store, apply } = await shop();
  await apply({ "b.sql": calendar("instants: 2024-01-01\ndefault: true") });
  await refused(
    apply({ "a.sql": calendar("instants: 2024-01-01\ndefault: true") }),
    "INVALID_DEFINITION",
    '"a" and "b"',
  );
  const { plan } = await apply({ "b.sql": calendar("instants: 2024-01-01, 2024-01-02") });
  expect(plan.at(-1)).toMatchObject({ name: "b", detail: "is no longer the default" });
  expect((await store.calendar.list({})).calendars).toMatchObject([
    { name: "a", default: true },
    { name: "b", default: false, count: 2 },
  ]);
  expect(actions(await apply())).toEqual(["none calendar a", "none calendar b"]);
});

test("a column of segments is renamed together with its reader", async () => {
  const { apply } = await shop();
  const segments = (column) => ({ "s.sql": file("kind: segments", `select 1 as ${column}`) });
  const reader = (column) => ({ "p.sql": processFile(`select ${column} as customer_id, 1 as v from s`) });
  await apply({ ...segments("a"), ...reader("a") });
  await refused(apply(segments("b")), "UNKNOWN_COLUMN", "p.sql");
  expect(actions(await apply(reader("b")))).toEqual(["update segments s", "update process p"]);
});

test("a list of a process takes one value, and what its set-up reads comes first", async () => {
  const { store, apply } = await shop();
  // The table that it makes hides the process "z", which reads this one.
  const setup = "create temporary table z as select customer_id, total from y";
  const header = `setup: ${setup}\ntags: gdpr\nowners: ann, bob\nevery: 1 day\nstart: 2024-02-01`;
  const applied = await apply({
    "a.sql": processFile("select customer_id, total as again from z", header),
    "y.sql": processFile(SPEND, "waitFor: sales"),
    "z.sql": processFile("select customer_id, again as more from a"),
  });
  expect(actions(applied)).toEqual(["create process y", "create process a", "create process z"]);
  expect(await store.process.show({ name: "a" })).toMatchObject({
    setup: [setup],
    tags: ["gdpr"],
    owners: ["ann", "bob"],
  });
  expect((await store.process.show({ name: "y" })).waitFor).toEqual(["default.sales"]);
});
