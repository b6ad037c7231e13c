import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sharedData } from "../support/shared.ts";
import { newStore } from "../support/store.ts";

/** DataHub's name for a table: folded, with the defaults filled in, and BigQuery's shards and partitions as one. */
function theirName(written, { dialect, default_db, default_schema }) {
  const name = dialect === "bigquery" ? written.replace(/\$.*$/, "").replace(/_(\d{8}|\d*\*)$/, "_yyyymmdd") : written;
  const parts = name.split(".");
  const defaults = [default_db, default_schema].slice(0, Math.max(0, 3 - parts.length)).filter(Boolean);
  return [...defaults, ...parts].join(".").toLowerCase();
}

/** The edges that Almanac finds, given the case's schemas under the names that its SQL has for them. */
async function edgesFound(store, item) {
  const { sql, dialect } = item;
  const { tables } = await store.sql.lineage({ sql, dialect, schemas: {} });
  const schemas = tables.flatMap((table) => {
    const known = Object.entries(item.schemas).find(([name]) => name.toLowerCase() === theirName(table, item));
    // The set lists a struct's fields beside its columns.
    return known ? [[table, Object.keys(known[1]).filter((column) => !column.includes("."))]] : [];
  });
  const traced = await store.sql.lineage({ sql, dialect, schemas: Object.fromEntries(schemas) });
  return traced.columns.flatMap(({ name, from, fields = [] }) =>
    [...from.filter((column) => !fields.some((field) => field.startsWith(`${column}.`))), ...fields].map((origin) => {
      const table = traced.tables.findLast((candidate) => origin.startsWith(`${candidate}.`));
      return `${name} <- ${theirName(table, item)}${origin.slice(table.length)}`.toLowerCase();
    }),
  );
}

async function evaluate(store, cases) {
  const counts = { right: 0, found: 0, expected: 0 };
  const misses = [];
  for (const item of cases) {
    const expected = new Set<string>(
      (item.column_lineage ?? []).flatMap(({ column, upstreams }) =>
        upstreams.map((from) => `${column} <- ${from.table}.${from.column}`.toLowerCase()),
      ),
    );
    const failed = (error) => (misses.push(`${item.name}: ${error.message}`), []);
    const found = new Set<string>(await edgesFound(store, item).catch(failed));
    for (const edge of expected) if (!found.has(edge)) misses.push(`${item.name}: missing ${edge}`);
    for (const edge of found) if (!expected.has(edge)) misses.push(`${item.name}: extra ${edge}`);
    counts.right += [...found].filter((edge) => expected.has(edge)).length;
    counts.found += found.size;
    counts.expected += expected.size;
  }
  return { ...counts, precision: counts.right / counts.found, recall: counts.right / counts.expected, misses };
}

test("column edges on DataHub's SELECTs, each in its own dialect", async (context) => {
  const lines = readFileSync(join(sharedData("lineage", context), "cases.jsonl"), "utf8")
    .trim()
    .split("\n");
  const selects = lines.map((line) => JSON.parse(line)).filter((item) => item.query_type === "SELECT");
  const hasSchemas = (item) => Object.keys(item.schemas).length > 0;
  const { store } = await newStore();
  const report = async (title, cases) => {
    const { right, found, expected, precision, recall, misses } = await evaluate(store, cases);
    const figures = `precision ${precision.toFixed(3)} (${right}/${found}), recall ${recall.toFixed(3)} (${right}/${expected})`;
    console.log([`${cases.length} queries ${title}: ${figures}`, ...misses].join("\n  "));
    return Math.min(precision, recall);
  };
  await report(
    "without schemas",
    selects.filter((item) => !hasSchemas(item)),
  );
  expect(await report("with schemas", selects.filter(hasSchemas))).toBeGreaterThanOrEqual(0.9);
});
