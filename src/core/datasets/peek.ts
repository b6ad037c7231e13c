import { z } from "zod";
import { defineOperation } from "../../kernel/operation.ts";
import { show } from "../../kernel/presentation.ts";
import { checkDistinctNames } from "../catalog/names.ts";
import { fileOptionsInput } from "../files/formats.ts";
import { domainInput, rowsOutput, sqlText, warningsOutput } from "../schemas.ts";
import { toObjects } from "../sql/rows.ts";
import type { StoreContext } from "../store-access.ts";
import { spineFiles, storedRows } from "./spine.ts";

export const datasetPeek = defineOperation({
  name: "dataset.peek",
  summary: "Show a spine's columns and first rows, before it is joined",
  effect: "read",
  positional: ["spine"],
  input: z.strictObject({
    spine: sqlText.min(1).describe("A file or glob, a table, or a SELECT"),
    limit: z.number().int().min(0).max(1000).default(10).describe("The most rows to return"),
    ...fileOptionsInput,
    ...domainInput,
  }),
  output: z.object({
    columns: z.array(z.object({ name: z.string(), type: z.string(), isTime: z.boolean() })),
    rows: rowsOutput,
    warnings: warningsOutput,
  }),
  examples: [{ spine: "labels.csv" }],
  async run({ spine, limit, domain, ...options }, { store, paths }: StoreContext) {
    const files = await spineFiles(spine, options, paths);
    return store.read({ domain, files }, async (db, definitions) => {
      const { dialect } = db;
      const {
        select,
        columns,
        warnings = [],
      } = files.length > 0 ? await db.readFiles({ paths: files, options }) : await storedRows(db, definitions, spine);
      checkDistinctNames(columns, "the spine");
      const isTime = (type: string): boolean => ["date", "timestamp"].includes(dialect.kindOf(type));
      return {
        columns: columns.map(({ name, type }) => ({ name, type, isTime: isTime(type) })),
        rows: toObjects(await db.guarded(() => db.query(select, limit))),
        warnings: [...warnings],
      };
    });
  },
  present: ({ columns, rows, warnings }) => [
    show.table(columns, ["name", "type"]),
    show.table(
      rows,
      columns.map(({ name }) => name),
    ),
    ...show.warnings(warnings),
  ],
});
