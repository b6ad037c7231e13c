import type { Session, Value } from "../engines/engine.ts";
import { changeKinds } from "../history/changes.ts";
import type { Rewrite } from "../history/rewrite.ts";
import { type Layout, slotName } from "../history/values-table.ts";
import { id, sql } from "../sql/fragment.ts";

const EXAMPLES = 3;
const FEATURES_SHOWN = 8;

/** A few entities of each kind of change, with their values before and after at the first time that differs. */
export async function examplesOf(
  db: Session,
  layout: Layout,
  { counts, changed, before, after }: Rewrite,
): Promise<Record<string, Value>[]> {
  const { keys, features } = layout.process.spec;
  const examples: Record<string, Value>[] = [];
  for (const kind of (["appeared", "changed", "vanished"] as const).filter((name) => counts[name] > 0)) {
    const chosen = db.dialect.firstRows(
      sql`select * from ${changed} where ${changeKinds[kind]} order by ${layout.keys()}`,
      EXAMPLES,
    );
    const [old, fresh] = ["o", "n"].map((alias) => ({
      on: sql`${layout.sameKeys(alias, "c")} and ${id(alias, "valid_from")} <= c.since and ${id(alias, "valid_to")} > c.since`,
      values: [id(alias, "k1"), ...features.map((feature) => id(alias, slotName(feature)))],
    }));
    const { rows } = await db.query(
      sql`select ${layout.keys("c")}, ${old?.values ?? []}, ${fresh?.values ?? []} from (${chosen}) as c
        left join ${before} as o on ${old?.on ?? null} left join ${after} as n on ${fresh?.on ?? null} order by ${layout.keys("c")}`,
    );
    for (const row of rows) {
      const [was = [], is = []] = [0, 1].map((side) => row.slice(keys.length + side * (features.length + 1)));
      const differing = features
        .map(({ name }, index) => ({ name, index }))
        .filter(({ index }) => JSON.stringify(was[index + 1]) !== JSON.stringify(is[index + 1]));
      const side = (values: Value[]): Value =>
        values[0] === null
          ? null
          : Object.fromEntries(
              differing.slice(0, FEATURES_SHOWN).map(({ name, index }) => [name, values[index + 1] ?? null]),
            );
      const key = Object.fromEntries(keys.map(({ name }, index) => [name, row[index] ?? null]));
      examples.push({ change: kind, key, before: side(was), after: side(is) });
    }
  }
  return examples;
}
