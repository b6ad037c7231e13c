import { z } from "zod";
import { flagOf, join, sql } from "../../sql/fragment.ts";
import {
  CATEGORICAL,
  category,
  choiceOptions,
  chooseCategories,
  countCategories,
  flagOutput,
  matcherOf,
} from "../encoding/categories.ts";
import { definePreprocessor } from "../preprocessor.ts";

export const oneHot = definePreprocessor({
  kind: "one_hot",
  options: z.strictObject(choiceOptions),
  fitted: z.object({ categories: z.array(category) }),
  takes: CATEGORICAL,
  fit: async ([input], options, survey) => ({
    categories: await chooseCategories(input.kind, options, survey, (limit) => countCategories(input, survey, limit)),
  }),
  outputs([input], _options, { categories }, dialect) {
    const matcher = matcherOf(input, dialect);
    const literals = categories.map((one) => matcher.literal(one));
    const isKnown =
      literals.length === 0 ? sql`${matcher.subject} <> ${matcher.subject}` : sql`${matcher.subject} in (${literals})`;
    // DuckDB makes a join of a long IN list, which is slower and loses the order of the rows.
    const known =
      dialect.name === "duckdb" && literals.length > 0
        ? sql`${matcher.subject} ${join(
            literals.map((literal) => sql`when ${literal} then 0`),
            " ",
          )}`
        : sql`when ${isKnown} then 0`;
    return [
      ...categories.map((one, at) =>
        flagOutput(`${input.name}__OHE_${at + 1}_${one}`, flagOf(sql`${matcher.subject} = ${matcher.literal(one)}`)),
      ),
      flagOutput(`${input.name}__OHE_0_otherwise`, sql`case ${known} else 1 end`),
    ];
  },
});
