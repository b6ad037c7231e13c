import { z } from "zod";
import { defineOperation } from "../../../kernel/operation.ts";
import { pageInput, pageOutput, paginate, showPage } from "../../../kernel/paging.ts";
import { show } from "../../../kernel/presentation.ts";
import { plural, sameName } from "../../../kernel/text.ts";
import { describedFields, describedOutput } from "../../browse/described.ts";
import { CatalogView, knownAtInput, ListInput, spellRelatives } from "../../browse/view.ts";
import { findColumn } from "../../catalog/names.ts";
import { docKey } from "../../docs/descriptions.ts";
import { columnName, definitionOutput, relativesOutput } from "../../schemas.ts";
import type { StoreContext } from "../../store-access.ts";
import { FittedOnBriefly } from "../fitted-on.ts";
import { findPipeline, loadFitted, PIPELINE, type Pipeline } from "../pipeline.ts";
import { ancestryOf, inputsBehind, strandsOf } from "./strands.ts";
import { versionInput } from "./text-output.ts";
import { brief, outputInWords, pipelineInWords } from "./words.ts";

const Origin = z.object({
  hash: z.string().describe("Of its steps and fitted values: equal hashes give equal SQL"),
  author: z.string().optional(),
  fittedOn: FittedOnBriefly.optional(),
  imported: z.literal(true).optional(),
});

function originOf({ spec: { hash, author, fittedOn, imported } }: Pipeline): z.output<typeof Origin> {
  return { hash, author, fittedOn: Origin.shape.fittedOn.parse(fittedOn), imported };
}

function spellOrigin({ fittedOn, imported }: z.output<typeof Origin>): string {
  const rows = fittedOn?.rows === undefined ? "" : `, ${plural(fittedOn.rows, "row")}`;
  const split = fittedOn?.split === undefined ? "" : `, split ${fittedOn.split}`;
  const reach = fittedOn?.knownFrom === undefined ? "" : `, up to ${fittedOn.knownFrom}`;
  return `${fittedOn?.from ?? "unknown"}${split}${rows}${reach}${imported ? " (imported)" : ""}`;
}

export const prepList = defineOperation({
  name: "prep.list",
  summary: "List the preprocessing pipelines",
  effect: "read",
  input: ListInput,
  output: z.object({
    pipelines: z.array(Origin.extend({ ...definitionOutput, inputs: z.number(), outputs: z.number() })),
    ...pageOutput,
  }),
  examples: [{}],
  run: (input, context: StoreContext) =>
    CatalogView.read(input, context, (view) => {
      const [listed, page] = paginate(view.listed(view.definitions.all(PIPELINE)), input);
      const pipelines = listed.map((pipeline) => ({
        ...view.summary(pipeline),
        ...originOf(pipeline),
        inputs: pipeline.spec.inputs.length,
        outputs: pipeline.spec.outputs.length,
      }));
      return { pipelines, ...page };
    }),
  present: ({ pipelines, ...page }) => [
    show.table(
      pipelines.map((pipeline) => ({ ...pipeline, fittedOn: spellOrigin(pipeline) })),
      ["name", "version", "inputs", "outputs", "fittedOn", "description"],
      "No pipelines yet. Add one with: almanac prep fit",
    ),
    ...showPage(page),
  ],
});

const Column = z.object({ name: z.string(), kind: z.string() });

export const prepShow = defineOperation({
  name: "prep.show",
  summary: "Show a pipeline's versions, steps and fitted values, and how each output is made",
  description: "A page is of its outputs, with the fitted values that lead to them.",
  effect: "read",
  positional: ["name"],
  input: z.strictObject({
    ...versionInput,
    column: columnName.optional().describe("Only this output, or the outputs that are made from this input"),
    ...knownAtInput,
    ...pageInput,
  }),
  output: Origin.extend({
    ...definitionOutput,
    ...describedOutput,
    text: z.string().describe("What it does, in words"),
    steps: z.array(z.unknown()).describe("As they were declared"),
    inputs: z.array(Column),
    outputs: z.array(Column.extend({ from: z.array(z.string()).describe("Its inputs"), text: z.string() })),
    fitted: z.array(
      z.object({ step: z.number(), kind: z.string(), columns: z.array(z.string()), values: z.unknown() }),
    ),
    versions: z.array(Origin.extend({ version: z.number(), definedAt: z.string() })),
    usedBy: relativesOutput,
    ...pageOutput,
  }),
  examples: [{ name: "scaled" }, { name: "scaled", version: 1, column: "age" }],
  run: (input, context: StoreContext) =>
    CatalogView.read(input, context, async (view) => {
      const pipeline = findPipeline(view.definitions, input.name, input.version);
      const fitted = await loadFitted(view.db, pipeline);
      const { inputs, outputs } = strandsOf(fitted);
      const { column } = input;
      const isOutput = column !== undefined && outputs.some(({ name }) => sameName(name, column));
      const only =
        column === undefined
          ? undefined
          : findColumn(isOutput ? outputs : [...inputs, ...outputs], column, `the pipeline "${input.name}"`);
      const [shown, page] = paginate(
        outputs.filter((output) => !only || ancestryOf(output).includes(only)),
        input,
      );
      const leading = new Set(shown.flatMap(ancestryOf).map(({ node }) => node));
      return {
        ...view.summary(pipeline),
        ...view.described(docKey(pipeline)),
        ...originOf(pipeline),
        text: pipelineInWords(fitted),
        steps: [...fitted.steps],
        inputs: inputs.map(({ name, kind }) => ({ name, kind })),
        outputs: shown.map((output) => ({
          name: output.name,
          kind: output.kind,
          from: inputsBehind(output),
          text: outputInWords(output),
        })),
        fitted: fitted.nodes
          .filter((node) => leading.has(node))
          .map((node) => ({ step: node.step + 1, kind: node.kind, columns: [...node.inputs], values: node.fitted })),
        versions: view.definitions
          .versions(pipeline)
          .map((one) => ({ version: one.version, definedAt: one.committedAt, ...originOf(one) })),
        usedBy: view.readers(pipeline),
        ...page,
      };
    }),
  present: (pipeline) => [
    show.fields({
      pipeline: pipeline.name,
      version: pipeline.version,
      ...describedFields(pipeline),
      definition: pipeline.text,
      "used by": spellRelatives(pipeline.usedBy),
    }),
    show.heading("Outputs"),
    show.table(pipeline.outputs, ["name", "kind", "text"]),
    ...showPage(pipeline),
    show.heading("Fitted values"),
    show.table(
      pipeline.fitted.map((node) => ({ ...node, columns: brief(node.columns), values: brief(node.values) })),
      ["step", "kind", "columns", "values"],
    ),
    show.heading("Versions"),
    show.table(
      pipeline.versions.map((version) => ({ ...version, fittedOn: spellOrigin(version) })),
      ["version", "definedAt", "author", "hash", "fittedOn"],
    ),
  ],
});
