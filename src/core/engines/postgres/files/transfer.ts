import type { Dialect } from "../../dialect.ts";
import type { FileAccess } from "../../duckdb/local-engine.ts";
import type { Connection } from "../connection.ts";

/** Files are read and written by DuckDB, on the client. Rows cross to and from the server as CSV, through COPY. */
export interface Transfer extends FileAccess {
  readonly connection: Connection;
  readonly dialect: Dialect;
}
