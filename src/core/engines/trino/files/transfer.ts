import type { Sql } from "../../../sql/fragment.ts";
import type { FileAccess } from "../../duckdb/local-engine.ts";
import type { Column, ResultSet } from "../../engine.ts";

/** Files are read and written by DuckDB, on the client. Rows cross to the cluster inside statements. */
export interface Transfer extends FileAccess {
  /** Makes an empty table that is no part of any transaction, and goes when the session ends. */
  scratchTable(columns: readonly Column[]): Promise<Sql>;
  /** Runs an INSERT into such a table, and gives the number of rows written. Calls may overlap. */
  fill(insert: Sql): Promise<number>;
  pages(select: Sql): AsyncIterable<ResultSet>;
}
