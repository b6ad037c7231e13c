import { z } from "zod";
import { AlmanacError } from "../../../kernel/errors.ts";
import { cast, type Sql, sql } from "../../sql/fragment.ts";
import { finite, learned } from "../finite.ts";
import { byInterval, evenlySpaced } from "../intervals.ts";
import { definePreprocessor, NUMBERS, type Survey } from "../preprocessor.ts";

const MOST_BINS = 1000;
/** A quantile bin no wider than this is dropped, as in scikit-learn. */
const NARROWEST = 1e-8;
/** Less than one row's share of any table, and more than rounding. */
const NUDGE = 1e-12;

const innerEdges = z
  .array(z.number())
  .max(MOST_BINS - 1)
  .refine(
    (edges) => edges.every((edge, at) => edge > (edges[at - 1] ?? -Infinity)),
    "Each edge must be above the last",
  );

async function uniformEdges(x: Sql, count: number, survey: Survey): Promise<number[]> {
  const [min, max] = await Promise.all([survey.number(sql`min(${x})`), survey.number(sql`max(${x})`)]);
  return min === learned(max) ? [] : [...new Set(evenlySpaced(learned(min), learned(max), count).slice(1, -1))];
}

/** NumPy's `averaged_inverted_cdf`: a value of the column, or the mean of two where a share ends just between them. */
async function quantileEdges(x: Sql, count: number, survey: Survey): Promise<number[]> {
  const shares = evenlySpaced(0, 100, count).map((percent) => percent / 100);
  const around = shares.flatMap((share) => [Math.max(0, share - NUDGE), Math.min(1, share + NUDGE)]);
  const [rows, found] = await Promise.all([survey.number(sql`count(${x})`), survey.quantiles(x, around, "discrete")]);
  const edges = shares.map((share, at) => {
    const [below = 0, above = 0] = learned(found).slice(2 * at, 2 * at + 2);
    const position = share * learned(rows);
    if (Number.isInteger(position)) return (below + above) / 2;
    return position < Math.round(position) ? below : above;
  });
  return edges.filter((edge, at) => edge - (edges[at - 1] ?? -Infinity) > NARROWEST).slice(1, -1);
}

export const bins = definePreprocessor({
  kind: "bins",
  options: z.strictObject({
    strategy: z.enum(["quantile", "uniform", "fixed"]).optional().describe("fixed if there are edges, else quantile"),
    count: z.number().int().min(2).max(MOST_BINS).optional().describe("quantile, uniform: 5 unless given"),
    edges: innerEdges.min(1).optional().describe("fixed: where each bin but the first starts"),
  }),
  fitted: z.object({ edges: innerEdges }),
  takes: NUMBERS,
  async fit([input], { edges, count, strategy = edges ? "fixed" : "quantile" }, survey) {
    if (strategy === "fixed" && edges && count === undefined) return { edges };
    if (strategy === "fixed" || edges) {
      throw new AlmanacError(
        "INVALID_INPUT",
        'Give "edges" for fixed bins, or "count" for quantile or uniform bins, and not both.',
      );
    }
    return { edges: await (strategy === "uniform" ? uniformEdges : quantileEdges)(finite(input), count ?? 5, survey) };
  },
  outputs([{ name, number }], _options, { edges }, { types }) {
    const bin = byInterval(number, edges, (index) => sql`${index}`);
    return [{ name, kind: "integer", value: cast(bin, types.integer) }];
  },
});
