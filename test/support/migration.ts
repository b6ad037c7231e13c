import { expect, onTestFinished, vi } from "vitest";
import { PASSWORD } from "./postgres-server.ts";

/** The fields by which a migration names another store. */
export function reaching(path, field = "from") {
  if (!path.includes("://")) return { [field]: path };
  vi.stubEnv("ALMANAC_SECRET_OTHER", PASSWORD);
  onTestFinished(() => vi.unstubAllEnvs());
  return { [field]: path.replace(`:${PASSWORD}`, ""), passwordEnv: "ALMANAC_SECRET_OTHER" };
}

export const SALES = `customer,sold_at,amount,region
1,2024-01-01 10:00,10.50,north
2,2024-01-02 10:00,20.25,south
1,2024-01-03 10:00,5.00,north
3,2024-01-04 10:00,7.75,
`;
export const RANGE = { from: "2024-01-02", to: "2024-01-05" };
const SPEND =
  "select customer, sum(amount) as total, count(*) as orders, sum(customer) as wide from sales group by customer";

/** A small store with a correction, an undo, a second version, a late load and one of each kind of object. */
export async function fillShop({ store, load, outside }) {
  await load("sales", SALES, { time: "sold_at", types: { amount: "DECIMAL(10,2)" }, description: "What was sold" });
  await outside("create view northern as select customer, amount from sales where region = 'north'");
  await store.calendar.define({ name: "days", ...RANGE, every: "1 day" });
  await store.segments.define({ name: "regions", rows: [{ region: "north" }, { region: "south" }] });
  const define = (name, sql, more = {}) => store.process.define({ name, entity: ["customer"], sql, ...more });
  await define("spend", SPEND, { descriptions: { total: "All that was spent" }, defaults: { orders: 0 } });
  await define("big", "select customer, total > 15 as is_big from spend");
  await define("north", "select customer, max(amount) as most from northern group by customer", { absent: "keep" });
  await define("local", "select customer, count(*) as nearby from sales join regions using (region) group by customer");
  await store.process.backfill(RANGE);
  await load("sales", "customer,sold_at,amount,region\n2,2024-01-02 12:00,1.00,south\n", { ifExists: "append" });
  await store.process.backfill(RANGE);
  const { runs } = await store.process.run({ names: ["north"], at: "2024-01-09" });
  await store.run.undo({ id: runs[0].id });
  await define("spend", SPEND, { defaults: { orders: -1 } });
  await store.dataset.snapshot({ name: "today", features: ["total", "is_big"], calendar: "days" });
  // The runs of the last day are now out of date.
  await load("sales", "customer,sold_at,amount,region\n3,2024-01-04 12:00,30.00,north\n", { ifExists: "append" });
}

const FEATURES = ["total", "orders", "wide", "is_big", "most", "nearby"];

/** Every value on a few days, under one knowledge. */
export async function valuesIn(store, knownAt, features = FEATURES) {
  const keys = [1, 2, 3].map((customer) => ({ customer }));
  const values = [];
  for (const asOf of ["2024-01-03", "2024-01-10"])
    values.push((await store.feature.get({ features, keys, asOf, knownAt })).rows);
  return values;
}

/** Which runs a backfill computes again. */
export async function recomputed(store, fields = {}) {
  const { runs } = await store.process.backfill({ ...RANGE, ...fields });
  return runs.filter(({ status }) => status !== "skipped").map(({ process, at }) => `${process} ${at.slice(0, 10)}`);
}

export async function expectSound(store) {
  const { findings } = await store.storage.check({});
  expect(findings.filter(({ severity }) => severity === "fault")).toEqual([]);
}

/** Asserts that a whole shop that went into an empty store is the same there, and goes on as it would have. */
export async function expectSameShop(origin, target) {
  const logOf = async ({ store }) =>
    (await store.run.list({ limit: 200 })).runs.map(({ id, process, at, status, publishedAt }) => ({
      id,
      process,
      at,
      status,
      publishedAt,
    }));
  const runs = await logOf(origin);
  expect(await logOf(target)).toEqual(runs);
  const early = runs.findLast(({ process }) => process === "spend");
  const middle = runs[Math.floor(runs.length / 2)];
  for (const knownAt of [undefined, String(early.id), middle.publishedAt]) {
    expect(await valuesIn(target.store, knownAt)).toEqual(await valuesIn(origin.store, knownAt));
  }
  for (const sql of ["select * from today order by 1", "select * from days", "select * from sales order by sold_at"]) {
    expect(await target.rows(sql)).toEqual(await origin.rows(sql));
  }
  expect((await target.store.feature.show({ name: "total" })).description).toBe("All that was spent");
  await expectSound(target.store);
  const stale = await recomputed(origin.store);
  expect(stale).toContain("spend 2024-01-05");
  expect(stale).not.toContain("spend 2024-01-04");
  expect(await recomputed(target.store)).toEqual(stale);
  const spine = "select customer, sold_at + interval '1' day as ts from sales";
  const joined = await target.store.dataset.join({ spine, time: "ts", features: FEATURES, into: "train" });
  expect(joined.warnings.join()).not.toMatch(/older version|out of date/);
  expect(await valuesIn(target.store)).toEqual(await valuesIn(origin.store));
}

export const lastChange = async (store) => (await store.log({ runs: true, limit: 1 })).changes[0];
