import { z } from "zod";
import { AlmanacError } from "../../../kernel/errors.ts";
import { sql } from "../../sql/fragment.ts";
import {
  CATEGORICAL,
  category,
  countCategories,
  givenCategories,
  groupKey,
  MOST_CATEGORIES,
  requireSome,
  tooMany,
} from "../encoding/categories.ts";
import { placeOf } from "../encoding/lookup.ts";
import { definePreprocessor } from "../preprocessor.ts";

export const label = definePreprocessor({
  kind: "label",
  options: z.strictObject({
    categories: z.array(category).min(1).max(MOST_CATEGORIES).optional().describe("These are 0, 1, 2… in this order"),
    top: z
      .int()
      .min(1)
      .max(MOST_CATEGORIES)
      .optional()
      .describe("So many of the most frequent are 1, 2…, and all else is 0"),
    unknown: z.int32().nullable().optional().describe("For any other value: -1 unless given, or 0 with top"),
  }),
  fitted: z.object({ categories: z.array(category) }),
  takes: CATEGORICAL,
  async fit([input], { categories, top }, survey) {
    if (categories && top) throw new AlmanacError("INVALID_INPUT", 'Give "categories" or "top", not both.');
    if (categories) return { categories: givenCategories(input.kind, categories) };
    const counted = await countCategories(input, survey, top ?? MOST_CATEGORIES + 1, top ? "count" : "key");
    if (counted.length > MOST_CATEGORIES) throw tooMany(MOST_CATEGORIES, 'Give "top", or use the encoder "hashing".');
    return { categories: requireSome(counted).map(({ key }) => key) };
  },
  outputs([input], { top, unknown = top ? 0 : -1 }, { categories }, dialect) {
    const place = placeOf(input, categories, top ? 1 : 0, dialect);
    const other = top ? unknown : sql`case when ${groupKey(input, dialect).value} is not null then ${unknown} end`;
    const value = unknown === null ? place : sql`coalesce(${place}, ${other})`;
    return [{ name: input.name, kind: "integer", type: "INTEGER", value: sql`cast(${value} as integer)` }];
  },
});
