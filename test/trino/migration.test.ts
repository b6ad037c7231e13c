import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { openStore } from "../../src/index.ts";
import { expectSameShop, fillShop, valuesIn } from "../support/migration.ts";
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
