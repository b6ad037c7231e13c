import { z } from "zod";

const texts = z.array(z.string());
const text = z.string().describe("In plain English, read from the SQL. What has no wording is quoted in backticks");

export const Window = z.object({
  origin: z.enum(["lookback", "filter", "frame"]),
  column: z.string().optional(),
  from: z.string().optional().describe("How far back it starts, such as 30 days"),
  to: z.string().optional().describe("How far back it ends, if it ends early"),
  text: z.string(),
});
export type Window = z.infer<typeof Window>;

/** Absent lists are unknown, as when the SQL could not be read. Empty ones mean that there are none. */
export const RowFacts = z.object({
  tables: texts.optional(),
  windows: z.array(Window).optional(),
  filters: texts.optional(),
  joins: z.array(z.object({ type: z.string(), tables: texts, on: z.string().optional() })).optional(),
});
export type RowFacts = z.infer<typeof RowFacts>;

export const FeatureDefinition = z.object({
  text,
  aggregates: texts.optional().describe("Such as sum, count distinct or lag"),
  ...RowFacts.shape,
  grain: texts.describe("The columns that it has one value for"),
  columns: texts.optional().describe("The columns and features that its value is made from, nearest first"),
});
export type FeatureDefinition = z.infer<typeof FeatureDefinition>;

export const ObjectDefinition = z.object({ text, ...RowFacts.shape, grain: texts.optional() });
export type ObjectDefinition = z.infer<typeof ObjectDefinition>;
