/** The milliseconds of two runs made one after the other, so that a change in the machine's load hits both. */
export interface Pair {
  readonly original: number;
  readonly candidate: number;
}

/** A smaller difference, as a ratio or in milliseconds, is not worth a change of SQL. */
export const LEAST_RATIO = 1.1;
export const LEAST_MILLISECONDS = 2;

export const FEWEST_PAIRS = 3;
export const MOST_PAIRS = 24;

/**
 * High, because the interval is looked at after every pair. Over all 22 looks, a candidate that is truly right at
 * `LEAST_RATIO` passes at most 2.2% of the time, and one that is no faster almost never.
 */
const CONFIDENCE = 0.998;

export interface Judgement {
  readonly outcome: "faster" | "slower" | "no_gain";
  /** Whether more pairs are unlikely to change the outcome. */
  readonly settled: boolean;
  /** The geometric mean of the pairs' ratios. */
  readonly speedUp: number;
  readonly interval: { readonly low: number; readonly high: number };
  /** Medians. */
  readonly originalMs: number;
  readonly candidateMs: number;
}

/** Student's interval on the logarithms of the ratios. It needs at least two pairs. */
export function judgePairs(pairs: readonly Pair[]): Judgement {
  const logs = pairs.map(({ original, candidate }) => Math.log(original / candidate));
  const mean = sum(logs) / logs.length;
  const variance = sum(logs.map((log) => (log - mean) ** 2)) / (logs.length - 1);
  const margin = studentWidth(logs.length - 1) * Math.sqrt(variance / logs.length);
  const [low, high] = [Math.exp(mean - margin), Math.exp(mean + margin)];
  const originalMs = median(pairs.map(({ original }) => original));
  const candidateMs = median(pairs.map(({ candidate }) => candidate));
  const figures = { speedUp: Math.exp(mean), interval: { low, high }, originalMs, candidateMs };

  const saved = originalMs - candidateMs;
  if (low >= LEAST_RATIO && saved >= LEAST_MILLISECONDS) return { outcome: "faster", settled: true, ...figures };
  if (high <= 1 / LEAST_RATIO && -saved >= LEAST_MILLISECONDS) return { outcome: "slower", settled: true, ...figures };
  const areAlike = low > 1 / LEAST_RATIO && high < LEAST_RATIO;
  const areTrivial = Math.max(originalMs, candidateMs) < LEAST_MILLISECONDS;
  return { outcome: "no_gain", settled: areAlike || areTrivial, ...figures };
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = sorted.slice(Math.floor((sorted.length - 1) / 2), Math.floor(sorted.length / 2) + 1);
  return sum(middle) / middle.length;
}

function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

/** The t within which `CONFIDENCE` of Student's distribution lies, by bisection on the angle atan(t / √freedom). */
function studentWidth(freedom: number): number {
  const whole = cosineIntegral(freedom - 1, Math.PI / 2);
  let [low, high] = [0, Math.PI / 2];
  for (let step = 0; step < 40; step++) {
    const angle = (low + high) / 2;
    if (cosineIntegral(freedom - 1, angle) < CONFIDENCE * whole) low = angle;
    else high = angle;
  }
  return Math.sqrt(freedom) * Math.tan(high);
}

/** Of cosⁿ from 0 to the angle. As a function of that angle, Student's density is cosⁿ for n = freedom - 1. */
function cosineIntegral(n: number, angle: number): number {
  if (n < 2) return n === 0 ? angle : Math.sin(angle);
  return (Math.cos(angle) ** (n - 1) * Math.sin(angle) + (n - 1) * cosineIntegral(n - 2, angle)) / n;
}
