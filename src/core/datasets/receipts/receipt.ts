import { z } from "zod";
import { byName } from "../../../kernel/record.ts";
import { fileOptionsInput } from "../../files/formats.ts";
import { PipelineUsed } from "../../prep/fitted-on.ts";
import { columnName, columnsOutput, featureNames, sqlText } from "../../schemas.ts";

export const RECEIPT_FORMAT = 1;

/** What identifies some rows: equal contents mean the same values in the same order. */
export const Contents = z.object({
  rowCount: z.number(),
  columns: columnsOutput,
  checksum: z.string(),
  anyOrder: z.literal(true).optional().describe("The spine had no order, so the checksum leaves it out"),
});
export type Contents = z.infer<typeof Contents>;

/** All that it takes to build a training set again, and to prove that it came out the same. */
export const Receipt = z.object({
  format: z.literal(RECEIPT_FORMAT),
  createdAt: z.string(),
  knowledge: z.object({
    step: z.number().int().min(0).describe("The last change to the store that was known"),
    at: z.string().describe("When that change was made"),
    bySpine: z.boolean().describe("Whether each row knew only what was published by its own time"),
  }),
  request: z.object({
    domain: z.string(),
    features: featureNames,
    time: columnName,
    keys: byName(columnName, columnName).optional(),
  }),
  features: z.array(z.object({ column: z.string(), feature: z.string(), offset: z.string().optional() })),
  processes: z.array(z.object({ name: z.string(), version: z.number(), sql: z.string() })),
  prep: PipelineUsed.optional().describe("The pipeline that was applied"),
  spine: Contents.extend({ from: sqlText, options: z.object(fileOptionsInput).optional() }),
  result: Contents,
});
export type Receipt = z.infer<typeof Receipt>;
