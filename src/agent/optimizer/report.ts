import { z } from "zod";
import { Trial, trialInput } from "../../core/optimizer/accept/trial.ts";
import { explanationOutput } from "../../core/optimizer/explain/explanation.ts";
import { GOALS } from "./goals.ts";

export const Candidate = z.object({
  sql: z.string(),
  from: z.enum(["rules", "model"]),
  rules: z.array(z.string()),
  why: z.string().describe("What its author says of it"),
  complexity: z.number().optional(),
  reason: z.string().describe("What became of it"),
  trial: Trial.optional().describe("Left out if it was rejected untried"),
});
export type Candidate = z.infer<typeof Candidate>;

const Shown = Candidate.extend({ diff: z.string() });
export type Shown = z.infer<typeof Shown>;

export const Report = z.object({
  id: z.string().describe("For sql.report, which shows it again or applies it"),
  verdict: z.enum(["recommended", "left_alone"]),
  summary: z.string(),
  recommended: Shown.optional(),
  goal: z.enum(GOALS),
  madeAt: z.string(),
  process: z.object({ name: z.string(), version: z.number() }).optional(),
  domain: z.string(),
  sql: z.string().describe("The original"),
  complexity: z.number().optional(),
  trial: z
    .object(trialInput)
    .optional()
    .describe("How candidates were tried, and so how the rewrite is before it is applied"),
  before: explanationOutput.optional(),
  after: explanationOutput.optional(),
  rejected: z.array(Shown),
  model: z.object({ name: z.string(), requests: z.number() }).optional(),
  warnings: z.array(z.string()),
});
export type Report = z.infer<typeof Report>;
