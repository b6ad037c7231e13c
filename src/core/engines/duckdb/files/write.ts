import { sameName } from "../../../../kernel/text.ts";
import type { FileWriting, FileWritten } from "../../../files/formats.ts";
import { cast, id, type Sql, sql } from "../../../sql/fragment.ts";
import { selectRow } from "../../../sql/rows.ts";
import { isNumeric } from "../../dialect.ts";
import type { Column, RowSource, Session } from "../../engine.ts";
import { guardName, guardText } from "./formula-guard.ts";
import { cell } from "./raw-table.ts";

const WIDE_INTEGER = /^U?HUGEINT$/;
const WIDE_INTEGER_LIST = /^U?HUGEINT(?=(\[\d*\])+$)/;
const ROW_NUMBER = "file_row_number";
const MAX_BIGINT = 2n ** 63n - 1n;
const EXACT_WIDE = "DECIMAL(38,0)";
/** DuckDB gives up on a column's dictionary past this many values. Its own limit wastes time on measurements. */
const DICTIONARY_VALUES = 4096;
/** In rows. The most is DuckDB's own size; below the least, a file's footer would grow too large. */
const ROW_GROUP = { least: 8192, most: 122_880 };
const ROW_GROUP_CELLS = 3_000_000;
/** A short file is cut into this many row groups, of at least so many rows. */
const SHORT_FILE = { groups: 4, rows: 32_768 };

/** Writes to exactly `path`, in the order of the rows. */
export async function writeFile(
  session: Session,
  rows: RowSource,
  { path, format }: FileWriting,
): Promise<FileWritten> {
  return format === "csv" ? { rows: await writeCsv(session, rows, path) } : writeParquet(session, rows, path);
}

function project({ columns, select }: RowSource, outputOf: (value: Sql, column: Column) => Sql): Sql {
  return sql`select ${columns.map((column, index) => outputOf(cell(index), column))}
    from (${select}) as written (${columns.map((_, index) => cell(index))})`;
}

function writeCsv(session: Session, rows: RowSource, path: string): Promise<number> {
  const select = project(
    rows,
    (value, { name, type }) => sql`${csvCell(session, value, type)} as ${id(guardName(name))}`,
  );
  return session.execute(sql`copy (${select}) to ${path} (format csv, header, compression none, use_tmp_file false)`);
}

function csvCell({ dialect }: Session, value: Sql, type: string): Sql {
  const kind = dialect.kindOf(type);
  if (isNumeric(kind) || kind === "boolean" || kind === "date") return value;
  if (kind !== "timestamp") return guardText(cast(value, "VARCHAR"));
  const text = cast(type.endsWith("ZONE") ? cast(value, "TIMESTAMP") : value, "VARCHAR");
  return sql`case when isfinite(${value}) then replace(${text}, ' ', 'T') || 'Z' else ${text} end`;
}

/**
 * Parquet has no 128-bit integer, and DuckDB would write a double. Such columns are first written as BIGINT, with its
 * largest value for any that does not fit. Only if the file's statistics show that value is it written again.
 */
async function writeParquet(session: Session, rows: RowSource, path: string): Promise<FileWritten> {
  const groupSize = rows.shortOfMemory
    ? ROW_GROUP.least
    : Math.min(await rowGroupSize(session, rows.columns.length), shareOf(rows.rowCount));
  const write = (decimals: readonly string[]): Promise<Written> =>
    copyToParquet(
      session,
      project(
        rows,
        (value, { name, type }) => sql`${parquetValue(value, type, decimals.includes(name))} as ${id(name)}`,
      ),
      path,
      groupSize,
    );
  const written = await write([]);
  const overflowed = rows.columns
    .filter(({ name, type }) => WIDE_INTEGER.test(type) && written.statistic(name, "max") === `${MAX_BIGINT}`)
    .map(({ name }) => name);
  const { count, statistic } = overflowed.length === 0 ? written : await write(overflowed);
  const nullsIn = (column: string): number | undefined => {
    const counted = Number(statistic(column, "null_count"));
    return Number.isNaN(counted) ? undefined : counted;
  };
  return { rows: count, nullsIn, numbered: readBack(session, rows.columns, path) };
}

/**
 * One thread holds one row group, so wide rows go in shorter groups. Several threads hold whole batches of their input
 * to keep the order, and cutting those up only takes more memory.
 */
async function rowGroupSize(session: Session, width: number): Promise<number> {
  const fitting = Math.max(ROW_GROUP.least, Math.floor(ROW_GROUP_CELLS / width));
  if (fitting >= ROW_GROUP.most) return ROW_GROUP.most;
  const { threads } = await selectRow<{ threads: number }>(session, sql`select current_setting('threads') as threads`);
  return threads === 1 ? fitting : ROW_GROUP.most;
}

/** A row group is written, and later read, by one thread. */
function shareOf(rowCount = Number.POSITIVE_INFINITY): number {
  return Math.max(SHORT_FILE.rows, Math.ceil(rowCount / SHORT_FILE.groups));
}

/** Not for types that Parquet may round, or for a path that a scan would take for a pattern. */
function readBack({ dialect }: Session, columns: readonly Column[], path: string): Sql | undefined {
  const isExact = ({ name, type }: Column): boolean => dialect.kindOf(type) !== "other" && !sameName(name, ROW_NUMBER);
  if (!columns.every(isExact) || /[*?[]/.test(path)) return undefined;
  return sql`select ${id(ROW_NUMBER)} + 1, ${columns.map(({ name, type }) => cast(id(name), type))}
    from read_parquet(${path}, file_row_number = true, hive_partitioning = false)`;
}

function parquetValue(value: Sql, type: string, asDecimal: boolean): Sql {
  if (WIDE_INTEGER_LIST.test(type)) return cast(value, type.replace(WIDE_INTEGER_LIST, EXACT_WIDE));
  if (!WIDE_INTEGER.test(type)) return value;
  if (asDecimal) return cast(value, EXACT_WIDE);
  return sql`case when ${value} is not null then coalesce(try_cast(${value} as bigint), ${MAX_BIGINT}) end`;
}

interface Written {
  readonly count: number;
  readonly statistic: (column: string, name: "max" | "null_count") => string | undefined;
}

type Entries<T> = readonly { readonly key: string; readonly value: T }[];

async function copyToParquet(session: Session, select: Sql, path: string, groupSize: number): Promise<Written> {
  const { count, column_statistics } = await selectRow<{ count: number; column_statistics: Entries<Entries<string>> }>(
    session,
    sql`copy (${select}) to ${path}
      (format parquet, row_group_size ${groupSize}, dictionary_size_limit ${DICTIONARY_VALUES}, use_tmp_file false, return_stats)`,
  );
  const byColumn = new Map(column_statistics.map(({ key, value }) => [key, value]));
  const statistic: Written["statistic"] = (column, name) =>
    byColumn.get(session.dialect.quote(column))?.find(({ key }) => key === name)?.value;
  return { count, statistic };
}
