import { z } from "zod";
import type { Change } from "../../core/catalog/change.ts";
import type { Definitions } from "../../core/catalog/definitions.ts";
import { descriptionEdits, docKey, loadDescriptions, saveDescriptions } from "../../core/docs/descriptions.ts";
import type { Session } from "../../core/engines/engine.ts";
import { loadFitted, PIPELINE, type Pipeline, type PipelineSpec } from "../../core/prep/pipeline.ts";
import { fromInput } from "../../core/prep/rows.ts";
import { hashOf, pipelineChange } from "../../core/prep/save.ts";
import { readSteps, spellSteps, stepsInput } from "../../core/prep/steps.ts";
import { fitWithin } from "../../core/prep/time/fit.ts";
import { FittingPeriod, periodFields } from "../../core/prep/time/period.ts";
import { descriptionText, domainInput, objectName } from "../../core/schemas.ts";
import { sameName } from "../../kernel/text.ts";
import { formatInstant, parseInstant } from "../../kernel/time.ts";

export const PipelineInput = z.strictObject({
  name: objectName,
  from: fromInput,
  steps: stepsInput,
  ...periodFields,
  description: descriptionText.optional(),
  ...domainInput,
});
type PipelineInput = z.output<typeof PipelineInput>;

async function isAsDeclared(db: Session, pipeline: Pipeline, input: PipelineInput): Promise<boolean> {
  const { from, steps, until, split, time, horizon } = input;
  const on = pipeline.spec.fittedOn;
  if (on?.from !== from || on.split !== split || on.until !== (until && formatInstant(parseInstant(until))))
    return false;
  // These two are recorded even where a dataset supplied them.
  if (!sameName(on.time ?? "", time ?? on.time ?? "") || (horizon !== undefined && !on.horizon?.startsWith(horizon)))
    return false;
  return hashOf((await loadFitted(db, pipeline)).steps) === hashOf(spellSteps(readSteps(steps)));
}

async function refit(
  db: Session,
  definitions: Definitions,
  input: PipelineInput,
  files: readonly string[],
): Promise<Change<PipelineSpec>> {
  const { name, from, steps } = input;
  const { period, warnings } = await FittingPeriod.open(db, definitions, input, { from, files, options: {} });
  const { fitted, fittedOn } = await fitWithin(db, steps, period);
  return { ...pipelineChange(db, definitions, { name, fitted, fittedOn, redeclared: true }), warnings };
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
