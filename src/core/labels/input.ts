import { z } from "zod";
import { byName } from "../../kernel/record.ts";
import { destinationInput } from "../datasets/destination.ts";
import { rangeFields } from "../processes/instants.ts";
import { columnName, domainInput, durationText, instantText, scalar, sqlText } from "../schemas.ts";

export const MOST_INSTANTS = 10_000;

export const SpineInput = z.strictObject({
  population: sqlText
    .min(1)
    .describe("A SELECT that sees only the data before $at, or a process's name for its entities then"),
  entity: z
    .array(columnName)
    .min(1)
    .max(32)
    .optional()
    .describe("The key columns; all of the population's when left out"),
  label: sqlText
    .min(1)
    .describe("A SELECT of the keys and the labels. Timed sources hold only the rows of the horizon"),
  horizon: durationText.describe('How far past each instant the label looks, such as "30 days" or "1 month"'),
  defaults: byName(columnName, scalar)
    .optional()
    .describe("By label, the value for entities that the label SQL does not return"),
  from: rangeFields.from,
  to: rangeFields.to,
  every: durationText.optional().describe('The step, such as "1 month"; 1 day when left out'),
  calendar: rangeFields.calendar,
  at: z.array(instantText).min(1).max(MOST_INSTANTS).optional().describe("In place of a range, these instants"),
  timeZone: z
    .string()
    .max(100)
    .optional()
    .describe("The zone of the times given, whose wall clock the steps and the horizon follow"),
  completeUpTo: instantText
    .optional()
    .describe("The instant up to which the data is complete; judged by its newest rows when left out"),
  splits: byName(z.string().min(1).max(256), instantText)
    .optional()
    .describe('By name, the instant at which each split starts. Adds the column "split"'),
  time: columnName.default("ts").describe("The name for the column of instants"),
  ...destinationInput,
  ...domainInput,
});
export type SpineInput = z.output<typeof SpineInput>;
