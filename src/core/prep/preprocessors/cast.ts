import { z } from "zod";
import { AlmanacError } from "../../../kernel/errors.ts";
import { plural } from "../../../kernel/text.ts";
import type { Dialect } from "../../engines/dialect.ts";
import { cast as castTo, countWhere, type Sql, sql } from "../../sql/fragment.ts";
import { convert, type NeutralType, textOf } from "../encoding/convert.ts";
import { definePreprocessor, type Input, SCALARS } from "../preprocessor.ts";
import { intermediate } from "../terms.ts";

const DECIMAL = /^decimal\((\d+), ?(\d+)\)$/;
const plainKind = z.enum(["integer", "float", "text", "boolean", "date", "timestamp"]);

function readType(written: string): NeutralType | undefined {
  const name = written.toLowerCase();
  const plain = plainKind.safeParse(name);
  if (plain.success) return { kind: plain.data };
  const [precision = 0, scale = 0] = DECIMAL.exec(name)?.slice(1).map(Number) ?? [];
  return precision >= 1 && precision <= 38 && scale <= precision
    ? { kind: "decimal", digits: [precision, scale] }
    : undefined;
}

const TYPES = "integer, float, text, boolean, date, timestamp, or decimal(p,s) with up to 38 digits";
const options = z.strictObject({ to: z.string().refine(readType, `expected ${TYPES}`).describe(TYPES) });

function conversion(input: Input, to: string, dialect: Dialect): ReturnType<typeof convert> & NeutralType {
  const type = readType(to) ?? { kind: "text" };
  return { ...type, ...convert(input, type, dialect) };
}

function isPresent({ kind, value, number }: Input): Sql {
  return sql`${kind === "float" ? number : value} is not null`;
}

/** Stops the query. An engine with no function for that fails to read the message as a number. */
function failure(input: Input, to: string, type: string, dialect: Dialect): Sql {
  const message = sql`${`Cannot cast "${input.name}" to ${to}; use try_cast for NULL instead. The value is: `} || substr(${textOf(input, dialect)}, 1, 100)`;
  if (dialect.name === "duckdb") return sql`error(${message})`;
  if (dialect.name === "trino") return castTo(sql`fail(${message})`, type);
  return sql`case when ${castTo(message, "INTEGER")} = 0 then ${castTo(null, type)} end`;
}

export const cast = definePreprocessor({
  kind: "cast",
  options,
  fitted: z.object({}),
  takes: SCALARS,
  seesInfinity: true,
  async fit([input], { to }, survey) {
    const { value, isTotal } = conversion(input, to, survey.dialect);
    if (isTotal) return {};
    const misfits = sql`${isPresent(input)} and ${intermediate(survey.dialect, "converted", value)} is null`;
    const [count, example] = await Promise.all([
      survey.number(countWhere(misfits)),
      survey.aggregate(sql`min(case when ${misfits} then substr(${textOf(input, survey.dialect)}, 1, 100) end)`),
    ]);
    if (!count) return {};
    throw new AlmanacError(
      "INVALID_VALUE",
      `${plural(count, "value")} cannot be cast to ${to}, such as ${JSON.stringify(example)}. Use "try_cast" to get NULL for such values.`,
    );
  },
  outputs([input], { to }, _fitted, dialect) {
    const { kind, type, value, isTotal } = conversion(input, to, dialect);
    const checked = isTotal
      ? value
      : sql`coalesce(${value}, case when ${isPresent(input)} then ${failure(input, to, type, dialect)} end)`;
    return [{ name: input.name, kind, type, value: checked, neverNaN: true }];
  },
});

export const tryCast = definePreprocessor({
  kind: "try_cast",
  options,
  fitted: z.object({}),
  takes: SCALARS,
  fit: () => Promise.resolve({}),
  outputs([input], { to }, _fitted, dialect) {
    const { kind, type, value } = conversion(input, to, dialect);
    return [{ name: input.name, kind, type, value, neverNaN: true }];
  },
});
