import { END_OF_TIME } from "../../kernel/time.ts";
import type { Session } from "../engines/engine.ts";
import { id, instant, integer, join, nothing, type Sql, sql } from "../sql/fragment.ts";
import { selectRows } from "../sql/rows.ts";
import { type ChangeCounts, COUNT_CHANGES, differences, NO_CHANGE } from "./changes.ts";
import { type Outcome, publish } from "./publish.ts";
import type { Run } from "./runs.ts";
import type { Layout } from "./values-table.ts";

export const CHANGES = "almanac_changes";

export type Appended = Omit<Outcome, "counts" | "touched">;

/** The instant of the run at position `n`. */
export function instantOf(runs: readonly Appended[], n: Sql): Sql {
  const cases = runs.map(({ at }, index) => sql`when ${index} then ${instant(at)}`);
  return sql`case ${n} ${join(cases, " ")} end`;
}

/**
 * The common write: runs that each give the whole truth, and come after all others. Any number are compared and
 * written together, leaving exactly the rows that they would have left one by one.
 *
 * @param rows - A table with one row for each entity of each run, whose position among `runs` is `n`.
 */
export async function appendRuns(
  db: Session,
  layout: Layout,
  runs: readonly Appended[],
  rows: Sql,
): Promise<(Run & ChangeCounts)[]> {
  const [keys, features, open] = [layout.keys(), layout.features(), instant(END_OF_TIME)];
  const repeats = runs.length > 1;
  const ofEarlierRuns = sql`union all select n + 1, ${keys}, ${features} from ${rows} as r where n < ${runs.length - 1}`;
  const before = sql`(select ${integer(0)} as n, ${keys}, ${features} from ${layout.current(sql`valid_to = ${open}`)} as v
    ${repeats ? ofEarlierRuns : nothing})`;
  await db.stage(CHANGES, differences(layout, before, rows, ["n"]));
  const counted = await selectRows<ChangeCounts & { n: number }>(
    db,
    sql`select n, ${COUNT_CHANGES} from ${id(CHANGES)} group by n`,
  );
  const countsOf = new Map(counted.map(({ n, ...counts }) => [n, counts]));
  const outcomes = runs.map((run, n) => ({
    ...run,
    counts: countsOf.get(n) ?? NO_CHANGE,
    touched: countsOf.has(n) ? { from: run.at, to: END_OF_TIME } : undefined,
  }));

  const closes = counted.some(({ changed, vanished }) => changed + vanished > 0);
  const order = { column: "n", timeOf: (n: Sql) => instantOf(runs, n), repeats };
  return publish(db, outcomes, (firstId) => [
    ...(closes ? [closePeriods(layout, order, firstId)] : []),
    ...(counted.length > 0 ? [openPeriods(layout, order, firstId)] : []),
  ]);
}

/** How the rows of `CHANGES` lie in time. */
export interface ChangeOrder {
  /** Puts an entity's changes in order. */
  readonly column: string;
  readonly timeOf: (value: Sql) => Sql;
  /** Whether one entity may have several. */
  readonly repeats: boolean;
}

/** An entity's first change ends the period that was open. */
export function closePeriods(layout: Layout, { column, timeOf, repeats }: ChangeOrder, firstId: number): Sql {
  const keys = layout.keys();
  const firstChanges = repeats
    ? sql`select ${keys}, min(${id(column)}) as place, min(n) as first_n from ${id(CHANGES)} group by ${keys}`
    : sql`select ${keys}, ${id(column)} as place, n as first_n from ${id(CHANGES)}`;
  return layout.dialect.updateFrom({
    target: layout.values,
    set: [sql`valid_to = ${timeOf(sql`c.place`)}`, sql`closed = ${firstId} + c.first_n`],
    from: sql`(${firstChanges})`,
    where: sql`${layout.sameKeys("v", "c")} and v.valid_to = ${instant(END_OF_TIME)} and v.retired is null`,
  });
}

/** Each change opens a period, which the entity's next change closes. */
export function openPeriods(layout: Layout, { column, timeOf, repeats }: ChangeOrder, firstId: number): Sql {
  const keys = layout.keys();
  const next = (name: string): Sql => sql`lead(${id(name)}) over (partition by ${keys} order by ${id(column)})`;
  const followed = sql`select * from (
      select ${keys}, ${id(column)} as place, ${next(column)} as next_place, ${next("n")} as next_n
      from ${id(CHANGES)} where ${repeats ? sql`1 = 1` : sql`1 = 0`}
    ) as ordered where next_n is not null`;
  return sql`insert into ${layout.values} (${keys}, ${layout.features()}, valid_from, valid_to, written, closed)
    select ${layout.keys("c")}, ${layout.features("c")}, ${timeOf(id("c", column))},
      coalesce(${timeOf(sql`f.next_place`)}, ${instant(END_OF_TIME)}), ${firstId} + c.n,
      case when f.next_n > c.n then ${firstId} + f.next_n end
    from ${id(CHANGES)} as c left join (${followed}) as f on ${layout.sameKeys("f", "c")} and f.place = ${id("c", column)}
    where c.has = 1`;
}
