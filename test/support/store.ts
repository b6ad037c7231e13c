import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { expect, inject, onTestFinished } from "vitest";
import { AlmanacError, openStore } from "../../src/index.ts";
import { newDatabase } from "./postgres.ts";
import { scratchFolder } from "./scratch-folder.ts";
import { newSystem, respelled } from "./teradata/system.ts";
import { newSchemas } from "./trino.ts";

/** "duckdb", "postgres", "teradata" or "trino": the engine that this project's stores run on. */
export const engine = inject("engine") ?? "duckdb";

/** For what the engines rightly differ in: `byEngine({ duckdb: 1, postgres: 2 })`. Any not named is as PostgreSQL. */
export const byEngine = (choices) => choices[engine === "duckdb" || engine in choices ? engine : "postgres"];

/** An item of FROM on any engine: `s`, whose column `n` counts from 0. */
export function series(count) {
  if (engine === "trino")
    return `(select n from (values 0) cross join unnest(sequence(0, ${count - 1}, 10000)) as a (base)
    cross join unnest(sequence(base, least(base + 9999, ${count - 1}))) as b (n)) as s`;
  if (engine !== "teradata") return `generate_series(0, ${count - 1}) as s (n)`;
  const digit = (n) => `select cast(${n} as integer) as i from (select 1 as one) as o`;
  const digits = Array.from({ length: 10 }, (_, n) => digit(n)).join(" union all ");
  const places = Array.from({ length: String(count - 1).length }, (_, at) => at);
  return `(select ${places.map((at) => `d${at}.i * ${10 ** at}`).join(" + ")} as n
    from ${places.map((at) => `(${digits}) as d${at}`).join(", ")} where n < ${count}) as s`;
}

/** The operator for a remainder. */
export const MOD = engine === "teradata" ? "mod" : "%";

/** Arithmetic on dates, in whole days. */
export const daysBetween = (from, to) => (engine === "trino" ? `date_diff('day', ${from}, ${to})` : `${to} - ${from}`);
export const plusDays = (date, days) =>
  engine === "trino" ? `date_add('day', ${days}, ${date})` : `${date} + cast(${days} as integer)`;

/** Rows, each a list of values in SQL, as a derived table that still needs an alias. Teradata has no VALUES lists. */
export function valuesOf(rows) {
  if (engine !== "teradata") return `(values ${rows.map((row) => `(${row})`).join(", ")})`;
  return `(${rows.map((row) => `select ${row} from (select 1 as one) as o`).join(" union all ")})`;
}

/** Whether a table can declare keys and checks. Iceberg's cannot. */
export const hasKeys = engine !== "trino";
export const PRIMARY_KEY = hasKeys ? "primary key" : "";

/** Whether a table gives its rows in the order in which it got them. */
export const keepsOrder = engine !== "teradata" && engine !== "trino";

/** For a query that expects rows in the order of their file. Where tables have none, it sorts by these. */
export const asLoaded = (columns) => (keepsOrder ? "" : `order by ${columns}`);

export { scratchFolder };

async function newPlace(folder) {
  if (engine === "duckdb") {
    const path = join(folder, "shop.duckdb");
    return { path, options: { path }, outside: (sql) => duckdb(sql, path) };
  }
  if (engine === "teradata") {
    const system = await newSystem();
    return { path: system.url, options: { url: system.url }, system, outside: (sql) => system.query(respelled(sql)) };
  }
  if (engine === "trino") {
    const cluster = newSchemas();
    return { path: cluster.url, options: { url: cluster.url }, cluster, outside: cluster.query };
  }
  const { url, query } = await newDatabase();
  // As on DuckDB, a name without a schema means the default domain's.
  return { path: url, options: { url }, outside: (sql) => query(`set search_path = almanac, public; ${sql}`) };
}

/**
 * A new store and a scratch folder, with ways to put files there and to reach the store's database directly.
 * `options` opens it again, and `path` is what --store takes.
 */
export async function newStore(options = {}) {
  const folder = scratchFolder();
  const place = await newPlace(folder);
  const store = await openStore({ ...place.options, create: true, ...options });
  onTestFinished(() => store.close());
  const write = (name, content) => {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
    return join(folder, name);
  };
  let appends = 0;
  const load = (name, csv, fields = {}) => {
    // Under the earlier file's name, an append would take the place of its rows.
    const file = fields.ifExists === "append" ? `${name}-${++appends}.csv` : `${name}.csv`;
    return store.source.load({ name, files: [write(file, csv)], ...fields });
  };
  const rows = async (sql, fields = {}) => (await store.sql.query({ sql, ...fields })).rows;
  /** Gives the name of a new schema. On Teradata and Trino, which tests share, that is not the name asked for. */
  const newSchema = (name) =>
    place.system?.addDatabase() ??
    place.cluster?.addSchema(name) ??
    place.outside(`create schema ${name}`).then(() => name);
  return { store, folder, newSchema, ...place, write, load, rows };
}

/** Runs SQL in DuckDB itself, as another tool would. No call on the store may be under way. */
export async function duckdb(sql, path = ":memory:") {
  const instance = await DuckDBInstance.create(path);
  const connection = await instance.connect();
  try {
    return (await connection.runAndReadAll(sql)).getRowObjectsJson();
  } finally {
    connection.closeSync();
    instance.closeSync();
  }
}

/** Asserts that a call fails with the code, and with a message that holds each of the fragments. */
export async function refused(call, code, ...fragments) {
  const error = await call.then(
    () => undefined,
    (failure) => failure,
  );
  expect(error).toBeInstanceOf(AlmanacError);
  expect(`${error.code}: ${error.message}`).toMatch(new RegExp(`^${code}: `));
  for (const fragment of fragments) expect(error.message).toContain(fragment);
  return error;
}
