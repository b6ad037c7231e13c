import { id, nothing, raw, Sql, sql, table } from "../../sql/fragment.ts";
import type { TableLayout } from "../engine.ts";
import type { SchemaChange } from "../schema-change.ts";
import { standardSql } from "../standard-sql.ts";
import { storedType } from "./types.ts";

export type Change = SchemaChange | { readonly kind: "ensureSchema"; readonly schema: string };

/** Trino cannot take DDL back. So a session reads `change`, and does each part when that is safe. See `transaction.ts`. */
export class Ddl extends Sql {
  readonly change: Change;

  constructor(change: Change) {
    super((dialect) => spell(change).render(dialect));
    this.change = change;
  }
}

/** Columns' definitions, in types that Iceberg has. */
export function storable(columns: readonly Sql[]): Sql {
  return new Sql((dialect) =>
    sql`${columns}`.render({ ...dialect, spellType: (type) => dialect.spellType(storedType(type)) }),
  );
}

export function partitioning({ partitions }: TableLayout): Sql {
  return partitions ? sql` with (partitioning = array[${`${partitions.each}(${partitions.column})`}])` : nothing;
}

function spell(change: Change): Sql {
  if (change.kind === "ensureSchema") return sql`create schema if not exists ${id(change.schema)}`;
  const target = table(change.name);
  switch (change.kind) {
    case "createTable":
      return sql`create table ${target} (${storable(change.columns)})${partitioning(change)}`;
    case "createTableAs":
      return standardSql.createTableAs(change.name, change.select);
    case "addColumn":
      return sql`alter table ${target} add column ${storable([change.column])}`;
    case "dropColumn":
      return standardSql.dropColumn(change.name, change.column);
    // Iceberg only widens numbers, so the session copies the table instead.
    case "retypeColumn":
      return sql`alter table ${target} alter column ${id(change.column)} set data type ${raw(change.type)}`;
    case "replaceView":
      return sql`create or replace view ${target} as ${change.select}`;
    case "rename":
      return sql`alter ${raw(change.of)} ${target} rename to ${table({ ...change.name, name: change.to })}`;
    case "dropTable":
      return standardSql.dropTable(change.name);
    case "dropView":
      return standardSql.dropView(change.name);
  }
}
