import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Dialect } from "../../dialect.ts";
import { type OpenRequest, openConfined } from "../../duckdb/open.ts";
import { DuckDBSession } from "../../duckdb/session.ts";
import type { Session } from "../../engine.ts";
import type { Connection } from "../connection.ts";

export interface FileAccess extends Pick<OpenRequest, "files" | "memoryLimit" | "threads"> {
  readonly signal: AbortSignal | undefined;
}

/** Files are read and written by DuckDB, on the client. Rows cross to and from the server as CSV, through COPY. */
export interface Transfer extends FileAccess {
  readonly connection: Connection;
  readonly dialect: Dialect;
}

/** Gives `work` a DuckDB in memory that can touch only the session's files and `spool`, a file that is then removed. */
export async function withLocalEngine<T>(
  { files, memoryLimit, threads, signal }: FileAccess,
  work: (local: Session, spool: string) => Promise<T>,
): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), "almanac-"));
  const spool = join(folder, "rows.csv");
  try {
    const limits = { files: [...files, spool], memoryLimit, threads };
    const { instance } = await openConfined(":memory:", limits, { temp_directory: join(folder, "spill") });
    try {
      const local = new DuckDBSession(await instance.connect(), "memory", signal, () => false);
      return await work(local, spool).finally(() => local.close(false));
    } finally {
      instance.closeSync();
    }
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
