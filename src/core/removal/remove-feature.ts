import { AlmanacError } from "../../kernel/errors.ts";
import type { PlannedStep } from "../../kernel/plan.ts";
import { sameName, shellWord } from "../../kernel/text.ts";
import { type Definition, type Definitions, isA, rewriteSpec } from "../catalog/definitions.ts";
import { recordStep } from "../catalog/steps.ts";
import { docKey, purgeDescriptions } from "../docs/descriptions.ts";
import type { Session } from "../engines/engine.ts";
import { slotName, slotsOf } from "../history/values-table.ts";
import { compileProcess, fieldsOf } from "../processes/compile.ts";
import { saveProcess } from "../processes/define.ts";
import {
  asPurged,
  type FeatureRef,
  featureLabel,
  formerFeatures,
  matchFeatures,
  resolveFeature,
} from "../processes/features.ts";
import { PROCESS, type Process } from "../processes/process.ts";
import { tryReaders } from "../processes/readers.ts";
import { anyOf, id, sql, table } from "../sql/fragment.ts";
import { innerNamesOf } from "../storage/holdings.ts";
import { planRemoval, type RemovalRequest, subjectOf } from "./remove.ts";

/** A current feature, or else one that its process has dropped and whose values are still stored. */
function findFeature(definitions: Definitions, written: string): { ref: FeatureRef; dropped: boolean } {
  const former = definitions.all(PROCESS).flatMap((process) => formerFeatures(definitions, process));
  const [dropped] = matchFeatures(definitions, written).length === 0 ? matchFeatures(definitions, written, former) : [];
  return { ref: dropped ?? resolveFeature(definitions, written), dropped: dropped !== undefined };
}

/** The next version of its process, which leaves that column out. */
async function versionWithout(db: Session, definitions: Definitions, ref: FeatureRef): Promise<Process> {
  const { process, feature } = ref;
  if (process.spec.features.length === 1) {
    throw new AlmanacError(
      "INVALID_INPUT",
      `"${featureLabel(definitions, ref)}" is the only feature of its process. Remove the process: almanac process remove ${shellWord(definitions.label(process))}`,
    );
  }
  const fields = fieldsOf(process);
  const defaults = Object.entries(fields.defaults ?? {}).filter(([name]) => !sameName(name, feature.name));
  const narrowed = {
    ...fields,
    exclude: [...(fields.exclude ?? []), feature.name],
    defaults: Object.fromEntries(defaults),
  };
  return (await compileProcess(db, definitions, narrowed)).process;
}

/** Those that would break, and processes that pass the column on through `select *`. */
async function usersOf(db: Session, definitions: Definitions, next: Process): Promise<Definition[]> {
  const losesFeature = (reader: Definition, becomes: Process | undefined): boolean =>
    isA(PROCESS, reader) &&
    reader.spec.features.some((had) => !becomes?.spec.features.some((feature) => feature.id === had.id));
  return (await tryReaders(db, definitions.with(next), [next]))
    .filter(({ reader, problem, next: becomes }) => problem !== undefined || losesFeature(reader, becomes))
    .map(({ reader }) => reader);
}

async function purgeValues(db: Session, definitions: Definitions, { process, feature }: FeatureRef): Promise<void> {
  const versions = definitions.versions(process);
  const columns = slotsOf(versions)
    .filter((slot) => slot.id === feature.id)
    .map((slot) => id(slotName(slot)));
  const [emptied, filled] = [
    columns.map((column) => sql`${column} = null`),
    anyOf(columns.map((column) => sql`${column} is not null`)),
  ];
  const marked = versions
    .filter(({ spec }) => spec.features.some((other) => other.id === feature.id))
    .map(({ spec, ...version }) => ({
      ...version,
      spec: { ...spec, features: spec.features.map((other) => (other.id === feature.id ? asPurged(other) : other)) },
    }));
  const tables = innerNamesOf(db.dialect, definitions, process);
  await db.execute(
    ...tables.map((name) => sql`update ${table(name)} set ${emptied} where ${filled}`),
    ...marked.map(rewriteSpec),
  );
  await db.dropSnapshots?.(tables);
  await purgeDescriptions(db, (key) => key === docKey(process, feature.name));
}

export async function planFeatureRemoval(
  db: Session,
  definitions: Definitions,
  written: string,
  { purge, cascade }: Pick<RemovalRequest, "purge" | "cascade">,
): Promise<PlannedStep[]> {
  const { ref, dropped } = findFeature(definitions, written);
  const about = { kind: "feature", name: featureLabel(definitions, ref) };
  if (dropped && !purge) return [{ action: "none", ...about, detail: "removed already; purge deletes its values" }];

  const next = dropped ? undefined : await versionWithout(db, definitions, ref);
  const users = next ? await usersOf(db, definitions, next) : [];
  const request = { subject: subjectOf(about.kind, about.name), targets: [], users, purge, cascade };
  const { steps, after } = await planRemoval(db, definitions, request);
  const action = purge ? "purge" : "remove";
  const detail = [
    ...(next ? [`version ${next.version} of its process leaves it out`] : []),
    `its values are ${purge ? "deleted" : "kept"}`,
  ].join("; ");
  const perform = async (): Promise<void> => {
    const saved = next ? after.with(next) : after;
    if (next) await saveProcess(db, saved, next);
    if (purge) await purgeValues(db, saved, ref);
    await recordStep(db, { action, objectId: ref.process.id, subject: { ...about, name: ref.feature.name }, detail });
  };
  return [...steps, { action, ...about, detail, perform }];
}
