import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { openStore } from "../../src/index.ts";
import { expectSameShop, fillShop, SALES, valuesIn } from "../support/migration.ts";
import { duckdb, newStore } from "../support/store.ts";

async function localStore({ folder, write }, name) {
  const path = join(folder, `${name}.duckdb`);
  const store = await openStore({ path, create: true });
  onTestFinished(() => store.close());
  let loads = 0;
  const load = (source, csv, fields) =>
    store.source.load({ name: source, files: [write(`${source}-${++loads}.csv`, csv)], ...fields });
  const rows = async (sql) => (await store.sql.query({ sql })).rows;
  return { store, path, load, rows, outside: (sql) => duckdb(sql, path) };
}

test("a store goes from DuckDB to Trino, on as it would have, and back", async () => {
  const cluster = await newStore();
  const [local, back] = [await localStore(cluster, "local"), await localStore(cluster, "back")];
  await fillShop(local);
  expect((await local.store.migrate({ to: cluster.path, confirm: true })).warnings).toEqual([]);
  await expectSameShop(local, cluster);
  await back.store.migrate({ from: cluster.path, confirm: true });
  expect(await valuesIn(back.store)).toEqual(await valuesIn(local.store));
});

test("odd values arrive exactly, both ways", async () => {
  const cluster = await newStore();
  const [local, back] = [await localStore(cluster, "local"), await localStore(cluster, "back")];
  await local.outside(`create table odd as select * from (values
    (1::tinyint, 0.1::float, 'nan'::double, '', '\\x00\\xFF'::blob, [1, null], uuid(),
      timestamptz '2024-01-01 00:00:00.000001+02', 18446744073709551615::ubigint, -0.50, time '01:02:03.5'),
    (null, null, 5e-324, e'a\\tb\\n%0a+''é😀', null, [], null, null, 0, null, null)) as t (a, b, c, d, e, f, g, h, i, j, k)`);
  await local.store.source.define({ name: "odd" });
  await cluster.store.migrate({ from: local.path, confirm: true });
  await back.store.migrate({ from: cluster.path, confirm: true });
  const sql = "select * from odd order by i";
  expect(await back.rows(sql)).toEqual(await local.rows(sql));
});

test("a view arrives with the table that it reads, and a history over it, both ways", async () => {
  const cluster = await newStore();
  const local = await localStore(cluster, "local");
  await local.load("sales", SALES, { time: "sold_at" });
  await local.outside("create view northern as select customer from sales where region = 'north'");
  const sql = "select customer, count(*) as n from northern group by customer";
  await local.store.process.define({ name: "north", entity: ["customer"], sql });
  await local.store.process.run({ at: "2024-01-02" });
  await cluster.store.migrate({ from: local.path, confirm: true });
  expect(await cluster.outside("select count(*) as n from northern")).toEqual([{ n: 2 }]);
  expect(await valuesIn(cluster.store, undefined, ["n"])).toEqual(await valuesIn(local.store, undefined, ["n"]));
  const back = await localStore(cluster, "back");
  await back.store.migrate({ from: cluster.path, confirm: true });
  expect(await back.rows("select count(*) as n from northern")).toEqual([{ n: 2 }]);
  expect(await valuesIn(back.store, undefined, ["n"])).toEqual(await valuesIn(local.store, undefined, ["n"]));
});
