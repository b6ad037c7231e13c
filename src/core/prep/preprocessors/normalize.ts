import { z } from "zod";
import { join, type Sql, sql } from "../../sql/fragment.ts";
import { multipliable } from "../finite.ts";
import { float } from "../float.ts";
import { definePreprocessor, NUMBERS } from "../preprocessor.ts";
import { intermediate } from "../terms.ts";

/** A row with a smaller norm is left as it is, as in scikit-learn. */
const NEGLIGIBLE = 10 * Number.EPSILON;

/** In halves, so that many terms do not nest deeper than an engine allows. */
function sum(terms: readonly Sql[]): Sql {
  if (terms.length <= 16) return join(terms, " + ");
  const half = terms.length >> 1;
  return sql`(${sum(terms.slice(0, half))}) + (${sum(terms.slice(half))})`;
}

/** Each is NULL if any value is. */
const NORMS: Record<"l1" | "l2" | "max", (values: readonly Sql[]) => Sql> = {
  l1: (values) => sum(values.map((x) => sql`abs(${x})`)),
  l2: (values) => sql`sqrt(${sum(values.map((x) => sql`${x} * ${x}`))})`,
  max: (values) => sql`case when ${sum(values)} is not null then ${greatest(values.map((x) => sql`abs(${x})`))} end`,
};

/** Teradata's GREATEST takes two to ten values. */
function greatest(values: readonly Sql[]): Sql {
  if (values.length <= 10) return values.length === 1 ? sql`${values}` : sql`greatest(${values})`;
  const half = values.length >> 1;
  return greatest([greatest(values.slice(0, half)), greatest(values.slice(half))]);
}

export const normalize = definePreprocessor({
  kind: "normalize",
  options: z.strictObject({ norm: z.enum(["l1", "l2", "max"]).default("l2") }),
  fitted: z.object({}),
  takes: NUMBERS,
  combines: true,
  fit: () => Promise.resolve({}),
  outputs(inputs, { norm }, _fitted, dialect) {
    const columns = inputs.map((input) => ({ name: input.name, x: multipliable(input, 2, dialect) }));
    const size = intermediate(dialect, "row_norm", NORMS[norm](columns.map(({ x }) => x)));
    return columns.map(({ name, x }) => ({
      name,
      kind: "float",
      value: sql`case when ${size} < ${float(NEGLIGIBLE)} then ${x} else ${x} / ${size} end`,
      neverNaN: true,
    }));
  },
});
