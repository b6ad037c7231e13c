import { z } from "zod";
import { columnName, sqlText } from "../schemas.ts";

const instant = z.iso.datetime();

/** What a version was fitted on. It is a record, and no part of the hash. */
export const FittedOn = z.object({
  from: sqlText.describe("As it was written"),
  rows: z.number().optional(),
  receipt: z
    .object({ checksum: z.string(), spineChecksum: z.string(), knownAt: z.string() })
    .optional()
    .describe("Identifies the training set, if it was one"),
  time: z.string().optional().describe("The column of times, for rows that are no source or process"),
  until: instant.optional(),
  split: z.string().optional(),
  horizon: z.string().optional().describe("How far past their rows' times the labels that it read look"),
  latest: instant.optional().describe("The time of the latest row; left out where rows have none"),
  knownFrom: instant.optional().describe("The first instant at which all those rows, with their labels, were known"),
  features: z
    .array(z.object({ column: columnName, feature: z.string(), offset: z.string().optional() }))
    .optional()
    .describe("The columns that were features, each as domain.process.column"),
  engine: z.string().optional(),
  types: z
    .array(z.object({ name: columnName, type: z.string() }))
    .optional()
    .describe("Of its other inputs, as that engine spelled them"),
});
export type FittedOn = z.infer<typeof FittedOn>;

/** Without what only look-ups need. */
export const FittedOnBriefly = FittedOn.omit({ features: true, engine: true, types: true });

/** One version of a pipeline, as a receipt or a result names it. */
export const PipelineUsed = z.object({
  name: z.string(),
  version: z.number().int(),
  hash: z.string(),
  fittedOn: FittedOnBriefly.optional(),
});
export type PipelineUsed = z.infer<typeof PipelineUsed>;
