import type { TableName } from "../engines/dialect.ts";
import type { Session } from "../engines/engine.ts";
import { id, type Sql, sql, table } from "../sql/fragment.ts";
import type { Append } from "./append.ts";
import { recordDigests } from "./digests.ts";
import type { Incoming } from "./incoming.ts";
import { forgetFiles, type LoadedFile, nextFileId, type RecordedFile, recordFiles } from "./loaded-files.ts";
import { RowMarks } from "./row-marks.ts";
import type { SourceTime } from "./source.ts";

export interface LoadTarget {
  readonly sourceId: number;
  readonly place: TableName;
  readonly time: SourceTime | undefined;
  /** In the order in which they were read. */
  readonly files: readonly Partial<LoadedFile>[];
}

/** Inside a transaction: makes the source's table anew, and gives its number of rows. */
export async function writeTable(db: Session, target: LoadTarget, incoming: Incoming): Promise<number> {
  const { sourceId, place } = target;
  await new RowMarks(db, sourceId, place).clear();
  await forgetFiles(db, sourceId);
  const written = await db.replaceTable(place, incoming.select);
  await recordOrigins(db, target, incoming, table(place));
  // Dropping a column rewrites nothing, where staging the rows to tell their files would copy them all.
  if (incoming.fileColumn) await db.execute(sql`alter table ${table(place)} drop column ${incoming.fileColumn}`);
  return written;
}

/** Inside a transaction: adds the rows in place of those of the `replaced` files, and gives their number. */
export async function writeAppend(
  db: Session,
  target: LoadTarget,
  append: Append,
  replaced: readonly RecordedFile[],
): Promise<number> {
  const { sourceId, place, time } = target;
  const { columns, select, widenings } = append;
  const marks = new RowMarks(db, sourceId, place);
  // This comes first: DuckDB cannot alter a table whose rows the transaction has changed.
  if (widenings.length > 0) {
    await marks.retype(append.stored, append.widened);
    await db.execute(...widenings);
  }
  if (replaced.length > 0) {
    await marks.removeRows(columns, replaced);
    await forgetFiles(db, sourceId, replaced);
  }
  const names = columns.map(({ name }) => id(name));
  const written = await db.execute(sql`insert into ${table(place)} select ${names} from (${select}) as t`);
  await recordOrigins(db, target, append, sql`(${select})`);
  if (widenings.length + replaced.length > 0) await recordDigests(db, sourceId, { rows: table(place), time });
  return written;
}

async function recordOrigins(
  db: Session,
  { sourceId, place, time, files }: LoadTarget,
  { columns, fileColumn }: Incoming,
  rows: Sql,
): Promise<void> {
  const marks = new RowMarks(db, sourceId, place);
  const firstId = await nextFileId(db, sourceId);
  await marks.add({ rows, columns, time }, fileColumn ?? sql`0`, firstId);
  const numbered = files.map((file, position) => ({ ...file, id: firstId + position }));
  await recordFiles(db, sourceId, numbered, marks.countsFrom(firstId));
}
