import { z } from "zod";
import { objectName } from "../../schemas.ts";

export const setAsideInput = {
  badRows: z
    .enum(["fail", "setAside"])
    .default("fail")
    .describe(
      "Whether a malformed row, or one with a value that does not fit, fails the load or goes to the error table",
    ),
  maxBadRows: z
    .number()
    .int()
    .min(0)
    .optional()
    .describe("The most that may be set aside; half the rows when left out"),
  errorTable: objectName.optional().describe("Where bad rows go, as [domain.]name; <source>_errors at first"),
  warningTable: objectName.optional().describe("Where dropped duplicates go; <source>_warnings at first"),
};
export type SetAsideInput = z.output<z.ZodObject<typeof setAsideInput>>;

const SetAsideRow = z.object({
  file: z.string().nullable(),
  line: z.number(),
  column: z.string().nullable(),
  value: z.string().nullable(),
  cause: z.string(),
});

export const setAsideOutput = {
  rowsBad: z.number(),
  rowsDuplicate: z.number(),
  errorTable: z.string().optional(),
  warningTable: z.string().optional(),
  examples: z.array(SetAsideRow).describe("The first few rows of each kind that were set aside"),
};
export type SetAsideOutput = z.output<z.ZodObject<typeof setAsideOutput>>;

export const NONE_SET_ASIDE: SetAsideOutput = { rowsBad: 0, rowsDuplicate: 0, examples: [] };
