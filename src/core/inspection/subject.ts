import { z } from "zod";
import { required } from "../../kernel/errors.ts";
import { byName } from "../../kernel/record.ts";
import { END_OF_TIME, formatInstant, type Instant, START_OF_TIME } from "../../kernel/time.ts";
import type { Definitions } from "../catalog/definitions.ts";
import { stepAt } from "../catalog/steps.ts";
import type { SelectedFeature } from "../datasets/requested.ts";
import { Selection } from "../datasets/selection.ts";
import type { Session, Value } from "../engines/engine.ts";
import { knowledgeOf } from "../history/knowledge.ts";
import type { Range } from "../history/runs.ts";
import { featureLabel, onlyOne } from "../processes/features.ts";
import { columnName, domainInput, knownAtText, scalar, valueOutput } from "../schemas.ts";
import { type GivenKey, keyTexts } from "../serving/keys.ts";
import { answerInSql, type LookUp, openLookUp } from "../serving/look-up.ts";
import { EntityHistory, statuses } from "./entity-history.ts";
import { refuseOffsets } from "./plain-features.ts";

export const featureField = z
  .string()
  .min(1)
  .max(2048)
  .describe("The feature, as column, process.column or domain.process.column");
export const keyField = byName(columnName, scalar).describe("The entity, as key column to value");
export const knowledgeFields = {
  knownAt: knownAtText.optional().describe("Use only what was known at a run (its id) or a time"),
  ...domainInput,
};

export const readingOutput = { value: valueOutput, status: z.enum(statuses) };
export const PeriodOutput = z.object({
  from: z.string().nullable().describe("Null when it has no start"),
  to: z.string().nullable().describe("Excluded; null while it is open"),
});
export type PeriodOutput = z.infer<typeof PeriodOutput>;

export function periodOutput({ from, to }: Range): PeriodOutput {
  return {
    from: from === START_OF_TIME ? null : formatInstant(from),
    to: to === END_OF_TIME ? null : formatInstant(to),
  };
}

export function spellValue({ value, status }: z.infer<z.ZodObject<typeof readingOutput>>): string {
  const shown = value === null ? "NULL" : typeof value === "string" ? value : JSON.stringify(value);
  if (status === "stored") return shown === "" ? '""' : shown;
  return `${shown} (${value === null ? "" : "the default: "}${status.replaceAll("_", " ")})`;
}

export function onlyFeature(
  definitions: Definitions,
  written: string,
  found: readonly SelectedFeature[],
): SelectedFeature {
  refuseOffsets(found);
  return onlyOne(definitions, written, found);
}

interface Opened {
  readonly history: EntityHistory;
  readonly lookUp: LookUp;
  /** The feature's full name and type, and the key in its own types. */
  readonly about: { feature: string; type: string; key: Record<string, Value> };
}

/** Finds one feature of one entity. `at` is the time that a `knownAt` of "spine" stands for. */
export async function openSubject(
  db: Session,
  definitions: Definitions,
  input: { readonly feature: string; readonly key: GivenKey; readonly knownAt?: string | undefined },
  at: Instant,
): Promise<Opened> {
  const knowledge = await knowledgeOf(db, input.knownAt);
  const step = knowledge === "spine" ? await stepAt(db, at) : knowledge;
  const lookUp = await openLookUp(db, definitions, [input.feature], step);
  const selected = onlyFeature(definitions, input.feature, lookUp.selection.features);
  // With no features, a look-up only checks the key and gives it in its own types.
  const noFeatures = await Selection.open(db, definitions, [], step);
  const [key = {}] = (await answerInSql(db, { ...lookUp, selection: noFeatures }, [input.key], at)).rows;
  const subject = { ...selected, key: keyTexts(input.key, selected.process.spec.keys, 0) };
  const { type } = required(lookUp.selection.columns[0], "a column");
  return {
    history: await EntityHistory.open(db, definitions, subject, step),
    lookUp,
    about: { feature: featureLabel(definitions, selected), type, key },
  };
}
