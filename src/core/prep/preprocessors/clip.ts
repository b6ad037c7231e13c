import { z } from "zod";
import { AlmanacError } from "../../../kernel/errors.ts";
import { join, type Sql, sql } from "../../sql/fragment.ts";
import { learned } from "../finite.ts";
import { float } from "../float.ts";
import { definePreprocessor, NUMBERS, type Survey } from "../preprocessor.ts";

const options = z.strictObject({
  method: z.enum(["fixed", "quantile", "std"]).default("fixed"),
  lower: z.number().optional().describe("fixed: the least value. quantile: a share, 0.01 if neither end is given"),
  upper: z.number().optional().describe("fixed: the greatest value. quantile: a share, 0.99 if neither end is given"),
  deviations: z.number().positive().optional().describe("std: how far from the mean, 3 unless given"),
});
type Options = z.output<typeof options>;

const bounds = z
  .object({ lower: z.number().optional(), upper: z.number().optional() })
  .refine(({ lower, upper }) => (lower ?? upper) !== undefined, "A bound is needed");
type Bounds = z.output<typeof bounds>;

function mistakeIn({ method, lower, upper, deviations }: Options): string | undefined {
  const ends = [lower, upper].filter((end) => end !== undefined);
  if (method === "std") return ends.length > 0 ? 'The method "std" takes "deviations", and no bounds.' : undefined;
  if (deviations !== undefined) return 'Only the method "std" takes "deviations".';
  if ((lower ?? -Infinity) > (upper ?? Infinity)) return '"lower" is above "upper". Swap them.';
  if (method === "fixed") return ends.length === 0 ? 'Give "lower", "upper" or both.' : undefined;
  return ends.some((end) => end < 0 || end > 1) ? "Give quantiles as shares from 0 to 1, such as 0.99." : undefined;
}

async function atQuantiles(x: Sql, given: Bounds, survey: Survey): Promise<Bounds> {
  const { lower, upper } = (given.lower ?? given.upper) === undefined ? { lower: 0.01, upper: 0.99 } : given;
  const [low, high] = learned(await survey.quantiles(x, [lower ?? 0, upper ?? 1]));
  return { ...(lower !== undefined && { lower: low }), ...(upper !== undefined && { upper: high }) };
}

async function aroundMean(x: Sql, deviations: number, survey: Survey): Promise<Bounds> {
  const [mean, deviation] = await Promise.all([survey.number(sql`avg(${x})`), survey.number(sql`stddev_pop(${x})`)]);
  const reach = deviations * (deviation ?? 0);
  return { lower: learned(mean) - reach, upper: learned(mean) + reach };
}

export const clip = definePreprocessor({
  kind: "clip",
  options,
  fitted: bounds,
  takes: NUMBERS,
  async fit([input], given, survey) {
    const mistake = mistakeIn(given);
    if (mistake) throw new AlmanacError("INVALID_INPUT", mistake);
    const { method, deviations = 3, ...ends } = given;
    if (method === "fixed") return ends;
    return method === "std" ? aroundMean(input.number, deviations, survey) : atQuantiles(input.number, ends, survey);
  },
  outputs([{ name, number: x }], _options, { lower, upper }) {
    // Engines disagree on what GREATEST and LEAST make of NULL.
    const beyond = [
      ...(lower === undefined ? [] : [sql`when ${x} < ${float(lower)} then ${float(lower)}`]),
      ...(upper === undefined ? [] : [sql`when ${x} > ${float(upper)} then ${float(upper)}`]),
    ];
    return [{ name, kind: "float", value: sql`case ${join(beyond, " ")} else ${x} end`, neverNaN: true }];
  },
});
