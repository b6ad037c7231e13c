import { z } from "zod";
import { confirmWhole, writeOnConfirm } from "../../core/removal/confirmed.ts";
import { domainInput, warningsOutput } from "../../core/schemas.ts";
import type { StoreContext } from "../../core/store-access.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { confirmInput, PlanResult, presentPlan } from "../../kernel/plan.ts";
import { show } from "../../kernel/presentation.ts";
import { followUp, showFollowUp, stepsInput, stepsOutput } from "../model-steps.ts";
import { planFiles } from "./plan.ts";

export const apply = defineOperation({
  name: "apply",
  summary: "Define sources, calendars, segments, processes, datasets, ingestions and pipelines from a folder of files",
  description:
    "Each .sql file starts with a YAML header between --- lines, and a .prep.yaml or .prep.json file is a pipeline. All are compiled first, and the plan is shown; " +
    "with confirm, every change lands or none does. What has no file is left alone, and nothing is computed.",
  ...writeOnConfirm,
  positional: ["dir"],
  input: z.strictObject({
    dir: z.string().min(1).describe("The folder of .sql files, sub-folders included; or one file"),
    ...confirmInput,
    ...stepsInput,
    ...domainInput,
  }),
  output: PlanResult.extend({ warnings: warningsOutput, ...stepsOutput }),
  examples: [{ dir: "definitions" }, { dir: "definitions", confirm: true }],
  async run({ dir, confirm, domain, steps: later }, context: StoreContext) {
    const { readDefinitionFiles } = await import("./definition-file.ts");
    const files = await readDefinitionFiles(dir, context);
    const dataFiles = files.flatMap((file) => file.dataFiles);
    const result = await context.store[confirm ? "write" : "read"](
      { domain, files: dataFiles },
      async (db, definitions) => {
        const { steps, warnings } = await planFiles(db, definitions, files);
        return { ...(await confirmWhole(db, steps, confirm, context)), warnings };
      },
    );
    if (!confirm) return result;
    return {
      ...result,
      ...(await followUp({ steps: later, domain }, result.plan, context)),
    };
  },
  present: (output) => [...presentPlan(output), ...show.warnings(output.warnings), ...showFollowUp(output)],
});
