import { z } from "zod";
import { LEAST_MILLISECONDS, LEAST_RATIO } from "./statistics.ts";

export const Timing = z.object({
  basis: z.enum(["execution", "plan_cost"]).describe("Whether both were run, or only the planner's estimates compared"),
  outcome: z.enum(["faster", "no_gain", "slower", "unknown"]),
  speedUp: z.number().optional().describe("The original's time or cost over the candidate's"),
  bound: z
    .enum(["at_least", "at_most"])
    .optional()
    .describe("Set when the original (at_least) or the candidate (at_most) was stopped before its end"),
  interval: z.object({ low: z.number(), high: z.number() }).optional().describe("Of the speed-up, at 99.8%"),
  originalMs: z.number().optional().describe("The median of the runs"),
  candidateMs: z.number().optional(),
  pairs: z.number().describe("How many times both were timed, after a warm-up"),
});
export type Timing = z.infer<typeof Timing>;

/** Stricter than "not shown to be slower": the best estimate must be no loss that matters, however noisy. */
export function isNoSlower({ outcome, speedUp = 0, originalMs, candidateMs }: Timing): boolean {
  if (outcome !== "no_gain") return outcome === "faster";
  return speedUp > 1 / LEAST_RATIO || (candidateMs ?? Infinity) - (originalMs ?? 0) < LEAST_MILLISECONDS;
}

const figure = (value = 0): string => value.toLocaleString("en-US", { maximumSignificantDigits: 3 });

/** Such as "4.2x as fast (840 ms to 200 ms over 4 pairs of runs)". */
export function spellTiming({ basis, outcome, speedUp = 1, bound, originalMs, candidateMs, pairs }: Timing): string {
  if (outcome === "unknown")
    return basis === "execution" ? "too few runs ended within the time limits" : "the plans state no cost";
  const least = bound ? "at least " : "";
  const [better, worse] = basis === "execution" ? ["as fast", "as slow"] : ["cheaper", "dearer"];
  const finding = {
    faster: `${least}${figure(speedUp)}x ${better}`,
    slower: `${least}${figure(1 / speedUp)}x ${worse}`,
    no_gain: `no clear gain, at ${figure(speedUp)}x`,
  }[outcome];
  return basis === "execution"
    ? `${finding} (${figure(originalMs)} ms to ${figure(candidateMs)} ms over ${pairs} pairs of runs)`
    : `${finding} (by the planner's estimates; neither was timed)`;
}
