import { countLeading, inChunks } from "../../kernel/collections.ts";
import { formatDay, formatInstant, type Instant, parseInstant } from "../../kernel/time.ts";
import { zoneOf } from "../../kernel/zones.ts";
import type { Definition, Kind } from "../catalog/definitions.ts";
import type { Dialect } from "../engines/dialect.ts";
import type { Session } from "../engines/engine.ts";
import { itemsPlace, type ListSpec } from "../lists/spec.ts";
import { cast, instant, join, Sql, sql } from "../sql/fragment.ts";

/** How an instant shows as `business_date`. */
export interface BusinessDate {
  /** Every instant is a midnight of the zone, so the column is a DATE. Otherwise it is a timestamp in UTC. */
  readonly isDate: boolean;
  readonly timeZone?: string | undefined;
}

/** Its view has `time_id` and `business_date`. */
export interface CalendarSpec extends ListSpec, BusinessDate {
  /** Runs and backfills of its domain that name no instants take them from it. */
  readonly isDefault: boolean;
}

export type Calendar = Definition<CalendarSpec>;
export const CALENDAR: Kind<CalendarSpec> = { name: "calendar" };

const CALENDARS_AT_ONCE = 50;

/** Holds `time_id`, from 1 in order of time, and `instant`. */
function instantsTable({ id }: Pick<Calendar, "id">): Sql {
  return new Sql((dialect) => dialect.table(itemsPlace(dialect, CALENDAR, id)));
}

export async function instantsOf(db: Session, calendar: Calendar): Promise<Instant[]> {
  const { rows } = await db.query(sql`select instant from ${instantsTable(calendar)} order by time_id`);
  return rows.map(([at]) => parseInstant(at as string));
}

/** Gives the instant at a position: the first, the last or the cursor's, of any of these calendars. */
export async function landmarkInstants(
  db: Session,
  calendars: readonly Calendar[],
): Promise<(calendar: Calendar, position: number) => Instant | undefined> {
  const found = new Map<string, Instant>();
  for (const chunk of inChunks(calendars, CALENDARS_AT_ONCE)) {
    const selects = chunk.map(
      ({ id, spec }) => sql`select ${cast(id, db.dialect.types.integer)} as calendar_id, time_id, instant
        from ${instantsTable({ id })} where time_id in (${[1, spec.cursor, spec.count]})`,
    );
    const { rows } = await db.query(join(selects, " union all "));
    for (const [id, position, at] of rows as [number, number, string][])
      found.set(`${id} ${position}`, parseInstant(at));
  }
  return ({ id }, position) => found.get(`${id} ${position}`);
}

export function businessDate({ types }: Dialect, { isDate, timeZone }: BusinessDate, at: Instant): Sql {
  return isDate ? cast(instant(zoneOf(timeZone).wallOf(at)), types.date) : instant(at);
}

/** An instant as `business_date` shows it: the zone's day, or the time in UTC. */
export function spellDate({ isDate, timeZone }: BusinessDate, at: Instant): string {
  return isDate ? formatDay(zoneOf(timeZone).wallOf(at)) : formatInstant(at);
}

/** How many of the instants have come by `at`. */
export function positionAt(instants: readonly Instant[], at: Instant): number {
  return countLeading(instants, (other) => other <= at);
}

/** The one row that a calendar shows when it stands at `at`: its view has this form, and so does a run's binding. */
export function calendarRow(dialect: Dialect, spec: BusinessDate, position: number, at: Instant): Sql {
  return sql`select ${cast(position, dialect.types.integer)} as time_id, ${businessDate(dialect, spec, at)} as business_date`;
}
