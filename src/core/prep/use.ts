import { z } from "zod";
import { quoteList } from "../../kernel/text.ts";
import { domainInput, objectName } from "../schemas.ts";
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
  ...domainInput,
};

export function skipWarnings(skipped: readonly string[]): string[] {
  return skipped.length === 0 ? [] : [`The rows lack ${quoteList(skipped)}, so all that reads them was skipped.`];
}
