import { required } from "../../kernel/errors.ts";
import { median } from "../optimizer/timing/statistics.ts";
import type { Latency } from "./result.ts";

/** A percentile is given only when this many samples lie beyond it. */
const LEAST_BEYOND = 5;
const TAIL = 0.025;

export const rounded = (value: number): number => Number(value.toPrecision(4));

/**
 * The greatest k for which the kth smallest and kth largest of the samples hold the true median between them 95% of the
 * time, whatever the distribution. 0 where even the extremes do not.
 */
function intervalRank(count: number): number {
  // The binomial's terms are kept as logarithms: 2^-count underflows.
  let logTerm = -count * Math.LN2;
  let [rank, below] = [0, Math.exp(logTerm)];
  while (below <= TAIL) {
    rank += 1;
    logTerm += Math.log((count - rank + 1) / rank);
    below += Math.exp(logTerm);
  }
  return rank;
}

/** @param times - In milliseconds; at least one. */
export function latencyOf(times: readonly number[]): Latency {
  const sorted = times.toSorted((a, b) => a - b);
  const samples = sorted.length;
  const nth = (rank: number): number => rounded(required(sorted[rank - 1], "a sample"));
  const percentile = (percent: number): number | undefined => {
    const rank = Math.ceil((samples * percent) / 100);
    return samples - rank >= LEAST_BEYOND ? nth(rank) : undefined;
  };
  const rank = intervalRank(samples);
  return {
    samples,
    minMs: nth(1),
    medianMs: rounded(median(sorted)),
    medianInterval: rank === 0 ? undefined : { lowMs: nth(rank), highMs: nth(samples + 1 - rank) },
    p95Ms: percentile(95),
    p99Ms: percentile(99),
    maxMs: nth(samples),
  };
}
