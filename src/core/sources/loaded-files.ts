import { existsSync } from "node:fs";
import { AlmanacError } from "../../kernel/errors.ts";
import { realPath } from "../../kernel/paths.ts";
import { CatalogTable } from "../catalog/tables.ts";
import type { Session } from "../engines/engine.ts";
import { sql } from "../sql/fragment.ts";
import { countRows } from "../sql/rows.ts";

/** The files whose rows each loaded source holds. */
export const SOURCE_FILES = new CatalogTable("source_files", { source_id: "integer", path: "text" });

/** Gives those of the files that the source has been loaded from before. */
export async function recordFiles(
  db: Session,
  sourceId: number,
  paths: readonly string[],
  afresh: boolean,
): Promise<string[]> {
  if (afresh) await db.execute(sql`delete from ${SOURCE_FILES} where source_id = ${sourceId}`);
  const { rows } = await db.query(sql`select path from ${SOURCE_FILES} where source_id = ${sourceId}`);
  const known = new Set(rows.map(([path]) => path));
  const real = paths.map(realPath);
  const fresh = real.filter((path) => !known.has(path)).map((path) => [path]);
  await db.execute(
    sql`insert into ${SOURCE_FILES} select ${sourceId}, path from (${db.dialect.textRows(fresh, ["path"])}) as given`,
  );
  return real.filter((path) => known.has(path));
}

/** @throws {AlmanacError} `PATH_DENIED` for a file of raw data, which may be the user's only copy. */
export async function refuseOverwritingSource(db: Session, path: string): Promise<void> {
  if (!existsSync(path) || (await countRows(db, sql`${SOURCE_FILES} where path = ${realPath(path)}`)) === 0) return;
  throw new AlmanacError(
    "PATH_DENIED",
    `A source was loaded from ${path}, so it was not overwritten. Choose another "out", or delete that file first.`,
  );
}
