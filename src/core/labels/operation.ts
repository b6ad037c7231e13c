import { z } from "zod";
import { type CallContext, defineOperation } from "../../kernel/operation.ts";
import { show } from "../../kernel/presentation.ts";
import { plural } from "../../kernel/text.ts";
import { formatBriefly, formatInstant } from "../../kernel/time.ts";
import { parseInZone } from "../../kernel/zones.ts";
import type { Definitions } from "../catalog/definitions.ts";
import {
  deliver,
  destinationOutput,
  effectOfDestination,
  type Product,
  showDelivery,
} from "../datasets/destination.ts";
import type { Session } from "../engines/engine.ts";
import { warningsOutput } from "../schemas.ts";
import type { StoreContext } from "../store-access.ts";
import { activityOf } from "./activity.ts";
import { type Completeness, completenessOf, statedCompleteness } from "./completeness.ts";
import { defaultedWarnings } from "./defaulted.ts";
import { SpineInput } from "./input.ts";
import { type Period, periodsOf } from "./periods.ts";
import { compileQueries } from "./queries.ts";
import { countPopulation, type LabelledRows, labelRows } from "./rows.ts";

const SpineOutput = z.object({
  ...destinationOutput,
  absent: z.number().describe("Rows that the label SQL did not return, which took the defaults"),
  dropped: z.object({
    incomplete: z.number().describe("Rows whose horizon ends after completeUpTo"),
    crossingSplit: z.number().describe("Other rows, whose horizon reaches into the next split"),
  }),
  completeUpTo: z.string().optional(),
  splits: z.array(z.object({ name: z.string(), from: z.string(), rows: z.number() })).optional(),
  warnings: warningsOutput,
});
type Summary = Omit<z.output<typeof SpineOutput>, "out" | "into" | "rows">;

function total(counts: LabelledRows["counts"], of: "rows" | "absent"): number {
  return counts.reduce((sum, count) => sum + count[of], 0);
}

function incompleteWarning({ upTo, source, strays = 0 }: Completeness, rows: number, first: Period): string {
  const extent = upTo === undefined ? "has no rows" : `is complete only up to ${formatBriefly(upTo)}`;
  const ignored = strays === 0 ? "" : ` It has ${plural(strays, "row")} far later, whose time looks mistaken.`;
  const remedy = source === undefined ? "" : ` If it is complete for longer, say so with "completeUpTo".`;
  return `Dropped ${plural(rows, "row")} from ${formatBriefly(first.at)} on, since ${source === undefined ? "the data" : `"${source}"`} ${extent}.${ignored}${remedy}`;
}

async function prepareSpine(
  db: Session,
  definitions: Definitions,
  input: SpineInput,
  { progress }: CallContext,
): Promise<Product<Summary>> {
  const { periods, splits, zone, timeZone } = await periodsOf(db, definitions, input);
  const queries = await compileQueries(db, definitions, input, periods);
  const { population, label } = queries;
  const activities = await activityOf(db, definitions, label.reads.sources);
  const completeness =
    input.completeUpTo === undefined
      ? completenessOf(activities)
      : statedCompleteness(parseInZone(input.completeUpTo, zone));
  const { upTo } = completeness;
  const isComplete = ({ end }: Period): boolean => upTo !== undefined && end <= upTo;
  const incomplete = periods.filter((period) => !isComplete(period));
  const crossing = periods.filter((period) => isComplete(period) && period.crossesSplit);
  const kept = periods.filter((period) => isComplete(period) && !period.crossesSplit);

  const hasSplits = splits.length > 0;
  const { columns, select, counts } = await labelRows(db, queries, kept, { time: input.time, hasSplits }, progress);
  const dropped = {
    incomplete: await countPopulation(db, population, incomplete),
    crossingSplit: await countPopulation(db, population, crossing),
  };
  const sizes = splits.map((split) => ({
    name: split.name,
    from: formatInstant(split.from),
    rows: total(
      counts.filter(({ period }) => period.split === split),
      "rows",
    ),
  }));
  const summary: Summary = {
    rowCount: total(counts, "rows"),
    columns: [...columns],
    absent: total(counts, "absent"),
    dropped,
    completeUpTo: upTo === undefined ? undefined : formatInstant(upTo),
    splits: hasSplits ? sizes : undefined,
    warnings: [
      ...population.warnings,
      ...label.warnings,
      ...defaultedWarnings(label, activities, counts),
      ...incomplete.slice(0, 1).map((first) => incompleteWarning(completeness, dropped.incomplete, first)),
      ...sizes.filter(({ rows }) => rows === 0).map(({ name }) => `The split "${name}" has no rows.`),
    ],
  };
  const labelling = {
    population: input.population,
    entity: population.keys.map(({ name }) => name),
    label: input.label,
    horizon: input.horizon,
    time: input.time,
    timeZone,
    completeUpTo: summary.completeUpTo,
    splits: hasSplits ? Object.fromEntries(sizes.map(({ name, from }) => [name, from])) : undefined,
  };
  const needs = [population, label].flatMap(({ reads }) => [...reads.sources, ...reads.processes].map(({ id }) => id));
  return {
    columns,
    select,
    summary: () => Promise.resolve(summary),
    listing: () => ({
      spec: { type: "spine", features: [], labelling },
      needs,
    }),
  };
}

const CHURN = {
  population: "spend",
  label: "select distinct customer_id, 0 as churned from sales",
  defaults: { churned: 1 },
  horizon: "1 month",
  from: "2011-01-01",
  to: "2011-09-01",
  every: "1 month",
};

export const datasetSpine = defineOperation({
  name: "dataset.spine",
  summary: "Make labelled rows for a training set, from a population, instants and label SQL",
  description:
    "Gives one row per entity and instant. The population sees only the data before $at, and the label SQL only that of " +
    "[$at, $at + horizon). Rows whose horizon outruns the data, or reaches into the next split, are dropped and counted. " +
    'They go to the file "out" or the table "into", which dataset.join takes as its spine; with neither, the first rows are returned.',
  effect: "write",
  effectOf: effectOfDestination,
  job: true,
  positional: ["population"],
  input: SpineInput,
  output: SpineOutput,
  examples: [
    { ...CHURN, out: "labels.parquet" },
    { ...CHURN, splits: { train: "2011-01-01", test: "2011-07-01" }, into: "churn" },
  ],
  run: (input, context: StoreContext) =>
    deliver(input, context, [], (db, definitions) => prepareSpine(db, definitions, input, context)),
  present: ({ absent, dropped, completeUpTo, splits, warnings, ...delivered }) => [
    ...showDelivery(delivered),
    show.fields({
      "not returned by the label SQL": absent,
      "data complete up to": completeUpTo,
      "dropped, as the horizon outruns the data": dropped.incomplete,
      "dropped, as it reaches into the next split": splits && dropped.crossingSplit,
    }),
    ...(splits ? [show.table(splits, ["name", "from", "rows"])] : []),
    ...show.warnings(warnings),
  ],
});
