import { countLeading } from "../../kernel/collections.ts";
import { type Instant, parseInstant } from "../../kernel/time.ts";
import { zoneOf } from "../../kernel/zones.ts";
import type { Definition, Kind } from "../catalog/definitions.ts";
import type { Dialect, TableName } from "../engines/dialect.ts";
import type { Session } from "../engines/engine.ts";
import { cast, instant, Sql, sql } from "../sql/fragment.ts";

/** How an instant shows as `business_date`. */
export interface BusinessDate {
  /** Every instant is a midnight of the zone, so the column is a DATE. Otherwise it is a timestamp in UTC. */
  readonly isDate: boolean;
  readonly timeZone?: string | undefined;
}

export interface CalendarSpec extends BusinessDate {
  /** Its view: one row, `time_id` and `business_date`, at the cursor. */
  readonly table: TableName;
  readonly count: number;
  /** Of its instants, so that a change to them is a new version. */
  readonly digest: string;
  /** Counted from 1. */
  readonly cursor: number;
  /** Runs and backfills of its domain that name no instants take them from it. */
  readonly isDefault: boolean;
}

export type Calendar = Definition<CalendarSpec>;
export const CALENDAR: Kind<CalendarSpec> = { name: "calendar" };

/** Holds `time_id`, from 1 in order of time, and `instant`. */
export function instantsTable({ id }: Pick<Calendar, "id">): Sql {
  return new Sql((dialect) => dialect.table({ schema: dialect.catalogSchema, name: `calendar_${id}` }));
}

export async function instantsOf(db: Session, calendar: Calendar): Promise<Instant[]> {
  const { rows } = await db.query(sql`select instant from ${instantsTable(calendar)} order by time_id`);
  return rows.map(([at]) => parseInstant(at as string));
}

export function businessDate({ types }: Dialect, { isDate, timeZone }: BusinessDate, at: Instant): Sql {
  return isDate ? cast(instant(zoneOf(timeZone).wallOf(at)), types.date) : instant(at);
}

/** How many of the instants have come by `at`. */
export function positionAt(instants: readonly Instant[], at: Instant): number {
  return countLeading(instants, (other) => other <= at);
}

/** The one row that a calendar shows when it stands at `at`: its view has this form, and so does a run's binding. */
export function calendarRow(dialect: Dialect, spec: BusinessDate, position: number, at: Instant): Sql {
  return sql`select ${cast(position, dialect.types.integer)} as time_id, ${businessDate(dialect, spec, at)} as business_date`;
}
