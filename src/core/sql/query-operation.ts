import { z } from "zod";
import { defineOperation } from "../../kernel/operation.ts";
import { show } from "../../kernel/presentation.ts";
import { plural } from "../../kernel/text.ts";
import { parseInstant } from "../../kernel/time.ts";
import { columnsOutput, domainInput, instantText, rowsOutput, sqlText } from "../schemas.ts";
import { readWithinTimeout, type StoreContext } from "../store-access.ts";
import { prepareQuery } from "./ad-hoc.ts";
import { toObjects, withDistinctNames } from "./rows.ts";

export const sqlQuery = defineOperation({
  name: "sql.query",
  summary: "Run one read-only SELECT",
  description:
    "It can read sources, datasets and processes by name; a process gives its keys and features as of now. " +
    'With "at", it sees what a process would see at that instant, and may use $at.',
  effect: "read",
  positional: ["sql"],
  input: z.strictObject({
    sql: sqlText.describe("One SELECT, in the engine's dialect"),
    at: instantText.optional().describe("Hide rows from this instant on, and bind $at to it"),
    limit: z.number().int().min(0).max(1_000_000).default(100_000).describe("The most rows to return"),
    ...domainInput,
  }),
  output: z.object({ columns: columnsOutput, rows: rowsOutput, rowCount: z.number(), truncated: z.boolean() }),
  examples: [
    { sql: "select count(*) as n from sales" },
    { sql: "select * from spend order by spend_30d desc", at: "2011-02-01", limit: 5 },
  ],
  async run({ sql: text, at, limit, domain }, context: StoreContext) {
    const moment = at === undefined ? undefined : parseInstant(at);
    const found = await readWithinTimeout(context, domain, async (db, definitions) => {
      const select = await prepareQuery(db, definitions, text, moment, "alone");
      return db.guarded(() => db.query(select, limit + 1));
    });
    const columns = withDistinctNames(found.columns);
    const rows = toObjects({ columns, rows: found.rows.slice(0, limit) });
    return { columns, rows, rowCount: rows.length, truncated: found.rows.length > limit };
  },
  present: ({ columns, rows, rowCount, truncated }) => [
    show.table(
      rows,
      columns.map(({ name }) => name),
    ),
    show.text(
      truncated ? `The first ${plural(rowCount, "row")}; there are more. Raise --limit.` : plural(rowCount, "row"),
    ),
  ],
});
