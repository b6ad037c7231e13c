import { z } from "zod";
import { defineOperation } from "../../kernel/operation.ts";
import { pageOutput, paginate, showPage } from "../../kernel/paging.ts";
import { show } from "../../kernel/presentation.ts";
import { isA } from "../catalog/definitions.ts";
import { DATASET } from "../datasets/dataset.ts";
import { docKey } from "../docs/descriptions.ts";
import { FeatureDefinition } from "../docs/reading/schema.ts";
import { type FeatureRef, featureLabel, resolveFeature } from "../processes/features.ts";
import { PROCESS } from "../processes/process.ts";
import { domainInput, objectName, relativesOutput, storeOutput, valueOutput } from "../schemas.ts";
import type { StoreContext } from "../store-access.ts";
import { describedFields, describedOutput } from "./described.ts";
import { findEntity } from "./entity-operations.ts";
import { runSpanOutput, spellSpan } from "./processes.ts";
import { CatalogView, knownAtInput, listFields, spellRelatives } from "./view.ts";

const FeatureSummary = z.object({
  name: z.string(),
  ...storeOutput,
  type: z.string(),
  entity: z.array(z.string()),
  description: z.string().optional(),
});

function summaryOf({ definitions, descriptions }: CatalogView, ref: FeatureRef): z.infer<typeof FeatureSummary> {
  return {
    name: featureLabel(definitions, ref),
    type: ref.feature.type,
    entity: ref.process.spec.keys.map(({ name }) => name),
    description: descriptions.get(docKey(ref.process, ref.feature.name)),
  };
}

export const featureList = defineOperation({
  name: "feature.list",
  summary: "List the features, with their types and entities",
  effect: "read",
  input: z.strictObject({
    process: objectName.optional().describe("Only this process's"),
    entity: z.string().min(1).max(2048).optional().describe("Only this entity's"),
    ...listFields,
  }),
  output: z.object({
    features: z.array(FeatureSummary.extend({ process: z.string(), lastRunAt: z.string().optional() })),
    ...pageOutput,
  }),
  examples: [{}, { process: "spend" }],
  run: (input, context: StoreContext) =>
    CatalogView.read(input, context, async (view) => {
      const { definitions } = view;
      const ofEntity = input.entity === undefined ? undefined : findEntity(definitions, input.entity).processes;
      const named = input.process === undefined ? undefined : [definitions.find(PROCESS, input.process)];
      const processes = (named ?? ofEntity ?? view.listed(definitions.all(PROCESS))).filter(
        (p) => ofEntity?.includes(p) ?? true,
      );
      const [refs, page] = paginate(
        processes.flatMap((process) => process.spec.features.map((feature) => ({ process, feature }))),
        input,
      );
      const spanOf = await view.runSpans([...new Set(refs.map(({ process }) => process))]);
      const features = refs.map((ref) => ({
        ...summaryOf(view, ref),
        process: definitions.label(ref.process),
        lastRunAt: spanOf(ref.process.id).lastRunAt,
      }));
      return { features, ...page };
    }),
  present: ({ features, ...page }) => [
    show.table(
      features.map((feature) => ({ ...feature, entity: feature.entity.join(", ") })),
      ["name", "type", "entity", "description"],
      "No features yet. Add some with: almanac process define",
    ),
    ...showPage(page),
  ],
});

export const featureShow = defineOperation({
  name: "feature.show",
  summary: "Show a feature's meaning, type, SQL, inputs and runs",
  effect: "read",
  positional: ["name"],
  input: z.strictObject({
    name: z.string().min(1).max(2048).describe("As column, process.column or domain.process.column"),
    ...knownAtInput,
    ...domainInput,
  }),
  output: FeatureSummary.extend({
    ...describedOutput,
    definition: FeatureDefinition,
    process: z.string(),
    domain: z.string(),
    version: z.number(),
    default: valueOutput.optional(),
    lookback: z.string().optional(),
    sql: z.string().describe("The SQL of its process"),
    inputs: relativesOutput,
    datasets: z.array(z.string()),
    ...runSpanOutput,
  }),
  examples: [{ name: "spend_30d" }],
  run: (input, context: StoreContext) =>
    CatalogView.read(input, context, async (view) => {
      const { definitions } = view;
      const ref = resolveFeature(definitions, input.name);
      const { process, feature } = ref;
      const datasets = definitions.graph
        .readers(process)
        .filter(
          (reader) =>
            isA(DATASET, reader) &&
            reader.spec.features.some((f) => f.processId === process.id && f.featureId === feature.id),
        );
      return {
        ...summaryOf(view, ref),
        ...view.described(docKey(process, feature.name)),
        definition: await (await view.reader()).feature(process, feature),
        process: definitions.label(process),
        domain: process.domain,
        version: process.version,
        default: feature.default,
        lookback: process.spec.lookback,
        sql: process.spec.sql,
        inputs: view.inputs(process),
        datasets: datasets.map((dataset) => definitions.label(dataset)),
        ...(await view.runSpans([process]))(process.id),
      };
    }),
  present: (feature) => [
    show.fields({
      feature: feature.name,
      ...describedFields(feature),
      definition: feature.definition.text,
      type: feature.type,
      entity: feature.entity,
      default: feature.default,
      process: `${feature.process}, version ${feature.version}`,
      reads: spellRelatives(feature.inputs),
      "made from": feature.definition.columns,
      lookback: feature.lookback,
      datasets: feature.datasets,
      computed: spellSpan(feature),
    }),
    show.sql(feature.sql),
  ],
});
