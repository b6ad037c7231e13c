import { uniqueBy } from "../../kernel/collections.ts";
import { AlmanacError } from "../../kernel/errors.ts";
import type { Definitions } from "../catalog/definitions.ts";
import { recordSteps, STEPS } from "../catalog/steps.ts";
import type { Session } from "../engines/engine.ts";
import { sql } from "../sql/fragment.ts";
import { tableLabel } from "../sql/resolve.ts";
import { selectRow } from "../sql/rows.ts";
import { Untraceable } from "./database.ts";
import { Lineage } from "./graph.ts";
import type { Node } from "./node.ts";
import {
  forgetOutlines,
  insertRecords,
  type LineageRecord,
  lastSightings,
  loadRelationRecords,
  outlineRecord,
  relationKey,
  relationRecord,
} from "./records.ts";

export interface Noticed {
  readonly kind: string;
  readonly name: string;
  readonly change: string;
}

/** A node, and the tables and views that it reads with no definition in between. */
async function withRelations(lineage: Lineage, node: Node): Promise<Node[]> {
  const reached = new Set([node]);
  for (const next of reached)
    for (const input of (await lineage.trace(next)).inputs) if (input.relation && !input.definition) reached.add(input);
  return [...reached];
}

/**
 * Stores what the lineage of these nodes stands on. What another tool has changed gets a step, so that the log tells of it.
 *
 * @param occasion - On a `rebuild`, a relation that is seen for the first time gets a step too; on a `full rebuild`, so
 *   does one that is gone.
 */
export async function recordLineage(
  db: Session,
  lineage: Lineage,
  nodes: readonly Node[],
  occasion: "definition" | "rebuild" | "full rebuild",
): Promise<Noticed[]> {
  const earlier = await loadRelationRecords(db);
  const sightings = lastSightings(earlier);
  const held = new Set(earlier.map(({ owner, subject }) => `${owner} ${subject}`));
  const records: LineageRecord[] = [];
  const noticed = new Map<string, Noticed>();
  const covered = new Set<Node>();
  // A view that a definition reads is recorded for that definition, and so goes when it is purged.
  for (const node of nodes.toSorted((a, b) => Number(!a.definition) - Number(!b.definition))) {
    if (!node.definition && covered.has(node)) continue;
    const owner = node.definition?.id ?? null;
    for (const part of await withRelations(lineage, node)) {
      covered.add(part);
      for (const text of (await lineage.trace(part)).texts) {
        const outline = await lineage.outline(text);
        if (!(outline instanceof Untraceable)) records.push(outlineRecord(owner, text, outline));
      }
      const { relation, kind, name } = part;
      if (!relation) continue;
      const key = relationKey(relation);
      const isNew = !sightings.has(key);
      const change = isNew && occasion !== "definition" ? "is recorded for the first time" : lineage.changeOf(part);
      if (change) noticed.set(key, { kind, name, change });
      // Each version records its own views, which tells them from those that only an earlier version read.
      const isHeld = held.has(`${owner} ${key}`) && !(occasion === "definition" && relation.definition !== undefined);
      if (isNew || change || !isHeld) records.push(relationRecord(owner, relation, relation));
    }
  }
  for (const [key, seen] of occasion === "full rebuild" ? sightings : []) {
    if (await db.relation(seen)) continue;
    const kind = seen.definition === undefined ? "table" : "view";
    noticed.set(key, { kind, name: tableLabel(db, seen), change: "was dropped outside Almanac" });
    records.push(
      ...earlier.filter(({ subject }) => subject === key).map(({ owner }) => relationRecord(owner, seen, null)),
    );
  }

  const fresh = uniqueBy(records, ({ owner, subject }) => `${owner} ${subject}`);
  const steps = [...noticed.values()].map(({ change, ...subject }) => ({
    action: "trace" as const,
    subject,
    detail: change,
  }));
  if (fresh.length === 0) return [];
  await db.transaction(async () => {
    const { last } = await selectRow<{ last: number }>(db, sql`select coalesce(max(step), 0) as "last" from ${STEPS}`);
    const taken = steps.length > 0 ? await recordSteps(db, steps) : [];
    // What a definition reads is known from that definition's own step on.
    const stepOf = (owner: number | null): number | undefined =>
      occasion === "definition" && owner !== null ? lineage.definitions.latest(owner)?.step : taken[0]?.step;
    const dated = fresh.map((record) => ({ ...record, step: stepOf(record.owner) ?? last }));
    await db.execute(...forgetOutlines(fresh), ...insertRecords(dated));
  });
  return [...noticed.values()];
}

/**
 * Records the lineage of all that a write has defined. That write has landed, and reads work out whatever was not
 * recorded, so a failure here must not undo its success.
 */
export async function recordNewDefinitions(db: Session, before: Definitions): Promise<void> {
  try {
    const after = await before.caughtUp(db);
    if (after.lastStep === before.lastStep) return;
    const lineage = await Lineage.open(db, after, { afresh: true });
    const nodes: Node[] = [];
    for (const definition of after.everything()) {
      if (definition.step > before.lastStep) nodes.push(await lineage.nodeOf(definition));
    }
    await recordLineage(db, lineage, nodes, "definition");
  } catch (error) {
    if (!(error instanceof AlmanacError)) throw error;
  }
}
