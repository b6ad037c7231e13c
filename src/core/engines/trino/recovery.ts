import { groupBy } from "../../../kernel/collections.ts";
import { AlmanacError, hasCode, toAlmanacError } from "../../../kernel/errors.ts";
import { id, raw, type Sql, sql } from "../../sql/fragment.ts";
import type { Cluster, RunOptions } from "./cluster.ts";
import { failedAs } from "./driver/errors.ts";
import { type Entry, isRedo, isUndo, type Journal, READING, type Task, WHOLE_STORE } from "./journal.ts";

/** Each is harmless to repeat, as long as no later one has been done. */
function statementFor(task: Task): Sql {
  const target = id(...task.path);
  switch (task.kind) {
    case "write": {
      const [catalog, schema, name] = task.path;
      return task.snapshot === null
        ? sql`delete from ${target}`
        : sql`call ${id(catalog)}.system.rollback_to_snapshot(${schema}, ${name}, ${BigInt(task.snapshot)})`;
    }
    case "addColumn":
      return sql`alter table if exists ${target} drop column if exists ${id(task.column)}`;
    case "drop":
    case "scratch":
      return sql`drop ${raw(task.of)} if exists ${target}`;
    case "move":
      return sql`alter ${raw(task.of)} ${target} rename to ${id(...task.to)}`;
    case "view":
      return sql`create or replace view ${target} as ${raw(task.select)}`;
  }
}

/**
 * Takes back what one session did not commit, and finishes what it did.
 *
 * @returns Why a view could not be made, if one could not. Trying again would not help, and `dataset check` finds it.
 */
export async function settle(
  cluster: Cluster,
  journal: Journal,
  entries: readonly Entry[],
  options: RunOptions,
): Promise<AlmanacError | undefined> {
  let refused: AlmanacError | undefined;
  for (const entry of [...entries.filter(isUndo).toReversed(), ...entries.filter(isRedo)]) {
    await journal.confirmLocks();
    await cluster.run(statementFor(entry), options).catch((error: unknown) => {
      if (entry.kind === "view" && hasCode(error, "INVALID_SQL", "UNKNOWN_COLUMN", "ACCESS_DENIED")) refused ??= error;
      else if (!failedAs(error, "TABLE_NOT_FOUND", "SCHEMA_NOT_FOUND")) throw stuck(entry, toAlmanacError(error));
    });
    await journal.strike(entry);
  }
  return refused;
}

/** A table that will not go is left to the next writer, since it is in nobody's way. */
export async function discard(cluster: Cluster, journal: Journal | undefined, scratch: Task | Entry): Promise<void> {
  try {
    await cluster.run(statementFor(scratch));
    if ("id" in scratch) await journal?.strike(scratch);
  } catch (error) {
    if (!(error instanceof AlmanacError)) throw error;
  }
}

/** A writer does this first, under its locks, for every session that has died. */
export async function recover(cluster: Cluster, journal: Journal, options: RunOptions): Promise<void> {
  // Its own locks prove those dead that they would have waited for.
  const isOusted = ({ lane }: Entry): boolean =>
    lane !== READING && (lane === journal.lane || lane === WHOLE_STORE || journal.lane === WHOLE_STORE);
  const deadOwners = async (): Promise<number[]> => {
    const dead: number[] = [];
    for (const [owner, entries] of groupBy(await journal.entries(), (entry) => entry.owner))
      if (entries.some(isOusted) || !(await journal.isAlive(owner))) dead.push(owner);
    return dead;
  };
  if ((await deadOwners()).length === 0) return;
  await journal.alone(async () => {
    for (const owner of await deadOwners()) {
      const left = async (): Promise<Entry[]> => (await journal.entries()).filter((entry) => entry.owner === owner);
      if ((await left()).length === 0) continue;
      await cluster.fence(owner, options);
      // In its name, so that whoever follows stops these statements too, should this writer die as well.
      const [theirs, entries] = [cluster.as(owner), await left()];
      await settle(theirs, journal, entries, options);
      for (const entry of entries) if (entry.kind === "scratch") await discard(theirs, journal, entry);
    }
  });
}

function stuck({ id: entry, path }: Entry, error: AlmanacError): AlmanacError {
  if (error.kind === "cancelled" || error.kind === "unavailable") return error;
  return new AlmanacError(
    error.code,
    `An interrupted write to ${path.join(".")} could not be settled, so nothing else was written. ${error.message} If you put that table right by hand, delete row ${entry} of the catalog's table "journal".`,
    error.details,
  );
}
