import { z } from "zod";
import { AlmanacError, hasCode } from "../../../kernel/errors.ts";
import { defineOperation } from "../../../kernel/operation.ts";
import { type Block, show } from "../../../kernel/presentation.ts";
import { millisecondsOf } from "../../../kernel/settings.ts";
import type { Definitions } from "../../catalog/definitions.ts";
import type { Session } from "../../engines/engine.ts";
import { planCost } from "../../engines/plans/plan.ts";
import { durationText, sqlText } from "../../schemas.ts";
import type { StoreContext } from "../../store-access.ts";
import { presentComparison } from "../compare/operation.ts";
import { comparisonOutput } from "../compare/report.ts";
import { Subject, subjectInput } from "../subject.ts";
import { compareCosts, timeQueries } from "../timing/measure.ts";
import type { TimeLimits } from "../timing/race.ts";
import { spellTiming } from "../timing/spell.ts";
import { isNoSlower, Timing } from "../timing/timing.ts";
import { draftRewrite } from "./draft.ts";

export const trialInput = {
  execute: z
    .boolean()
    .optional()
    .describe("Run both on the real tables, or else go by generated rows and plan costs. True, except on Teradata"),
  runLimit: durationText.default("30 seconds").describe("How long one timed run may take"),
  timeLimit: durationText.default("2 minutes").describe("How long a candidate's timed runs may take in all"),
};

const goal = z
  .enum(["optimize", "simplify"])
  .default("optimize")
  .describe("To optimize, it must be faster; to simplify, no slower");

export interface TrialRequest extends z.output<z.ZodObject<typeof trialInput>> {
  readonly candidate: string;
  readonly goal: z.output<typeof goal>;
  readonly domain?: string | undefined;
}

export const Trial = z.object({
  verdict: z.enum(["recommended", "different", "inconclusive", "no_gain", "slower", "fails"]),
  reason: z.string(),
  realData: z.boolean().describe("Whether the queries were allowed to run on the real tables"),
  error: z.object({ code: z.string(), message: z.string() }).optional(),
  comparison: comparisonOutput.optional(),
  timing: Timing.optional(),
});
export type Trial = z.infer<typeof Trial>;

/** The one gate for a rewrite. What is wrong with the candidate is a verdict; what is wrong with the subject is thrown. */
export async function tryCandidate(
  { store, signal }: StoreContext,
  request: TrialRequest,
  subjectOf: (db: Session, definitions: Definitions) => Subject,
): Promise<Trial> {
  const limits = limitsOf(request);
  const realData = request.execute ?? store.engine.kind !== "teradata";
  // The last pair of runs may start just within the limit, and the comparison may take as long as the timing.
  const mostMs = Math.min(2 * (limits.totalMs + limits.runMs), 2 ** 31 - 1);
  const overdue = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  try {
    return await store.read(
      { domain: request.domain, signal: AbortSignal.any([signal, overdue.signal]) },
      async (db, definitions) => {
        timer = setTimeout(() => overdue.abort(), mostMs);
        return { ...(await judge(subjectOf(db, definitions), request, realData ? limits : undefined)), realData };
      },
    );
  } catch (error) {
    if (signal.aborted || !overdue.signal.aborted) throw error;
    return { verdict: "inconclusive", reason: `The trial ran out of time. Raise "timeLimit".`, realData };
  } finally {
    clearTimeout(timer);
  }
}

/** @param limits - Left out where nothing may run on the real tables. */
async function judge(
  subject: Subject,
  { candidate, goal: wanted }: TrialRequest,
  limits?: TimeLimits,
): Promise<Omit<Trial, "realData">> {
  const { db, definitions, process } = subject;
  const { compareQueries } = await import("../compare/compare.ts");
  const original = await subject.select();
  await db.guarded(() => db.describe(original));
  try {
    if (process) await draftRewrite(db, definitions, process, candidate);
    let measured: Timing | undefined;
    const measure = async (): Promise<Timing | undefined> => {
      measured ??= limits && (await timed(subject, candidate, { ...limits, needsGain: wanted === "optimize" }));
      return measured;
    };
    const comparison = await compareQueries(subject, candidate, {
      // The rest of the search takes longer than the timing, and could not save a candidate that loses.
      isWorthMore: async () => !isLoss(await measure()),
      // Only timing cuts a far slower candidate off, so the real rows are compared after it.
      realData: async () => /faster|no_gain/.test((await measure())?.outcome ?? ""),
    });
    if (comparison.verdict !== "no_difference_found")
      return { verdict: comparison.verdict, reason: comparison.reason, comparison };
    const timing = measured ?? (await costed(subject, candidate));
    const where = comparison.evidence.realData.length > 0 ? "" : " on generated rows";
    const reason = `No difference was found${where}. Speed: ${spellTiming(timing)}.`;
    return { verdict: verdictOn(timing, wanted), reason, comparison, timing };
  } catch (error) {
    if (!isCandidatesFault(error)) throw error;
    return { verdict: "fails", reason: error.message, error: { code: error.code, message: error.message } };
  }
}

const isLoss = (timing: Timing | undefined): boolean =>
  timing !== undefined && timing.outcome !== "unknown" && !isNoSlower(timing);

function limitsOf({ runLimit, timeLimit }: TrialRequest): TimeLimits {
  const [runMs, totalMs] = [millisecondsOf(runLimit), millisecondsOf(timeLimit)];
  if (runMs > 0 && totalMs > 0) return { runMs, totalMs };
  throw new AlmanacError("INVALID_INPUT", `Give "runLimit" and "timeLimit" as short durations, such as "30 seconds".`);
}

function isCandidatesFault(error: unknown): error is AlmanacError {
  if (hasCode(error, "OUT_OF_MEMORY")) return true;
  return error instanceof AlmanacError && ["input", "missing", "conflict", "denied"].includes(error.kind);
}

async function timed(subject: Subject, candidate: string, limits: TimeLimits): Promise<Timing> {
  // Both read the same set-up tables, so staging them again for the candidate spoils nothing.
  const original = await subject.select(subject.text, undefined, { setUp: true });
  return timeQueries(subject.db, original, await subject.select(candidate, undefined, { setUp: true }), limits);
}

async function costed(subject: Subject, candidate: string): Promise<Timing> {
  const { db } = subject;
  const costOf = async (text: string): Promise<number | undefined> => {
    const select = await subject.select(text, undefined, { place: "alone" });
    return planCost(await db.guarded(() => db.plan(select)));
  };
  return compareCosts(await costOf(subject.text), await costOf(candidate));
}

function verdictOn(timing: Timing, wanted: TrialRequest["goal"]): Trial["verdict"] {
  if (timing.outcome === "faster" || (wanted === "simplify" && isNoSlower(timing))) return "recommended";
  return timing.outcome === "unknown" ? "inconclusive" : timing.outcome;
}

export function presentTrial({ verdict, reason, comparison, timing }: Trial): Block[] {
  const evidence = comparison ? presentComparison(comparison) : [];
  return [
    show.heading(`Verdict: ${verdict.replace("_", " ")}`),
    ...evidence,
    ...(comparison && !timing ? [] : [show.text(timing ? `Speed: ${spellTiming(timing)}.` : reason)]),
  ];
}

export const sqlTry = defineOperation({
  name: "sql.try",
  summary: "Judge a rewrite of a query or a process: the same rows, and faster?",
  description:
    "It searches for a difference as sql.compare does, then times both. It changes nothing: process.rewrite applies one.",
  effect: "read",
  input: z.strictObject({
    ...subjectInput,
    candidate: sqlText.describe("The SQL that might take its place"),
    goal,
    ...trialInput,
  }),
  output: Trial,
  examples: [{ process: "spend", candidate: "select customer_id, sum(amount) as spend from sales group by 1" }],
  run: (input, context: StoreContext) =>
    tryCandidate(context, input, (db, definitions) => Subject.of(db, definitions, input)),
  present: presentTrial,
});
