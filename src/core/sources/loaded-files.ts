import { createHash } from "node:crypto";
import { createReadStream, existsSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import { groupBy } from "../../kernel/collections.ts";
import { AlmanacError } from "../../kernel/errors.ts";
import { realPath } from "../../kernel/paths.ts";
import { CatalogTable } from "../catalog/tables.ts";
import type { Session } from "../engines/engine.ts";
import { sql } from "../sql/fragment.ts";
import { countRows, selectRows } from "../sql/rows.ts";

/** The files whose rows each loaded source holds. */
export const SOURCE_FILES = new CatalogTable("source_files", { source_id: "integer", path: "text", sha256: "text" });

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

/** By path, the contents that a source was loaded from. */
export async function filesOf(db: Session, sourceId: number): Promise<Map<string, LoadedFile[]>> {
  const select = sql`select path, sha256 from ${SOURCE_FILES} where source_id = ${sourceId}`;
  return groupBy(await selectRows<LoadedFile>(db, select), ({ path }) => path);
}

export async function recordFiles(
  db: Session,
  sourceId: number,
  files: readonly LoadedFile[],
  afresh: boolean,
): Promise<void> {
  if (afresh) await db.execute(sql`delete from ${SOURCE_FILES} where source_id = ${sourceId}`);
  const given = db.dialect.textRows(
    files.map(({ path, sha256 }) => [path, sha256]),
    ["path", "sha256"],
  );
  await db.execute(sql`insert into ${SOURCE_FILES} select ${sourceId}, path, sha256 from (${given}) as given`);
}

/** @throws {AlmanacError} `PATH_DENIED` for a file of raw data, which may be the user's only copy. */
export async function refuseOverwritingSource(db: Session, path: string): Promise<void> {
  if (!existsSync(path) || (await countRows(db, sql`${SOURCE_FILES} where path = ${realPath(path)}`)) === 0) return;
  throw new AlmanacError(
    "PATH_DENIED",
    `A source was loaded from ${path}, so it was not overwritten. Choose another "out", or delete that file first.`,
  );
}
