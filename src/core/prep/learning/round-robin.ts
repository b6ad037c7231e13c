/**
 * Round-robin regressions without the rows. Among rows that lack the same columns, every imputed value is the same
 * linear function of the values that are there, so their moments are all that a regression needs.
 * Import this file lazily: it loads the matrix library.
 */
import { bayesianRidge } from "./algebra.ts";
import { dot, type Moments, scatterOf } from "./scatter.ts";

/** The rows that lack the same columns. In their moments a missing value counts as 0. */
export interface Pattern {
  readonly missing: readonly number[];
  readonly rows: number;
  readonly moments: Moments;
}

/** A column's estimate: a weight for each column, and then the intercept. */
export interface Regression {
  readonly column: number;
  readonly weights: readonly number[];
}

function fillIn(moments: Moments, { column, weights }: Regression): void {
  const products = moments.map((row) => dot(row, weights));
  products[column] = dot(products, weights);
  for (const [index, row] of moments.entries()) row[column] = products[index] ?? 0;
  moments[column] = products;
}

/**
 * Starts from each column's mean, then estimates each from the others, those with the fewest gaps first.
 * Every column must have a value in some pattern.
 *
 * @returns `chain` holds every step in order. `alone` has for each column the best estimate from rows whose
 *   other gaps hold means.
 */
export function roundRobin(patterns: readonly Pattern[], rounds: number): { chain: Regression[]; alone: Regression[] } {
  const width = (patterns[0]?.moments.length ?? 1) - 1;
  const filled = patterns.map((pattern) => ({ ...pattern, moments: pattern.moments.map((row) => [...row]) }));
  const columns = Array.from({ length: width }, (_, column) => {
    const lacking = filled.filter(({ missing }) => missing.includes(column));
    const having = filled.filter(({ missing }) => !missing.includes(column)).map(({ moments }) => moments);
    return { column, lacking, having, gaps: lacking.reduce((sum, { rows }) => sum + rows, 0) };
  });
  const chain: Regression[] = [];
  const take = ({ column, lacking }: (typeof columns)[number], weights: readonly number[]): void => {
    chain.push({ column, weights });
    for (const { moments } of lacking) fillIn(moments, { column, weights });
  };

  for (const each of columns) {
    const { means } = scatterOf(each.having);
    take(each, [...means.map(() => 0), means[each.column] ?? 0]);
  }
  if (width === 1) return { chain, alone: chain };
  const alone = columns.map(({ column, having }) => ({ column, weights: bayesianRidge(scatterOf(having), column) }));
  const inOrder = columns.toSorted((a, b) => a.gaps - b.gaps);
  for (let round = 0; round < rounds; round++) {
    for (const each of inOrder) take(each, bayesianRidge(scatterOf(each.having), each.column));
  }
  return { chain, alone };
}

/** What the whole chain comes to for rows that lack these columns: for each of them, weights on the others alone. */
export function collapse(chain: readonly Regression[], missing: readonly number[]): Regression[] {
  const estimates = new Map<number, readonly number[]>(missing.map((column) => [column, []]));
  for (const { column, weights } of chain) {
    if (!estimates.has(column)) continue;
    const through = (index: number): number =>
      missing.reduce((sum, other) => sum + (weights[other] ?? 0) * (estimates.get(other)?.[index] ?? 0), 0);
    estimates.set(
      column,
      weights.map((weight, index) => (estimates.has(index) ? 0 : weight + through(index))),
    );
  }
  return [...estimates].map(([column, weights]) => ({ column, weights }));
}
