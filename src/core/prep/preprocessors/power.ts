import { z } from "zod";
import { AlmanacError } from "../../../kernel/errors.ts";
import { id, type Sql, sql } from "../../sql/fragment.ts";
import { float } from "../float.ts";
import {
  bend,
  exponentAt,
  type Logarithms,
  likeliestPower,
  originOf,
  type Point,
  type PowerMethod,
  pointsOfCell,
} from "../learning/power-likelihood.ts";
import { extentOf, queryNumbers } from "../learning/summaries.ts";
import { definePreprocessor, NUMBERS, type Survey } from "../preprocessor.ts";

const CELLS = 512;
/** Where an exponent times the spread is below this, the logarithm is nearer to the truth than a power's rounding. */
const FLAT = 3e-9;

const fitted = z.object({
  lambda: z.number(),
  min: z.number(),
  max: z.number(),
  // See `likeliestPower`. A constant column has no deviation.
  mean: z.number(),
  deviation: z.number().nonnegative(),
});
type Fitted = z.output<typeof fitted>;
type Extent = Pick<Fitted, "min" | "max">;

function logarithmsOf(method: PowerMethod, { min, max }: Extent): Logarithms {
  const logarithm = (x: number): number =>
    method === "box-cox" ? Math.log(x) : Math.sign(x) * Math.log1p(Math.abs(x));
  return { least: logarithm(min), most: logarithm(max) };
}

/** Gives `use` the logarithm of each range of `x` that has its own formula, and whether that is the negative one. */
function bySign(x: Sql, method: PowerMethod, extent: Extent, use: (u: Sql, isNegative: boolean) => Sql): Sql {
  if (method === "box-cox") return sql`case when ${x} > 0 then ${use(sql`ln(${x})`, false)} end`;
  // No engine has log1p, and adding 1 would take the digits of a column that is all near 0.
  const log1p = (size: Sql): Sql =>
    Math.max(-extent.min, extent.max) > 1e-4
      ? sql`ln(1 + ${size})`
      : sql`case when ${size} < ${float(1e-100)} then 0 when ${size} < ${float(1e-5)} then ${size} / (1 + ${size} / 2) else ln(1 + ${size}) end`;
  const [above, below] = [use(log1p(x), false), use(sql`(-${log1p(sql`abs(${x})`)})`, true)];
  return sql`case when ${x} >= 0 then ${above} when ${x} < 0 then ${below} end`;
}

function less(value: Sql, amount: number): Sql {
  return amount === 0 ? value : sql`(${value} - ${float(amount)})`;
}

/** A histogram of the logarithms, with an edge at the origin so that no cell holds both signs. */
async function pointsOf(x: Sql, method: PowerMethod, extent: Extent, survey: Survey): Promise<Point[]> {
  const range = logarithmsOf(method, extent);
  const width = (range.most - range.least) / CELLS;
  const position = bySign(x, method, extent, (u) => sql`${less(u, originOf(range))} / ${float(width)}`);
  const select = (rows: Sql): Sql => {
    const at = id("v0");
    const placed = sql`select floor(${at}) as cell, ${at} - floor(${at}) as f from ${rows} t where ${at} is not null`;
    return sql`select cell, count(*), sum(f), sum(f * f), sum(f * f * f) from (${placed}) p group by cell order by 1`;
  };
  const cells = await queryNumbers(survey, [position], select, 2 * CELLS);
  return cells.flatMap(([cell = 0, rows = 1, ...sums]) =>
    pointsOfCell(
      rows,
      sums.map((sum) => sum / rows),
    ).map(({ at, weight }) => ({ at: (cell + at) * width, weight })),
  );
}

/** `gain * bend(k, u) - offset`, held within what a double can be. `spread` is the size of a difference that matters. */
function bent(u: Sql, k: number, spread: number, gain: number, offset: number): Sql {
  if (Math.abs(k) * spread < FLAT) return less(sql`${float(gain)} * ${u}`, offset);
  const factor = gain / k;
  const most = Math.floor(700 - Math.max(0, Math.log(Math.abs(factor))));
  const exponent = sql`least(greatest(${float(k)} * ${u}, ${float(-100)}), ${float(most)})`;
  return less(sql`${float(factor)} * exp(${exponent})`, factor + offset);
}

function transformed(x: Sql, method: PowerMethod, standardize: boolean, learned: Fitted): Sql {
  const { lambda, mean, deviation } = learned;
  if (deviation === 0) {
    if (method === "yeo-johnson") return less(x, standardize ? learned.min : 0);
    return sql`case when ${x} > 0 then ${less(x, standardize ? learned.min : 1)} end`;
  }
  const origin = originOf(logarithmsOf(method, learned));
  const atOrigin = exponentAt(method, lambda, origin);
  return bySign(x, method, learned, (u, isNegative) => {
    const k = isNegative ? lambda - 2 : lambda;
    if (!standardize) return bent(u, k, 1, 1, 0);
    const holdsOrigin = method === "box-cox" || origin === 0 || isNegative === origin < 0;
    if (holdsOrigin) return bent(less(u, origin), k, deviation, 1 / deviation, mean / deviation);
    return bent(u, k, 1, Math.exp(-atOrigin * origin) / deviation, (bend(-atOrigin, origin) + mean) / deviation);
  });
}

export const power = definePreprocessor({
  kind: "power",
  options: z.strictObject({
    method: z.enum(["yeo-johnson", "box-cox"]).default("yeo-johnson"),
    standardize: z.boolean().default(true).describe("Give the result a mean of 0 and a variance of 1"),
  }),
  fitted,
  takes: NUMBERS,
  async fit([input], { method }, survey) {
    const extent = await extentOf(input, survey);
    if (method === "box-cox" && extent.min <= 0) {
      throw new AlmanacError(
        "INVALID_VALUE",
        `Box-Cox needs values above 0, and the least is ${extent.min}. Use the method "yeo-johnson", or clip first.`,
      );
    }
    const range = logarithmsOf(method, extent);
    const isConstant = range.most - range.least <= Math.max(1e-14 * Math.abs(range.most), 1e-90);
    if (isConstant) return { lambda: 1, ...extent, mean: 0, deviation: 0 };
    return { ...likeliestPower(method, range, await pointsOf(input.number, method, extent, survey)), ...extent };
  },
  outputs: ([{ name, number }], { method, standardize }, learned) => [
    { name, kind: "float", value: transformed(number, method, standardize, learned), neverNaN: true },
  ],
});
