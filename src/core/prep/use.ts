import { z } from "zod";
import { quoteList } from "../../kernel/text.ts";
import type { Session } from "../engines/engine.ts";
import { domainInput, objectName } from "../schemas.ts";
import { guardExpressions } from "./encoding/expression.ts";
import { type FittedPipeline, loadFitted, type Pipeline } from "./pipeline.ts";
import { fromInput } from "./rows.ts";

/** What every call that applies a pipeline takes. */
export const useInput = {
  name: objectName,
  from: fromInput,
  version: z.number().int().min(1).optional().describe("The latest, unless given"),
  missing: z
    .enum(["fail", "skip"])
    .default("fail")
    .describe("What to do when a column that the pipeline reads is missing: skip leaves out all that reads it"),
  wholeFit: z
    .boolean()
    .optional()
    .describe("Only for rows that were not fitted on: target encoders use the means of all folds"),
  ...domainInput,
};

/** A pipeline that is about to be applied on this engine. */
export async function loadToRun(db: Session, pipeline: Pipeline): Promise<FittedPipeline> {
  const fitted = await loadFitted(db, pipeline);
  await guardExpressions(db, fitted);
  return fitted;
}

export function skipWarnings(skipped: readonly string[]): string[] {
  return skipped.length === 0 ? [] : [`The rows lack ${quoteList(skipped)}, so all that reads them was skipped.`];
}
