import type { Column, RowSource, Session } from "../../../../core/engines/engine.ts";
import { allOf, cast, id, type Sql, sql } from "../../../../core/sql/fragment.ts";
import { countRows, selectRow } from "../../../../core/sql/rows.ts";
import type { Selection } from "../origin.ts";
import type { ReadRequest } from "../request.ts";
import { findColumn, type Selected, selectFrom } from "./select.ts";

/** Each range is a query, and without an index a scan. Past this many, batches grow instead. */
const MOST_RANGES = 1000;
const DECIMAL_DIGITS = 38;
/** Room for the fractions of rows that later runs bring. */
const SPARE_SCALE = 9;

export interface Plan {
  /** Queries that between them give each row once. */
  readonly reads: readonly RowSource[];
  /** Where they follow a cursor's order: its column, and all of the origin's rows. */
  readonly order: { readonly column: Column; readonly rows: Sql } | undefined;
}

export async function planReads(db: Session, selection: Selection, request: ReadRequest): Promise<Plan> {
  const { cursor, batchSize, partitions } = request;
  const selected = await selectFrom(db, selection);
  const named = cursor && findColumn(selected, cursor.column);
  // Text does not sort as the times or numbers that it spells, so a filter on it would lose rows.
  const cursorColumn = named && db.dialect.kindOf(named.type) !== "text" ? named : undefined;
  if (named && !cursorColumn) {
    request.log(
      `Reading every row, as the cursor "${named.name}" is text. To read only new ones, cast it in a "query".`,
    );
  }
  const from = cursor?.from ?? null;
  const given = typeof from === "object" ? JSON.stringify(from) : String(from);
  // Trino's casts do not read ISO 8601.
  const since = db.dialect.name === "trino" ? given.replace(/^([\d-]+)T(.*?)Z?$/, "$1 $2") : given;
  const filter =
    cursorColumn && from !== null ? [sql`${id(cursorColumn.name)} >= ${cast(since, cursorColumn.type)}`] : [];
  const rows = sql`${selected.from} where ${allOf(filter)}`;

  const key = cursorColumn ?? (partitions > 1 ? await partitionKey(db, selected, selection, request) : undefined);
  let ranges = [allOf([])];
  if (key && !selected.drifts) {
    const count = await countRows(db, rows);
    const share = Math.ceil(count / partitions);
    const step = Math.max(cursorColumn ? Math.min(batchSize, share) : share, Math.ceil(count / MOST_RANGES));
    if (count > step) ranges = await rangesOf(db, rows, key, step, cursorColumn !== undefined);
  }

  const values: Sql[] = [];
  for (const column of selected.columns) values.push(await steadyValue(db, rows, column, request));
  const select = sql`select ${values} from ${rows}`;
  const columns = await db.describe(select);
  return {
    reads: ranges.map((range) => ({ columns, select: sql`${select} and ${range}` })),
    order: cursorColumn && { column: cursorColumn, rows: sql`(select ${id(cursorColumn.name)} from ${selected.from})` },
  };
}

/** A row whose value changed during the read would be lost or repeated, so only what looks like a key is chosen. */
async function partitionKey(
  db: Session,
  selected: Selected,
  { partitionBy }: Selection,
  { log }: ReadRequest,
): Promise<Column | undefined> {
  if (partitionBy !== undefined) return findColumn(selected, partitionBy);
  const [first] = selected.columns;
  if (first && ["integer", "text"].includes(db.dialect.kindOf(first.type))) {
    const { repeats } = await selectRow<{ repeats: number }>(
      db,
      sql`select count(*) - count(distinct ${id(first.name)}) as repeats from ${selected.from}`,
    );
    if (repeats === 0) return first;
  }
  log(`Reading on one connection, as the first column is not a key. Set "partitionBy" to read on several.`);
  return undefined;
}

/**
 * Cuts after every `step`th value, so that ties stay together. NULLs go first.
 *
 * @param closed - Ends at today's last value. A row that is updated during the read then moves past every range, and
 *   is left for the next run, however the ranges are timed.
 */
async function rangesOf(db: Session, rows: Sql, key: Column, step: number, closed: boolean): Promise<Sql[]> {
  const value = id(key.name);
  // The engine's own text for a value loses nothing on the way back.
  const cuts = await db.query(sql`
    select ${db.dialect.asText(sql`v`, key.type)} as cut
    from (select ${value} as v, row_number() over (order by ${value}) as n, count(*) over () as total
      from ${rows} and ${value} is not null) as numbered
    where mod(n, ${step}) = 0 or n = total group by v order by v`);
  const ends = cuts.rows.map(([text]) => cast(text as string, key.type));
  if (ends.length === 0) return [allOf([])];
  return ends.map((end, index) => {
    const start = ends[index - 1];
    const upTo = closed || index < ends.length - 1 ? sql`${value} <= ${end}` : allOf([]);
    return start ? sql`${value} > ${start} and ${upTo}` : sql`(${upTo} or ${value} is null)`;
  });
}

/** A decimal with no stated digits would get a type of its own in each file. One that fits none becomes exact text. */
async function steadyValue(db: Session, rows: Sql, { name, type }: Column, request: ReadRequest): Promise<Sql> {
  if (db.dialect.kindOf(type) !== "decimal" || type.includes("(")) return id(name);
  const measured = await selectRow<{ whole: number | null; fraction: number | null; words: number }>(
    db,
    sql`select max(point) - 1 as whole, max(char_length(digits) - point) as fraction,
        count(case when digits in ('NaN', 'Infinity') then 1 end) as words
      from (select digits, position('.' in digits || '.') as point
        from (select ${db.dialect.asText(sql`abs(${id(name)})`, type)} as digits from ${rows}) as spelled) as measured`,
  );
  const room = DECIMAL_DIGITS - (measured.whole ?? 0);
  const needed = Math.max(measured.fraction ?? 0, 0);
  if (measured.words > 0 || needed > room) {
    request.log(`"${name}" is read as text: it holds NaN, an infinity or more than ${DECIMAL_DIGITS} digits.`);
    return sql`${db.dialect.asText(id(name), type)} as ${id(name)}`;
  }
  const scale = Math.max(needed, request.cursor ? Math.min(SPARE_SCALE, room) : 0);
  return sql`${cast(id(name), `DECIMAL(${DECIMAL_DIGITS},${scale})`)} as ${id(name)}`;
}
