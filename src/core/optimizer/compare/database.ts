import { fold } from "../../../kernel/text.ts";
import { formatDay, type Instant, parseInstant } from "../../../kernel/time.ts";
import type { TypeKind } from "../../engines/dialect.ts";
import type { Column } from "../../engines/engine.ts";
import type { Sql } from "../../sql/fragment.ts";
import { timeText } from "../../sql/literal.ts";

/** Text that casts to its column's type. */
export type Cell = string | null;
export type Row = readonly Cell[];
/** The rows of each stand-in, in their order. */
export type Database = readonly (readonly Row[])[];

export interface StandInColumn extends Column {
  readonly kind: TypeKind;
  readonly notNull: boolean;
}

export interface Reference {
  readonly columns: readonly number[];
  readonly parent: number;
  readonly parentColumns: readonly number[];
}

/** A table, process or folder that the queries read, whose rows are replaced. */
export interface StandIn {
  readonly label: string;
  /** What the bound queries call it. */
  readonly alias: string;
  readonly columns: readonly StandInColumn[];
  /** Each as the positions of its columns. */
  readonly keys: readonly (readonly number[])[];
  /** Its foreign keys to other stand-ins, by position. */
  readonly references: readonly Reference[];
  /** Its CHECK constraints. */
  readonly checks: readonly string[];
  /** Its own rows, as an item of FROM. */
  readonly real: Sql;
}

export const rowCount = (database: Database): number => database.reduce((sum, rows) => sum + rows.length, 0);

export const withRows = (database: Database, table: number, rows: readonly Row[]): Database =>
  database.map((own, at) => (at === table ? rows : own));

export function withCell(database: Database, table: number, row: number, column: number, cell: Cell): Database {
  const rows = database[table] ?? [];
  return withRows(database, table, rows.with(row, (rows[row] ?? []).with(column, cell)));
}

/** The values of a key, unless one is NULL. Case and trailing blanks do not count, since a collation may ignore them. */
export function keyIn(row: Row, key: readonly number[]): string | undefined {
  const cells = key.map((column) => row[column] ?? null);
  return cells.includes(null) ? undefined : JSON.stringify(cells.map((cell) => fold(cell ?? "").trimEnd()));
}

export function isOrphan(database: Database, row: Row, { columns, parent, parentColumns }: Reference): boolean {
  const fathers = (other: Row): boolean => columns.every((own, at) => row[own] === other[parentColumns[at] ?? -1]);
  return columns.every((own) => row[own] !== null) && !database[parent]?.some(fathers);
}

export function withoutOrphans(tables: readonly StandIn[], database: Database): Database {
  const kept = database.map((rows, table) =>
    rows.filter((row) => !tables[table]?.references.some((reference) => isOrphan(database, row, reference))),
  );
  return rowCount(kept) === rowCount(database) ? database : withoutOrphans(tables, kept);
}

export function keepsConstraints(tables: readonly StandIn[], database: Database): boolean {
  return tables.every(({ columns, keys }, table) => {
    const rows = database[table] ?? [];
    const isUnique = (key: readonly number[]): boolean => {
      const values = rows.flatMap((row) => keyIn(row, key) ?? []);
      return new Set(values).size === values.length;
    };
    return (
      keys.every(isUnique) && columns.every(({ notNull }, at) => !notNull || rows.every((row) => row[at] !== null))
    );
  });
}

export function timeIn(text: string): Instant | undefined {
  if (!/^\d{4}-\d\d?-\d/.test(text)) return undefined;
  try {
    return parseInstant(text);
  } catch {
    return undefined;
  }
}

export const isNumber = (text: string): boolean => /^-?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(text);

export const membersOf = (type: string): string[] | undefined =>
  type.startsWith("ENUM(")
    ? [...type.matchAll(/'((?:[^']|'')*)'/g)].map(([, member = ""]) => member.replaceAll("''", "'"))
    : undefined;

const BITS: Readonly<Record<string, number>> = { TINYINT: 8, BYTEINT: 8, SMALLINT: 16, INTEGER: 32 };

/** The nearest value that a column can hold, always spelled the same way; `undefined` if it has none. */
export function fit({ kind, type }: StandInColumn, value: string | Instant): string | undefined {
  const [, size, scale = "0"] = /\((\d+)(?:, ?(\d+))?\)/.exec(type) ?? [];
  if (kind === "date" || kind === "timestamp") {
    const time = typeof value === "string" ? timeIn(value) : value;
    if (time === undefined || time < -3e16 || time > 2.5e17) return undefined;
    if (kind === "date") return formatDay(time);
    const digits = Number(size ?? { TIMESTAMP_S: 0, TIMESTAMP_MS: 3 }[type] ?? 6);
    return timeText(time).slice(0, digits === 0 ? 19 : 20 + digits) + (type.endsWith("ZONE") ? "+00:00" : "");
  }
  const text = String(value);
  if (kind === "other") return text;
  if (kind === "boolean") return text === "true" || text === "false" ? text : undefined;
  if (kind === "text") {
    const fits = membersOf(type)?.includes(text) ?? text.length <= Number(size ?? 1000);
    return fits && !text.includes("\0") ? text : undefined;
  }
  if (!isNumber(text)) return undefined;
  const number = Number(text);
  if (kind === "float") return Math.abs(number) < 1e30 ? String(number) : undefined;
  const bits = BITS[type.replace(/^U/, "")] ?? 64;
  const bound = size === undefined ? 2 ** (bits - 1) : 10 ** (Number(size) - Number(scale));
  const rounded = Number(number.toFixed(kind === "decimal" && size === undefined ? 6 : Math.min(Number(scale), 6)));
  if (Math.abs(rounded) >= Math.min(bound, 1e20) || (number < 0 && type.startsWith("U"))) return undefined;
  return /^-?[1-9]\d{14,}$/.test(text) ? text : String(rounded);
}
