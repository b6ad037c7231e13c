import { sameName } from "../../kernel/text.ts";
import { type Definitions, isA } from "../catalog/definitions.ts";
import type { TableName } from "../engines/dialect.ts";
import type { Session } from "../engines/engine.ts";
import { SOURCE_ROWS } from "../sources/row-marks.ts";
import { ASIDE_KEPT, asideTablesOf, placeOf } from "../sources/set-aside/tables.ts";
import { SOURCE, type Source } from "../sources/source.ts";
import { type Sql, sql, table } from "../sql/fragment.ts";
import { selectRows } from "../sql/rows.ts";
import { findOwnRelation } from "../storage/holdings.ts";
import type { Traces } from "./erase-traces.ts";
import type { ErasedKey } from "./erased-key.ts";

/** Those whose rows may hold the key, removed ones too. */
export function loadedSourcesOf(definitions: Definitions, key: ErasedKey): Source[] {
  const mayHoldKey = (source: Source): boolean => {
    const readers = definitions.isRemoved(source) ? [source] : definitions.graph.withDependents([source]);
    const isKeyed = key.columns.every((column) => source.spec.columns.some(({ name }) => sameName(name, column)));
    return (
      (isKeyed && key.processes.some(({ domain }) => sameName(domain, source.domain))) ||
      key.processes.some(({ needs }) => readers.some(({ id }) => needs.includes(id)))
    );
  };
  return definitions
    .unpurged()
    .filter((definition) => isA(SOURCE, definition))
    .filter((source) => source.spec.origin === "loaded" && mayHoldKey(source));
}

/** Every table from which a later load of one of these may have deleted rows. */
export async function tablesOfLoads(
  db: Session,
  definitions: Definitions,
  sources: readonly Source[],
): Promise<TableName[]> {
  const tables = sources.length > 0 ? [SOURCE_ROWS.placeIn(db.dialect)] : [];
  for (const source of sources.filter((one) => !definitions.isRemoved(one))) {
    const own = await findOwnRelation(db, source);
    if (own) tables.push(own.name);
    for (const aside of await asideTablesOf(db, source.id)) tables.push(placeOf(db, aside));
  }
  return tables;
}

/**
 * The rows that loads set aside and that quote the key, each as a table and a condition. A bad row has no columns to go
 * by, so the key counts wherever it stands as a word of its own.
 */
export async function setAsidePlaces(
  db: Session,
  definitions: Definitions,
  sources: readonly Source[],
  traces: Traces,
): Promise<{ name: string; rows: Sql }[]> {
  const places = [];
  const text = db.dialect.comparable(sql`raw`);
  for (const source of sources) {
    const tables = [
      ...(await asideTablesOf(db, source.id)).map((aside) => ({
        name: definitions.label(aside),
        all: sql`${table(placeOf(db, aside))} where 1 = 1`,
      })),
      { name: definitions.label(source), all: sql`${ASIDE_KEPT} where source_id = ${source.id}` },
    ];
    for (const { name, all } of tables) {
      const found = await selectRows<{ raw: string }>(
        db,
        sql`select distinct ${text} as raw from ${all} and ${traces.mayBeIn(text)}`,
      );
      const texts = found.map(({ raw }) => raw).filter((raw) => traces.isInRow(raw));
      if (texts.length > 0) places.push({ name, rows: sql`${all} and ${text} in (${texts})` });
    }
  }
  return places;
}
