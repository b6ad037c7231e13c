import { guardName } from "../../core/engines/duckdb/files/formula-guard.ts";
import { doubleQuoted } from "../../kernel/text.ts";
import { type Item, type Link, spellSetting } from "./item.ts";

const lines = (texts: readonly string[] | undefined): string | undefined => texts?.join("\n");
const names = (links: readonly Link[]): string => links.map(({ name }) => name).join("\n");

const COLUMNS: Readonly<Record<string, (item: Item) => string | number | boolean | undefined>> = {
  kind: (item) => item.kind,
  name: (item) => item.name,
  domain: (item) => item.domain,
  parent: (item) => item.parent?.name,
  entity: (item) => item.entity,
  type: (item) => item.type,
  version: (item) => item.version,
  description: (item) => item.description,
  writer: (item) => item.provenance?.writer,
  author: (item) => item.provenance?.author,
  written_at: (item) => item.provenance?.at,
  stale: (item) => item.provenance?.stale,
  definition: (item) => item.definition?.text,
  aggregates: (item) => lines(item.definition?.aggregates),
  windows: (item) => lines(item.definition?.windows?.map(({ text }) => text)),
  filters: (item) => lines(item.definition?.filters),
  made_from: (item) => lines(item.definition?.columns),
  untraced: (item) => lines(item.untraced),
  reads: (item) => names(item.reads),
  used_by: (item) => names(item.usedBy),
  settings: (item) => lines(Object.entries(item.settings).map(([name, value]) => `${name}: ${spellSetting(value)}`)),
  sql: (item) => item.sql,
};

/** Every text is quoted, since a spreadsheet may also split at a semicolon or a tab, and start a formula there. */
function cell(value: string | number | boolean | undefined = ""): string {
  return typeof value === "string" && value !== "" ? doubleQuoted(guardName(value)) : String(value);
}

/** One row for each item. */
export function toCsv(items: readonly Item[]): string {
  const rows = items.map((item) => Object.values(COLUMNS).map((read) => cell(read(item))));
  return [Object.keys(COLUMNS), ...rows].map((row) => `${row.join(",")}\n`).join("");
}
