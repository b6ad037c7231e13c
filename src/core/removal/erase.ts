import { z } from "zod";
import { dropResults } from "../../kernel/hand-over.ts";
import { removeJob } from "../../kernel/jobs.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { confirmInput, type PlannedStep, PlanResult, presentPlan } from "../../kernel/plan.ts";
import { show } from "../../kernel/presentation.ts";
import { byName } from "../../kernel/record.ts";
import { plural, quoteList, sameName } from "../../kernel/text.ts";
import { REPORTS, SEALED, THREADS } from "../../kernel/working-state.ts";
import { listFields, onlyDomain } from "../browse/view.ts";
import { type Definitions, isA } from "../catalog/definitions.ts";
import { recordStep } from "../catalog/steps.ts";
import { DATASET, type Dataset } from "../datasets/dataset.ts";
import { keyValue } from "../datasets/selection.ts";
import type { TableName } from "../engines/dialect.ts";
import type { Session } from "../engines/engine.ts";
import { pipelinesHolding } from "../prep/catalog/erase.ts";
import { mayBeEncoded } from "../prep/pipeline.ts";
import { columnName, scalar } from "../schemas.ts";
import { SEGMENTS, segmentsOf } from "../segments/segments.ts";
import { allOf, anyOf, id, type Sql, sql, table } from "../sql/fragment.ts";
import { countRows } from "../sql/rows.ts";
import { findOwnRelation, innerNamesOf, isReadable, keptTablesOf } from "../storage/holdings.ts";
import type { StoreContext } from "../store-access.ts";
import { adminOnConfirm, confirmWhole, sessionFor } from "./confirmed.ts";
import { loadedSourcesOf, setAsidePlaces, tablesOfLoads } from "./erase-set-aside.ts";
import { Traces } from "./erase-traces.ts";
import { ErasedKey } from "./erased-key.ts";

const NEVER_REACHED = [
  "Source rows are not erased, and a later run would compute the key again from them. Delete it there too.",
  "Files that were exported, and SQL, descriptions or features of other entities that quote the key, stay as they are.",
  "The engine may hold the old bytes in free pages and in its logs until they are written over, and so do backups.",
];

const IN_SNAPSHOTS =
  "Iceberg keeps the rows that you delete from a source in its snapshots. For a loaded source, repeat this erasure afterwards; for another, expire them. The cluster's query history quotes the key.";

const EraseInput = z.strictObject({
  entity: z.string().min(1).max(2048).describe("The key columns, such as customer_id or product+shop"),
  key: byName(columnName, scalar).describe("The one key, as column to value"),
  ...confirmInput,
  domain: listFields.domain,
});
type EraseInput = z.output<typeof EraseInput>;

const Erased = z.object({
  kind: z.enum(["values", "statements", "dataset", "setAside", "runs", "jobs"]),
  name: z.string(),
  rows: z.number(),
});

interface Place extends Omit<z.infer<typeof Erased>, "rows"> {
  readonly table: TableName;
  /** The table, and the condition that picks the key's rows. */
  readonly rows: Sql;
}

async function historyPlaces(db: Session, definitions: Definitions, key: ErasedKey): Promise<Place[]> {
  const places: Place[] = [];
  for (const process of key.processes.filter((candidate) => !definitions.isPurged(candidate))) {
    for (const [index, inner] of innerNamesOf(db.dialect, definitions, process).entries()) {
      if (!(await isReadable(db, table(inner)))) continue;
      const kind = index === 0 ? "values" : "statements";
      const rows = sql`${table(inner)} where ${key.inHistoryOf(process)}`;
      places.push({ kind, name: definitions.label(process), table: inner, rows });
    }
  }
  return places;
}

/** Those that stand, and those that a removal has set aside. */
async function trainingSets(db: Session, definitions: Definitions): Promise<{ of: Dataset; name: TableName }[]> {
  const tables = [];
  for (const dataset of definitions.unpurged().filter((definition) => isA(DATASET, definition))) {
    const own = definitions.isRemoved(dataset) ? undefined : await findOwnRelation(db, dataset);
    if (own?.isView === false) tables.push({ of: dataset, name: own.name });
    tables.push(...(await keptTablesOf(db, definitions, dataset)));
  }
  return tables;
}

/** A training set's key column is the spine's, so it matches as it did in the join: by its name, and converted. */
async function datasetPlaces(
  db: Session,
  definitions: Definitions,
  key: ErasedKey,
): Promise<{ places: Place[]; missed: string[] }> {
  const [places, missed]: [Place[], string[]] = [[], []];
  for (const { of, name } of await trainingSets(db, definitions)) {
    // A spine need not read any process, but it knows its entity.
    const labelled = key.labelsIn(of);
    const process = key.processes.find((candidate) => labelled || of.needs.includes(candidate.id));
    if (!process) continue;
    const keys = key.keysIn(process);
    const stored = await db.describe(sql`select * from ${table(name)}`);
    // A key that a pipeline has encoded would match another entity's rows.
    const plain = stored.filter((column) => !mayBeEncoded(definitions, of.spec, column.name));
    const matches = keys.map((column) => {
      const wanted = Object.entries(of.spec.keys ?? {}).find(([own]) => sameName(own, column.name))?.[1] ?? column.name;
      return plain
        .filter((candidate) => sameName(wanted, candidate.name))
        .map(
          ({ name: found, type }) =>
            sql`${keyValue(db.dialect, { value: id(found), type }, column)} = ${key.stored(column)}`,
        );
    });
    const label = definitions.label(of);
    if (matches.every((found) => found.length > 0)) {
      places.push({
        kind: "dataset",
        name: label,
        table: name,
        rows: sql`${table(name)} where ${allOf(matches.map(anyOf))}`,
      });
    } else {
      missed.push(
        `The training set "${label}" no longer has the column of ${quoteList(key.columns)}, or a pipeline may have changed it, so it is not erased. Remove it with: almanac dataset remove --purge`,
      );
    }
  }
  return { places, missed };
}

async function segmentsListing(db: Session, definitions: Definitions, traces: Traces): Promise<string[]> {
  const notes = [];
  for (const segments of definitions.unpurged().filter((definition) => isA(SEGMENTS, definition))) {
    if (!(await segmentsOf(db, segments)).some(({ key }) => traces.isSegment(key))) continue;
    notes.push(
      `The segments "${definitions.label(segments)}" list the key, so a later run would compute it again. Drop it with: almanac segments prune --segment`,
    );
  }
  return notes;
}

const EraseOutput = PlanResult.extend({
  tables: z.array(Erased).describe("How many rows of each hold or quote the key"),
  notReached: z.array(z.string()).describe("Where the key may still be"),
});

async function erase(
  db: Session,
  definitions: Definitions,
  input: EraseInput,
  context: StoreContext,
): Promise<z.output<typeof EraseOutput>> {
  const key = new ErasedKey(db.dialect, definitions, input, onlyDomain(input.domain, context));
  await key.check(db);
  const datasets = await datasetPlaces(db, definitions, key);
  const spellings = await key.spellings(db);
  const traces = new Traces(spellings, key.processes);

  const sources = loadedSourcesOf(definitions, key);
  const asides = (await setAsidePlaces(db, definitions, sources, traces)).map((place) => ({
    kind: "setAside" as const,
    ...place,
  }));
  const stored = [...(await historyPlaces(db, definitions, key)), ...datasets.places];

  const found: (z.infer<typeof Erased> & { perform?: () => Promise<unknown> })[] = [];
  for (const { kind, name, rows } of [...stored, ...asides]) {
    found.push({ kind, name, rows: await countRows(db, rows), perform: () => db.execute(sql`delete from ${rows}`) });
  }
  const [runs, jobs] = [await traces.inRunLog(db), await traces.inJobs(context.state)];
  found.push(
    { kind: "runs", name: "run log", rows: runs.count, perform: () => db.execute(...runs.statements) },
    { kind: "jobs", name: "job records", rows: jobs.length },
  );
  const steps = found.map(({ rows, ...place }): PlannedStep => {
    return { ...place, action: rows > 0 ? "purge" : "none", detail: plural(rows, "row") };
  });
  const counts = found
    .filter(({ rows }) => rows > 0)
    .map(({ kind, name, rows }) => `${name} (${kind}): ${plural(rows, "row")}`);
  const detail = `one key; ${counts.join(", ") || "nothing held it"}`;
  const notReached = [
    ...datasets.missed,
    ...(await segmentsListing(db, definitions, traces)),
    ...(await pipelinesHolding(db, definitions, spellings)),
    ...NEVER_REACHED,
    ...(db.dropSnapshots ? [IN_SNAPSHOTS] : []),
  ];

  const result = await db.transaction(async () => {
    if (input.confirm) {
      await recordStep(db, { action: "erase", subject: { kind: "entity", name: input.entity }, detail });
      // A table that has lost the key already, or whose write of it was rolled back, still has it in a snapshot.
      await db.dropSnapshots?.([
        ...stored.map((place) => place.table),
        ...(await tablesOfLoads(db, definitions, sources)),
      ]);
    }
    return confirmWhole(db, steps, input.confirm, context);
  });
  // Working state is outside the transaction, so it goes only once that has landed.
  for (const job of input.confirm ? jobs : []) await removeJob(context.state, job);
  if (input.confirm) {
    await dropResults(context.state);
    // A question, an answer or a counterexample can quote the key in any words, and sealed records cannot be searched.
    for (const collection of [THREADS, REPORTS, SEALED]) {
      for (const key of await context.state.keys(collection)) await context.state.remove(collection, key);
    }
  }
  return { ...result, tables: found.map(({ kind, name, rows }) => ({ kind, name, rows })), notReached };
}

export const entityErase = defineOperation({
  name: "entity.erase",
  summary: "Delete one key from all history, for good",
  description:
    "It leaves every process whose keys include the entity's, removed ones too, and their training sets; no knownAt " +
    "sees it again. Source rows, exported files and backups are not reached. It only counts the rows until confirmed.",
  ...adminOnConfirm,
  positional: ["entity"],
  input: EraseInput,
  output: EraseOutput,
  examples: [
    { entity: "customer_id", key: { customer_id: 17850 } },
    { entity: "customer_id", key: { customer_id: 17850 }, confirm: true },
  ],
  run: (input, context: StoreContext) =>
    sessionFor(input.confirm, context)(input, (db, definitions) => erase(db, definitions, input, context)),
  present: (result) => [...presentPlan(result), ...show.warnings(result.notReached)],
});
