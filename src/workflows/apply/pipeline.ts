import { z } from "zod";
import type { Change } from "../../core/catalog/change.ts";
import type { Definitions } from "../../core/catalog/definitions.ts";
import { descriptionEdits, docKey, loadDescriptions, saveDescriptions } from "../../core/docs/descriptions.ts";
import type { Session } from "../../core/engines/engine.ts";
import { fitSteps } from "../../core/prep/fitting.ts";
import { loadFitted, PIPELINE, type Pipeline, type PipelineSpec } from "../../core/prep/pipeline.ts";
import { fromInput, readRows, settle } from "../../core/prep/rows.ts";
import { hashOf, pipelineChange } from "../../core/prep/save.ts";
import { readSteps, spellSteps, stepsInput } from "../../core/prep/steps.ts";
import { descriptionText, domainInput, objectName } from "../../core/schemas.ts";

export const PipelineInput = z.strictObject({
  name: objectName,
  from: fromInput,
  steps: stepsInput,
  description: descriptionText.optional(),
  ...domainInput,
});
type PipelineInput = z.output<typeof PipelineInput>;

async function isAsDeclared(db: Session, pipeline: Pipeline, { from, steps }: PipelineInput): Promise<boolean> {
  if (pipeline.spec.fittedOn?.from !== from) return false;
  return hashOf((await loadFitted(db, pipeline)).steps) === hashOf(spellSteps(readSteps(steps)));
}

async function refit(
  db: Session,
  definitions: Definitions,
  { name, from, steps }: PipelineInput,
  files: readonly string[],
): Promise<Change<PipelineSpec>> {
  const read = await readRows(db, definitions, { from, files, options: {} });
  const { fitted, rows } = await fitSteps(db, steps, await settle(db, read));
  const change = pipelineChange(db, definitions, { name, fitted, fittedOn: { from, rows }, redeclared: true });
  return { ...change, warnings: read.warnings };
}

/** Fits only when the declaration has changed: new rows alone must not move the values under a trained model. */
export async function planPipeline(
  db: Session,
  definitions: Definitions,
  input: PipelineInput,
  files: readonly string[],
): Promise<Change> {
  const { current } = definitions.claim(PIPELINE, input.name);
  const change: Change =
    current && (await isAsDeclared(db, current, input))
      ? { definition: current, notes: [], save: () => Promise.resolve() }
      : await refit(db, definitions, input, files);
  const edits = descriptionEdits(await loadDescriptions(db), [[docKey(change.definition), input.description]]);
  return {
    ...change,
    notes: [...change.notes, ...(current && edits.length > 0 ? ["its description changes"] : [])],
    async save(session, after) {
      await change.save(session, after);
      await saveDescriptions(session, edits);
    },
  };
}
