import { createHash } from "node:crypto";
import { createReadStream, existsSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import { groupBy } from "../../kernel/collections.ts";
import { AlmanacError } from "../../kernel/errors.ts";
import { realPath } from "../../kernel/paths.ts";
import { fold } from "../../kernel/text.ts";
import { CatalogTable } from "../catalog/tables.ts";
import type { Session } from "../engines/engine.ts";
import { cast, type Sql, sql } from "../sql/fragment.ts";
import { countRows, selectRow, selectRows } from "../sql/rows.ts";

/** The files whose rows each loaded source holds. */
export const SOURCE_FILES = new CatalogTable("source_files", {
  source_id: "integer",
  file_id: "integer",
  path: "text",
  sha256: "text",
  row_count: "integer",
});

export interface LoadedFile {
  /** With links followed. */
  readonly path: string;
  readonly sha256: string;
}

export async function identifyFile(path: string): Promise<LoadedFile> {
  const hash = createHash("sha256");
  await pipeline(createReadStream(path, { highWaterMark: 1 << 20 }), hash);
  return { path: realPath(path), sha256: hash.digest("hex") };
}

export interface RecordedFile extends LoadedFile {
  readonly id: number;
  readonly rowCount: number;
}

/** By path, the contents that a source was loaded from. */
export async function filesOf(db: Session, sourceId: number): Promise<Map<string, RecordedFile[]>> {
  const select = sql`select file_id as id, path, sha256, row_count as "rowCount" from ${SOURCE_FILES}
    where source_id = ${sourceId} and path is not null`;
  return groupBy(await selectRows<RecordedFile>(db, select), ({ path }) => path);
}

/**
 * What a file's rows are recorded under. Each named sheet of a workbook counts as a file of its own. A sheet that
 * went unnamed was the only one, so it is taken for the same as a named one, and is not loaded twice.
 */
export function sheetPath(path: string, sheet: string | undefined, earlier?: ReadonlyMap<string, unknown>): string {
  if (earlier?.has(path) || !/\.xls[xm]$/i.test(path)) return path;
  if (sheet !== undefined) return `${path}#${fold(sheet.trim())}`;
  return [...(earlier?.keys() ?? [])].find((loaded) => loaded.startsWith(`${path}#`)) ?? path;
}

export async function nextFileId(db: Session, sourceId: number): Promise<number> {
  const select = sql`select coalesce(max(file_id), 0) + 1 as id from ${SOURCE_FILES} where source_id = ${sourceId}`;
  return (await selectRow<{ id: number }>(db, select)).id;
}

/** Without `files`, all of them. */
export async function forgetFiles(db: Session, sourceId: number, files?: readonly RecordedFile[]): Promise<void> {
  const chosen = files ? sql`file_id in (${files.map(({ id }) => id)})` : sql`1 = 1`;
  await db.execute(sql`delete from ${SOURCE_FILES} where source_id = ${sourceId} and ${chosen}`);
}

/** @param counts - A query for the `file_id` and `row_count` of those that have rows. */
export async function recordFiles(
  db: Session,
  sourceId: number,
  files: readonly (Partial<LoadedFile> & { readonly id: number })[],
  counts: Sql,
): Promise<void> {
  const given = db.dialect.textRows(
    files.map(({ id, path, sha256 }) => [String(id), path ?? null, sha256 ?? null]),
    ["id", "path", "sha256"],
  );
  const fileId = cast(sql`given.id`, db.dialect.types.integer);
  await db.execute(sql`insert into ${SOURCE_FILES} select ${sourceId}, ${fileId}, path, sha256, coalesce(row_count, 0)
    from (${given}) as given left join (${counts}) as counts on counts.file_id = ${fileId}`);
}

/** @throws {AlmanacError} `PATH_DENIED` for a file of raw data, which may be the user's only copy. */
export async function refuseOverwritingSource(db: Session, path: string): Promise<void> {
  if (!existsSync(path) || (await countRows(db, sql`${SOURCE_FILES} where path = ${realPath(path)}`)) === 0) return;
  throw new AlmanacError(
    "PATH_DENIED",
    `A source was loaded from ${path}, so it was not overwritten. Choose another "out", or delete that file first.`,
  );
}
