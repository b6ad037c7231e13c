import { z } from "zod";
import { AlmanacError } from "../../../kernel/errors.ts";
import { cast, type Sql, sql } from "../../sql/fragment.ts";
import { learned } from "../finite.ts";
import { byInterval, evenlySpaced, intervalInArray } from "../intervals.ts";
import { treeThresholds } from "../learning/tree-thresholds.ts";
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
    strategy: z
      .enum(["quantile", "uniform", "fixed", "tree"])
      .optional()
      .describe("fixed with edges, tree with a target, else quantile"),
    count: z.number().int().min(2).max(MOST_BINS).optional().describe("quantile, uniform, tree: 5 unless given"),
    edges: innerEdges.min(1).optional().describe("fixed: where each bin but the first starts"),
    target: z.string().min(1).optional().describe("tree: the column to predict, which only fitting needs"),
    task: z
      .enum(["classification", "regression"])
      .optional()
      .describe("tree: classification for text, else regression"),
    minRows: z.int().min(1).optional().describe("tree: the fewest rows in a bin, 1 unless given"),
  }),
  fitted: z.object({ edges: innerEdges }),
  takes: NUMBERS,
  consults: ({ target }) => (target === undefined ? [] : [target]),
  async fit([input], options, survey) {
    const { edges, count, target, task, minRows } = options;
    const strategy = options.strategy ?? (edges ? "fixed" : target ? "tree" : "quantile");
    if (strategy === "tree" && target && !edges) {
      const tree = { task, maxBins: count ?? 5, minRows: minRows ?? 1 };
      return { edges: await treeThresholds(input.number, survey.column(target), tree, survey) };
    }
    if (strategy === "tree" || target || task || minRows) {
      throw new AlmanacError(
        "INVALID_INPUT",
        'Give "target" and no "edges" for tree bins. Other bins take no "target", "task" or "minRows".',
      );
    }
    if (strategy === "fixed" && edges && count === undefined) return { edges };
    if (strategy === "fixed" || edges) {
      throw new AlmanacError(
        "INVALID_INPUT",
        'Give "edges" for fixed bins, or "count" for quantile or uniform bins, and not both.',
      );
    }
    return { edges: await (strategy === "uniform" ? uniformEdges : quantileEdges)(input.number, count ?? 5, survey) };
  },
  outputs([{ name, number }], { target }, { edges }, dialect) {
    const closed = target ? "above" : "below";
    const bin =
      intervalInArray(number, edges, dialect, closed) ?? byInterval(number, edges, (index) => sql`${index}`, closed);
    return [{ name, kind: "integer", value: cast(bin, dialect.types.integer) }];
  },
});
