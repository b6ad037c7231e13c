import { type Dialect, isNumeric } from "../engines/dialect.ts";
import type { Value } from "../engines/engine.ts";
import { cast, id, type Sql, sql } from "../sql/fragment.ts";
import { mayBeNaN, type ProfiledColumn, type Summary } from "./summaries.ts";

/** Bars of equal width, with one more on either side for what lies beyond them. */
export interface Bars {
  readonly edges: readonly number[];
  /** A value is counted under the first test that it passes. The first of all takes what is not a finite number. */
  readonly tests: readonly Sql[];
}

export interface Bar {
  readonly from: number | null;
  readonly to: number | null;
  readonly count: number;
}

/** At most `most` round steps that cover `low` to `high`, both included. None where doubles cannot tell them apart. */
function roundEdges(low: number, high: number, most: number, isWhole: boolean): number[] {
  const least = Math.max((high - low || Math.abs(high) || 1) / (most - 2), isWhole ? 1 : 0);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((times) => times * power >= least) ?? 10);
  const first = Math.floor(low / step);
  const edge = (index: number): number => Number(((first + index) * step).toPrecision(15));
  const edges = Array.from({ length: most + 1 }, (_, index) => edge(index));
  const used = edges.slice(0, edges.findIndex((own) => own > high) + 1);
  return used.every((own, index) => Number.isFinite(own) && own !== used[index - 1]) ? used : [];
}

/** The bars of a numeric column under `alias`. Far outliers do not stretch them: they end with the bulk of the values. */
export function barsOf(
  dialect: Dialect,
  alias: string,
  column: ProfiledColumn,
  first: Summary,
  most: number,
): Bars | undefined {
  if (most === 0 || !isNumeric(column.kind) || first.quantiles.size === 0) return undefined;
  const rank = (percent: number): number => Number(first.quantiles.get(percent)?.value ?? Number.NaN);
  const reach = (rank(90) - rank(10) || rank(99) - rank(1)) / 2;
  const finite = (end: Value, otherwise: number): number => (Number.isFinite(Number(end)) ? Number(end) : otherwise);
  const low = Math.max(finite(first.min, rank(1)), Math.min(rank(5), rank(10) - reach));
  const isWhole = column.kind === "integer";
  // Small counts have a narrow bulk, and room for more bars costs them no detail.
  const roomy = isWhole ? low + most / 3 : low;
  const high = Math.min(finite(first.max, rank(99)), Math.max(rank(95), rank(90) + reach, roomy));
  const edges = roundEdges(low, high, most, isWhole);
  if (edges.length < 2) return undefined;
  const float = (of: Sql | string): Sql => cast(of, dialect.types.float);
  const value = float(id(alias, column.name));
  const isOdd = dialect.hasNaN && mayBeNaN(column) ? sql` or not (abs(${value}) < ${float("Infinity")})` : sql``;
  return {
    edges,
    tests: [sql`${value} is null${isOdd}`, ...edges.map((edge) => sql`${value} < ${float(String(edge))}`)],
  };
}

/** @param counts - For each of the tests, and then for the rest. */
export function histogramOf({ edges }: Bars, [, ...counts]: readonly number[]): Bar[] {
  return counts.map((count, index) => ({ from: edges[index - 1] ?? null, to: edges[index] ?? null, count }));
}
