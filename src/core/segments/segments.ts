import { fold } from "../../kernel/text.ts";
import { type Instant, parseInstant } from "../../kernel/time.ts";
import { type BusinessDate, businessDate } from "../calendars/calendar.ts";
import type { Definition, Kind } from "../catalog/definitions.ts";
import type { Dialect } from "../engines/dialect.ts";
import type { Column, Session } from "../engines/engine.ts";
import { itemsPlace, type ListSpec } from "../lists/spec.ts";
import type { Scalar } from "../schemas.ts";
import { id, Sql, sql } from "../sql/fragment.ts";
import { typedLiteral } from "../sql/literal.ts";

/** Its view has the columns and any `business_date`. */
export interface SegmentsSpec extends ListSpec {
  readonly columns: readonly Column[];
  /** Set when each row also names the instant at which its segment is run. */
  readonly dated?: BusinessDate | undefined;
}

export type Segments = Definition<SegmentsSpec>;
export const SEGMENTS: Kind<SegmentsSpec> = { name: "segments" };

export interface Segment {
  /** Its values as JSON, which is how runs name it: a segment is the same wherever it stands in the list. */
  readonly key: string;
  /** In the order of the columns. */
  readonly values: readonly Scalar[];
  readonly at?: Instant | undefined;
}

/** Holds `segment_id`, from 1; `instant`, NULL unless dated; and the columns as `c1`, `c2` and so on. */
function segmentsTable({ id: segmentsId }: Pick<Segments, "id">): Sql {
  return new Sql((dialect) => dialect.table(itemsPlace(dialect, SEGMENTS, segmentsId)));
}

export async function segmentsOf(db: Session, segments: Segments): Promise<Segment[]> {
  const { columns } = segments.spec;
  const stored = columns.map((_, index) => id(`c${index + 1}`));
  const { rows } = await db.query(sql`select instant, ${stored} from ${segmentsTable(segments)} order by segment_id`);
  return rows.map(([at, ...values]) =>
    toSegment(columns, values as Scalar[], at === null ? undefined : parseInstant(at as string)),
  );
}

export function toSegment(columns: readonly Column[], values: readonly Scalar[], at: Instant | undefined): Segment {
  const names = columns.map(({ name }) => fold(name));
  const byName = Object.fromEntries(names.map((name, index) => [name, values[index]]));
  return { key: JSON.stringify(byName, names.toSorted()), values, at };
}

/** The one row that segments show for one of them: their view has this form, and so does a run's binding. */
export function segmentRow(
  dialect: Dialect,
  { columns, dated }: SegmentsSpec,
  values: readonly Scalar[],
  at: Instant,
): Sql {
  const row = columns.map(
    ({ name, type }, index) => sql`${typedLiteral(dialect, values[index] ?? null, type)} as ${id(name)}`,
  );
  return sql`select ${dated ? [...row, sql`${businessDate(dialect, dated, at)} as business_date`] : row}`;
}
