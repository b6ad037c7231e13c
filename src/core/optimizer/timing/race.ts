import { FEWEST_PAIRS, judgePairs, MOST_PAIRS, type Pair } from "./statistics.ts";
import type { Timing } from "./timing.ts";

export interface TimeLimits {
  readonly runMs: number;
  /** No pair of runs starts after this long. */
  readonly totalMs: number;
  /** Whether anything short of a gain is of no use, so that a candidate that keeps losing need not be shown slower. */
  readonly needsGain?: boolean;
}

/** Runs once and gives its milliseconds, or `undefined` if it was stopped at the limit. */
export type Contender = (limitMs: number) => Promise<number | undefined>;

/** A candidate is stopped once it has taken this many times the original's last run, and at least this long. */
const CUT_OFF_RATIO = 5;
const CUT_OFF_FROM_MS = 1000;

/** One stop may be a cold cache or a stall of the machine. After this many in a row, it is the query. */
const STOPS_BELIEVED = 2;

/** A candidate that is behind after this many pairs seldom ends clearly ahead. */
const PAIRS_TO_GIVE_UP = 6;

class Side {
  /** A run that was stopped counts as its limit, which it would have passed. */
  lastMs = 0;
  spentMs = 0;
  stopsInARow = 0;
  readonly #contender: Contender;

  constructor(contender: Contender) {
    this.#contender = contender;
  }

  get isHopeless(): boolean {
    return this.stopsInARow >= STOPS_BELIEVED;
  }

  async run(limitMs: number): Promise<void> {
    if (this.isHopeless) return;
    const taken = await this.#contender(limitMs);
    this.stopsInARow = taken === undefined ? this.stopsInARow + 1 : 0;
    this.lastMs = taken ?? limitMs;
    this.spentMs += this.lastMs;
  }
}

/** After a warm-up, runs both in pairs, each first by turns, until the outcome is settled or time is up. */
export async function race(
  contenders: Readonly<Record<keyof Pair, Contender>>,
  { runMs, totalMs, needsGain }: TimeLimits,
): Promise<Timing> {
  const [original, candidate] = [new Side(contenders.original), new Side(contenders.candidate)];
  const turns = [
    () => original.run(runMs),
    () => candidate.run(Math.min(runMs, Math.max(CUT_OFF_FROM_MS, CUT_OFF_RATIO * original.lastMs))),
  ];
  for (const turn of turns) await turn();

  const pairs: Pair[] = [];
  const stopped = { original: false, candidate: false };
  while (pairs.length < MOST_PAIRS && original.spentMs + candidate.spentMs < totalMs) {
    for (const turn of pairs.length % 2 === 0 ? turns.toReversed() : turns) await turn();
    pairs.push({ original: original.lastMs, candidate: candidate.lastMs });
    stopped.original ||= original.stopsInARow > 0;
    stopped.candidate ||= candidate.stopsInARow > 0;
    if (candidate.isHopeless) return cutOff(original, candidate, pairs.length);
    if (pairs.length >= FEWEST_PAIRS && judgePairs(pairs).settled) break;
    if (needsGain && pairs.length >= PAIRS_TO_GIVE_UP && judgePairs(pairs).speedUp < 1) break;
  }
  const known = { basis: "execution", pairs: pairs.length } as const;
  if (pairs.length < FEWEST_PAIRS || (stopped.original && stopped.candidate)) return { ...known, outcome: "unknown" };

  const { settled: _settled, outcome, ...figures } = judgePairs(pairs);
  if (!stopped.original && !stopped.candidate) return { ...known, outcome, ...figures };
  // A bound supports only the conclusion that lies beyond it.
  const [bound, supported] = stopped.original ? (["at_least", "faster"] as const) : (["at_most", "slower"] as const);
  return { ...known, outcome: outcome === supported ? outcome : "unknown", bound, ...figures };
}

function cutOff(original: Side, candidate: Side, pairs: number): Timing {
  if (original.stopsInARow > 0) return { basis: "execution", outcome: "unknown", pairs };
  const [originalMs, candidateMs] = [original.lastMs, candidate.lastMs];
  const speedUp = originalMs / candidateMs;
  return { basis: "execution", outcome: "slower", speedUp, bound: "at_most", originalMs, candidateMs, pairs };
}
