import { z } from "zod";
import { AlmanacError } from "../../../kernel/errors.ts";
import type { Dialect } from "../../engines/dialect.ts";
import { type Sql, sql } from "../../sql/fragment.ts";
import { float } from "../float.ts";
import { definePreprocessor, NUMBERS, type Survey } from "../preprocessor.ts";

const rising = (end: z.ZodNumber): z.ZodType<[number, number], [number, number]> =>
  z.tuple([end, end]).refine(([low, high]) => low < high, "The first number must be below the second");

const options = z.strictObject({
  method: z.enum(["zscore", "minmax", "robust", "maxabs"]).default("zscore"),
  center: z.boolean().optional().describe("zscore, robust: false keeps the mean or the median in"),
  scale: z.boolean().optional().describe("zscore, robust: false does not divide"),
  range: rising(z.number()).optional().describe("minmax: the range to map to, [0, 1] unless given"),
  clip: z.boolean().optional().describe("minmax, maxabs: keep new values within the range"),
  quantileRange: rising(z.number().min(0).max(100)).optional().describe("robust: [25, 75] unless given"),
});
type Options = z.output<typeof options>;

const OPTIONS_OF: Record<Options["method"], readonly string[]> = {
  zscore: ["center", "scale"],
  minmax: ["range", "clip"],
  robust: ["center", "scale", "quantileRange"],
  maxabs: ["clip"],
};

/** A spread below this is rounding, and the column counts as constant. */
const NEGLIGIBLE = 10 * Number.EPSILON;
/** Safely inside what double precision holds. */
const [TINY, HUGE] = [1e-290, 1e290];

async function measure(
  x: Sql,
  { method, quantileRange = [25, 75] }: Options,
  survey: Survey,
): Promise<(number | null)[]> {
  if (method === "robust") {
    const [low = 0, median = null, high = 0] =
      (await survey.quantiles(x, [quantileRange[0] / 100, 0.5, quantileRange[1] / 100])) ?? [];
    return [median, high - low];
  }
  if (method === "zscore") {
    const [mean, deviation] = await Promise.all([survey.number(sql`avg(${x})`), survey.number(sql`stddev_pop(${x})`)]);
    return [mean, (deviation ?? 0) <= NEGLIGIBLE * Math.abs(mean ?? 0) ? 0 : deviation];
  }
  const [min, max] = await Promise.all([survey.number(sql`min(${x})`), survey.number(sql`max(${x})`)]);
  if (min === null || max === null) return [null];
  const [center, spread] = method === "minmax" ? [min, max - min] : [0, Math.max(-min, max)];
  return [center, spread < NEGLIGIBLE ? 0 : spread];
}

/** `(x - center) / spread`. Where an engine would fail, too large a result is NULL and too small a one is 0. */
function standardized(x: Sql, center: number, spread: number, dialect: Dialect): Sql {
  const centered = center === 0 ? x : sql`(${x} - ${float(center)})`;
  if (spread === 1) return centered;
  const quotient = sql`${centered} / ${float(spread)}`;
  if (dialect.name === "duckdb" || dialect.name === "trino") return quotient;
  if (spread < 1)
    return sql`case when abs(${x}) < ${float(Number((HUGE * spread).toPrecision(1)))} then ${quotient} end`;
  // A difference from any other centre is 0 or far from tiny.
  return center === 0
    ? sql`case when abs(${x}) < ${float(Number((TINY * spread).toPrecision(1)))} then ${float(0)} else ${quotient} end`
    : quotient;
}

export const scale = definePreprocessor({
  kind: "scale",
  options,
  fitted: z.object({ center: z.number(), spread: z.number().positive() }),
  takes: NUMBERS,
  async fit([{ number }], given, survey) {
    for (const [name, value] of Object.entries(given)) {
      if (value === undefined || name === "method" || OPTIONS_OF[given.method].includes(name)) continue;
      throw new AlmanacError("INVALID_INPUT", `The method "${given.method}" has no option "${name}". Remove it.`);
    }
    const [center = null, spread] = await measure(number, given, survey);
    if (center === null) {
      throw new AlmanacError(
        "INVALID_VALUE",
        "It has no value to scale by. Impute a constant first, or leave the column out.",
      );
    }
    return { center: given.center === false ? 0 : center, spread: given.scale === false || !spread ? 1 : spread };
  },
  outputs([{ name, number }], { method, range, clip }, { center, spread }, dialect) {
    const [low, high] = range ?? [method === "maxabs" ? -1 : 0, 1];
    const scaled = standardized(number, center, range ? spread / (high - low) : spread, dialect);
    const x = range && low !== 0 ? sql`${scaled} + ${float(low)}` : scaled;
    const [first, last] = method === "maxabs" ? [-spread, spread] : [center, center + spread];
    const value = clip
      ? sql`case when ${number} < ${float(first)} then ${float(low)} when ${number} > ${float(last)} then ${float(high)} else ${x} end`
      : x;
    return [{ name, kind: "float", value, neverNaN: true }];
  },
});
