import { groupBy } from "../../../kernel/collections.ts";
import { plural, sameName } from "../../../kernel/text.ts";
import type { Dialect } from "../../engines/dialect.ts";
import type { Column, Value } from "../../engines/engine.ts";
import { SINGLE_TOLERANCE, TOLERANCE } from "../../sql/rounding.ts";
import type { Database } from "./database.ts";
import type { Outcome, Pair } from "./pair.ts";

export type Ignorable = "names" | "types";

/** What is left of a sum that cancels out is measured against what went into it. */
const CANCELLATION = 1e-12;

export function columnDifference({ sides: [a, b] }: Pair, ignore: readonly Ignorable[]): string | undefined {
  if (a.columns.length !== b.columns.length) {
    return `Query a gives ${plural(a.columns.length, "column")} and query b gives ${b.columns.length}.`;
  }
  for (const [at, { name, type }] of a.columns.entries()) {
    const other = b.columns[at] ?? { name, type };
    if (!ignore.includes("names") && !sameName(name, other.name)) {
      return `Column ${at + 1} is named "${name}" in query a and "${other.name}" in query b.`;
    }
    if (!ignore.includes("types") && type !== other.type) {
      return `The column "${name}" is ${type} in query a and ${other.type} in query b.`;
    }
  }
  return undefined;
}

/** Relative, and 0 for exact types. A NUMERIC with no scale gets as many digits as a division happens to give it. */
export function toleranceOf({ types }: Dialect, ...columns: readonly (Column | undefined)[]): number {
  const tolerances = columns.map((column) => {
    const type = column?.type ?? "";
    if (type.startsWith("ENUM")) return 0;
    if (type.includes(types.float) || /^(NUMERIC|NUMBER)(\[\])?$/.test(type)) return TOLERANCE;
    return /\b(FLOAT|REAL)\b/.test(type) ? SINGLE_TOLERANCE : 0;
  });
  return Math.max(0, ...tolerances);
}

/** A row as what must be equal, and the numbers that need only be close. */
interface Reading {
  readonly exact: string;
  readonly rough: readonly (readonly [value: number, tolerance: number])[];
}

/** Compares the results of small databases, as bags. */
export class Results {
  readonly #pair: Pair;
  readonly #tolerances: readonly number[];
  readonly #kinds: readonly (readonly string[])[];

  constructor(pair: Pair) {
    const { dialect } = pair.db;
    const [a, b] = pair.sides;
    this.#pair = pair;
    this.#tolerances = a.columns.map((column, at) => toleranceOf(dialect, column, b.columns[at]));
    this.#kinds = a.columns.map((column, at) =>
      [column, b.columns[at] ?? column].map(({ type }) => dialect.kindOf(type)),
    );
  }

  /** Two failures count as the same. */
  same(a: Outcome, b: Outcome, database: Database): boolean {
    if (a.error !== undefined || b.error !== undefined) return (a.error === undefined) === (b.error === undefined);
    if (a.rows.length !== b.rows.length) return false;
    const floor = Math.max(TOLERANCE, CANCELLATION * this.#largestFloat(database));
    const close = ({ rough }: Reading, other: Reading): boolean =>
      rough.every(([x, tolerance], at) => {
        const [y = 0] = other.rough[at] ?? [];
        return (
          Math.abs(x - y) <= Math.max(floor * (tolerance / TOLERANCE), tolerance * Math.max(Math.abs(x), Math.abs(y)))
        );
      });
    const unmatched = groupBy(
      b.rows.map((row) => this.#read(row)),
      ({ exact }) => exact,
    );
    return a.rows.every((row) => {
      const reading = this.#read(row);
      const others = unmatched.get(reading.exact) ?? [];
      const at = others.findIndex((other) => close(reading, other));
      return at >= 0 && others.splice(at, 1).length > 0;
    });
  }

  #read(row: readonly Value[]): Reading {
    const rough: [number, number][] = [];
    const spell = (value: Value, at: number): unknown => {
      const [tolerance = 0, kinds = []] = [this.#tolerances[at], this.#kinds[at]];
      if (value === null) return null;
      if (typeof value === "object") return Object.values(value).map((inner) => spell(inner, at));
      const text = String(value);
      const isNumber = typeof value === "number" || (!kinds.includes("other") && /^-?\d/.test(text));
      if (tolerance > 0 && isNumber && Number.isFinite(Number(value))) {
        rough.push([Number(value), tolerance]);
        return 0;
      }
      if (kinds.includes("decimal")) return text.replace(/(\.\d*[1-9])0+$|\.0+$/, "$1");
      if (kinds.includes("timestamp")) return text.replace("T00:00:00Z", "");
      return this.#pair.db.dialect.ignoresTrailingBlanks ? text.trimEnd() : text;
    };
    return { exact: JSON.stringify(row.map(spell)), rough };
  }

  #largestFloat(database: Database): number {
    let largest = 0;
    for (const [table, { columns }] of this.#pair.tables.entries()) {
      for (const [at, { kind }] of columns.entries()) {
        for (const row of kind === "float" ? (database[table] ?? []) : []) {
          if (Number.isFinite(Number(row[at]))) largest = Math.max(largest, Math.abs(Number(row[at])));
        }
      }
    }
    return largest;
  }
}
