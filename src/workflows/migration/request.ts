import { z } from "zod";
import { objectName, sqlText, warningsOutput } from "../../core/schemas.ts";
import { byName } from "../../kernel/record.ts";

const names = z.array(z.string().min(1).max(2048)).max(10_000);

/** What to take, and how to fit it into the target. Every name is the origin's. */
export const requestFields = {
  names: names
    .min(1)
    .optional()
    .describe("Features, processes, datasets or other objects, with all that they need; the whole store when left out"),
  history: z
    .enum(["copy", "recompute", "none"])
    .default("copy")
    .describe("Copy runs and values, compute the same instants again in the target, or leave them behind"),
  domains: byName(objectName, objectName).optional().describe("By domain, its name in the target"),
  tables: byName(objectName, objectName)
    .optional()
    .describe("By source, a table of the target to use in place of a copy"),
  skip: names.optional().describe("Conflicts in which the target's object stays, and is used"),
  replace: names.optional().describe("Conflicts in which the origin's object takes the place of the target's"),
  ifExists: z.enum(["fail", "skip", "replace"]).default("fail").describe("What to do about all other conflicts"),
  sql: byName(objectName, sqlText).optional().describe("By process, source or view, its SQL for the target's engine"),
  accept: names.optional().describe("The processes, sources and views whose offered translations to use"),
};
export type Request = z.output<z.ZodObject<typeof requestFields>>;

export const Comparison = z.object({
  verdict: z.enum(["different", "no_difference_found", "inconclusive"]),
  detail: z.string(),
});
export type Comparison = z.infer<typeof Comparison>;

export const Entry = z.object({
  action: z.enum(["create", "replace", "skip", "map", "none", "conflict"]),
  kind: z.string(),
  name: z.string(),
  as: z.string().optional().describe("Its name in the target, where that differs"),
  rows: z.number().optional(),
  runs: z.number().optional(),
  checksum: z.string().optional().describe("Of its rows, equal in both stores"),
  problem: z.string().optional().describe("Why the migration cannot be carried out as it is asked"),
});
export type Entry = z.infer<typeof Entry>;

export const Translation = Comparison.extend({
  name: z.string(),
  original: z.string(),
  sql: z.string(),
  accepted: z.boolean(),
});
export type Translation = z.infer<typeof Translation>;

export const Recheck = z.object({
  name: z.string(),
  at: z.string(),
  rows: z.number().optional(),
  added: z.number().optional().describe("Rows for which tdfs4ds stored nothing"),
  changed: z.number().optional(),
  missing: z.number().optional().describe("Entities that the run would close"),
  examples: z.array(z.string()).optional(),
  problem: z.string().optional().describe("Why it could not be computed"),
});
export type Recheck = z.infer<typeof Recheck>;

export const Outcome = z.object({
  from: z.string(),
  to: z.string(),
  plan: z.array(Entry),
  translations: z.array(Translation),
  ready: z.boolean().describe("Whether nothing in the plan has a problem"),
  applied: z.boolean(),
  recomputed: z.number().optional().describe("Runs computed in the target"),
  rechecked: z
    .array(Recheck)
    .optional()
    .describe("From tdfs4ds: each process's last instant, computed again and compared"),
  warnings: warningsOutput,
});
export type Outcome = z.infer<typeof Outcome>;
