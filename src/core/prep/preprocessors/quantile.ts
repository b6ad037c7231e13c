import { z } from "zod";
import { type Sql, sql } from "../../sql/fragment.ts";
import { learned } from "../finite.ts";
import { float } from "../float.ts";
import { byInterval, evenlySpaced } from "../intervals.ts";
import { inverseNormal } from "../inverse-normal.ts";
import { definePreprocessor, NUMBERS, type Survey } from "../preprocessor.ts";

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

/** From one landmark up to the next. The landmark itself gets `own`. */
function rising(x: Sql, from: Tie, to: Tie, own: number): Sql {
  const run = (to.value - from.value) / (to.first - from.last);
  const line = sql`${float(from.last)} + (${x} - ${float(from.value)}) / ${float(run)}`;
  const start = from.value + run * LEAST_RISE;
  if (own === from.last && start === from.value) return line;
  return sql`case when ${x} <= ${float(start)} then ${float(own)} else ${line} end`;
}

function shareBelow(x: Sql, ties: readonly Tie[]): Sql {
  const edges = ties.map(({ value }) => value);
  return byInterval(x, edges, (index) => {
    const [from, to] = [ties[index - 1], ties[index]];
    if (!from) return float(0);
    if (to) return rising(x, from, to, index === 1 ? 0 : (from.first + from.last) / 2);
    return index === 1 ? sql`case when ${x} > ${float(from.value)} then ${float(1)} else ${float(0)} end` : float(1);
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
    const share = shareBelow(x, tiesOf(landmarks));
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
