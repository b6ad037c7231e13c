import { expect, test } from "vitest";
import { newStore } from "../support/store.ts";

test("a script says where it stops, and nothing of it lasts", async () => {
  const { store, load, rows, outside, cluster } = await newStore();
  await load("sales", "customer,amount,sold_at\n1,10,2025-03-01 09:00:00\n", { time: "sold_at" });
  const sql = "select customer, sum(amount) as total from sales group by customer";
  await store.process.define({ name: "spend", entity: ["customer"], sql });
  const tables = () =>
    outside(`select table_name from information_schema.tables where table_schema like '${cluster.schema}%' order by 1`);
  const before = await tables();

  const days = { from: "2025-03-02", to: "2025-03-04", every: "1 day" };
  const backfill = await store.process.backfill(days, { printSql: true });
  expect(backfill.complete).toBe(false);
  expect(backfill.sql).toMatch(/sum\(amount\).*What follows reads what it would have written/s);
  const removal = { name: "sales", cascade: true, purge: true, confirm: true };
  expect((await store.source.remove(removal, { printSql: true })).sql).toMatch(/drop table .*sales/);

  expect((await store.run.list({})).runs).toEqual([]);
  expect(await rows("select count(*) as n from sales")).toEqual([{ n: 1 }]);
  expect(await tables()).toEqual(before);
});
