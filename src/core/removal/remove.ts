import type { PlannedStep } from "../../kernel/plan.ts";
import { plural, quoteList } from "../../kernel/text.ts";
import { domainDocKey, entityDocKey } from "../browse/entities.ts";
import { type Definition, type Definitions, isA } from "../catalog/definitions.ts";
import { recordStep, type Step } from "../catalog/steps.ts";
import { loadDescriptions, purgeDescriptions, readDocKey, saveDescriptions } from "../docs/descriptions.ts";
import type { Session } from "../engines/engine.ts";
import { RUNS } from "../history/runs.ts";
import { purgeLineage } from "../lineage/records.ts";
import { PIPELINE } from "../prep/pipeline.ts";
import { purgeFitted } from "../prep/save.ts";
import { entityOf, PROCESS } from "../processes/process.ts";
import { SOURCE_DAYS } from "../sources/digests.ts";
import { SOURCE_CURSORS } from "../sources/ingested.ts";
import { SOURCE_FILES } from "../sources/loaded-files.ts";
import { SOURCE_ROWS } from "../sources/row-marks.ts";
import { asideTablesOf, dropAsideTables } from "../sources/set-aside/tables.ts";
import { SOURCE } from "../sources/source.ts";
import { type Sql, sql, table } from "../sql/fragment.ts";
import { countRows } from "../sql/rows.ts";
import { findOwnRelation, innerNamesOf, keptName, keptTablesOf } from "../storage/holdings.ts";
import { inUse, removalGraph } from "./dependents.ts";

export interface RemovalRequest {
  /** What was asked to go, as messages name it: `the process "spend"`. */
  readonly subject: string;
  /** Those that are removed already are only purged. */
  readonly targets: readonly Definition[];
  /** Readers of a part that goes, such as a feature. Like the targets' own, they stand in the way or go too. */
  readonly users?: readonly Definition[];
  readonly purge: boolean;
  readonly cascade: boolean;
  /** What has the targets' names in the database is no longer Almanac's, and is left as it is. */
  readonly disowned?: boolean;
}

/** One thing that a removal does, and how the plan and the log tell of it. */
interface Deed {
  readonly says?: string;
  readonly perform?: () => Promise<unknown>;
}

/**
 * Plans every sort of removal, and writes nothing. The steps must be performed in order, in one transaction.
 *
 * @returns The steps, and the definitions as they leave them.
 * @throws {AlmanacError} `IN_USE` when something outside the removal depends on it, unless `cascade`.
 */
export async function planRemoval(
  db: Session,
  definitions: Definitions,
  { subject, targets, users = [], purge, cascade, disowned }: RemovalRequest,
): Promise<{ steps: PlannedStep[]; after: Definitions }> {
  const standing = targets.filter((target) => !definitions.isRemoved(target));
  const going = removalGraph(db.dialect, definitions).withDependents([...standing, ...users]);
  const dependents = going.filter((definition) => !targets.includes(definition));
  if (dependents.length > 0 && !cascade) throw inUse(definitions, subject, dependents);

  const all = [...going, ...targets.filter((target) => definitions.isRemoved(target))];
  const after = definitions.without(going);
  const surviving = [...after.everything(), ...(purge ? after.removed().filter((other) => !all.includes(other)) : [])];
  const stillDescribed = new Set(surviving.flatMap(sharedDocKeys));
  const steps: PlannedStep[] = [];
  for (const definition of all) {
    const [action, name] = [purge ? "purge" : "remove", definitions.label(definition)] as const;
    const { kind, id } = definition;
    if (!purge && definitions.isRemoved(definition)) {
      steps.push({ action: "none", kind, name, detail: "removed already; purge deletes what it stored" });
      continue;
    }
    const deeds: Deed[] =
      disowned && targets.includes(definition)
        ? []
        : await (purge ? purgeDeeds(db, definitions, definition) : removeDeeds(db, definition));
    if (isA(SOURCE, definition)) deeds.push(await asideDeed(db, definitions, definition, purge));
    const reason = subject === subjectOf(kind, name) ? [] : [`goes with ${subject}`];
    const detail = [...reason, ...deeds.flatMap(({ says }) => says ?? [])].join("; ") || undefined;
    const shared = sharedDocKeys(definition).filter((key) => !stillDescribed.has(key));
    const perform = async (): Promise<void> => {
      for (const deed of deeds) await deed.perform?.();
      const step = await recordStep(db, { action, objectId: id, detail });
      await retireDescriptions(db, definition, shared, step, purge);
    };
    steps.push({ action, kind, name, detail, perform });
  }
  return { steps, after };
}

export function subjectOf(kind: string, name: string): string {
  return `the ${kind} "${name}"`;
}

/** The keys of its domain's and its entity's descriptions, which last as long as anything uses them. */
function sharedDocKeys(definition: Definition): string[] {
  const { domain } = definition;
  const entity = isA(PROCESS, definition) ? [entityDocKey({ domain, name: entityOf(definition) })] : [];
  return [domainDocKey(domain), ...entity];
}

/** Only a process keeps its descriptions: under its name, nothing but its own history can come back. */
async function retireDescriptions(
  db: Session,
  definition: Definition,
  shared: readonly string[],
  step: Step,
  purge: boolean,
): Promise<void> {
  const isOwn = (key: string): boolean => readDocKey(key).owner === definition.id;
  if (purge) await purgeDescriptions(db, (key) => isOwn(key) || shared.includes(key));
  const keys = [...(await loadDescriptions(db)).notes.keys()];
  const ended = keys.filter((key) => shared.includes(key) || (isOwn(key) && !isA(PROCESS, definition)));
  await saveDescriptions(
    db,
    ended.map((key) => [key, ""]),
    step,
  );
}

async function removeDeeds(db: Session, definition: Definition): Promise<Deed[]> {
  if (isA(PROCESS, definition)) return [{ says: `its history of ${await runsOf(db, definition)} is kept` }];
  if (isA(PIPELINE, definition)) return [{ says: "its fitted values are kept" }];
  const own = await findOwnRelation(db, definition);
  if (!own || own.isView) return releaseName(db, definition);
  const copy = db.dialect.createTableAs(keptName(db.dialect, definition), sql`select * from ${table(own.name)}`);
  const setAside = (): Promise<number> => db.execute(copy, db.dialect.dropTable(own.name));
  return [{ says: `its table of ${await rowsOf(db, table(own.name))} is set aside`, perform: setAside }];
}

/** A source's error and warning tables go the way of its rows. */
async function asideDeed(db: Session, definitions: Definitions, { id }: Definition, purge: boolean): Promise<Deed> {
  const tables = await asideTablesOf(db, id);
  const perform = (): Promise<void> => dropAsideTables(db, id, tables, !purge);
  if (tables.length === 0) return { perform };
  const names = quoteList(tables.map((aside) => definitions.label(aside)));
  return { says: `${names} ${tables.length > 1 ? "go" : "goes"} with it`, perform };
}

async function purgeDeeds(db: Session, definitions: Definitions, definition: Definition): Promise<Deed[]> {
  const drops = innerNamesOf(db.dialect, definitions, definition).map((inner) => db.dialect.dropTable(inner));
  const deeds = [
    // After a removal, whatever has the name is someone else's.
    ...(definitions.isRemoved(definition) ? [] : await releaseName(db, definition)),
    ...(await dropKept(db, definitions, definition)),
    { perform: () => db.execute(...drops, purgeLineage(definition.id)) },
  ];
  const { id } = definition;
  if (isA(SOURCE, definition)) {
    const records = [SOURCE_DAYS, SOURCE_FILES, SOURCE_ROWS, SOURCE_CURSORS].map(
      (loads) => sql`delete from ${loads} where source_id = ${id}`,
    );
    deeds.push(
      { perform: () => db.execute(...records) },
      { perform: async () => db.dropSnapshots?.([SOURCE_ROWS.placeIn(db.dialect)]) },
    );
  }
  if (isA(PIPELINE, definition)) {
    deeds.push({
      says: "its fitted values are deleted",
      perform: () => db.execute(...purgeFitted(definitions, definition)),
    });
  }
  if (isA(PROCESS, definition)) {
    // Ids count on from the highest in the table, so a row that belongs to no process holds the place.
    const placeholder = sql`insert into ${RUNS} (run_id) select max(run_id) + 1 from ${RUNS} having count(*) > 0`;
    deeds.push({
      says: `its history of ${await runsOf(db, definition)} is deleted`,
      perform: () => db.execute(placeholder, sql`delete from ${RUNS} where process_id = ${id}`),
    });
  }
  return deeds;
}

/** Drops the table or view that Almanac made under the definition's name. */
async function releaseName(db: Session, definition: Definition): Promise<Deed[]> {
  const own = await findOwnRelation(db, definition);
  if (!own) return isA(SOURCE, definition) && definition.spec.table ? [{ says: "its table is left as it is" }] : [];
  const name = table(own.name);
  return own.isView
    ? [{ says: "its view is dropped", perform: () => db.execute(db.dialect.dropView(own.name)) }]
    : [
        {
          says: `its table of ${await rowsOf(db, name)} is deleted`,
          perform: () => db.execute(db.dialect.dropTable(own.name)),
        },
      ];
}

async function dropKept(db: Session, definitions: Definitions, definition: Definition): Promise<Required<Deed>[]> {
  const deeds = [];
  for (const { of, name } of await keptTablesOf(db, definitions, definition)) {
    deeds.push({
      says: `the table of ${await rowsOf(db, table(name))} set aside from version ${of.version} is deleted`,
      perform: () => db.execute(db.dialect.dropTable(name)),
    });
  }
  return deeds;
}

/** Deletes the rows that earlier removals set aside, and leaves what has the name now. */
export async function planKeptPurge(db: Session, definitions: Definitions, of: Definition): Promise<PlannedStep[]> {
  const subject = { kind: "table", name: definitions.label(of) };
  return (await dropKept(db, definitions, of)).map(({ says: detail, perform }) => ({
    action: "purge",
    ...subject,
    detail,
    async perform() {
      await perform();
      await recordStep(db, { action: "purge", objectId: of.id, subject, detail });
    },
  }));
}

async function rowsOf(db: Session, from: Sql): Promise<string> {
  return plural(await countRows(db, from), "row");
}

async function runsOf(db: Session, { id }: Definition): Promise<string> {
  return plural(await countRows(db, sql`${RUNS} where process_id = ${id}`), "run");
}
