import { z } from "zod";
import { required } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { pageOutput, paginate, showPage } from "../../kernel/paging.ts";
import { show } from "../../kernel/presentation.ts";
import { DATASET, type Dataset, DatasetType, isView, Labelling, showsFeatures } from "../datasets/dataset.ts";
import { spellTime } from "../datasets/plan-view.ts";
import { Receipt } from "../datasets/receipts/receipt.ts";
import { keysOf } from "../datasets/selection.ts";
import { viewSelect } from "../datasets/views.ts";
import { docKey } from "../docs/descriptions.ts";
import { ObjectDefinition } from "../docs/reading/schema.ts";
import type { Column } from "../engines/engine.ts";
import { featureLabel } from "../processes/features.ts";
import { PROCESS } from "../processes/process.ts";
import { definitionOutput } from "../schemas.ts";
import { sql, table } from "../sql/fragment.ts";
import { tableLabel } from "../sql/resolve.ts";
import type { StoreContext } from "../store-access.ts";
import { describedFields, describedOutput } from "./described.ts";
import { CatalogView, ListInput, ShowInput } from "./view.ts";

const DatasetSummary = z.object({
  ...definitionOutput,
  type: DatasetType,
  at: z.string().optional(),
  features: z.number(),
});

function summaryOf(view: CatalogView, dataset: Dataset): z.infer<typeof DatasetSummary> {
  const { type, features } = dataset.spec;
  return {
    ...view.summary(dataset),
    type,
    at: showsFeatures(dataset) ? spellTime(view.definitions, dataset.spec) : undefined,
    features: features.length,
  };
}

/** Where its view or table may have changed since `knownAt`, the columns are those that the definitions give. */
async function columnsOf(
  { db, definitions, today, upTo }: CatalogView,
  dataset: Dataset,
): Promise<(Column & { feature?: string | undefined })[]> {
  const refs = dataset.spec.features.map(({ processId, featureId, column }) => {
    const process = definitions.byId(PROCESS, processId);
    // A table keeps its column after the process has dropped the feature.
    const feature = definitions
      .versions(process)
      .flatMap(({ spec }) => spec.features)
      .findLast(({ id }) => id === featureId);
    return { process, feature: required(feature, `the feature behind ${column}`), column };
  });
  const defined = refs.map((ref) => ({
    name: ref.column,
    type: ref.feature.type,
    feature: featureLabel(definitions, ref),
  }));
  const sameTable = !isView(dataset) && today.named(dataset) === dataset;
  if (upTo !== undefined && !sameTable) return [...keysOf(refs).map(({ name, type }) => ({ name, type })), ...defined];
  const labels = new Map(defined.map(({ name, feature }) => [name, feature]));
  const stored = await db.describe(sql`select * from ${table(dataset.spec.table)}`);
  return stored.map((column) => ({ ...column, feature: labels.get(column.name) }));
}

export const datasetList = defineOperation({
  name: "dataset.list",
  summary: "List the snapshots, the histories, and the spines and training sets kept as tables",
  effect: "read",
  input: ListInput,
  output: z.object({ datasets: z.array(DatasetSummary), ...pageOutput }),
  examples: [{}],
  run: (input, context: StoreContext) =>
    CatalogView.read(input, context, (view) => {
      const [datasets, page] = paginate(view.listed(view.definitions.all(DATASET)), input);
      return { datasets: datasets.map((dataset) => summaryOf(view, dataset)), ...page };
    }),
  present: ({ datasets, ...page }) => [
    show.table(
      datasets,
      ["name", "type", "at", "features", "description"],
      "No datasets yet. Add one with: almanac dataset snapshot",
    ),
    ...showPage(page),
  ],
});

export const datasetShow = defineOperation({
  name: "dataset.show",
  summary: "Show a dataset's columns and the features behind them",
  effect: "read",
  positional: ["name"],
  input: ShowInput.extend({
    sql: z.boolean().default(false).describe("Also give the SQL of its view"),
    receipt: z.boolean().default(false).describe("Also give the receipt of a training set"),
  }),
  output: DatasetSummary.extend({
    ...describedOutput,
    definition: ObjectDefinition,
    table: z.string(),
    join: z.string().optional(),
    spine: z.string().optional(),
    onto: z.string().optional(),
    labelling: Labelling.optional(),
    sql: z.string().optional(),
    receipt: Receipt.optional(),
    columns: z.array(z.object({ name: z.string(), type: z.string(), feature: z.string().optional() })),
  }),
  examples: [{ name: "customers_now" }],
  run: (input, context: StoreContext) =>
    CatalogView.read(input, context, async (view) => {
      const dataset = view.definitions.find(DATASET, input.name);
      const { table: place, join, spine, onto, labelling } = dataset.spec;
      const columns = await columnsOf(view, dataset);
      const select = input.sql && isView(dataset) ? await viewSelect(view.db, view.definitions, dataset) : undefined;

      return {
        ...summaryOf(view, dataset),
        ...view.described(docKey(dataset)),
        definition: (await view.reader()).dataset(dataset),
        table: tableLabel(view.db, place),
        join,
        spine,
        onto,
        labelling,
        sql: select?.render(view.db.dialect),
        receipt: input.receipt ? dataset.spec.receipt : undefined,
        columns,
      };
    }),
  present: ({
    name,
    definition,
    type,
    at,
    join,
    spine,
    onto,
    labelling,
    sql: text,
    receipt,
    table: place,
    columns,
    ...dataset
  }) => [
    show.fields({
      dataset: name,
      ...describedFields(dataset),
      definition: definition.text,
      type,
      [type === "history" ? "from" : "as of"]: at,
      join,
      spine,
      onto,
      ...labelling,
      splits: Object.entries(labelling?.splits ?? {}).map(([split, start]) => `${split} from ${start}`),
      table: place,
    }),
    show.table(columns, ["name", "type", "feature"]),
    ...(text === undefined ? [] : [show.sql(text)]),
    ...(receipt ? [show.text(JSON.stringify(receipt, null, 2))] : []),
  ],
});
