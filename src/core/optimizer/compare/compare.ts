import { required } from "../../../kernel/errors.ts";
import type { Progress } from "../../../kernel/operation.ts";
import { plural, spellList } from "../../../kernel/text.ts";
import type { Instant } from "../../../kernel/time.ts";
import type { BoundQuery } from "../../sql/binder.ts";
import { TOLERANCE } from "../../sql/rounding.ts";
import type { Subject } from "../subject.ts";
import { volatileIn } from "./determinism.ts";
import { about, bindPair, type Pair } from "./pair.ts";
import { compareRealData } from "./real-data.ts";
import type { Comparison, Counterexample, Evidence } from "./report.ts";
import { columnDifference, type Ignorable } from "./results.ts";
import { isHardToReach, note, Search, type Tally } from "./search.ts";
import { orderIn, textOf } from "./terms.ts";

export interface CompareOptions {
  readonly seed?: number | undefined;
  readonly effort?: keyof typeof ROUNDS | undefined;
  /** What need not agree of the columns, which are always matched by position. */
  readonly ignore?: readonly Ignorable[] | undefined;
  /** False keeps the queries off the real rows. A function is asked once generated rows have shown no difference. */
  readonly realData?: boolean | (() => Promise<boolean>) | undefined;
  /** Asked once, after a round of generated rows has said enough and shown no difference. False ends the search there. */
  readonly isWorthMore?: (() => Promise<boolean>) | undefined;
  /** No statement starts after it. One that is running stops only with the session's signal. */
  readonly timeLimitMs?: number | undefined;
  readonly onProgress?: ((progress: Progress) => void) | undefined;
}

const ROUNDS = { quick: 1, normal: 5, thorough: 30 } as const;
/** With fewer databases that gave rows, too little of the queries has run for their agreeing to mean anything. */
const FEWEST_INFORMATIVE = 5;

export const noEvidence = (seed = 1): Evidence => ({
  databases: 0,
  informative: 0,
  skipped: 0,
  realData: [],
  seed,
  tolerance: TOLERANCE,
  notes: [],
});

const TOO_COSTLY =
  "A query had to be stopped even on a few generated rows. Look for a recursion that does not end, a long series or a missing join condition.";

export const OUT_OF_TIME = "The time limit ran out before the search was done. Raise timeLimit, or lower effort.";

/**
 * Searches for rows on which the subject (query a) and `other` (query b) differ. Call it outside a transaction, since
 * some of its statements are expected to fail.
 *
 * @throws {AlmanacError} If either does not compile. `details.query` is `a` or `b`.
 */
export async function compareQueries(
  subject: Subject,
  other: string,
  options: CompareOptions = {},
): Promise<Comparison> {
  const {
    seed = 1,
    effort = "normal",
    ignore = [],
    realData = true,
    timeLimitMs = Number.POSITIVE_INFINITY,
    onProgress,
  } = options;
  const deadline = performance.now() + timeLimitMs;
  const evidence = noEvidence(seed);
  const tally: Tally = {
    evidence,
    realData: realData !== false,
    goOn: () => !tally.tooCostly && performance.now() < deadline,
  };
  const queries = [await about(0, () => subject.bind()), await about(1, () => subject.bind(other))];
  const pairs: Pair[] = [];
  for (const at of await instantsFor(subject, queries)) pairs.push(await bindPair(subject, queries, at));
  const main = required(pairs.at(-1), "an instant");

  const searches = new Map<Pair, Search>();
  const searchAt = async (pair: Pair): Promise<Search> => {
    const search = searches.get(pair) ?? (await Search.of(pair, tally, seed + 7919 * searches.size));
    searches.set(pair, search);
    return search;
  };
  const unlike = columnDifference(main, ignore);
  const different = (counterexample: Counterexample | undefined): Comparison => ({
    verdict: "different",
    reason: unlike ?? reasonOf(required(counterexample, "a counterexample")),
    counterexample,
    evidence,
  });
  const inconclusive = (reason: string): Comparison => ({ verdict: "inconclusive", reason, evidence });

  const volatile = volatilityOf(main, queries);
  if (volatile !== undefined) return unlike === undefined ? inconclusive(volatile) : different(undefined);

  const rounds = unlike === undefined ? ROUNDS[effort] : 1;
  // The last round tries another instant, in case the first hides a difference, as a month's first day can.
  const steps = [
    async () => (await searchAt(main)).open(),
    ...Array.from({ length: rounds }, () => async () => (await searchAt(main)).round()),
    ...Array.from(
      { length: 2 * rounds - 2 },
      () => async () => (isHardToReach(evidence) ? (await searchAt(main)).round() : undefined),
    ),
    ...pairs
      .slice(0, -1)
      .slice(0, Math.floor(rounds / 5))
      .map((pair) => async () => {
        const search = await searchAt(pair);
        return (await search.open()) ?? search.round();
      }),
  ];
  const generated = steps.length;
  if (realData && unlike === undefined)
    steps.push(...pairs.map((pair) => () => compareRealData(pair, tally, () => searchAt(pair))));
  for (const [done, step] of steps.entries()) {
    if (!tally.goOn() || (done > 1 && tally.failure)) break;
    if (done === 2 && thinness(main, evidence) === undefined && (await options.isWorthMore?.()) === false) break;
    if (done === generated && typeof realData === "function" && !(await realData())) break;
    onProgress?.({
      done,
      total: steps.length,
      message: done < generated ? "Comparing on generated rows" : "Comparing on the real rows",
    });
    const found = await step();
    if (found) return different(found);
  }
  if (tally.failure || unlike !== undefined)
    return different(tally.failure ?? (await (await searchAt(main)).onEmptyTables()));
  if (tally.tooCostly) return inconclusive(TOO_COSTLY);
  const doubt = tally.doubt ?? (tally.goOn() ? thinness(main, evidence) : OUT_OF_TIME);
  if (doubt !== undefined) return inconclusive(doubt);

  const [orderA, orderB] = main.sides.map(({ terms }) =>
    orderIn(terms) < 0
      ? ""
      : textOf(terms.slice(orderIn(terms)))
          .trim()
          .toLowerCase(),
  );
  if (orderA !== orderB)
    note(evidence, "The queries have different ORDER BY clauses. The order of the rows was not compared.");
  const real = evidence.realData.length > 0 ? " or on the real rows" : "";
  const reason = `No difference was found on ${plural(evidence.databases, "generated database")}${real}. That is evidence, not proof.`;
  return { verdict: "no_difference_found", reason, evidence };
}

/** Queries that need no instant and were given none see whole sources. */
async function instantsFor(
  subject: Subject,
  queries: readonly BoundQuery[],
): Promise<readonly (Instant | undefined)[]> {
  return queries.some((query) => subject.needsInstant(query)) ? subject.instants() : [undefined];
}

function volatilityOf({ sides }: Pair, queries: readonly BoundQuery[]): string | undefined {
  for (const [at, { terms }] of sides.entries()) {
    const causes = [...new Set([...(queries[at]?.reads.clocks ?? []), ...volatileIn(terms)])];
    if (causes.length > 0) {
      return `Query ${at === 0 ? "a" : "b"} is not deterministic, since it uses ${spellList(causes)}. Put a fixed value or $at in its place.`;
    }
  }
  return undefined;
}

function thinness({ tables }: Pair, { databases, informative, skipped, realData }: Evidence): string | undefined {
  if (informative >= FEWEST_INFORMATIVE || (tables.length === 0 && databases > 0)) return undefined;
  if (skipped > databases)
    return "Both queries failed, or gave too many rows, on most of the generated databases, so too few could be compared.";
  const real = realData.some(({ rows }) => rows > 0) ? " They did agree on the real rows." : "";
  return `Too few of the generated databases made the queries give any other result than empty tables do.${real}`;
}

function reasonOf({ a, b, origin, shrunk, tables }: Counterexample): string {
  const rows = tables.reduce((sum, table) => sum + table.rows.length, 0);
  const from = origin === "real" ? ", cut down from the real ones" : "";
  const where = !shrunk
    ? "on the real rows"
    : rows === 0
      ? "on empty tables"
      : `on a database of ${plural(rows, "row")}${from}`;
  const error = a.error ?? b.error;
  return error === undefined
    ? `The results differ ${where}.`
    : `Only query ${a.error === undefined ? "b" : "a"} fails ${where}: ${error}`;
}
