import { END_OF_TIME, earliest, type Instant } from "../../kernel/time.ts";
import type { Session } from "../engines/engine.ts";
import { closesAbsent, recordsStatements } from "../processes/process.ts";
import { cast, id, instant, integer, join, type Sql, sql } from "../sql/fragment.ts";
import { timeText } from "../sql/literal.ts";
import { differences } from "./changes.ts";
import { holds } from "./holds.ts";
import { planRewrite, type Restatement, type Rewrite } from "./rewrite.ts";
import type { Run } from "./runs.ts";
import type { Timeline } from "./timeline.ts";
import { type Layout, statedTable, statesValues } from "./values-table.ts";

/** Stands for the id of the run that is being worked out, which has none yet. */
const NEW = 0;

export type Draft = Pick<Run, "at" | "segment" | "undoes" | "statedFrom">;

/**
 * Works out what a run or an undo does to the history, wherever in it that falls.
 *
 * @param rows - A run's table of keys, features and, with `validTime`, `stated_at`. An undo has none.
 */
export async function planRun(
  db: Session,
  layout: Layout,
  timeline: Timeline,
  draft: Draft,
  rows?: Sql,
): Promise<Rewrite> {
  const unpublished = {
    id: NEW,
    processId: layout.process.id,
    version: 0,
    step: 0,
    publishedAt: 0n,
    inputs: "",
    rows: 0,
  };
  const after = timeline.with({ ...unpublished, ...draft });
  if (!recordsStatements(layout.process))
    return planRewrite(db, layout, await restateWhole(db, layout, after, draft, rows));

  const incoming = await stageStatements(db, layout, draft, rows);
  const rewrite = await planRewrite(db, layout, await restateEntities(db, layout, timeline, after, draft, incoming));
  const news = layout.mapFeatures((column) => sql`case when like_from is null then ${id(column)} end`);
  const record = (runId: number): Sql =>
    sql`insert into ${statedTable(layout.process)} (${layout.keys()}, stated_at, run_id, like_from, like_written, ${layout.features()})
      select ${layout.keys()}, stated_at, ${runId}, like_from, like_written, ${news} from ${incoming}`;
  return { ...rewrite, statements: (runId) => [...(rows ? [record(runId)] : []), ...rewrite.statements(runId)] };
}

/** Each run gives the whole truth until the next. After an undo, that truth is what the run then in force had left. */
async function restateWhole(
  db: Session,
  layout: Layout,
  after: Timeline,
  draft: Draft,
  rows?: Sql,
): Promise<Restatement | undefined> {
  const { here, before, next } = after.around(draft);
  const [from, to] = [instant(draft.at), instant(next)];
  const inForce = here ?? before;
  const left = inForce ? holds("v", instant(inForce.at), sql`${inForce.id}`) : sql`1 = 0`;
  const truth = rows ?? sql`(select * from ${layout.values} as v where ${left})`;
  const changes = "almanac_changes";
  const count = await db.stage(
    changes,
    differences(layout, layout.current(sql`valid_from <= ${from} and valid_to > ${from}`), truth),
  );
  if (count === 0) return undefined;
  return {
    ranges: sql`(select ${layout.keys()}, ${from} as lo, ${to} as hi from ${id(changes)})`,
    periods: sql`(select c.*, ${from} as valid_from, ${to} as valid_to from ${id(changes)} as c where has = 1)`,
  };
}

/** A run's rows as statements, each pointing at the stored row that it repeats, if any. */
async function stageStatements(db: Session, layout: Layout, { at }: Draft, rows: Sql | undefined): Promise<Sql> {
  const time = layout.process.spec.validTime === undefined || !rows ? instant(at) : sql`n.stated_at`;
  const repeated = (column: Sql): Sql => sql`case when not ${layout.differs("n", "v")} then ${column} end`;
  await db.stage(
    "almanac_statements",
    sql`select ${layout.keys("n")}, ${time} as stated_at, ${repeated(sql`v.valid_from`)} as like_from, v.written as like_written,
        ${layout.features("n")}
      from ${rows ?? layout.current(sql`1 = 0`)} as n
      left join ${layout.current(sql`1 = 1`)} as v on ${layout.sameKeys("n", "v")} and v.valid_from <= ${time} and v.valid_to > ${time}`,
  );
  return id("almanac_statements");
}

/**
 * An entity's history follows from its statements alone. Each holds from its time until the entity's next one, or
 * until its segment's next run if absence closes. Of two for one time, that of the run at the later instant wins.
 */
async function restateEntities(
  db: Session,
  layout: Layout,
  timeline: Timeline,
  after: Timeline,
  draft: Draft,
  incoming: Sql,
): Promise<Restatement | undefined> {
  const { dialect, process } = layout;
  const [keys, stated] = [layout.keys(), statedTable(process)];

  // The points at which a statement comes, goes or comes back, or at which an earlier one now ends or runs on.
  const [was, is] = [timeline.around(draft), after.around(draft)];
  const swapped =
    was.here === is.here ? [] : [was.here, is.here].flatMap((run) => (run && run.id !== NEW ? [run.id] : []));
  const cutShort = closesAbsent(process) && !was.here !== !is.here ? was.before : undefined;
  // Repeating a value changes nothing, unless it hands the entity to a segment whose next run is another.
  const mayMatter = closesAbsent(process) && after.spans.some(({ run }) => run.at > draft.at);
  const notRestated = (time: Sql, runId: number): Sql =>
    sql`select ${keys}, ${time}, ${cast(null, dialect.types.timestamp)} from ${stated} as s where run_id = ${runId}
      and not exists (select 1 from ${incoming} as n where ${layout.sameKeys("n", "s")} and n.stated_at = ${time})`;
  const points = [
    sql`select ${keys}, stated_at, stated_at as restated from ${incoming} where ${mayMatter ? sql`1 = 1` : sql`like_from is null`}`,
    ...swapped.map((runId) => notRestated(sql`s.stated_at`, runId)),
    ...(cutShort ? [notRestated(instant(draft.at), cutShort.id)] : []),
  ];
  const entities = await db.stage(
    "almanac_points",
    sql`select ${keys}, min(stated_at) as lo, max(stated_at) as last_point, min(restated) as restated
      from (${join(points, " union all ")}) as points group by ${keys}`,
  );
  if (entities === 0) return undefined;

  const standing = after.spans.map(({ run, to }, rank) => [String(run.id), String(rank), timeText(to)]);
  await db.stage(
    "almanac_standing",
    sql`select ${cast(sql`run_id`, dialect.types.integer)} as run_id, ${cast(sql`ranked`, dialect.types.integer)} as ranked,
        ${cast(sql`ends`, dialect.types.timestamp)} as ends
      from (${dialect.textRows(standing, ["run_id", "ranked", "ends"])}) as given`,
  );
  const statements = sql`(select a.*, r.ranked, r.ends from (
      select ${keys}, stated_at, run_id from ${stated} union all select ${keys}, stated_at, ${NEW} from ${incoming}
    ) as a join ${id("almanac_standing")} as r on r.run_id = a.run_id)`;

  const nearest = (pick: Sql, where: Sql): Sql =>
    sql`(select ${layout.keys("p")}, ${pick} as stated_at from ${id("almanac_points")} as p
      join ${statements} as s on ${layout.sameKeys("s", "p")} where ${where} group by ${layout.keys("p")})`;
  const floor = instant(earliestPoint(draft, was.here, is.here));
  await db.stage(
    "almanac_ranges",
    sql`select ${layout.keys("p")}, p.lo, coalesce(b.stated_at, p.lo) as since, coalesce(a.stated_at, ${instant(END_OF_TIME)}) as hi
      from ${id("almanac_points")} as p
      left join ${nearest(sql`max(s.stated_at)`, sql`s.stated_at <= p.lo and (p.restated is null or p.restated > p.lo)`)} as b
        on ${layout.sameKeys("b", "p")}
      left join ${nearest(sql`min(s.stated_at)`, sql`s.stated_at > p.last_point and s.stated_at > ${floor}`)} as a
        on ${layout.sameKeys("a", "p")}`,
  );

  const winners = sql`select * from (
      select s.*, r.lo, r.hi, row_number() over (partition by ${layout.keys("s")}, s.stated_at order by s.ranked desc) as place
      from ${statements} as s join ${id("almanac_ranges")} as r on ${layout.sameKeys("s", "r")} and s.stated_at >= r.since and s.stated_at < r.hi
    ) as contenders where place = 1`;
  const periods = sql`select ${keys}, stated_at, run_id, greatest(stated_at, lo) as valid_from,
      least(coalesce(lead(stated_at) over (partition by ${keys} order by stated_at), hi), ends) as valid_to
    from (${winners}) as winners`;
  const sameStatement = (alias: string): Sql =>
    sql`${layout.sameKeys(alias, "p")} and ${id(alias, "stated_at")} = p.stated_at`;
  await db.stage(
    "almanac_periods",
    sql`select ${layout.keys("p")}, p.valid_from, p.valid_to,
        ${layout.mapFeatures((column) => sql`coalesce(${["n", "s", "v"].map((alias) => id(alias, column))})`)}
      from (${periods}) as p
      left join (select i.*, ${integer(NEW)} as run_id from ${incoming} as i) as n on ${sameStatement("n")} and n.run_id = p.run_id
      left join ${stated} as s on ${sameStatement("s")} and s.run_id = p.run_id
      left join ${layout.values} as v on ${layout.sameKeys("v", "s")} and v.valid_from = s.like_from and v.written = s.like_written
      where p.valid_from < p.valid_to and ${statesValues("s")}`,
  );
  return { ranges: id("almanac_ranges"), periods: id("almanac_periods") };
}

/** No point is earlier. Saying so in the SQL lets an engine skip the older statements unread. */
function earliestPoint(draft: Draft, ...runs: (Run | undefined)[]): Instant {
  return earliest(draft.statedFrom, ...runs.flatMap((run) => run?.statedFrom ?? []));
}
