import { countLeading, memoized } from "../../kernel/collections.ts";
import { DAY, floorTo, formatDay } from "../../kernel/time.ts";
import { CatalogTable } from "../catalog/tables.ts";
import type { Dialect } from "../engines/dialect.ts";
import type { Session } from "../engines/engine.ts";
import { cast, id, nothing, type Sql, sql } from "../sql/fragment.ts";
import { recalled, recalledRows } from "../sql/recall.ts";
import { countRows, selectRows, toObjects } from "../sql/rows.ts";
import type { SourceTime, Window } from "./source.ts";

/** For each load and each day in it, a count and a sum of row hashes. Both add up over loads. */
export const SOURCE_DAYS = new CatalogTable(
  "source_days",
  {
    source_id: "integer",
    day: "date",
    row_count: "integer",
    digest: "text",
  },
  ["source_id", "day"],
);

export interface DigestInput {
  /** A table, or a query in parentheses. */
  readonly rows: Sql;
  readonly time?: SourceTime | undefined;
  /** The source whose loads recorded their digests. */
  readonly loadedAs?: number | undefined;
}

interface Day {
  readonly day: string | null;
  readonly row_count: number;
  readonly digest: string | null;
}

/** The day of a row of the table known as `t`. */
export function dayOf(dialect: Dialect, time: SourceTime | undefined): Sql {
  return cast(time ? id("t", time.column) : null, dialect.types.date);
}

/** Gives the query for the input's rows, or for any part of them. */
async function digestsByDay(db: Session, { rows, time }: DigestInput): Promise<(part: Sql) => Sql> {
  const { dialect } = db;
  const columns = await db.describe(sql`select * from ${rows} as t`);
  const day = dayOf(dialect, time);
  return (part) => sql`select ${day} as "day", count(*) as row_count, ${dialect.digest("t", columns)} as digest
    from ${part} as t ${time ? sql`group by ${day}` : nothing}`;
}

async function measuredDays(db: Session, input: DigestInput): Promise<Day[]> {
  const select = await digestsByDay(db, input);
  const found = await (db.queryInParts?.(input.rows, select) ?? db.query(select(input.rows)));
  return toObjects(found) as unknown as Day[];
}

/** Takes the place of those recorded so far. */
export async function recordDigests(db: Session, sourceId: number, input: DigestInput): Promise<void> {
  await db.execute(sql`delete from ${SOURCE_DAYS} where source_id = ${sourceId}`);
  const days = await digestsByDay(db, input);
  await db.execute(sql`insert into ${SOURCE_DAYS} select ${sourceId}, d.* from (${days(input.rows)}) as d`);
}

/**
 * Gives the revision of the rows in any window, to the day: it changes when those rows do, and only then.
 * So a run stays up to date through appends after its instant, and through a reload of the same rows.
 */
export function revisionsOf(db: Session, input: DigestInput): Promise<(window?: Window) => string> {
  return recalled(db, ["revisions", input.rows.render(db.dialect), input.time, input.loadedAs], () =>
    db.guarded(async () => {
      const days = (await recordedDays(db, input)) ?? (await measuredDays(db, input));
      return revisionsIn(days.filter(({ day }) => day !== null || !input.time));
    }),
  );
}

/** As `revisionsOf` for a loaded source with a time column, without a look at its rows. */
export async function recordedRevisionsOf(db: Session, sourceId: number): Promise<(window?: Window) => string> {
  return revisionsIn((await daysOf(db, sourceId)).filter(({ day }) => day !== null));
}

function daysOf(db: Session, sourceId: number): Promise<Day[]> {
  const read = (ids: readonly number[]): Promise<(Day & { source_id: number })[]> =>
    selectRows(db, sql`select source_id, "day", row_count, digest from ${SOURCE_DAYS} where source_id in (${ids})`);
  return recalledRows(db, "days", [sourceId], read, (row) => row.source_id);
}

function revisionsIn(days: readonly Day[]): (window?: Window) => string {
  const sorted = days.toSorted((a, b) => ((a.day ?? "") < (b.day ?? "") ? -1 : 1));
  const totals = [0n];
  for (const { digest } of sorted) totals.push((totals.at(-1) ?? 0n) + BigInt(digest ?? 0));
  const totalBefore = memoized((at: bigint): bigint => {
    const end = formatDay(at);
    return totals[countLeading(sorted, ({ day }) => (day ?? "") < end)] ?? 0n;
  });
  return (window) => {
    const upTo = window ? totalBefore(floorTo(window.to - 1n, DAY) + DAY) : (totals.at(-1) ?? 0n);
    return BigInt.asUintN(64, upTo - (window?.from === undefined ? 0n : totalBefore(window.from))).toString(36);
  };
}

/** `undefined` when there are none, or when rows were added or deleted behind our back. */
async function recordedDays(db: Session, { rows, loadedAs }: DigestInput): Promise<Day[] | undefined> {
  if (loadedAs === undefined) return undefined;
  const days = await daysOf(db, loadedAs);
  return days.reduce((total, day) => total + day.row_count, 0) === (await countRows(db, rows)) ? days : undefined;
}
