import type { Dialect } from "../engines/dialect.ts";
import { allOf, cast, id, type Sql, sql } from "../sql/fragment.ts";

/** Rows that each ask for one entity at one instant. */
export interface Askers {
  /** Their table, with its alias. */
  readonly from: Sql;
  /** Tells them apart, from 1 up. */
  readonly position: Sql;
  /** In the types of the stored keys. */
  readonly keys: readonly Sql[];
  readonly time: Sql;
}

/**
 * Finds by sorting the one period that could hold for each row: its entity's last to start by its time. A range join
 * finds that by trying all the entity's periods. This only narrows a join, and `holds` still decides.
 *
 * @param starts - A query for the keys and `valid_from` of periods that do not overlap.
 * @returns A join to put after `from`, which gives `valid_from` under `alias`.
 */
export function joinNearestStart(dialect: Dialect, askers: Askers, starts: Sql, alias: string): Sql {
  const { from, position, keys, time } = askers;
  const names = keys.map((_, index) => id(`k${index + 1}`));
  if (dialect.hasAsOfJoin) {
    const sameEntity = allOf(keys.map((key, index) => sql`${id(alias, `k${index + 1}`)} = ${key}`));
    return sql`asof left join (${starts}) as ${id(alias)} on ${sameEntity} and ${time} >= ${id(alias, "valid_from")}`;
  }
  const { integer, timestamp } = dialect.types;
  const events = sql`select ${names}, valid_from as t, ${cast(0, integer)} as asker, valid_from from (${starts}) as starts
    union all select ${keys}, ${time}, ${position}, ${cast(null, timestamp)} from ${from}`;
  const latest = sql`max(valid_from) over (partition by ${names} order by t, asker rows between unbounded preceding and current row)`;
  return sql`left join (
      select * from (select asker, ${latest} as valid_from from (${events}) as events) as walked where asker > 0
    ) as ${id(alias)} on ${id(alias, "asker")} = ${position}`;
}
