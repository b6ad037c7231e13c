import { z } from "zod";
import { AlmanacError } from "../../kernel/errors.ts";
import type { PathScope } from "../../kernel/paths.ts";
import { quoteList, sameName } from "../../kernel/text.ts";
import { DAY, floorTo, type Instant, parseInstant } from "../../kernel/time.ts";
import { parseInZone, zoneOf } from "../../kernel/zones.ts";
import type { BusinessDate } from "../calendars/calendar.ts";
import type { Definitions } from "../catalog/definitions.ts";
import { checkDistinctNames, findColumn } from "../catalog/names.ts";
import type { Dialect } from "../engines/dialect.ts";
import type { Column, RowSource, Session, Value } from "../engines/engine.ts";
import { DATA_FILES, type FileOptions } from "../files/formats.ts";
import { columnName, sqlText } from "../schemas.ts";
import { prepareQuery } from "../sql/ad-hoc.ts";
import { id, sql } from "../sql/fragment.ts";
import { BUSINESS_DATE } from "./spec.ts";

/** The fields that take a list's items from a query or a file. */
export const originFields = {
  sql: sqlText.optional().describe("One SELECT, which is run once, now"),
  file: z.string().min(1).optional().describe("A CSV, Parquet or JSON Lines file"),
  time: columnName.optional(),
  timeZone: z
    .string()
    .max(100)
    .optional()
    .describe("The zone of times that give no offset, such as Europe/Paris; UTC when left out"),
};
type Origin = z.output<z.ZodObject<typeof originFields>> & FileOptions;

/** @param ways - By its field, what was given for each way to say it. */
export function checkOneWay(what: string, ways: Readonly<Record<string, unknown>>): void {
  const given = Object.keys(ways).filter((field) => ways[field] !== undefined);
  if (given.length === 1) return;
  const found = given.length === 0 ? "" : `, not ${quoteList(given)} together`;
  throw new AlmanacError(
    "INVALID_INPUT",
    `Give the ${what} with one of ${quoteList(Object.keys(ways), "or")}${found}.`,
  );
}

/** The files that the session must be opened with. */
export function originFiles({ file }: { readonly file?: string | undefined }, paths: PathScope): Promise<string[]> {
  return file === undefined ? Promise.resolve([]) : paths.expand([file], DATA_FILES);
}

export interface OriginRows extends RowSource {
  /** As a message names it. */
  readonly place: string;
}

export async function openOrigin(
  db: Session,
  definitions: Definitions,
  origin: Origin,
  files: readonly string[],
): Promise<OriginRows> {
  if (origin.sql === undefined) {
    const time = origin.time === undefined ? undefined : { column: origin.time, required: true };
    return { ...(await db.readFiles({ paths: files, options: origin, time })), place: "the file" };
  }
  const select = await prepareQuery(db, definitions, origin.sql);
  return { select, columns: await db.describe(select), place: "the SQL's result" };
}

/** The column that `time` names or, without it, any that is called business_date. */
export function timeColumnOf(
  { columns, place }: Omit<OriginRows, "select">,
  time: string | undefined,
): Column | undefined {
  checkDistinctNames(columns, place);
  if (time !== undefined) return findColumn(columns, time, place, `Correct "time".`);
  return columns.find(({ name }) => sameName(name, BUSINESS_DATE));
}

/** The distinct rows of some of the columns. One more than `limit` is enough to refuse them. */
export async function distinctRows(
  db: Session,
  { select, columns }: RowSource,
  wanted: readonly Column[],
  limit: number,
): Promise<Value[][]> {
  const alias = (column: Column): string => `c${columns.indexOf(column)}`;
  const distinct = sql`select distinct ${wanted.map((column) => id(alias(column)))}
    from (${select}) as q (${columns.map((column) => id(alias(column)))})`;
  return (await db.guarded(() => db.query(distinct, limit + 1))).rows;
}

export function checkCount(count: number, noun: string, limit: number): void {
  if (count === 0) {
    throw new AlmanacError("INVALID_DEFINITION", `That gives no ${noun}, and at least one is needed. Check the rows.`);
  }
  if (count > limit) {
    throw new AlmanacError(
      "LIMIT_EXCEEDED",
      `That gives more than ${limit.toLocaleString("en-US")} ${noun}s. Make them coarser, or leave some out.`,
    );
  }
}

/** Reads a column's values as instants. Those that carry no offset are on the zone's wall clock. */
export function instantReader(
  dialect: Dialect,
  { name, type }: Column,
  timeZone: string | undefined,
): (value: Value | undefined) => Instant {
  const zone = zoneOf(timeZone);
  const kind = dialect.kindOf(type);
  return (value) => {
    if (value === null || value === undefined) {
      throw new AlmanacError("NULL_TIME", `A row has no time in "${name}". Give it one, or leave the row out.`);
    }
    if (typeof value !== "string" || !["text", "date", "timestamp"].includes(kind)) {
      throw new AlmanacError(
        "INVALID_VALUE",
        `"${name}" is ${type}, but dates or times are needed. Convert it, or name another column with "time".`,
      );
    }
    if (kind === "text") return parseInZone(value, zone);
    return type.endsWith("WITH TIME ZONE") ? parseInstant(value) : zone.instantOf(parseInstant(value));
  };
}

/** Where the clocks skip midnight, the first instant of the day stands for it. */
export function businessDateOf(instants: readonly Instant[], timeZone: string | undefined): BusinessDate {
  const zone = zoneOf(timeZone);
  return { isDate: instants.every((at) => zone.instantOf(floorTo(zone.wallOf(at), DAY)) === at), timeZone };
}
