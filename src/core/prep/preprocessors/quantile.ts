import { z } from "zod";
import { required } from "../../../kernel/errors.ts";
import type { Dialect } from "../../engines/dialect.ts";
import { type Sql, sql } from "../../sql/fragment.ts";
import { learned } from "../finite.ts";
import { float, floats } from "../float.ts";
import { byInterval, evenlySpaced, intervalInArray } from "../intervals.ts";
import { inverseNormal } from "../inverse-normal.ts";
import { definePreprocessor, NUMBERS, type Survey } from "../preprocessor.ts";
import { intermediate } from "../terms.ts";

/** With normal output, scikit-learn takes a value this near the least or the greatest for that one. */
const NEAR_END = 1e-7;
/** A smaller rise is left out, since PostgreSQL fails where a quotient rounds to 0. */
const LEAST_RISE = 1e-300;

/** Landmarks of one value, and the least and the greatest share that they stand for. */
interface Tie {
  readonly value: number;
  readonly first: number;
  last: number;
}

function tiesOf(landmarks: readonly number[]): Tie[] {
  const ties: Tie[] = [];
  for (const [at, value] of landmarks.entries()) {
    const share = at / Math.max(1, landmarks.length - 1);
    const previous = ties.at(-1);
    if (previous && value <= previous.value) previous.last = share;
    else ties.push({ value, first: share, last: share });
  }
  return ties;
}

/** From one landmark up to the next. Up to `start`, a value gets the landmark's `own` share. */
type Stretch = Record<"value" | "last" | "run" | "start" | "own", number>;

function stretchOf(from: Tie, to: Tie, isFirst: boolean): Stretch {
  const { value, first, last } = from;
  const run = (to.value - value) / (to.first - last);
  return { value, last, run, start: value + run * LEAST_RISE, own: isFirst ? 0 : (first + last) / 2 };
}

/** @param mayStep - Whether the landmark's own share may lie off the line. */
function rising(x: Sql, of: (part: keyof Stretch) => Sql, mayStep: boolean): Sql {
  const line = sql`${of("last")} + (${x} - ${of("value")}) / ${of("run")}`;
  return mayStep ? sql`case when ${x} <= ${of("start")} then ${of("own")} else ${line} end` : line;
}

function shareBelow(x: Sql, ties: readonly Tie[], dialect: Dialect): Sql {
  const edges = ties.map(({ value }) => value);
  const stretches = ties.slice(1).map((to, at) => stretchOf(required(ties[at], "a landmark"), to, at === 0));
  const found = intervalInArray(x, edges, dialect);
  if (found) {
    const index = intermediate(dialect, "interval", found);
    const of = (part: keyof Stretch): Sql => sql`(${floats(stretches.map((one) => one[part]))})[${index}]`;
    return sql`case when ${index} = 0 then ${float(0)} when ${index} = ${edges.length} then ${float(1)}
      when ${index} > 0 then ${rising(x, of, true)} end`;
  }
  return byInterval(x, edges, (index) => {
    const [edge, stretch] = [edges[index - 1], stretches[index - 1]];
    if (edge === undefined) return float(0);
    if (stretch)
      return rising(x, (part) => float(stretch[part]), stretch.own !== stretch.last || stretch.start !== edge);
    return index === 1 ? sql`case when ${x} > ${float(edge)} then ${float(1)} else ${float(0)} end` : float(1);
  });
}

/** By way of percentages, as in scikit-learn: the last bit decides whether two landmarks tie. */
const sharesOf = (count: number): number[] => evenlySpaced(0, 1, count - 1).map((share) => (share * 100) / 100);

/** Linear quantiles of `count` values, from the two values around each. */
async function betweenRanks(x: Sql, count: number, shares: readonly number[], survey: Survey): Promise<number[]> {
  const positions = shares.map((share) => share * (count - 1));
  const ranks = [...new Set(positions.flatMap((position) => [Math.floor(position), Math.ceil(position)]))];
  const middles = ranks.map((rank) => (rank + 0.5) / count);
  const found = learned(await survey.quantiles(x, middles, "discrete"));
  const valueAt = (rank: number): number => found[ranks.indexOf(rank)] ?? Number.NaN;
  return positions.map((position) => {
    const [low, high, part] = [valueAt(Math.floor(position)), valueAt(Math.ceil(position)), position % 1];
    return part < 0.5 ? low + (high - low) * part : high - (high - low) * (1 - part);
  });
}

export const quantile = definePreprocessor({
  kind: "quantile",
  options: z.strictObject({
    quantiles: z.number().int().min(2).max(1000).default(100).describe("How many landmarks to interpolate between"),
    output: z.enum(["uniform", "normal"]).default("uniform"),
  }),
  fitted: z.object({ landmarks: z.array(z.number()).min(1).max(1000) }),
  takes: NUMBERS,
  async fit([input], { quantiles }, survey) {
    const x = input.number;
    // Teradata takes too few digits of a fraction to interpolate as the others do.
    const interpolates = survey.dialect.name !== "teradata";
    const [rows, values, found] = await Promise.all([
      survey.number(sql`count(*)`),
      survey.number(sql`nullif(count(${x}), 0)`),
      interpolates ? survey.quantiles(x, sharesOf(quantiles)) : null,
    ]);
    const count = Math.min(quantiles, learned(rows));
    if (found && count === quantiles) return { landmarks: found };
    return { landmarks: await betweenRanks(x, learned(values), sharesOf(count), survey) };
  },
  outputs([{ name, number: x }], { output }, { landmarks }, dialect) {
    const share = shareBelow(x, tiesOf(landmarks), dialect);
    if (output === "uniform") return [{ name, kind: "float", value: share, neverNaN: true }];
    const [least, greatest] = [Math.min(...landmarks), Math.max(...landmarks)];
    const value = inverseNormal(
      name,
      sql`case when ${x} < ${float(least + NEAR_END)} then ${float(0)} when ${x} > ${float(greatest - NEAR_END)} then ${float(1)} else ${share} end`,
      dialect,
    );
    return [{ name, kind: "float", value, neverNaN: true }];
  },
});
