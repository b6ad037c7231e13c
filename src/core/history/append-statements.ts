import { END_OF_TIME, parseInstant } from "../../kernel/time.ts";
import type { Session } from "../engines/engine.ts";
import { flagOf, id, instant, integer, type Sql, sql } from "../sql/fragment.ts";
import { selectRows } from "../sql/rows.ts";
import { type Appended, CHANGES, closePeriods, instantOf, openPeriods } from "./append.ts";
import { type ChangeCounts, COUNT_CHANGES, NO_CHANGE } from "./changes.ts";
import { publish } from "./publish.ts";
import { isImported, type Run } from "./runs.ts";
import type { Timeline } from "./timeline.ts";
import { type Layout, statedTable } from "./values-table.ts";

const LINKS = "almanac_links";

function statementsOf({ process }: Layout, runs: readonly Appended[], rows: Sql): Sql {
  if (process.spec.validTime !== undefined) return rows;
  return sql`(select r.*, ${instantOf(runs, sql`n`)} as stated_at from ${rows} as r)`;
}

/** Whether each of these runs, which come after all others, also states only times after all those stated before it. */
export async function statesOnlyLater(
  db: Session,
  layout: Layout,
  { published }: Timeline,
  runs: readonly Appended[],
  rows: Sql,
): Promise<boolean> {
  if (layout.process.spec.validTime === undefined && !published.some(isImported)) return true;
  const spans = sql`(select n, min(stated_at) as lo, max(stated_at) as hi from ${statementsOf(layout, runs, rows)} as r group by n)`;
  const overlaps = await db.query(
    sql`select n from (select a.n from ${spans} as a join ${spans} as b on a.n <= b.n
        where (a.n < b.n and a.hi >= b.lo) or b.hi >= ${instant(END_OF_TIME)}
      union all select ${integer(0)} from ${statedTable(layout.process)} where stated_at >= (select min(lo) from ${spans} as a)) as clashes`,
    1,
  );
  return overlaps.rows.length === 0;
}

/**
 * As `appendRuns`, where absence closes nothing. The runs must pass `statesOnlyLater`, so that each statement only
 * follows its entity's last. Every one is recorded as a pointer to the row of values that it opened or repeated.
 */
export async function appendStatements(
  db: Session,
  layout: Layout,
  runs: readonly Appended[],
  rows: Sql,
): Promise<(Run & ChangeCounts)[]> {
  const [keys, open, statements] = [layout.keys(), instant(END_OF_TIME), statementsOf(layout, runs, rows)];
  const openRows = layout.current(sql`valid_to = ${open}`);
  const repeats = runs.length > 1 || layout.process.spec.validTime !== undefined;
  const features = layout.features();
  if (repeats) {
    const previous = sql`coalesce(lag(stated_at) over (partition by ${keys} order by stated_at), ${open})`;
    await db.stage(LINKS, sql`select r.*, ${previous} as follows_at from ${statements} as r`);
  }
  // An entity's first statement follows its open row. One wide join to a statement is what an engine can spill.
  const [linked, before, follows] = repeats
    ? [
        id(LINKS),
        sql`(select ${keys}, valid_to as stated_at, ${features} from ${openRows} as v
          union all select ${keys}, stated_at, ${features} from ${id(LINKS)})`,
        sql`b.stated_at = a.follows_at`,
      ]
    : [statements, openRows, sql`1 = 1`];
  await db.stage(
    CHANGES,
    sql`select ${layout.keys("a")}, a.n, a.stated_at, ${flagOf(sql`b.k1 is not null`)} as had, ${integer(1)} as has, ${layout.features("a")}
      from ${linked} as a left join ${before} as b on ${layout.sameKeys("a", "b")} and ${follows}
      where b.k1 is null or ${layout.differs("a", "b")}`,
  );
  const counted = await selectRows<ChangeCounts & { n: number; since: string }>(
    db,
    sql`select n, ${COUNT_CHANGES}, min(since) as since from (
        select n, min(had) as had, 1 as has, min(stated_at) as since from ${id(CHANGES)} group by n, ${keys}
      ) as entities group by n`,
  );
  const outcomes = runs.map((run, index) => {
    const found = counted.find(({ n }) => n === index);
    if (!found) return { ...run, counts: NO_CHANGE, touched: undefined };
    const { n: _n, since, ...counts } = found;
    return { ...run, counts, touched: { from: parseInstant(since), to: END_OF_TIME } };
  });

  const latest = (value: Sql): Sql =>
    repeats
      ? sql`max(${value}) over (partition by ${layout.keys("l")} order by l.stated_at rows between unbounded preceding and current row)`
      : value;
  const record = (firstId: number): Sql =>
    sql`insert into ${statedTable(layout.process)} (${keys}, stated_at, run_id, like_from, like_written)
      select ${layout.keys("s")}, s.stated_at, ${firstId} + s.n, coalesce(s.since, v.valid_from), coalesce(${firstId} + s.opener, v.written)
      from (
        select ${layout.keys("l")}, l.n, l.stated_at, ${latest(sql`c.stated_at`)} as since, ${latest(sql`c.n`)} as opener
        from ${linked} as l left join ${id(CHANGES)} as c on ${layout.sameKeys("c", "l")} and c.stated_at = l.stated_at
      ) as s left join ${openRows} as v on ${layout.sameKeys("v", "s")}`;
  const order = { column: "stated_at", timeOf: (time: Sql) => time, repeats };
  return publish(db, outcomes, (firstId) => [
    record(firstId),
    ...(counted.some(({ changed }) => changed > 0) ? [closePeriods(layout, order, firstId)] : []),
    ...(counted.length > 0 ? [openPeriods(layout, order, firstId)] : []),
  ]);
}
