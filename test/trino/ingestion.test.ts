import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { openStore } from "../../src/index.ts";
import { refused, scratchFolder } from "../support/store.ts";
import { newSchemas } from "../support/trino.ts";

test("a DuckDB store ingests from a cluster by cursor, with no PostgreSQL", async () => {
  const { url, schema, query } = newSchemas();
  const rows = (from, to) => `select n as id, cast(n as decimal(20,2)) / 4 as amount, array['a', null] as tags,
    date_add('day', n / 2, timestamp '2024-01-01 00:00:00.000001') as seen from unnest(sequence(${from}, ${to})) as t (n)`;
  await query(`create schema ${schema}; create table orders as ${rows(0, 5)}`);
  vi.stubEnv("ALMANAC_TRINO_POSTGRES", "");
  onTestFinished(() => vi.unstubAllEnvs());
  // The cluster refuses any password over plain HTTP, so this one must not be sent to it.
  const store = await openStore({
    path: join(scratchFolder(), "a.duckdb"),
    create: true,
    trinoPassword: "not-its-own",
  });
  onTestFinished(() => store.close());
  const tables = [
    { target: "orders", table: "orders", cursor: "seen", keys: ["id"], write: "merge", batchSize: 4 },
    { target: "totals", query: `select count(*) as n from iceberg.${schema}.orders` },
  ];
  await store.ingestion.define({ name: "sync", from: url, tables });
  const read = async (sql) => (await store.sql.query({ sql })).rows;
  await store.ingestion.run({ name: "sync" });
  await query(`insert into orders ${rows(6, 8)}`);
  await store.ingestion.run({ name: "sync" });
  expect(await read("select count(*) as n from orders union all from totals")).toEqual([{ n: 9 }, { n: 9 }]);
  expect(await read("from orders where id = 7")).toEqual([
    { id: 7, amount: "1.75", tags: ["a", null], seen: "2024-01-04T00:00:00.000001Z" },
  ]);

  const attempt = async (table) => {
    await store.ingestion.define({ name: "bad", from: url, tables: [{ target: "other", ...table }] });
    await store.ingestion.run({ name: "bad" });
  };
  await refused(attempt({ query: "delete from orders" }), "SQL_NOT_ALLOWED");
  await refused(attempt({ table: "order" }), "NOT_FOUND", '"orders"');
});
