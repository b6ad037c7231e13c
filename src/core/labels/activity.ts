import { countLeading } from "../../kernel/collections.ts";
import { DAY, type Instant, latest, now, START_OF_TIME } from "../../kernel/time.ts";
import type { Definitions } from "../catalog/definitions.ts";
import type { Session } from "../engines/engine.ts";
import { parseEnd } from "../history/runs.ts";
import { feedsAmong } from "../sources/newest.ts";
import type { Source, SourceTime, Window } from "../sources/source.ts";
import { prepareQuery } from "../sql/ad-hoc.ts";
import { selectAllFrom } from "../sql/binder.ts";
import { cast, id, instant, sql } from "../sql/fragment.ts";
import { selectRows } from "../sql/rows.ts";

interface Day {
  readonly first: Instant;
  readonly last: Instant;
  readonly rows: number;
}

/** When a timed source has rows. Those stamped in the future are left out. */
export interface Activity {
  readonly source: string;
  readonly time: SourceTime;
  /** Only the days that have rows, in order. */
  readonly days: readonly Day[];
}

/** Strays are at most this share of the rows, after a silence both this long and this many times any usual one. */
const STRAYS = { share: 0.01, silence: 30n * DAY, times: 10n };

export async function activityOf(
  db: Session,
  definitions: Definitions,
  sources: Iterable<Source>,
): Promise<Activity[]> {
  const { types } = db.dialect;
  const found: Activity[] = [];
  for (const source of feedsAmong(definitions, sources)) {
    const { time } = source.spec;
    if (!time) continue;
    const rows = await prepareQuery(db, definitions, selectAllFrom(db, `${source.domain}.${source.name}`), now());
    const stamp = cast(id(time.column), types.timestamp);
    const select = sql`select min(${stamp}) as "first", max(${stamp}) as "last", count(*) as "rows"
      from (${rows}) as t where ${stamp} >= ${instant(START_OF_TIME)} group by ${cast(stamp, types.date)} order by 1`;
    const days = await db.guarded(() => selectRows<{ first: string; last: string; rows: number }>(db, select));
    found.push({
      source: definitions.label(source),
      time,
      days: days.map((day) => ({ ...day, first: parseEnd(day.first), last: parseEnd(day.last) })),
    });
  }
  return found;
}

/** A window that lies between the first and last row of one day is not known to be empty. */
export function isEmptyIn({ days }: Activity, { from, to }: Window): boolean {
  const next = days[countLeading(days, ({ last }) => from !== undefined && last < from)];
  return next === undefined || next.first >= to;
}

/** The newest row, leaving out a few that lie far beyond all others, as a mistyped year does. */
export function newestOf({ days }: Activity): { newest: Instant | undefined; strays: number } {
  const total = days.reduce((sum, { rows }) => sum + rows, 0);
  let [before, usual] = [0, DAY];
  for (const [index, day] of days.entries()) {
    const newest = days[index - 1]?.last;
    const silence = day.first - (newest ?? day.first);
    const strays = total - before;
    if (strays <= total * STRAYS.share && silence > latest(STRAYS.silence, usual * STRAYS.times))
      return { newest, strays };
    if (before > total * STRAYS.share) usual = latest(usual, silence);
    before += day.rows;
  }
  return { newest: days.at(-1)?.last, strays: 0 };
}
