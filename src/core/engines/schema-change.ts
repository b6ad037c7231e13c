import type { Sql } from "../sql/fragment.ts";
import type { TableName } from "./dialect.ts";
import type { TableLayout } from "./engine.ts";

/** What one DDL statement does, and to which table or view. Columns and types are spelled already. */
export type SchemaChange = { readonly name: TableName } & (
  | ({ readonly kind: "createTable"; readonly columns: readonly Sql[] } & TableLayout)
  | ({ readonly kind: "createTableAs"; readonly select: Sql } & TableLayout)
  | { readonly kind: "addColumn"; readonly column: Sql }
  | { readonly kind: "dropColumn"; readonly column: Sql }
  | { readonly kind: "retypeColumn"; readonly column: string; readonly type: string; readonly using: Sql }
  | { readonly kind: "replaceView"; readonly select: Sql }
  | { readonly kind: "rename"; readonly of: "table" | "view"; readonly to: string }
  // Dropping what is not there is no error.
  | { readonly kind: "dropTable" | "dropView" }
);
