import { z } from "zod";
import { AlmanacError, toAlmanacError } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { show } from "../../kernel/presentation.ts";
import { quoteList } from "../../kernel/text.ts";
import { type Change, statusOf } from "../catalog/change.ts";
import { type Definition, type Definitions, isA, isDraft, saveDefinition } from "../catalog/definitions.ts";
import { DATASET } from "../datasets/dataset.ts";
import { refreshViews } from "../datasets/snapshot-view.ts";
import { descriptionEdits, docKey, loadDescriptions, saveDescriptions } from "../docs/descriptions.ts";
import type { Session } from "../engines/engine.ts";
import { makeRoom } from "../history/values-table.ts";
import { changeOutput, columnName, columnsOutput, descriptionText, domainInput, warningsOutput } from "../schemas.ts";
import type { StoreContext } from "../store-access.ts";
import { byColumn, compileProcess, fieldsOf, processFields } from "./compile.ts";
import { PROCESS, type Process, type ProcessSpec } from "./process.ts";

export const ProcessInput = z.strictObject({
  ...processFields,
  description: descriptionText.optional().describe("What the process computes"),
  descriptions: z.record(columnName, descriptionText).optional().describe("By feature, what it means"),
  ...domainInput,
});

export async function planProcess(
  db: Session,
  definitions: Definitions,
  input: z.output<typeof ProcessInput>,
): Promise<Change<ProcessSpec>> {
  const { process } = await compileProcess(db, definitions, input);
  const described = [...byColumn(input.descriptions, process.spec.features, "the features")];
  const edits = descriptionEdits(await loadDescriptions(db), [
    [docKey(process), input.description],
    ...described.map(([feature, text]) => [docKey(process, feature), text] as const),
  ]);
  const previous = definitions.versions(process).at(-1);
  return {
    definition: process,
    notes: [...differences(previous, process), ...(previous && edits.length > 0 ? ["descriptions change"] : [])],
    async save(session, after) {
      await saveProcess(session, after, process);
      await saveDescriptions(session, edits);
    },
  };
}

export async function saveProcess(db: Session, after: Definitions, process: Process): Promise<void> {
  if (!isDraft(process)) return;
  await makeRoom(db, after, process);
  await saveDefinition(db, process);
  await refreshViews(db, after, process);
}

function differences(previous: Process | undefined, next: Process): string[] {
  if (!isDraft(next)) return [];
  const [before, after] = [previous?.spec.features ?? [], next.spec.features];
  const earlier = new Map(before.map((feature) => [feature.id, feature]));
  const groups = {
    adds: after.filter(({ id }) => !earlier.has(id)),
    redefines: after.filter(
      ({ id, shape, slot }) => earlier.has(id) && (earlier.get(id)?.shape !== shape || earlier.get(id)?.slot !== slot),
    ),
    drops: before.filter(({ id }) => !after.some((feature) => feature.id === id)),
  };
  const notes = Object.entries(groups).flatMap(([verb, features]) =>
    features.length === 0 ? [] : [`${verb} ${quoteList(features.map(({ name }) => name))}`],
  );
  return notes.length > 0 ? notes : ["no feature is computed differently"];
}

/** Refuses changes that make a circle, or that take away what a process or a snapshot reads. */
export async function checkReaders(db: Session, after: Definitions, changed: readonly Definition[]): Promise<void> {
  after.graph.inOrder(changed);
  for (const { reader, input, problem } of await brokenReaders(db, after, changed.filter(isDraft))) {
    throw new AlmanacError(
      "IN_USE",
      `This change to "${after.label(input)}" would break the ${reader.kind} "${after.label(reader)}": ${problem} Nothing was changed. Change "${after.label(reader)}" first, or both at once with: almanac apply`,
    );
  }
}

/** The direct readers of the inputs that no longer work with them. */
export async function brokenReaders(
  db: Session,
  definitions: Definitions,
  inputs: readonly Definition[],
): Promise<{ reader: Definition; input: Definition; problem: string }[]> {
  const broken = [];
  for (const input of inputs) {
    for (const reader of definitions.graph.readers(input)) {
      const problem = await problemOf(db, definitions, reader);
      if (problem !== undefined) broken.push({ reader, input, problem });
    }
  }
  return broken;
}

async function problemOf(db: Session, definitions: Definitions, reader: Definition): Promise<string | undefined> {
  if (isA(PROCESS, reader)) {
    return compileProcess(db, definitions, fieldsOf(reader)).then(
      () => undefined,
      (error: unknown) => {
        const { kind, message } = toAlmanacError(error);
        if (kind === "cancelled" || kind === "unavailable") throw error;
        return message;
      },
    );
  }
  if (!isA(DATASET, reader) || reader.spec.type !== "snapshot") return undefined;
  const lost = reader.spec.features.filter(
    ({ processId, featureId }) =>
      !definitions.byId(PROCESS, processId).spec.features.some(({ id }) => id === featureId),
  );
  return lost.length === 0 ? undefined : `It shows ${quoteList(lost.map(({ column }) => column))}.`;
}

export const processDefine = defineOperation({
  name: "process.define",
  summary: "Define features as SQL that gives one row per entity",
  description:
    "The SQL is compiled before anything is stored, and each column that is no key becomes a feature. " +
    "Defining a name again with other SQL makes a new version. Nothing is computed until process.run or process.backfill.",
  effect: "write",
  positional: ["name"],
  input: ProcessInput,
  output: z.object({
    name: z.string(),
    version: z.number(),
    status: changeOutput,
    entity: columnsOutput,
    features: columnsOutput,
    changes: z.array(z.string()),
    warnings: warningsOutput,
  }),
  examples: [
    {
      name: "spend",
      entity: ["customer_id"],
      sql: "select customer_id, sum(amount) as spend_30d from sales group by customer_id",
      lookback: "30 days",
      defaults: { spend_30d: 0 },
    },
  ],
  run: (input, { store }: StoreContext) =>
    store.write(input, async (db, definitions) => {
      const change = await planProcess(db, definitions, input);
      const { definition: process, notes } = change;
      const after = definitions.with(process);
      await checkReaders(db, after, [process]);
      await db.transaction(() => change.save(db, after));
      const { keys, features, undeclared } = process.spec;
      return {
        name: after.label(process),
        version: process.version,
        status: statusOf(change),
        entity: keys.map(({ name, type }) => ({ name, type })),
        features: features.map(({ name, type }) => ({ name, type })),
        changes: [...notes],
        warnings: undeclared.map(
          (table) =>
            `"${table}" is no source, so every run sees all of its rows. If they have times, declare it with: almanac source define`,
        ),
      };
    }),
  present: ({ name, version, status, entity, features, changes, warnings }) => [
    show.text(
      status === "unchanged"
        ? `The process ${name} is unchanged, at version ${version}.`
        : `Defined the process ${name}, version ${version}${status === "updated" ? `: ${changes.join("; ")}` : ""}.`,
    ),
    show.table(
      [
        ...entity.map((key) => ({ ...key, role: "key" })),
        ...features.map((feature) => ({ ...feature, role: "feature" })),
      ],
      ["name", "type", "role"],
    ),
    ...show.warnings(warnings),
  ],
});
