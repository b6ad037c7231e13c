import { z } from "zod";
import { AlmanacError } from "../../../kernel/errors.ts";
import { quoteList, sameName } from "../../../kernel/text.ts";
import { type Definitions, isA } from "../../catalog/definitions.ts";
import { splitName } from "../../catalog/names.ts";
import { DATASET, isView } from "../../datasets/dataset.ts";
import { splitOffset } from "../../datasets/offset.ts";
import type { Session } from "../../engines/engine.ts";
import type { Knowledge } from "../../history/knowledge.ts";
import { matchFeatures } from "../../processes/features.ts";
import { PROCESS, type Process } from "../../processes/process.ts";
import { objectName } from "../../schemas.ts";
import { PipelineUsed } from "../fitted-on.ts";
import { type FittedPipeline, findPipeline, PIPELINE, type Pipeline } from "../pipeline.ts";
import { loadToRun } from "../use.ts";
import { leadOf } from "./provenance.ts";

export const prepFields = {
  prep: objectName.optional().describe("A fitted pipeline to apply; its features are the default"),
  prepVersion: z.number().int().min(1).optional(),
};
export type PrepFields = z.output<z.ZodObject<typeof prepFields>>;

/** One version of a pipeline, ready to apply to features. */
export interface PipelineInUse {
  readonly pipeline: Pipeline;
  readonly fitted: FittedPipeline;
  readonly used: PipelineUsed;
}

export async function applying(db: Session, definitions: Definitions, pipeline: Pipeline): Promise<PipelineInUse> {
  const { version, spec } = pipeline;
  const used = PipelineUsed.parse({ ...spec, name: definitions.label(pipeline), version });
  return { pipeline, fitted: await loadToRun(db, pipeline), used };
}

/** Warns of the features that it reads and that have been defined anew since its rows were made. */
export function redefinedSince(definitions: Definitions, { pipeline, used }: PipelineInUse): string[] {
  const { fittedOn, imported, inputs } = pipeline.spec;
  if (imported || !fittedOn) return [];
  const rows = definitions.asOf(pipeline.step).named(splitName(fittedOn.from, pipeline.domain));
  const madeAt = isA(DATASET, rows) && !isView(rows) ? rows.step : pipeline.step;
  const changed = (fittedOn.features ?? []).filter(({ column, feature }) => {
    const [domain = "", name = "", ...rest] = feature.split(".");
    const process = definitions.named({ domain, name });
    if (!isA(PROCESS, process) || !inputs.some((input) => sameName(input, column))) return false;
    const shapeIn = (version: Process | undefined): string | undefined =>
      version?.spec.features.find((one) => sameName(one.name, rest.join(".")))?.shape;
    const then = shapeIn(definitions.versions(process).findLast(({ step }) => step <= madeAt));
    return then !== undefined && then !== shapeIn(process);
  });
  if (changed.length === 0) return [];
  return [
    `The pipeline "${used.name}" (version ${used.version}) was fitted on an earlier definition of ${quoteList(changed.map(({ column }) => column))}, so its fitted values may no longer suit. Fit it again on new rows.`,
  ];
}

/** As with features, the version that stood under that knowledge wins, if one did. */
export async function askedPipeline(
  db: Session,
  definitions: Definitions,
  { prep, prepVersion }: PrepFields,
  knowledge: Knowledge,
): Promise<PipelineInUse | undefined> {
  if (prep === undefined) {
    if (prepVersion === undefined) return undefined;
    throw new AlmanacError("INVALID_INPUT", `"prepVersion" is a version of a pipeline. Name that with "prep".`);
  }
  const isPinned = knowledge === "spine" || prepVersion !== undefined;
  const earlier = isPinned ? definitions : await definitions.knownAfter(db, knowledge);
  const then = earlier.named(splitName(prep, definitions.domain));
  const stood = then?.kind === PIPELINE.name && !definitions.isPurged(then);
  return applying(db, definitions, findPipeline(stood ? earlier : definitions, prep, prepVersion));
}

/**
 * The features that were asked for, or else those that give a pipeline the columns that it was fitted on.
 *
 * @param withLeads - Whether to keep the leads that it does not read, which are a training set's labels.
 */
export function featuresFor(
  definitions: Definitions,
  asked: readonly string[] | undefined,
  applied: PipelineInUse | undefined,
  withLeads: boolean,
): string[] {
  if (asked) return [...asked];
  if (!applied) throw new AlmanacError("INVALID_INPUT", `Name the "features", or a fitted pipeline with "prep".`);
  const { inputs, fittedOn } = applied.pipeline.spec;
  const isFeature = (written: string): boolean =>
    matchFeatures(definitions, written).some(({ feature }) => sameName(feature.name, written));
  const features =
    fittedOn?.features
      ?.filter(({ column, offset }) => withLeads || !leadOf(offset) || inputs.some((name) => sameName(name, column)))
      .map(({ column, feature, offset }) => {
        const written = offset === undefined ? feature : `${feature}_${offset}`;
        // An alias cannot hold the word that starts one.
        return /\sas\s/i.test(column) ? written : `${written} as ${column}`;
      }) ?? inputs.filter((name) => isFeature(name) || isFeature(splitOffset(name)?.name ?? name));
  if (features.length > 0) return features;
  throw new AlmanacError(
    "INVALID_INPUT",
    `The pipeline "${applied.used.name}" was fitted on no feature. Name some with "features", or apply it to other rows with: almanac prep transform`,
  );
}
