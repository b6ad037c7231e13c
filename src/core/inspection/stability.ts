import type { Dialect } from "../engines/dialect.ts";
import { cast, id, isNotANumber, type Sql, sql } from "../sql/fragment.ts";
import { isOrdered, mayBeNaN, type ProfiledColumn, type Summary } from "./summaries.ts";

/** How many values get a bin of their own, where bins are not cut at the deciles. */
export const VALUE_BINS = 10;
/** Stands in for a smaller share, since an empty bin would make the index infinite. */
const LEAST_SHARE = 1e-4;

export const binMethods = ["deciles", "values"] as const;

export interface Bins {
  readonly method: (typeof binMethods)[number];
  /** A value falls in the bin of the first test that it passes, or else in one more. */
  readonly tests: readonly Sql[];
}

/** The bins of a column under `alias`, from its summary at the first instant. NULL and NaN have their own. */
export function binsOf(dialect: Dialect, alias: string, column: ProfiledColumn, first: Summary): Bins {
  const value = id(alias, column.name);
  const { float } = dialect.types;
  const isNull = sql`${value} is null`;
  if (!isOrdered(column) || first.distinct <= VALUE_BINS) {
    const equals = (text: string): Sql => {
      if (column.kind === "other") return sql`${dialect.asText(value, column.type)} = ${text}`;
      const isOdd = text === "NaN" && mayBeNaN(column);
      return isOdd ? isNotANumber(cast(value, float)) : sql`${value} = ${cast(text, column.type)}`;
    };
    return { method: "values", tests: [isNull, ...first.top.slice(0, VALUE_BINS).map(({ text }) => equals(text))] };
  }
  const deciles = [...first.quantiles].flatMap(([rank, { text }]) => (rank % 10 === 0 ? [text] : []));
  // A value that fills several deciles gets a bin to itself: a move away from it in either direction must show.
  const cuts = [...new Set(deciles)].flatMap((text) => [
    ...(deciles.indexOf(text) < deciles.lastIndexOf(text) ? [sql`${value} < ${cast(text, column.type)}`] : []),
    sql`${value} <= ${cast(text, column.type)}`,
  ]);
  const isNaN = dialect.hasNaN && mayBeNaN(column) ? [isNotANumber(cast(value, float))] : [];
  return { method: "deciles", tests: [isNull, ...cuts, ...isNaN] };
}

/** The population stability index of two lists of counts by bin; null when either is empty. */
export function stabilityIndex(expected: readonly number[], actual: readonly number[]): number | null {
  const [before = [], after = []] = [expected, actual].map((counts) => {
    const total = counts.reduce((sum, count) => sum + count, 0);
    return total === 0 ? [] : counts.map((count) => Math.max(count / total, LEAST_SHARE));
  });
  if (before.length === 0 || after.length === 0) return null;
  return before.reduce((sum, was, bin) => sum + ((after[bin] ?? was) - was) * Math.log((after[bin] ?? was) / was), 0);
}

export const shifts = ["stable", "moderate", "major"] as const;

/** The customary reading of a population stability index. */
export function shiftOf(index: number): (typeof shifts)[number] {
  if (index >= 0.25) return "major";
  return index >= 0.1 ? "moderate" : "stable";
}
