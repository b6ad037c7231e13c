import { z } from "zod";
import { defineOperation } from "../../kernel/operation.ts";
import { show } from "../../kernel/presentation.ts";
import { plural } from "../../kernel/text.ts";
import { statusOf } from "../catalog/change.ts";
import { fileOptionsInput } from "../files/formats.ts";
import { changeOutput, domainInput, objectName, warningsOutput } from "../schemas.ts";
import type { StoreContext } from "../store-access.ts";
import { fitSteps } from "./fitting.ts";
import { PIPELINE } from "./pipeline.ts";
import { fromInput, originOf, readRows, settle } from "./rows.ts";
import { pipelineChange } from "./save.ts";
import { readSteps, stepsInput } from "./steps.ts";

export const prepFit = defineOperation({
  name: "prep.fit",
  summary: "Fit a preprocessing pipeline in the database, and keep it as a new version",
  description:
    "Each step selects among the outputs of those before it, and applies preprocessors in turn. " +
    "Then prep.transform applies the pipeline, and prep.sql gives it as one query.",
  effect: "write",
  job: true,
  positional: ["name"],
  input: z.strictObject({ name: objectName, from: fromInput, steps: stepsInput, ...fileOptionsInput, ...domainInput }),
  output: z.object({
    name: z.string(),
    version: z.number(),
    hash: z.string(),
    change: changeOutput,
    rowCount: z.number(),
    inputs: z.array(z.string()),
    outputs: z.array(z.string()),
    levels: z.number().describe("The most preprocessors that a column passes through"),
    passes: z.number().describe("The rounds of questions that fitting asked of the rows"),
    statements: z.number().describe("The statements that those took"),
    warnings: warningsOutput,
  }),
  examples: [
    {
      name: "scaled",
      from: "loans",
      steps: [
        {
          columns: ["age"],
          apply: [
            { kind: "impute", strategy: "mean" },
            { kind: "scale", method: "minmax" },
          ],
        },
      ],
    },
  ],
  async run(input, { store, paths }: StoreContext) {
    const { name, steps, domain } = input;
    readSteps(steps);
    const origin = await originOf(input, paths);
    // Fitting can take long, and only reads.
    const { fitted, rows, ...report } = await store.read({ domain, files: origin.files }, async (db, definitions) => {
      definitions.claim(PIPELINE, name);
      const read = await readRows(db, definitions, origin);
      return { ...(await fitSteps(db, steps, await settle(db, read))), warnings: [...read.warnings] };
    });
    return store.write({ domain }, async (db, definitions) => {
      const change = pipelineChange(db, definitions, { name, fitted, fittedOn: { from: input.from, rows } });
      const { version, spec } = change.definition;
      const status = statusOf(change);
      await db.transaction(() => change.save(db, definitions));
      return {
        name: definitions.label(change.definition),
        version,
        hash: spec.hash,
        change: status,
        rowCount: rows,
        inputs: [...spec.inputs],
        outputs: [...spec.outputs],
        levels: fitted.nodes.reduce((most, { level }) => Math.max(most, level), 0),
        ...report,
      };
    });
  },
  present: ({ name, version, change, rowCount, inputs, outputs, passes, warnings }) => [
    show.text(
      `Fitted "${name}" on ${plural(rowCount, "row")} in ${plural(passes, "pass", "passes")}: ${plural(inputs.length, "column")} in, ${outputs.length} out. ` +
        `It ${change === "unchanged" ? "is still" : "is now"} at version ${version}.`,
    ),
    ...show.warnings(warnings),
  ],
});
