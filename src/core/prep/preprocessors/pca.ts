import { z } from "zod";
import { AlmanacError } from "../../../kernel/errors.ts";
import { allOf, sql } from "../../sql/fragment.ts";
import { LARGEST } from "../finite.ts";
import { float } from "../float.ts";
import { centered, weightedSum } from "../learning/linear.ts";
import { completeMoments, meansOf } from "../learning/moments.ts";
import { scatterOf } from "../learning/scatter.ts";
import { checkWidth } from "../learning/summaries.ts";
import { definePreprocessor, NUMBERS } from "../preprocessor.ts";

const MOST_COLUMNS = 100;

/** The fewest components that explain more than `share`. */
function countFor(share: number, shares: readonly number[]): number {
  let explained = 0;
  for (const [index, each] of shares.entries()) {
    explained += each;
    if (explained > share || each === 0) return index + 1;
  }
  return shares.length;
}

export const pca = definePreprocessor({
  kind: "pca",
  options: z.strictObject({
    components: z
      .number()
      .positive()
      .refine((value) => value < 1 || Number.isInteger(value), "Give a whole number, or a share below 1")
      .optional()
      .describe("How many to keep, or below 1 the share of variance to explain; all unless given"),
    whiten: z.boolean().default(false).describe("Give each component a variance of 1"),
  }),
  fitted: z.object({
    means: z.array(z.number()),
    components: z.array(
      z.object({ weights: z.array(z.number()), variance: z.number().nonnegative(), share: z.number() }),
    ),
  }),
  takes: NUMBERS,
  combines: true,
  async fit(inputs, { components }, survey) {
    checkWidth(inputs, MOST_COLUMNS);
    if (components !== undefined && components > inputs.length) {
      throw new AlmanacError(
        "INVALID_INPUT",
        `There cannot be more components (${components}) than columns (${inputs.length}). Ask for fewer.`,
      );
    }
    const centers = await meansOf(inputs, survey);
    const scatter = scatterOf([await completeMoments(inputs, centers, survey)]);
    const needed = Math.max(2, components ?? 0);
    if (scatter.rows < needed) {
      throw new AlmanacError(
        "INVALID_VALUE",
        `It needs ${needed} rows that have a value in every column, and has ${scatter.rows}. Impute first, or fit on more rows.`,
      );
    }
    const { principalAxes } = await import("../learning/algebra.ts");
    const axes = principalAxes(scatter).slice(0, scatter.rows);
    const total = axes.reduce((sum, { squares }) => sum + squares, 0);
    const all = axes.map(({ direction, squares }) => ({
      weights: direction,
      variance: squares / (scatter.rows - 1),
      share: total === 0 ? 0 : squares / total,
    }));
    const shares = all.map(({ share }) => share);
    return {
      means: centers.map((center, index) => center + (scatter.means[index] ?? 0)),
      components: all.slice(0, components !== undefined && components < 1 ? countFor(components, shares) : components),
    };
  },
  outputs(inputs, { whiten }, { means, components }) {
    const values = inputs.map(({ number }, index) => centered(number, means[index] ?? 0));
    const isUsable = allOf(inputs.map(({ number }) => sql`abs(${number}) < ${float(LARGEST)}`));
    return components.map(({ weights, variance }, index) => {
      const scaled = whiten ? weights.map((weight) => (variance === 0 ? 0 : weight / Math.sqrt(variance))) : weights;
      const value = sql`case when ${isUsable} then ${weightedSum(values, scaled)} end`;
      return { name: `pc_${index + 1}`, kind: "float", value, neverNaN: true };
    });
  },
});
