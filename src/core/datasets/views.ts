import { AlmanacError, required } from "../../kernel/errors.ts";
import { sameName } from "../../kernel/text.ts";
import { parseInstant } from "../../kernel/time.ts";
import { CALENDAR, instantsOf } from "../calendars/calendar.ts";
import { type Definition, type Definitions, isA, isDraft } from "../catalog/definitions.ts";
import { findColumn, type QualifiedName } from "../catalog/names.ts";
import type { RowSource, Session } from "../engines/engine.ts";
import type { Layout } from "../history/values-table.ts";
import { preparedSelect } from "../prep/prepared-rows.ts";
import { type Key, PROCESS } from "../processes/process.ts";
import type { Source } from "../sources/source.ts";
import { bindQuery, selectAllFrom } from "../sql/binder.ts";
import { compileBindings } from "../sql/bindings.ts";
import { allOf, id, instant, join, type Sql, sql } from "../sql/fragment.ts";
import { DATASET, type Dataset, isView } from "./dataset.ts";
import { historySelect } from "./history-view.ts";
import { splitOffset } from "./offset.ts";
import type { SelectedFeature } from "./requested.ts";
import { type Anchor, entityColumns, keyIndex, keysOf, Selection } from "./selection.ts";

export function selectedIn(definitions: Definitions, { spec }: Dataset): SelectedFeature[] {
  return spec.features.map(({ processId, featureId, column, offset }) => {
    const process = definitions.byId(PROCESS, processId);
    const feature = required(
      process.spec.features.find(({ id: own }) => own === featureId),
      `the feature behind ${column}`,
    );
    return { process, feature, column, offset: offset === undefined ? undefined : splitOffset(`_${offset}`)?.offset };
  });
}

/** The whole of the table that a snapshot adds features to, and the sources that it stands on. */
export async function rowsOnto(
  db: Session,
  definitions: Definitions,
  onto: string,
  self: QualifiedName,
): Promise<RowSource & { sources: Source[] }> {
  const { reads, render } = await bindQuery(db, definitions, selectAllFrom(db, onto), self);
  if ([reads.processes, reads.datasets, reads.calendars, reads.segments].some(({ size }) => size > 0)) {
    throw new AlmanacError(
      "INVALID_DEFINITION",
      `"onto" must be a source, or a table or view of the database, which "${onto}" is not.`,
    );
  }
  if ([...reads.sources].some(({ spec }) => spec.folder)) {
    throw new AlmanacError(
      "INVALID_DEFINITION",
      `"${onto}" is read from a folder, which a view in the database cannot reach. Load its files, or use it as the spine of a join.`,
    );
  }
  const select = render({ ...compileBindings(db.dialect), window: () => undefined });
  return { select, columns: await db.describe(select), sources: [...reads.sources] };
}

/** The position of the column that holds a key. */
export function keyPosition(
  { columns }: RowSource,
  mapping: Readonly<Record<string, string>> | undefined,
  key: Key,
): number {
  const name = Object.entries(mapping ?? {}).find(([own]) => sameName(own, key.name))?.[1] ?? key.name;
  return columns.indexOf(
    findColumn(
      columns,
      name,
      `the table of "onto"`,
      `Map the key to its column with "keys", as in ${key.name}=column.`,
    ),
  );
}

async function timeOf(db: Session, definitions: Definitions, { spec }: Dataset): Promise<Sql> {
  if (spec.calendar === undefined)
    return spec.at === undefined ? db.dialect.currentInstant : instant(parseInstant(spec.at));
  const calendar = definitions.byId(CALENDAR, spec.calendar);
  return instant(required((await instantsOf(db, calendar))[calendar.spec.cursor - 1], "the instant at the cursor"));
}

/** Plain SQL over the tables of values, so that any tool can read the view, and new runs show in it at once. */
export async function viewSelect(db: Session, definitions: Definitions, dataset: Dataset): Promise<Sql> {
  if (dataset.spec.type === "prepared view") return preparedSelect(db, definitions, dataset);
  const selection = await Selection.open(db, definitions, selectedIn(definitions, dataset), "live");
  const { window, onto, keys: mapping } = dataset.spec;
  const [keys, inner] = [keysOf(selection.features), dataset.spec.join === "inner"];
  if (window) return historySelect(db.dialect, selection, keys, window, inner);
  const time = await timeOf(db, definitions, dataset);

  if (onto !== undefined) {
    const rows = await rowsOnto(db, definitions, onto, dataset);
    const columnOf = (key: Key): RowSource["columns"][number] =>
      required(rows.columns[keyPosition(rows, mapping, key)], "a column");
    const anchor: Anchor = { time, key: (key) => ({ value: id("e", columnOf(key).name), type: columnOf(key).type }) };
    const found = allOf(inner ? selection.participants.map(({ alias }) => sql`${id(alias, "k1")} is not null`) : []);
    return sql`select ${rows.columns.map(({ name }) => id("e", name))}, ${selection.values(anchor)}
      from (${rows.select}) as e ${selection.joins(anchor)} where ${found}`;
  }
  return snapshotSelect(selection, keys, time, inner);
}

/** One row for each entity that any process has at that time or, with `inner`, that all have. */
export function snapshotSelect(selection: Selection, keys: readonly Key[], time: Sql, inner: boolean): Sql {
  const anchor: Anchor = { time, key: (key) => ({ value: id("e", `e${keyIndex(keys, key)}`), type: key.type }) };
  const present = selection.participants.map(
    ({ reader, holds }) =>
      sql`select ${entityColumns(selection, keys, reader, "v")} from ${reader.rows} as v where ${holds("v", anchor)}`,
  );
  const keyColumns = keys.map((key) => sql`${anchor.key(key).value} as ${id(key.name)}`);
  return sql`select ${keyColumns}, ${selection.values(anchor)}
    from (${join(present, inner ? " intersect " : " union ")}) as e ${selection.joins(anchor)}`;
}

export async function createView(db: Session, definitions: Definitions, dataset: Dataset): Promise<void> {
  const { table } = dataset.spec;
  await db.execute(
    ...db.dialect.ensureSchema(table.schema),
    ...db.dialect.replaceView(table, await viewSelect(db, definitions, dataset)),
  );
}

/** Rewrites the views that read a process or a calendar, since their SQL holds its columns, types, defaults or cursor. */
export async function refreshViews(db: Session, definitions: Definitions, changed: Definition): Promise<void> {
  for (const reader of definitions.graph.readers(changed)) {
    if (isA(DATASET, reader) && isView(reader) && !isDraft(reader)) await createView(db, definitions, reader);
  }
}

/** A view's column types follow the runs that stand. */
export async function refreshRetyped(db: Session, definitions: Definitions, { process, slots }: Layout): Promise<void> {
  if (slots.length === new Set(slots.map((slot) => slot.id)).size) return;
  await db.transaction(async () => {
    // Another process's runs may be rewriting the same view.
    await db.serialize();
    await refreshViews(db, definitions, process);
  });
}
