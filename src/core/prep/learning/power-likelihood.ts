/**
 * The maximum-likelihood lambda of a power transform, from a histogram of logarithms.
 *
 * Both transforms are `(exp(k u) - 1) / k`. For Box-Cox `u` is `ln x` and `k` is lambda. For Yeo-Johnson `u` is
 * `ln(1 + |x|)` with the sign of `x`, and `k` is lambda less 2 where `x` is negative.
 */

export type PowerMethod = "yeo-johnson" | "box-cox";

/** Stands for `weight` rows whose logarithm is `at` above the origin. */
export interface Point {
  readonly at: number;
  readonly weight: number;
}

export interface Logarithms {
  readonly least: number;
  readonly most: number;
}

/** The logarithm nearest to zero within the data's range. Powers are measured from it, so that they keep their digits. */
export function originOf({ least, most }: Logarithms): number {
  return Math.min(Math.max(0, least), most);
}

/** `(exp(k u) - 1) / k`, and its limit at 0. */
export function bend(k: number, u: number): number {
  return k === 0 ? u : Math.expm1(k * u) / k;
}

export function exponentAt(method: PowerMethod, lambda: number, u: number): number {
  return method === "yeo-johnson" && u < 0 ? lambda - 2 : lambda;
}

/**
 * Two points with the same first three moments as the values of a cell of width 1 (Gauss's quadrature).
 *
 * @param moments - The means of the first three powers of the position in the cell, from 0 to 1.
 */
export function pointsOfCell(rows: number, [first = 0, second = 0, third = 0]: readonly number[]): Point[] {
  const variance = second - first ** 2;
  if (variance < 1e-12) return [{ at: first, weight: rows }];
  const lean = (third - 3 * first * variance - first ** 3) / (2 * variance);
  const reach = Math.sqrt(lean ** 2 + variance);
  const upperShare = (reach - lean) / (2 * reach);
  return [
    { at: first + lean - reach, weight: rows * (1 - upperShare) },
    { at: first + lean + reach, weight: rows * upperShare },
  ];
}

function meanOf(points: readonly Point[], value: (at: number) => number): number {
  let [sum, rows] = [0, 0];
  for (const { at, weight } of points) {
    sum += weight * value(at);
    rows += weight;
  }
  return sum / rows;
}

/** SciPy's bounds for Yeo-Johnson, within which the variance neither overflows nor vanishes. */
function boundsOf(method: PowerMethod, { least, most }: Logarithms): [number, number] {
  const largest = Math.max(-least, most);
  if (method === "box-cox") {
    const bound = Math.min(680 / largest, 300 / (most - least));
    return [-bound, bound];
  }
  const headroom = Math.log1p(20 * Math.expm1(largest));
  const low = (Math.log(2 ** -1022) - Math.log(Number.EPSILON)) / 2 / headroom;
  const high = (Math.log(Number.MAX_VALUE) + Math.log(Number.EPSILON)) / 2 / headroom;
  if (most < 0) return [2 - high, 2 - low];
  return least < 0 ? [Math.max(2 - high, low), Math.min(2 - low, high)] : [low, high];
}

/** A golden-section search, which is enough since the likelihood has one peak. */
function peakOf(height: (at: number) => number, [low, high]: [number, number]): number {
  const ratio = (Math.sqrt(5) - 1) / 2;
  for (let round = 0; round < 70; round++) {
    const step = ratio * (high - low);
    if (height(high - step) < height(low + step)) low = high - step;
    else high = low + step;
  }
  return (low + high) / 2;
}

/** `mean` and `deviation` are those of `bend(k, u - origin)`, of which the transform is a linear function. */
export function likeliestPower(
  method: PowerMethod,
  range: Logarithms,
  points: readonly Point[],
): { lambda: number; mean: number; deviation: number } {
  const origin = originOf(range);
  const spreadAt = (lambda: number): { mean: number; deviation: number } => {
    const bent = (at: number): number => bend(exponentAt(method, lambda, origin + at), at);
    const mean = meanOf(points, bent);
    return { mean, deviation: Math.sqrt(meanOf(points, (at) => (bent(at) - mean) ** 2)) };
  };
  const meanLogarithm = meanOf(points, (at) => at);
  // The origin's part in the deviation cancels its part in the Jacobian.
  const likelihood = (lambda: number): number => lambda * meanLogarithm - Math.log(spreadAt(lambda).deviation);
  const lambda = peakOf(likelihood, boundsOf(method, range));
  return { lambda, ...spreadAt(lambda) };
}
