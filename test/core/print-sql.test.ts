import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { engine, newStore, refused } from "../support/store.ts";

const SALES = "customer,amount,sold_at\n1,10,2025-03-01 09:00:00\n2,5,2025-03-02 09:00:00\n";
const SPEND = "select customer, sum(amount) as total from sales group by customer -- all time";
const printSql = true;

test("a script has the statements in order with their values, later runs too, and nothing of it lasts", async () => {
  const { store, load, write, folder, rows } = await newStore();
  await load("sales", SALES, { time: "sold_at" });
  const spend = { name: "spend", entity: ["customer"], sql: SPEND };
  const defining = await store.process.define({ ...spend, description: "Ann's total" }, { printSql });
  expect(defining.sql).toMatch(/create (multiset )?table \S*values_\d+.*Ann''s total/s);
  await refused(store.process.show({ name: "spend" }), "NOT_FOUND");
  await store.process.define(spend);

  const days = { from: "2025-03-02", to: "2025-03-04", every: "1 day" };
  const backfill = await store.process.backfill(days, { printSql });
  // Iceberg has no transaction in which to try a write, so there the script stops where a run would read the one before.
  const isWhole = engine !== "trino";
  expect(backfill.complete).toBe(isWhole);
  const writes = backfill.statements.flatMap((text) => /^insert into \S*?(runs|values|steps)/.exec(text)?.[1] ?? []);
  expect(writes.join(" ")).toMatch(isWhole ? /^runs values steps runs values steps/ : /^runs values steps$/);
  expect(backfill.sql).toMatch(/sum\(amount\).*2025-03-02.*2025-03-04/s);
  expect((await store.run.list({})).runs).toEqual([]);
  expect((await store.job.list({})).jobs.map(({ operation }) => operation)).not.toContain("process.backfill");

  // A call that would fail does so here too, and logs no run.
  await store.process.define({ name: "twice", entity: ["k"], sql: "select 1 as k, amount from sales" });
  await refused(store.process.run({ names: ["twice"], at: "2025-04-01" }, { printSql }), "DUPLICATE_KEY");
  expect((await store.run.list({})).runs).toEqual([]);

  await store.process.backfill({ ...days, names: ["spend"] });
  const [spine, out] = [write("labels.csv", "customer,ts\n1,2025-03-03\n"), join(folder, "new", "train.csv")];
  const joining = await store.dataset.join({ spine, time: "ts", features: ["total"], out }, { printSql });
  expect(joining.sql).toContain(`-- Writes the file ${out}`);
  expect(existsSync(join(folder, "new"))).toBe(false);

  const snapshot = await store.dataset.snapshot({ name: "today", features: ["total"] }, { printSql });
  expect(snapshot).toMatchObject({ complete: true, sql: expect.stringMatching(/view \S*today/) });

  const removal = { name: "sales", cascade: true, purge: true };
  expect((await store.source.remove(removal, { printSql })).sql).toContain("Without --confirm");
  expect((await store.source.remove({ ...removal, confirm: true }, { printSql })).sql).toMatch(/drop table .*sales/);
  expect(await rows("select count(*) as n from sales")).toEqual([{ n: 2 }]);
  await refused(store.backup({ out: join(folder, "copy.duckdb") }, { printSql }), "INVALID_INPUT", "outside the store");
});
