import { z } from "zod";
import { AlmanacError } from "../../../kernel/errors.ts";
import type { Dialect } from "../../engines/dialect.ts";
import { columnName } from "../../schemas.ts";
import { cast, recast } from "../../sql/fragment.ts";
import { bindExpression, expressionFor, expressionOptions, vetExpression } from "../encoding/expression.ts";
import { definePreprocessor, SCALARS } from "../preprocessor.ts";
import { typeFor } from "../terms.ts";

const resultKind = z.enum(["integer", "float", "text", "boolean", "date", "timestamp"]);

function kindOfResult(type: string, dialect: Dialect): z.output<typeof resultKind> {
  const kind = dialect.kindOf(type);
  if (kind !== "other") return kind === "decimal" ? "float" : kind;
  throw new AlmanacError(
    "INVALID_INPUT",
    `The expression gives ${type}. Cast it to a number, text, a boolean or a time.`,
  );
}

export const customSql = definePreprocessor({
  kind: "sql",
  options: z.strictObject({
    ...expressionOptions,
    name: columnName.optional().describe("Of the result; the column's own unless given"),
    keep: z.boolean().optional().describe("Keep the column beside the result"),
  }),
  fitted: z.object({ kind: resultKind }),
  takes: [...SCALARS, "other"],
  consults: ({ reads = [] }) => reads,
  async fit([input], { name, keep, reads = [], ...variants }, survey) {
    if (keep && name === undefined)
      throw new AlmanacError("INVALID_INPUT", '"keep" needs a "name" for the result. Give one.');
    const others = reads.map((other) => survey.column(other));
    const text = expressionFor(survey.dialect, variants);
    return {
      kind: kindOfResult(await survey.inspect((db) => vetExpression(db, text, [input, ...others])), survey.dialect),
    };
  },
  outputs([input], { name = input.name, keep, reads = [], ...variants }, { kind }, dialect, column) {
    const others = reads.map((other) => ({ ...column(other), name: other }));
    const expression = bindExpression(expressionFor(dialect, variants), [input, ...others], dialect);
    const type = typeFor(dialect, kind);
    const result = { name, kind, value: kind === "text" ? recast(expression, type, type) : cast(expression, type) };
    return keep ? [{ name: input.name, kind: input.kind, type: input.type, value: input.value }, result] : [result];
  },
});
