import { uniqueBy } from "../../kernel/collections.ts";
import { AlmanacError } from "../../kernel/errors.ts";
import { quoteList, sameName } from "../../kernel/text.ts";
import { compareInstants, parseInstant } from "../../kernel/time.ts";
import { zoneOf } from "../../kernel/zones.ts";
import { type Dialect, isNumeric } from "../engines/dialect.ts";
import type { Column, Session } from "../engines/engine.ts";
import type { Contents } from "../lists/list.ts";
import {
  businessDateOf,
  checkCount,
  distinctRows,
  instantReader,
  type OriginRows,
  timeColumnOf,
} from "../lists/origin.ts";
import { BUSINESS_DATE } from "../lists/spec.ts";
import type { Scalar } from "../schemas.ts";
import { id, sql } from "../sql/fragment.ts";
import { SEGMENTS_LIST, storedRows } from "./kind.ts";
import { type Segment, type SegmentsSpec, toSegment } from "./segments.ts";

export const SEGMENT_LIMIT = 100_000;
const COLUMN_LIMIT = 32;

/** Rows that were typed out. A column is text unless all of its values are booleans, or all are numbers. */
export function literalRows(dialect: Dialect, rows: readonly Readonly<Record<string, Scalar>>[]): OriginRows {
  checkCount(rows.length, SEGMENTS_LIST.noun, SEGMENT_LIMIT);
  const names = Object.keys(rows[0] ?? {});
  const odd = rows.findIndex(
    (row) => Object.keys(row).length !== names.length || !names.every((name) => Object.hasOwn(row, name)),
  );
  if (odd >= 0) {
    throw new AlmanacError(
      "INVALID_INPUT",
      `Row ${odd + 1} does not have the columns of the first, ${quoteList(names)}. Give every row the same ones, with null for no value.`,
    );
  }
  const { integer, float, text } = dialect.types;
  const columns = names.map((name): Column => {
    const values = rows.map((row) => row[name]).filter((value) => value !== null);
    const all = (test: (value: unknown) => boolean): boolean => values.length > 0 && values.every(test);
    if (all((value) => typeof value === "boolean")) return { name, type: "BOOLEAN" };
    if (all(Number.isSafeInteger)) return { name, type: integer };
    return { name, type: all((value) => typeof value === "number") ? float : text };
  });
  const typed = rows.map((row) => ({ key: "", values: names.map((name) => row[name] ?? null) }));
  const stored = columns.map((_, index) => id(`c${index + 1}`));
  return {
    columns,
    select: sql`select ${stored} from (${storedRows(dialect, columns, typed)}) as typed`,
    place: "the rows",
  };
}

/** The distinct rows: by date, then by each column in turn, NULL last. The order is the same on every engine. */
export async function readSegments(
  db: Session,
  rows: OriginRows,
  { time, timeZone }: { readonly time?: string | undefined; readonly timeZone?: string | undefined },
): Promise<Contents<SegmentsSpec, Segment>> {
  const { dialect } = db;
  zoneOf(timeZone);
  const timeColumn = timeColumnOf(rows, time);
  const given = rows.columns.filter((column) => column !== timeColumn);
  const columns = given.map(({ name, type }) => ({ name, type: dialect.storedType(type) }));
  checkColumns(dialect, columns, rows.place);
  const found = await distinctRows(db, rows, timeColumn ? [...given, timeColumn] : given, SEGMENT_LIMIT);
  checkCount(found.length, SEGMENTS_LIST.noun, SEGMENT_LIMIT);

  const instantOf = timeColumn && instantReader(dialect, rows, timeColumn, timeZone);
  const all = found.map((row) => toSegment(columns, row.slice(0, columns.length) as Scalar[], instantOf?.(row.at(-1))));
  const segments = uniqueBy(all, (segment) => SEGMENTS_LIST.identify(segment));
  await checkValuesSurvive(db, columns, segments);
  const items = segments.toSorted(orderOf(dialect, columns));
  const dates = new Set(items.flatMap(({ at }) => at ?? []));
  return { traits: { columns, dated: timeColumn && businessDateOf([...dates], timeZone) }, items };
}

function checkColumns(dialect: Dialect, columns: readonly Column[], place: string): void {
  if (columns.length === 0) {
    throw new AlmanacError(
      "INVALID_DEFINITION",
      `There is no column to segment by in ${place}. Add one or, for instants alone, use: almanac calendar define`,
    );
  }
  if (columns.length > COLUMN_LIMIT) {
    throw new AlmanacError(
      "LIMIT_EXCEEDED",
      `Segments can have ${COLUMN_LIMIT} columns. Keep those that SQL filters by.`,
    );
  }
  for (const { name, type } of columns) {
    if (sameName(name, BUSINESS_DATE)) {
      throw new AlmanacError(
        "COLUMN_CLASH",
        `The view shows "time" as ${BUSINESS_DATE}, and there is another column "${name}" in ${place}. Rename or drop it.`,
      );
    }
    if (dialect.kindOf(type) === "other" && type !== "UUID") {
      throw new AlmanacError(
        "INVALID_DEFINITION",
        `"${name}" is ${type}, but a segment holds only text, numbers, booleans, dates, timestamps and UUIDs. Cast it, or leave it out.`,
      );
    }
  }
}

/** A value that its own text does not give back, such as an infinite date, would silently select other rows. */
async function checkValuesSurvive(
  db: Session,
  columns: readonly Column[],
  segments: readonly Segment[],
): Promise<void> {
  const { rows } = await db.query(sql`select * from (${storedRows(db.dialect, columns, segments)}) as s order by 1`);
  for (const [index, { values }] of segments.entries()) {
    const lost = values.findIndex((value, column) => value !== rows[index]?.[column + 2]);
    if (lost < 0) continue;
    throw new AlmanacError(
      "INVALID_VALUE",
      `${JSON.stringify(values[lost])} in "${columns[lost]?.name}" cannot name a segment. Leave the row out, or cast the column to text.`,
    );
  }
}

function orderOf(dialect: Dialect, columns: readonly Column[]): (a: Segment, b: Segment) => number {
  const kinds = columns.map(({ type }) => dialect.kindOf(type));
  const compare = (a: Scalar, b: Scalar, index: number): number => {
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    const kind = kinds[index] ?? "other";
    if (kind === "timestamp") return compareInstants(parseInstant(String(a)), parseInstant(String(b)));
    // Numbers too close for a float to tell apart fall back on their text.
    return (isNumeric(kind) && Number(a) - Number(b)) || (String(a) < String(b) ? -1 : 1);
  };
  return (a, b) => {
    const index = a.values.findIndex((value, column) => value !== b.values[column]);
    return compareInstants(a.at ?? 0n, b.at ?? 0n) || compare(a.values[index] ?? null, b.values[index] ?? null, index);
  };
}
