/** Sums of the products of every two columns, with a column of ones after the last. So it ends in the count of rows. */
export type Moments = number[][];

export interface Scatter {
  readonly rows: number;
  readonly means: readonly number[];
  /** Sums of products about the means. */
  readonly products: readonly (readonly number[])[];
}

export function dot(a: readonly number[], b: readonly number[]): number {
  let sum = 0;
  for (let index = 0; index < a.length; index++) sum += (a[index] ?? 0) * (b[index] ?? 0);
  return sum;
}

/** Of all the parts' rows together. There must be some. */
export function scatterOf(parts: readonly Moments[]): Scatter {
  const width = (parts[0]?.length ?? 1) - 1;
  const totals = Array.from({ length: width + 1 }, (_, i) => new Float64Array(i + 1));
  for (const part of parts) {
    for (const [i, sums] of totals.entries()) {
      const row = part[i] ?? [];
      for (let j = 0; j <= i; j++) sums[j] = (sums[j] ?? 0) + (row[j] ?? 0);
    }
  }
  const total = (i: number, j: number): number => totals[i]?.[j] ?? 0;
  const rows = total(width, width);
  const means = Array.from({ length: width }, (_, column) => total(width, column) / rows);
  const lower = means.map((a, i) => means.slice(0, i + 1).map((b, j) => total(i, j) - rows * a * b));
  // What is left of a constant column is rounding.
  const varies = lower.map((row, i) => (row[i] ?? 0) > Math.max(1e-11 * total(i, i), 1e-200 * rows));
  const products = means.map((_a, i) =>
    means.map((_b, j) => (varies[i] && varies[j] ? (lower[Math.max(i, j)]?.[Math.min(i, j)] ?? 0) : 0)),
  );
  return { rows, means, products };
}
