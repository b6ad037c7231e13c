import { uniqueBy } from "../../kernel/collections.ts";
import type { Definitions } from "../catalog/definitions.ts";
import type { Session } from "../engines/engine.ts";
import type { Feature, Process } from "../processes/process.ts";
import { allOf, id, raw, Sql, sql } from "../sql/fragment.ts";

/**
 * One table holds a process's whole history: a row for each entity and period in which none of its values changed.
 *
 *   k1, k2, ...           the keys
 *   valid_from, valid_to  the period; an open one ends at END_OF_TIME
 *   written               the run that added the row
 *   closed                the run that set valid_to in place; until that run, the period was open
 *   retired               the run that took the row back, as a correction does
 *   f1, f2, ...           one column for each feature and type
 */
export function valuesTable(process: Pick<Process, "id">): Sql {
  return new Sql((dialect) => dialect.table({ schema: dialect.catalogSchema, name: `values_${process.id}` }));
}

export function keyNames({ spec }: Process): string[] {
  return spec.keys.map((_, index) => `k${index + 1}`);
}

export function slotName({ slot }: Pick<Feature, "slot">): string {
  return `f${slot}`;
}

export function sameKeys(process: Process, left: string, right: string): Sql {
  return allOf(keyNames(process).map((key) => sql`${id(left, key)} = ${id(right, key)}`));
}

/** One feature for each column that the versions have needed. */
export function slotsOf(versions: readonly Process[]): Feature[] {
  return uniqueBy(
    versions.flatMap(({ spec }) => spec.features),
    ({ slot }) => slot,
  );
}

/** Makes the table, or adds the columns that a new version needs. */
export async function makeRoom(db: Session, definitions: Definitions, process: Process): Promise<void> {
  const { dialect } = db;
  const earlier = definitions.versions(process).filter(({ version }) => version < process.version);
  const present = new Set(slotsOf(earlier).map(({ slot }) => slot));
  const added = process.spec.features
    .filter(({ slot }) => !present.has(slot))
    .map((feature) => sql`${id(slotName(feature))} ${raw(feature.type)}`);
  if (earlier.length > 0) {
    await db.execute(...added.map((column) => sql`alter table ${valuesTable(process)} add ${column}`));
    return;
  }
  const [time, run] = [raw(dialect.types.timestamp), raw(dialect.types.integer)];
  const keys = keyNames(process).map((key, index) => sql`${id(key)} ${raw(process.spec.keys[index]?.type ?? "")}`);
  const period = sql`valid_from ${time}, valid_to ${time}, written ${run}, closed ${run}, retired ${run}`;
  const name = { schema: dialect.catalogSchema, name: `values_${process.id}` };
  await db.execute(dialect.createTable(name, [...keys, period, ...added]));
}
