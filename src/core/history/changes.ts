import { allOf, countWhere, id, type Sql, sql } from "../sql/fragment.ts";
import type { Layout } from "./values-table.ts";

/** How many entities a run gave their first values, changed, or left without any. */
export interface ChangeCounts {
  readonly appeared: number;
  readonly changed: number;
  readonly vanished: number;
}

export const NO_CHANGE: ChangeCounts = { appeared: 0, changed: 0, vanished: 0 };

/** Conditions on a table of changed entities, whose `had` and `has` are 1 where there were and are values. */
export const changeKinds: Readonly<Record<keyof ChangeCounts, Sql>> = {
  appeared: sql`had = 0`,
  changed: sql`had = 1 and has = 1`,
  vanished: sql`had = 1 and has = 0`,
};

export const COUNT_CHANGES: Sql = sql`${countWhere(changeKinds.appeared)} as appeared,
  ${countWhere(changeKinds.changed)} as changed, ${countWhere(changeKinds.vanished)} as vanished`;

/**
 * The entities that differ between two tables with one row each: keys, `had`, `has` and the new features.
 *
 * @param within - More columns that rows are matched by, and that the result has too.
 */
export function differences(layout: Layout, before: Sql, after: Sql, within: readonly string[] = []): Sql {
  const groups = within.map((name) => sql`coalesce(${id("a", name)}, ${id("b", name)}) as ${id(name)}`);
  const matches = allOf([layout.sameKeys("a", "b"), ...within.map((name) => sql`${id("a", name)} = ${id("b", name)}`)]);
  return sql`select ${[...groups, ...layout.eitherKeys("a", "b")]},
      case when b.k1 is null then 0 else 1 end as had, case when a.k1 is null then 0 else 1 end as has,
      ${layout.features("a")}
    from ${after} as a full join ${before} as b on ${matches}
    where a.k1 is null or b.k1 is null or ${layout.differs("a", "b")}`;
}
