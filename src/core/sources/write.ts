import type { TableName } from "../engines/dialect.ts";
import type { Column, Session } from "../engines/engine.ts";
import { id, nothing, type Sql, sql, table, typedColumns } from "../sql/fragment.ts";
import { nested, Ordered, rowNumber } from "../sql/order.ts";
import { countRows } from "../sql/rows.ts";
import type { Append } from "./append.ts";
import { recordDigests } from "./digests.ts";
import type { Incoming } from "./incoming.ts";
import { forgetFiles, type LoadedFile, nextFileId, type RecordedFile, recordFiles } from "./loaded-files.ts";
import { removeMatches } from "./merge.ts";
import { RowMarks } from "./row-marks.ts";
import type { SourceTime } from "./source.ts";

export interface LoadTarget {
  readonly sourceId: number;
  /** Whether no load has ever had that id, so that there are no records to clear. */
  readonly isNew: boolean;
  readonly place: TableName;
  readonly time: SourceTime | undefined;
  /** In the order in which they were read. */
  readonly files: readonly Partial<LoadedFile>[];
  readonly duplicates: "keep" | "drop";
  readonly primaryIndex?: readonly string[] | undefined;
  /** Of a merge: the new rows replace those that have the same values here. */
  readonly keys?: readonly string[] | undefined;
  /** Is given a query for `nth`, the position of each row that is dropped, before the others are written. */
  readonly noteDuplicates?: (positions: Sql, columns: readonly Column[]) => Promise<void>;
}

export interface Written {
  readonly rowsRead: number;
  readonly rowsLoaded: number;
  readonly rowsRemoved: number;
}

const ALL_ROWS = "almanac_all_rows";
const POSITION = id("almanac row number");

/** Inside a transaction: makes the source's table anew. */
export async function writeTable(db: Session, target: LoadTarget, incoming: Incoming): Promise<Written> {
  const { sourceId, place, time } = target;
  if (!target.isNew) {
    await new RowMarks(db, sourceId, place).clear();
    await forgetFiles(db, sourceId);
  }
  if (target.duplicates === "drop") {
    const rowsRead = await db.stage(ALL_ROWS, incoming.select);
    await target.noteDuplicates?.(laterCopies(db, incoming, id(ALL_ROWS)), incoming.columns);
    const rowsLoaded = await db.replaceTable(place, firstCopies(db, incoming, id(ALL_ROWS)), target);
    await recordOrigins(db, target, incoming, id(ALL_ROWS));
    await recordDigests(db, sourceId, { rows: table(place), time });
    return { rowsRead, rowsLoaded, rowsRemoved: 0 };
  }
  const written = await db.replaceTable(place, incoming.select, target);
  await recordOrigins(db, target, incoming, table(place));
  // Dropping a column rewrites nothing, where staging the rows to tell their files would copy them all.
  if (incoming.fileColumn) await db.execute(db.dialect.dropColumn(place, incoming.fileColumn));
  return { rowsRead: written, rowsLoaded: written, rowsRemoved: 0 };
}

/** Inside a transaction: adds the rows in place of those of the `replaced` files, or of those with the same keys. */
export async function writeAppend(
  db: Session,
  target: LoadTarget,
  append: Append,
  replaced: readonly RecordedFile[],
): Promise<Written> {
  const { sourceId, place, time } = target;
  const { columns, select, widenings } = append;
  const marks = new RowMarks(db, sourceId, place);
  // This comes first: DuckDB cannot alter a table whose rows the transaction has changed.
  if (widenings.length > 0) {
    await marks.retype(append.stored, append.widened);
    await db.execute(...widenings);
  }
  let rowsRemoved = 0;
  if (replaced.length > 0) {
    rowsRemoved = await marks.removeRows(columns, replaced);
    await forgetFiles(db, sourceId, replaced);
  }
  if (target.keys) rowsRemoved += await removeMatches(db, marks, place, append, target.keys);
  const [rows, drops] = [sql`(${select})`, target.duplicates === "drop"];
  const names = columns.map(({ name }) => id(name));
  if (drops) await target.noteDuplicates?.(laterCopies(db, append, rows, place), columns);
  const added = drops ? firstCopies(db, append, rows, place) : sql`select ${names} from ${rows} as t`;
  const rowsLoaded = await db.execute(sql`insert into ${table(place)} ${added}`);
  const rowsRead = drops ? await countRows(db, sql`${rows} as t`) : rowsLoaded;
  await recordOrigins(db, target, append, rows);
  if (widenings.length + replaced.length + rowsRemoved > 0 || rowsLoaded < rowsRead) {
    await recordDigests(db, sourceId, { rows: table(place), time });
  }
  if (target.primaryIndex) await db.tune(table(place), [target.primaryIndex]);
  return { rowsRead, rowsLoaded, rowsRemoved };
}

/** Each distinct row once, in order, but none that the table `besides` has. */
function firstCopies(db: Session, incoming: Incoming, rows: Sql, besides?: TableName): Sql {
  const values = incoming.columns.map(({ name }) => id("t", name));
  return nested(
    new Ordered(sql`select ${values} from ${equalRows(db, incoming, rows, besides)}`, [sql`min(${POSITION})`]),
  );
}

/** The positions of the rows that `firstCopies` leaves out. */
function laterCopies(db: Session, incoming: Incoming, rows: Sql, besides?: TableName): Sql {
  const values = incoming.columns.map(({ name }) => id("r", name));
  return sql`select ${rowNumber(db.dialect, values)} as nth from ${rows} as r
    except all select min(${POSITION}) from ${equalRows(db, incoming, rows, besides)}`;
}

/** What follows FROM in a query with a group for each distinct row `t` that the table `besides` lacks. */
function equalRows({ dialect }: Session, { columns }: Incoming, rows: Sql, besides?: TableName): Sql {
  const of = (alias: string): Sql[] => columns.map(({ name }) => id(alias, name));
  const hash = (alias: string): Sql => dialect.rowHashes.of(typedColumns(alias, columns));
  const isNew =
    besides && sql`where not exists (select 1 from ${table(besides)} as s where ${hash("s")} = ${hash("t")})`;
  return sql`(select ${of("r")}, ${rowNumber(dialect, of("r"))} as ${POSITION} from ${rows} as r) as t
    ${isNew ?? nothing} group by ${dialect.ignoresTrailingBlanks ? [...of("t"), hash("t")] : of("t")}`;
}

async function recordOrigins(
  db: Session,
  { sourceId, place, time, files }: LoadTarget,
  { columns, fileColumn }: Incoming,
  rows: Sql,
): Promise<void> {
  const marks = new RowMarks(db, sourceId, place);
  const firstId = await nextFileId(db, sourceId);
  const counts = await marks.add({ rows, columns, time }, fileColumn ?? sql`0`, firstId);
  const numbered = files.map((file, position) => ({ ...file, id: firstId + position }));
  await recordFiles(db, sourceId, numbered, counts);
}
