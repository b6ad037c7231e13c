import { z } from "zod";
import { defineOperation } from "../../kernel/operation.ts";
import { show } from "../../kernel/presentation.ts";
import { plural } from "../../kernel/text.ts";
import { statusOf } from "../catalog/change.ts";
import { fileOptionsInput } from "../files/formats.ts";
import { changeOutput, domainInput, objectName, warningsOutput } from "../schemas.ts";
import type { StoreContext } from "../store-access.ts";
import { FittedOnBriefly } from "./fitted-on.ts";
import { PIPELINE } from "./pipeline.ts";
import { fromInput, originOf } from "./rows.ts";
import { pipelineChange } from "./save.ts";
import { readSteps, stepsInput } from "./steps.ts";
import { fitWithin, receiptBeside } from "./time/fit.ts";
import { FittingPeriod, periodFields } from "./time/period.ts";

export const prepFit = defineOperation({
  name: "prep.fit",
  summary: "Fit a preprocessing pipeline in the database, and keep it as a new version",
  description:
    "Each step selects among the outputs of those before it, and applies preprocessors in turn. " +
    "Then prep.transform applies the pipeline, and prep.sql gives it as one query.",
  effect: "write",
  job: true,
  positional: ["name"],
  input: z.strictObject({
    name: objectName,
    from: fromInput,
    steps: stepsInput,
    ...periodFields,
    ...fileOptionsInput,
    ...domainInput,
  }),
  output: z.object({
    name: z.string(),
    version: z.number(),
    hash: z.string(),
    change: changeOutput,
    rowCount: z.number(),
    fittedOn: FittedOnBriefly,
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
    const receipt = await receiptBeside(origin, paths);
    // Fitting can take long, and only reads.
    const { fitted, rows, fittedOn, ...report } = await store.read(
      { domain, files: origin.files },
      async (db, definitions) => {
        definitions.claim(PIPELINE, name);
        const { period, warnings } = await FittingPeriod.open(db, definitions, input, origin, receipt);
        return { ...(await fitWithin(db, steps, period)), warnings };
      },
    );
    return store.write({ domain }, async (db, definitions) => {
      const change = pipelineChange(db, definitions, { name, fitted, fittedOn });
      const { version, spec } = change.definition;
      const status = statusOf(change);
      await db.transaction(() => change.save(db, definitions));
      return {
        name: definitions.label(change.definition),
        version,
        hash: spec.hash,
        change: status,
        rowCount: rows,
        fittedOn: FittedOnBriefly.parse(fittedOn),
        inputs: [...spec.inputs],
        outputs: [...spec.outputs],
        levels: fitted.nodes.reduce((most, { level }) => Math.max(most, level), 0),
        ...report,
      };
    });
  },
  present: ({ name, version, change, rowCount, inputs, outputs, passes, fittedOn, warnings }) => [
    show.text(
      `Fitted "${name}" on ${plural(rowCount, "row")} in ${plural(passes, "pass", "passes")}: ${plural(inputs.length, "column")} in, ${outputs.length} out. ` +
        `It ${change === "unchanged" ? "is still" : "is now"} at version ${version}.`,
    ),
    ...(fittedOn.knownFrom === undefined ? [] : [show.text(`It has seen data up to ${fittedOn.knownFrom}.`)]),
    ...show.warnings(warnings),
  ],
});
