import { z } from "zod";
import { cast, sql } from "../../sql/fragment.ts";
import { float } from "../float.ts";
import { definePreprocessor, NUMBERS } from "../preprocessor.ts";

export const binarize = definePreprocessor({
  kind: "binarize",
  options: z.strictObject({ threshold: z.number().default(0).describe("Values above it give 1, and others 0") }),
  fitted: z.object({}),
  takes: NUMBERS,
  fit: () => Promise.resolve({}),
  outputs([{ name, number: x }], { threshold }, _fitted, { types }) {
    const flag = sql`case when ${x} > ${float(threshold)} then 1 when ${x} is not null then 0 end`;
    return [{ name, kind: "integer", value: cast(flag, types.integer) }];
  },
});
