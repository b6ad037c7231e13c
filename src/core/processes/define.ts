import { z } from "zod";
import { AlmanacError, type ErrorCode, hasCode } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { show } from "../../kernel/presentation.ts";
import { byName } from "../../kernel/record.ts";
import { fold, quoteList, shellWord } from "../../kernel/text.ts";
import { type Change, statusOf } from "../catalog/change.ts";
import { type Definition, type Definitions, isA, isDraft, saveDefinition } from "../catalog/definitions.ts";
import { refreshViews } from "../datasets/views.ts";
import { temporaryWarnings } from "../dba/temporary.ts";
import { descriptionEdits, docKey, loadDescriptions, saveDescriptions } from "../docs/descriptions.ts";
import type { Session } from "../engines/engine.ts";
import { makeRoom } from "../history/values-table.ts";
import { changeOutput, columnName, columnsOutput, descriptionText, domainInput, warningsOutput } from "../schemas.ts";
import { SEGMENTS } from "../segments/segments.ts";
import { SOURCE } from "../sources/source.ts";
import { type Reads } from "../sql/binder.ts";
import { recalled } from "../sql/recall.ts";
import { sameTable, tableLabel } from "../sql/resolve.ts";
import type { StoreContext } from "../store-access.ts";
import { byColumn, compileProcess, type ProcessFields, processFields } from "./compile.ts";
import { duplicateWarnings } from "./duplicates.ts";
import { optionChanges } from "./option-changes.ts";
import { PROCESS, type Process, type ProcessSpec } from "./process.ts";
import { checkReaders } from "./readers.ts";
import { losesRewrite } from "./rewrites.ts";

export const ProcessInput = z.strictObject({
  ...processFields,
  description: descriptionText.optional().describe("What the process computes"),
  descriptions: byName(columnName, descriptionText).optional().describe("By feature, what it means"),
  ...domainInput,
});

/** Names what the process reads without a time filter, where that would carry today's rows into the past. */
function timelessWarnings(definitions: Definitions, process: Process): string[] {
  const { graph } = definitions;
  const isTimed = (read: Definition): boolean => !isA(SOURCE, read) || read.spec.time !== undefined;
  const untimed = graph.needs(process).filter((read) => ![read, ...graph.upstream(read)].some(isTimed));
  return [
    ...process.spec.undeclared.map(
      (table) =>
        `"${table}" is no source, so every run sees all of its rows. If they have times, declare it with: almanac source define`,
    ),
    ...(process.spec.temporal ? untimed : []).map(
      (source) =>
        `"${definitions.label(source)}" has no time column, so a run sees its rows as they are when that run is computed, even for a past instant. If they change over time, load dated snapshots and name their time column.`,
    ),
  ];
}

/** Under the name of a removed process, the definition continues that one's history, so it must fit it. */
export async function compileDefinition(
  db: Session,
  definitions: Definitions,
  fields: ProcessFields,
): Promise<{ process: Process; reads: Reads }> {
  const { process, query } = await compileProcess(db, definitions, fields);
  refuseFormerSources(db, definitions, query.reads);
  if (!process.followsRemoval) return { process, reads: query.reads };
  const removed = definitions.byId(PROCESS, process.id);
  const { spec, needs } = await compileProcess(db, definitions.reviving(removed), fields).then(
    (compiled) => compiled.process,
    (error: unknown) => {
      throw hasCode(error, "KEYS_CHANGED", "RULES_CHANGED") ? misfit(definitions, removed, error.code) : error;
    },
  );
  // Segments that were removed with it may have come back with other columns, by which its runs are named.
  const { segments } = removed.spec;
  if (segments !== undefined && segments === spec.segments) {
    const columnsIn = (known: Definitions): string =>
      fold(
        known
          .byId(SEGMENTS, segments)
          .spec.columns.map(({ name }) => name)
          .toSorted()
          .join(),
      );
    if (columnsIn(definitions.asOf(removed.step)) !== columnsIn(definitions))
      throw misfit(definitions, removed, "RULES_CHANGED");
  }
  return { process: definitions.draft(PROCESS, process, spec, needs), reads: query.reads };
}

function misfit(definitions: Definitions, removed: Process, code: ErrorCode): AlmanacError {
  const name = definitions.label(removed);
  const difference =
    code === "KEYS_CHANGED"
      ? `is keyed by ${quoteList(removed.spec.keys.map((key) => `${key.name} ${key.type}`))}`
      : `was made with other segments, "absent" or "validTime"`;
  return new AlmanacError(
    code,
    `The removed process "${name}" still has its history, which ${difference}. Match that to continue it, choose another name, or delete it with: almanac process remove ${shellWord(name)} --purge`,
  );
}

/** Removing a source must not open its table to processes without the time filter. */
function refuseFormerSources(db: Session, definitions: Definitions, { undeclared }: Reads): void {
  for (const source of definitions.removed().filter((definition) => isA(SOURCE, definition))) {
    const { origin, table, time, undeclared: under = [] } = source.spec;
    const tables = origin === "existing" ? [table, ...under] : under;
    const bare = undeclared.find((read) => !read.covered && tables.some((other) => sameTable(other, read.table)));
    if (!time || !bare) continue;
    throw new AlmanacError(
      "TIME_LEAK",
      `The SQL reads the table "${tableLabel(db, bare.table)}", which the removed source "${definitions.label(source)}" timed by "${time.column}", so every run would see the future. Declare it again with: almanac source define`,
    );
  }
}

/** A history's table is laid out once, by the first version. */
function layoutWarnings({ dialect }: Session, definitions: Definitions, process: Process): string[] {
  const [first] = definitions.versions(process);
  if (!dialect.laysOutHistories || !first) return [];
  const layout = ({ spec }: Process): string => {
    const index = (spec.primaryIndex ?? spec.keys.map(({ name }) => name)).map(fold);
    return `primaryIndex ${quoteList([...new Set(index)].toSorted())} and ${spec.partitionBy ? `partitionBy "${spec.partitionBy}"` : "no partitionBy"}`;
  };
  if (layout(first) === layout(process)) return [];
  return [
    `The history of "${definitions.label(process)}" keeps ${layout(first)}: these count only when a process is first defined. For another layout, define it under a new name and backfill that.`,
  ];
}

export async function planProcess(
  db: Session,
  definitions: Definitions,
  input: z.output<typeof ProcessInput>,
): Promise<Change<ProcessSpec>> {
  const { process, reads } = await compileDefinition(db, definitions, input);
  const described = [...byColumn(input.descriptions, process.spec.features, "the features")];
  const edits = descriptionEdits(await recalled(db, ["descriptions"], () => loadDescriptions(db)), [
    [docKey(process), input.description],
    ...described.map(([feature, text]) => [docKey(process, feature), text] as const),
  ]);
  const previous = definitions.versions(process).at(-1);
  const { changed, lost } = previous ? optionChanges(previous, process) : { changed: [], lost: [] };
  return {
    definition: process,
    notes: [
      ...(process.followsRemoval ? ["continues the history of the removed process"] : []),
      ...differences(previous, process),
      ...(changed.length > 0 ? [`changes ${quoteList(changed)}`] : []),
      ...(previous && edits.length > 0 ? ["descriptions change"] : []),
    ],
    warnings: [
      ...(lost.length > 0
        ? [
            `"${definitions.label(process)}" no longer has ${lost.join(", ")}: a definition replaces the one before it whole. To keep that, give it again.`,
          ]
        : []),
      ...(previous && losesRewrite(previous, process)
        ? [
            `"${definitions.label(process)}" goes back to SQL that a rewrite had replaced. To keep the rewrite, put its SQL in the definition: almanac process show ${shellWord(definitions.label(process))}`,
          ]
        : []),
      ...layoutWarnings(db, definitions, process),
      ...duplicateWarnings(definitions, process),
      ...temporaryWarnings(definitions.label(process), reads),
    ],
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

export function differences(previous: Process | undefined, next: Process): string[] {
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
      const { keys, features } = process.spec;
      return {
        name: after.label(process),
        version: process.version,
        status: statusOf(change),
        entity: keys.map(({ name, type }) => ({ name, type })),
        features: features.map(({ name, type }) => ({ name, type })),
        changes: [...notes],
        warnings: [...timelessWarnings(after, process), ...(change.warnings ?? [])],
      };
    }),
  present: ({ name, version, status, entity, features, changes, warnings }) => [
    show.text(
      status === "unchanged"
        ? `The process ${name} is unchanged, at version ${version}.`
        : `Defined the process ${name}, version ${version}${version > 1 ? `: ${changes.join("; ")}` : ""}.`,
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
