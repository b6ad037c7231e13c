import { createHash } from "node:crypto";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { assert, expect } from "vitest";

/** The rows of each table, the SQL of each view and the content of each file, as sorted lines by name. */
export type Contents = Record<string, string[]>;

const OURS = "table_schema not in ('pg_catalog', 'information_schema') and table_schema not like 'pg_temp%'";
/** Drafts, and what a migration has sent but not published. No reader sees them. */
const UNPUBLISHED = /\.part\b|\/\.almanac-|\.arriving_|\.arrivals$/;
/** Lineage is a record of what can be worked out again, and is written after its step. */
const NOT_COMPARED = /\.(working_state|lineage)$/;
const HEADERS = 3 * 4096;
const HISTORY = /\.(values|stated)_\d+$/;

/** The data is of March 2025, so any other time is the clock's. */
const withoutClock = (text) =>
  text
    .replaceAll(/(?!2025-0)20\d\d-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*/g, "now")
    .replaceAll(/("duration_ms":\s*)\d+/g, "$10");

/** @param query - Gives rows as objects. */
export async function tablesOf(query): Promise<Contents> {
  const tables = await query(`select table_schema || '.' || table_name as name,
    '"' || table_schema || '"."' || table_name || '"' as quoted
    from information_schema.tables where ${OURS} and table_type = 'BASE TABLE'`);
  const compared = tables.filter(({ name }) => !NOT_COMPARED.test(name));
  const rows = await query(
    [
      `select table_schema || '.' || table_name as name, view_definition as line from information_schema.views
        where ${OURS} and table_catalog not in ('system', 'temp')`,
      ...compared.map(({ name, quoted }) => `select '${name}', to_json(t)::text from ${quoted} as t`),
    ].join(" union all "),
  );
  const contents = Object.fromEntries(compared.map(({ name }) => [name, []]));
  for (const { name, line } of rows) (contents[name] ??= []).push(withoutClock(line));
  for (const lines of Object.values(contents)) lines.sort();
  return contents;
}

export async function onFile(path, options, work) {
  const instance = await DuckDBInstance.create(path, { threads: "1", ...options });
  const connection = await instance.connect();
  try {
    return await work(async (sql) => (await connection.runAndReadAll(sql)).getRowObjectsJson());
  } finally {
    connection.closeSync();
    instance.closeSync();
  }
}

/** Read-only, so that recovery from the log is left to the product. */
export const tablesOfFile = (path) => onFile(path, { access_mode: "READ_ONLY" }, tablesOf);

const digest = (content) => createHash("sha256").update(content).digest("hex");

export async function filesOf(folder): Promise<Contents> {
  const contents = {};
  for (const name of readdirSync(folder, { recursive: true, encoding: "utf8" })) {
    const [path, key] = [join(folder, name), `out/${name}`];
    if (UNPUBLISHED.test(key)) contents[key] = [];
    else if (statSync(path).isDirectory() || name === "another.duckdb.wal") continue;
    else if (name.endsWith(".duckdb")) {
      // A file that has no tables yet, or not even its headers, is no store.
      const tables = Object.entries(statSync(path).size < HEADERS ? {} : await tablesOfFile(path));
      if (tables.length > 0)
        contents[key] = [digest(JSON.stringify(tables.toSorted(([a], [b]) => a.localeCompare(b))))];
    }
    // Reports hold timings, so only their end shows that they are whole.
    else if (/\.(html|md)$/.test(name))
      contents[key] = [readFileSync(path, "utf8").replaceAll(/[\d.]/g, "").slice(-40)];
    else
      contents[key] = [digest(name.endsWith(".json") ? withoutClock(readFileSync(path, "utf8")) : readFileSync(path))];
  }
  return contents;
}

const published = (contents) =>
  Object.fromEntries(Object.entries(contents).filter(([name]) => !UNPUBLISHED.test(name)));
const same = (a, b) => a?.length === b?.length && (a ?? []).every((line, index) => line === b[index]);
const rowsOf = (contents, table) => contents[`almanac_catalog.${table}`].map((line) => JSON.parse(line));

/** Each name whose lines differ, with one line of each side. */
export function differences(found: Contents, wanted: Contents) {
  const only = (a, b) => {
    const others = new Set(b);
    return a ? (a.find((line) => !others.has(line))?.slice(0, 700) ?? `${a.length} lines`) : "nothing";
  };
  return Object.keys({ ...found, ...wanted })
    .filter((name) => !same(found[name], wanted[name]))
    .map((name) => `${name} has ${only(found[name], wanted[name])}, not ${only(wanted[name], found[name])}`);
}

/** A history's rows as they stood when `run` was its last. */
function historyAt(lines, run) {
  const undo = (row) => ({
    ...row,
    ...(row.closed > run && { closed: null, valid_to: "open" }),
    ...(row.retired > run && { retired: null }),
    ...((row.valid_to === null || /^(9999|infinity)/.test(row.valid_to)) && { valid_to: "open" }),
  });
  const rows = lines.map((line) => JSON.parse(line)).filter((row) => (row.written ?? row.run_id) <= run);
  return rows.map((row) => JSON.stringify(undo(row))).toSorted();
}

/** Of a call with several steps, the first so many stand whole and nothing of the rest shows. */
function expectWholeSteps(found, before, after) {
  const steps = rowsOf(found, "steps");
  expect(steps).toEqual(rowsOf(after, "steps").filter(({ step }) => step <= steps.length));
  const lastRun = Math.max(0, ...steps.map(({ run_id }) => run_id));
  for (const name of Object.keys({ ...found, ...before, ...after })) {
    if (HISTORY.test(name) && found[name] && after[name]) {
      assert.deepEqual(historyAt(found[name], Infinity), historyAt(after[name], lastRun), name);
    } else if (!same(found[name], before[name]) && !same(found[name], after[name])) {
      expect(name, "only the catalog grows step by step").toMatch(/catalog\./);
      const [had, has, gets] = [before, found, after].map((contents) => new Set(contents[name]));
      assert.deepEqual(
        [...has].filter((line) => !had.has(line) && !gets.has(line)),
        [],
        name,
      );
      assert.deepEqual(
        [...had].filter((line) => gets.has(line) && !has.has(line)),
        [],
        name,
      );
    }
  }
}

/** Asserts that a call which was cut short left whole steps, and says how far it came. */
export function howFar(cutShort: Contents, { before, after }) {
  const [found, first, last] = [cutShort, before, after].map(published);
  if (differences(found, last).length === 0) return "after";
  const changed = differences(found, first);
  if (changed.length === 0) return "before";
  const [steps, least, most] = [found, first, last].map((contents) => rowsOf(contents, "steps").length);
  if (steps > least && steps < most) {
    expectWholeSteps(found, first, last);
    return "between";
  }
  // Files cannot be renamed as one. Each must be whole, and a training set whose files are not all new has no receipt.
  const differing = Object.keys({ ...found, ...first, ...last }).filter(
    (name) => !same(first[name], last[name]) || !same(found[name], first[name]),
  );
  const isRight = (name) =>
    name.endsWith(".receipt.json")
      ? !found[name]
      : name.startsWith("out/") && (same(found[name], first[name]) || same(found[name], last[name]));
  if (!differing.every(isRight))
    expect.fail(`Half a step: ${differences(found, steps === least ? first : last).join("\n")}`);
  return "between";
}

const mapLines = (contents, change) =>
  Object.fromEntries(Object.entries(contents).map(([name, lines]) => [name, change(lines).toSorted()]));

/** A run is logged before it is published. One that never was stays in the log as an attempt. */
export function withoutAttempts(contents) {
  const runs = new Set(rowsOf(contents, "steps").map(({ run_id }) => run_id));
  const name = "almanac_catalog.runs";
  // A purge leaves a row of no process, which keeps ids from being used again.
  const stands = ({ run_id, process_id }) => runs.has(run_id) || process_id === null;
  return { ...contents, [name]: contents[name].filter((line) => stands(JSON.parse(line))) };
}

export const withoutRunIds = (contents) =>
  mapLines(contents, (lines) =>
    lines.map((line) => line.replaceAll(/("(?:run_id|written|closed|retired)":\s*)\d+/g, "$10")),
  );
