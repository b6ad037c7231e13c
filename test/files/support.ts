import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll } from "vitest";
import { duckdbEngine } from "../../src/core/engines/duckdb/engine.ts";
import type { Session } from "../../src/core/engines/engine.ts";
import type { FileOptions, FileReading } from "../../src/core/files/formats.ts";
import { raw, sql } from "../../src/core/sql/fragment.ts";
import type { AlmanacError } from "../../src/kernel/errors.ts";
import { loadSettings } from "../../src/kernel/settings.ts";

const root = mkdtempSync(join(tmpdir(), "almanac-files-"));
const engine = duckdbEngine(loadSettings({ given: { store: join(root, "store.duckdb") } }));
await engine.session({ mode: "write", create: true }, async () => undefined);
afterAll(() => rmSync(root, { recursive: true }));

type Reading = Omit<FileReading, "paths" | "options"> & FileOptions;

export function file(name: string, content: string | Uint8Array = "") {
  const path = join(mkdtempSync(join(root, "case-")), name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

export const csv = (content: string | Uint8Array) => file("data.csv", content);

function inSession<T>(files: string[], work: (session: Session) => Promise<T>) {
  return engine.session({ mode: "read", files }, work);
}

/** The columns' types and the rows. `query` can sum a large file up: it reads the rows as `t`. */
export function read(paths: string | string[], { declared, widen, time, ...options }: Reading = {}, query = "from t") {
  const files = [paths].flat();
  return inSession(files, async (session) => {
    const { columns, select } = await session.readFiles({ paths: files, options, declared, widen, time });
    const types = Object.fromEntries(columns.map(({ name, type }) => [name, type]));
    if (JSON.stringify(await session.describe(select)) !== JSON.stringify(columns)) throw new Error("wrong columns");
    return { types, rows: (await session.query(sql`with t as (${select}) ${raw(query)}`)).rows };
  });
}

export function warningsOf(paths: string | string[], options: FileOptions = {}) {
  const files = [paths].flat();
  return inSession(files, async (session) => (await session.readFiles({ paths: files, options })).warnings?.join("\n"));
}

/** The type and the values of a column `v` that holds these cells. */
export async function column(cells: string[], reading: Reading = {}, delimiter = ",") {
  const lines = cells.map((cell) => `x${delimiter}${cell.includes(delimiter) ? `"${cell}"` : cell}\n`);
  const { types, rows } = await read(csv(`k${delimiter}v\n${lines.join("")}`), reading);
  return [types.v, rows.map((row) => row[1])];
}

/** `CODE: message` of a call that must fail. */
export function failure(call: Promise<unknown>) {
  return call.then(
    (result) => `succeeded with ${JSON.stringify(result)}`,
    (error: AlmanacError) => `${error.code}: ${error.message}`,
  );
}

export async function write(name: string, query: string) {
  const path = file(name);
  const count = await inSession([path], async (session) => {
    const rows = { select: raw(query), columns: await session.describe(raw(query)) };
    return (
      await session.guarded(() => session.writeFile(rows, { path, format: name.includes(".csv") ? "csv" : "parquet" }))
    ).rows;
  });
  return { path, count };
}
