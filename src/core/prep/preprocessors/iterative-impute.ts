import { z } from "zod";
import { AlmanacError } from "../../../kernel/errors.ts";
import { anyOf, flagOf, join, type Sql, sql } from "../../sql/fragment.ts";
import { LARGEST } from "../finite.ts";
import { float } from "../float.ts";
import { centered, weightedSum } from "../learning/linear.ts";
import { keyOf, meansOf, momentsByPattern, patternKey } from "../learning/moments.ts";
import { checkWidth } from "../learning/summaries.ts";
import { definePreprocessor, NUMBERS } from "../preprocessor.ts";
import { intermediate } from "../terms.ts";

const MOST_COLUMNS = 30;

/** A weight for each column less its mean, and then what to add to the estimated column's own mean. */
const weights = z.array(z.number());

function* choices(width: number, size: number, from = 0): Generator<number[]> {
  if (size === 0) {
    yield [];
    return;
  }
  for (let first = from; first <= width - size; first++) {
    for (const rest of choices(width, size - 1, first + 1)) yield [first, ...rest];
  }
}

/** Sets of missing columns, the likeliest first: those that were seen, then the others from the smallest up. */
function likeliestPatterns(seen: readonly (readonly number[])[], width: number, count: number): (readonly number[])[] {
  const common = seen.filter((missing) => missing.length > 0).slice(0, count);
  const chosen = new Map(common.map((missing) => [keyOf(missing), missing]));
  for (let size = 1; size <= width && chosen.size < count; size++) {
    for (const missing of choices(width, size)) {
      if (chosen.set(keyOf(missing), missing).size === count) break;
    }
  }
  return [...chosen.values()];
}

export const iterativeImpute = definePreprocessor({
  kind: "iterative_impute",
  options: z.strictObject({
    rounds: z.int().min(1).max(50).default(10).describe("How often each column is estimated from the others"),
    patterns: z
      .int()
      .min(0)
      .max(1024)
      .default(64)
      .describe("How many sets of missing columns get formulas of their own; the rest share one for each column"),
  }),
  fitted: z.object({
    rows: z.int(),
    means: z.array(z.number()),
    columns: z.array(
      z.object({ byPattern: z.array(z.object({ missing: z.array(z.int()), weights })), otherwise: weights }),
    ),
  }),
  takes: NUMBERS,
  combines: true,
  async fit(inputs, { rounds, patterns }, survey) {
    checkWidth(inputs, MOST_COLUMNS);
    const means = await meansOf(inputs, survey);
    const seen = await momentsByPattern(inputs, means, survey);
    const unseen = inputs.find((_, column) => seen.every(({ missing }) => missing.includes(column)));
    if (unseen) {
      throw new AlmanacError(
        "LIMIT_EXCEEDED",
        `"${unseen.name}" has no value in the ${seen.length} commonest patterns of missing columns. Select fewer columns.`,
      );
    }
    const { collapse, roundRobin } = await import("../learning/round-robin.ts");
    const { chain, alone } = roundRobin(seen, rounds);
    const gaps = seen.map(({ missing }) => missing);
    const formulas = likeliestPatterns(gaps, inputs.length, patterns).flatMap((missing) =>
      collapse(chain, missing).map((estimate) => ({ missing, estimate })),
    );
    return {
      rows: seen.reduce((sum, { rows }) => sum + rows, 0),
      means,
      columns: alone.map((shared) => ({
        byPattern: formulas
          .filter(({ estimate }) => estimate.column === shared.column)
          .map(({ missing, estimate }) => ({ missing: [...missing], weights: [...estimate.weights] })),
        otherwise: [...shared.weights],
      })),
    };
  },
  outputs(inputs, _options, { means, columns }, dialect) {
    const values = inputs.map(({ name, number }, index) =>
      intermediate(dialect, `${name}_centered`, centered(number, means[index] ?? 0)),
    );
    const key = intermediate(dialect, "missing_columns", patternKey(inputs));
    const orMeans = values.map((value) => sql`coalesce(${value}, 0)`);
    const isExtreme = anyOf(inputs.map(({ number }) => sql`abs(${number}) >= ${float(LARGEST)}`));
    const extreme = intermediate(dialect, "has_extreme_value", flagOf(isExtreme));
    return inputs.map(({ name, number }, index) => {
      const mean = means[index] ?? 0;
      const { byPattern = [], otherwise = [] } = columns[index] ?? {};
      const formula = (from: readonly Sql[], by: readonly number[]): Sql =>
        weightedSum(from, by, mean + (by.at(-1) ?? 0));
      const branches = byPattern.map((each) => sql`when ${keyOf(each.missing)} then ${formula(values, each.weights)}`);
      const shared = formula(orMeans, otherwise);
      const estimate = branches.length > 0 ? sql`case ${key} ${join(branches, " ")} else ${shared} end` : shared;
      const value = sql`case when ${number} is not null then ${number} when ${extreme} = 1 then ${float(mean)} else ${estimate} end`;
      return { name, kind: "float", value, neverNaN: true };
    });
  },
});
