import { z } from "zod";
import { AlmanacError } from "../../../kernel/errors.ts";
import { flagOf, lengthOf, sql } from "../../sql/fragment.ts";
import { flagOutput, MOST_COLUMNS } from "../encoding/categories.ts";
import { textOf } from "../encoding/convert.ts";
import { bucketOf, CHARACTERS, MOST_CHARACTERS } from "../encoding/hash.ts";
import { definePreprocessor } from "../preprocessor.ts";

export const hashing = definePreprocessor({
  kind: "hashing",
  options: z.strictObject({
    buckets: z
      .int()
      .min(2)
      .max(2 ** 24)
      .default(8),
    output: z
      .enum(["columns", "index"])
      .default("columns")
      .describe("A column for each bucket, or the bucket's number"),
    characters: z
      .int()
      .min(1)
      .max(MOST_CHARACTERS)
      .optional()
      .describe(`How many of each value count: ${CHARACTERS} unless given`),
  }),
  fitted: z.object({}),
  // Engines spell floats differently.
  takes: ["text", "integer", "decimal", "boolean", "date", "timestamp"],
  async fit([input], { buckets, output, characters }, survey) {
    if (output === "columns" && buckets > MOST_COLUMNS) {
      throw new AlmanacError(
        "LIMIT_EXCEEDED",
        `${buckets} buckets are more than ${MOST_COLUMNS} columns. Give fewer, or set "output" to index.`,
      );
    }
    if (characters !== undefined || input.kind !== "text") return {};
    const longest = (await survey.number(sql`max(${lengthOf(textOf(input, survey.dialect))})`)) ?? 0;
    if (longest <= CHARACTERS) return {};
    throw new AlmanacError(
      "LIMIT_EXCEEDED",
      `It has a value of ${longest} characters, and only the first ${CHARACTERS} would be hashed. Set "characters" to how many should count, up to ${MOST_CHARACTERS}.`,
    );
  },
  outputs([input], { buckets, output, characters = CHARACTERS }, _fitted, dialect) {
    const bucket = bucketOf(textOf(input, dialect), characters, buckets, dialect);
    if (output === "index") return [{ name: input.name, kind: "integer", type: "INTEGER", value: bucket }];
    return Array.from({ length: Math.min(buckets, MOST_COLUMNS) }, (_, at) =>
      flagOutput(`${input.name}__HASH_${at}`, flagOf(sql`${bucket} = ${at}`)),
    );
  },
});
