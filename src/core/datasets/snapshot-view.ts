import { required } from "../../kernel/errors.ts";
import { parseInstant } from "../../kernel/time.ts";
import { type Definitions, isA, isDraft } from "../catalog/definitions.ts";
import type { Session } from "../engines/engine.ts";
import type { Layout } from "../history/values-table.ts";
import { PROCESS, type Process } from "../processes/process.ts";
import { id, instant, join, type Sql, sql } from "../sql/fragment.ts";
import { DATASET, type Dataset } from "./dataset.ts";
import { type Anchor, keyIndex, keysOf, type SelectedFeature, Selection } from "./selection.ts";

function selectedIn(definitions: Definitions, { spec }: Dataset): SelectedFeature[] {
  return spec.features.map(({ processId, featureId, column }) => {
    const process = definitions.byId(PROCESS, processId);
    const feature = process.spec.features.find((candidate) => candidate.id === featureId);
    return { process, feature: required(feature, `the feature behind ${column}`), column };
  });
}

/** Plain SQL over the tables of values, so that any tool can read the view, and new runs show in it at once. */
export async function snapshotSelect(db: Session, definitions: Definitions, dataset: Dataset): Promise<Sql> {
  const selection = await Selection.open(db, definitions, selectedIn(definitions, dataset), "live");
  const { at, join: joinKind } = dataset.spec;
  const time = at === undefined ? db.dialect.currentInstant : instant(parseInstant(at));
  const keys = keysOf(selection.features);
  const present = selection.participants.map(({ reader }) => {
    const own = keys.map(
      (key, index) => sql`${id("v", `k${keyIndex(reader.process.spec.keys, key) + 1}`)} as ${id(`e${index}`)}`,
    );
    return sql`select ${own} from ${reader.rows} as v where ${reader.holds("v", time)}`;
  });
  const entities = join(present, joinKind === "inner" ? " intersect " : " union ");
  const anchor: Anchor = { time, key: (key) => ({ value: id("e", `e${keyIndex(keys, key)}`), type: key.type }) };
  const keyColumns = keys.map((key) => sql`${anchor.key(key).value} as ${id(key.name)}`);
  return sql`select ${keyColumns}, ${selection.values(anchor)} from (${entities}) as e ${selection.joins(anchor)}`;
}

export async function createView(db: Session, definitions: Definitions, dataset: Dataset): Promise<void> {
  const { table } = dataset.spec;
  await db.execute(
    ...db.dialect.ensureSchema(table.schema),
    ...db.dialect.replaceView(table, await snapshotSelect(db, definitions, dataset)),
  );
}

/** Rewrites the stored snapshots of a process, whose SQL holds its columns, types and defaults. */
export async function refreshViews(db: Session, definitions: Definitions, process: Process): Promise<void> {
  for (const reader of definitions.graph.readers(process)) {
    if (!isA(DATASET, reader) || reader.spec.type !== "snapshot" || isDraft(reader)) continue;
    await createView(db, definitions, reader);
  }
}

/** A view's column types follow the runs that stand. */
export async function refreshRetyped(db: Session, definitions: Definitions, { process, slots }: Layout): Promise<void> {
  if (slots.length === new Set(slots.map(({ id }) => id)).size) return;
  await db.transaction(async () => {
    // Another process's runs may be rewriting the same view.
    await db.serialize();
    await refreshViews(db, definitions, process);
  });
}
