import { fold } from "../../kernel/text.ts";
import { type Instant, parseInstant } from "../../kernel/time.ts";
import { type BusinessDate, businessDate } from "../calendars/calendar.ts";
import type { Definition, Kind } from "../catalog/definitions.ts";
import type { Dialect, TableName } from "../engines/dialect.ts";
import type { Column, Session } from "../engines/engine.ts";
import type { Scalar } from "../schemas.ts";
import { id, Sql, sql } from "../sql/fragment.ts";
import { typedLiteral } from "../sql/literal.ts";

export interface SegmentsSpec {
  /** Its view: one row, the columns and any `business_date`, at the cursor. */
  readonly table: TableName;
  readonly columns: readonly Column[];
  /** Set when each row also names the instant at which its segment is run. */
  readonly dated?: BusinessDate | undefined;
  readonly count: number;
  /** Of its rows, so that a change to them is a new version. */
  readonly digest: string;
  /** Counted from 1. */
  readonly cursor: number;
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
export function segmentsTable({ id: segmentsId }: Pick<Segments, "id">): Sql {
  return new Sql((dialect) => dialect.table({ schema: dialect.catalogSchema, name: `segments_${segmentsId}` }));
}

export async function segmentsOf(db: Session, segments: Segments): Promise<Segment[]> {
  const { columns } = segments.spec;
  const names = columns.map(({ name }) => fold(name));
  const stored = columns.map((_, index) => id(`c${index + 1}`));
  const { rows } = await db.query(sql`select instant, ${stored} from ${segmentsTable(segments)} order by segment_id`);
  return rows.map(([at, ...values]) => ({
    key: JSON.stringify(Object.fromEntries(names.map((name, index) => [name, values[index]])), names.toSorted()),
    values: values as Scalar[],
    at: at === null ? undefined : parseInstant(at as string),
  }));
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
