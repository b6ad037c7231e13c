// Iceberg keeps deleted rows, in snapshots and in files. Erasing and purging must leave them in neither.
import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { csv, mar } from "../support/facts.ts";
import { duckdb, newStore } from "../support/store.ts";

const [GONE, STAYS] = ["key-that-goes", "key-that-stays"];
const sure = { confirm: true };

/** The tables, dropped ones too, that have a text in any file of rows on the cluster's disk. */
async function tablesHolding({ outside, cluster }, text) {
  const [{ file }] = await outside(`select file_path as file from "sales$files" limit 1`);
  const warehouse = dirname(fileURLToPath(file.slice(0, file.indexOf(cluster.schema) + cluster.schema.length)));
  const files = readdirSync(warehouse)
    .filter((schema) => schema.startsWith(cluster.schema))
    .flatMap((schema) =>
      readdirSync(join(warehouse, schema), { recursive: true }).map((name) => join(warehouse, schema, name)),
    )
    .filter((path) => path.endsWith(".parquet"));
  const found = await duckdb(`select distinct filename from read_parquet([${files.map((path) => `'${path}'`).join()}],
    union_by_name = true, filename = true, hive_partitioning = false) as t where contains(cast(t as varchar), '${text}')`);
  return new Set(found.map(({ filename }) => filename.split("/data/")[0])).size;
}

test("an erased key and a purged feature are in no file, and the tables keep their layout", async () => {
  const context = await newStore({ access: "admin" });
  const { store, load, outside, rows } = context;
  const sales = [GONE, STAYS].map((k, id) => [id, k, `note-of-${id}`, mar(1)]);
  await load("sales", csv("id,k,Note,ts", sales), { time: "ts" });
  const sql = `select k, max("Note") as note, count(*) as n from sales group by k`;
  await store.process.define({ name: "p", entity: ["k"], sql, absent: "keep", partitionBy: "day" });
  await store.process.run({ at: mar(2) });
  await store.dataset.join({
    spine: `select k, date '${mar(3)}' as ts from sales`,
    time: "ts",
    features: ["n"],
    into: "train",
  });
  await outside("comment on table train is 'Mine'");
  await load("sales", csv("id,k,Note,ts", [[0, "nobody", "none", mar(1)]]), { ifExists: "merge", keys: ["id"] });
  // The source, though the merge has taken the key out of it; the values, the statements and the training set.
  expect(await tablesHolding(context, GONE)).toBe(4);

  await store.entity.erase({ entity: "k", key: { k: GONE }, ...sure });
  expect([await tablesHolding(context, GONE), await tablesHolding(context, STAYS)]).toEqual([0, 4]);
  expect(await rows("select * from p")).toEqual([{ k: STAYS, note: "note-of-1", n: 1 }]);
  expect(Object.keys((await rows("select * from sales"))[0])).toContain("Note");
  expect(JSON.stringify(await outside("show create table almanac_catalog.values_2"))).toContain("day(valid_from)");
  expect(JSON.stringify(await outside("show create table train"))).toContain("Mine");

  expect(await tablesHolding(context, "note-of-1")).toBe(2);
  await store.feature.remove({ name: "note", purge: true, ...sure });
  expect(await tablesHolding(context, "note-of-1")).toBe(1);
});

test("a history with more partitions than a writer may keep open is erased from", async () => {
  const { store, outside, rows } = await newStore({ access: "admin" });
  const sql = "select 1 as k, 1 as v, timestamp '2024-01-01' as ts";
  await store.process.define({ name: "p", entity: ["k"], sql, validTime: "ts", partitionBy: "day" });
  await store.process.run({ at: mar(1) });
  for (const first of [2, 72]) {
    await outside(`insert into almanac_catalog.values_1 (k1, valid_from, valid_to, written, f1)
      select n, date_add('day', n, valid_from), valid_to, written, f1
      from almanac_catalog.values_1, unnest(sequence(${first}, ${first + 69})) as days (n) where k1 = 1`);
  }
  await store.entity.erase({ entity: "k", key: { k: 1 }, ...sure });
  expect(await rows("select count(*) as n, min(k) as least from p")).toEqual([{ n: 140, least: 2 }]);
});
