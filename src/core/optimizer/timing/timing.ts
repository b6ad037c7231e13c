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
