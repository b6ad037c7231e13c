import { groupBy } from "../../../kernel/collections.ts";
import { plural, quoteList, spellList } from "../../../kernel/text.ts";
import type { FittedNode, FittedPipeline } from "../pipeline.ts";
import type { preprocessors } from "../preprocessors/all.ts";
import { ancestryOf, inputsBehind, type Strand } from "./strands.ts";

type Known = (typeof preprocessors)[number];
type Wording = {
  readonly [One in Known as One["kind"]]?: (
    options: One["options"]["_zod"]["output"],
    fitted: One["fitted"]["_zod"]["output"],
    /** Which of the node's outputs is meant, from 0. */
    index: number,
  ) => string;
};

const BRIEF_LENGTH = 100;

/** JSON for a reader: six digits to a number, and only the start of what is long. */
export function brief(value: unknown): string {
  const rounded = (_key: string, part: unknown): unknown =>
    typeof part === "number" && !Number.isInteger(part) ? Number(part.toPrecision(6)) : part;
  const text = JSON.stringify(value, rounded) ?? "";
  return text.length > BRIEF_LENGTH ? `${text.slice(0, BRIEF_LENGTH).replace(/\p{Cs}$/u, "")}…` : text;
}

const SCALINGS = { zscore: "z-score", minmax: "min-max", robust: "median and quantiles", maxabs: "largest magnitude" };

/** What each kind does to a value, as a clause. */
const WORDING: Wording = {
  impute: ({ strategy }, { value }) => `a missing value becomes the ${strategy} ${brief(value)}`,
  scale: ({ method }, { center, spread }) =>
    `it is scaled by ${SCALINGS[method]} (centre ${brief(center)}, spread ${brief(spread)})`,
  iterative_impute: () => "a missing value is estimated from the other columns",
  clip: (_options, { lower, upper }) =>
    `it is kept ${spellList([...(lower === undefined ? [] : [`at least ${brief(lower)}`]), ...(upper === undefined ? [] : [`at most ${brief(upper)}`])])}`,
  normalize: ({ norm }) => `it is divided by the ${norm} norm of its row`,
  power: ({ method, standardize }, { lambda }) =>
    `it gets the ${method} transform with the power ${brief(lambda)}${standardize ? " and is standardized" : ""}`,
  quantile: ({ output }) => `its rank among the fitted values is mapped to a ${output} distribution`,
  bins: (_options, { edges }) => `it becomes the number of its bin, with edges at ${brief(edges)}`,
  binarize: ({ threshold }) => `it becomes 1 above ${brief(threshold)} and 0 otherwise`,
  polynomial: ({ degree }) => `it is taken as a polynomial term of degree ${degree} at most`,
  pca: (_options, { components }, index) =>
    `principal component ${index + 1} is taken, which explains ${((components[index]?.share ?? 0) * 100).toFixed(1)}% of the variance`,
  one_hot: (_options, { categories }, index) =>
    `it becomes 1 for ${index < categories.length ? brief(categories[index]) : "a missing value or any other category"}, and 0 otherwise`,
  multi_label: (_options, { labels }, index) => `it becomes 1 if its list has ${brief(labels[index])}, and 0 otherwise`,
  label: (_options, { categories }) => `it becomes the number of its category among ${brief(categories)}`,
  hashing: ({ buckets, output }, _fitted, index) =>
    output === "index"
      ? `it is hashed to one of ${buckets} buckets`
      : `it becomes 1 if it hashes to bucket ${index} of ${buckets}, and 0 otherwise`,
  target: ({ target }) => `its category becomes the smoothed mean of "${target}"`,
  cast: ({ to }) => `it is cast to ${to}`,
  try_cast: ({ to }) => `it is cast to ${to}, or is NULL if it cannot be`,
  sql: ({ sql, sqlFor, keep }, _fitted, index) =>
    keep && index === 0 ? "it is kept" : `it is computed as ${brief(sql ?? sqlFor)}`,
};

function clauseOf({ kind, options, fitted, outputs }: FittedNode, output: string): string {
  const wording = WORDING[kind as Known["kind"]] as
    | ((options: unknown, fitted: unknown, index: number) => string)
    | undefined;
  const index = outputs.findIndex(({ name }) => name === output);
  return wording?.(options, fitted, index) ?? `it goes through ${kind} ${brief(options)}`;
}

/** How one output is made: `From "age": a missing value becomes the mean 35.2, then it is scaled by …` */
export function outputInWords(output: Strand): string {
  const inputs = inputsBehind(output);
  const made = ancestryOf(output).flatMap((strand) => (strand.node ? [{ ...strand, node: strand.node }] : []));
  const stages = groupBy(
    made.toSorted((a, b) => a.node.step - b.node.step || a.node.level - b.node.level),
    ({ node }) => `${node.step} ${node.level} ${node.kind}`,
  );
  const clauses = [...stages.values()].flatMap(([first, ...others]) => {
    if (!first) return [];
    if (others.length > 0) return `${plural(others.length + 1, "column")} go through ${first.node.kind}`;
    const isOfAll = inputsBehind(first).length === inputs.length;
    return `${isOfAll ? "" : `for "${first.name}" `}${clauseOf(first.node, first.name)}`;
  });
  return `From ${quoteList(inputs, "and", 6) || "no column"}: ${clauses.join(", then ") || "it is left as it is"}.`;
}

/** What each step does, and to which columns. */
export function pipelineInWords({ inputs, nodes, outputs }: FittedPipeline): string {
  const steps = [...groupBy(nodes, ({ step }) => step)].map(([step, own]) => {
    const kinds = [...new Set(own.map(({ kind }) => kind))];
    const columns = own.filter(({ kind }) => kind === kinds[0]).flatMap((node) => node.inputs);
    return `Step ${step + 1} applies ${spellList(kinds, "then")} to ${quoteList([...new Set(columns)], "and", 6)}.`;
  });
  return [`It makes ${plural(outputs.length, "column")} from ${inputs.length}.`, ...steps].join(" ");
}
