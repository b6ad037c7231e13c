import { id, nothing, raw, Sql, sql, table } from "../../sql/fragment.ts";
import type { Column, TableLayout } from "../engine.ts";
import type { SchemaChange } from "../schema-change.ts";
import { spellType } from "./types.ts";

/** With no primary index, rows are spread evenly over the AMPs. */
type Spread = TableLayout;

/**
 * Teradata allows DDL only as the last statement of a transaction. So a session does not send these as they are
 * rendered: it reads `change`, and does each part when that is safe. See `transaction.ts`.
 */
export class Ddl extends Sql {
  readonly change: SchemaChange;

  constructor(change: SchemaChange) {
    super((dialect) => spell(change).render(dialect));
    this.change = change;
  }
}

function indexClause(primaryIndex: readonly string[] = []): Sql {
  return primaryIndex.length === 0 ? sql`no primary index` : sql`primary index (${primaryIndex.map((key) => id(key))})`;
}

export function defineColumns(columns: readonly Column[]): Sql[] {
  return columns.map(({ name, type }) => sql`${id(name)} ${raw(spellType(type))}`);
}

/** Times outside these years share one partition. A day each still keeps the count within two bytes. */
const PARTITIONED = sql`between timestamp '1970-01-01 00:00:00.000000+00:00' and timestamp '2099-12-31 23:59:59.999999+00:00'`;

function partitionClause(partitions: Spread["partitions"]): Sql {
  if (!partitions) return nothing;
  return sql` partition by range_n(${id(partitions.column)} ${PARTITIONED} each interval '1' ${raw(partitions.each)}, no range or unknown)`;
}

export function createTable(
  target: Sql,
  columns: readonly Sql[],
  { primaryIndex, partitions }: Spread,
  volatile = false,
): Sql {
  const [kind, keep] = volatile ? [sql`volatile `, sql` on commit preserve rows`] : [nothing, nothing];
  return sql`create multiset ${kind}table ${target} (${columns}) ${indexClause(primaryIndex)}${partitionClause(partitions)}${keep}`;
}

function spell(change: SchemaChange): Sql {
  const target = table(change.name);
  switch (change.kind) {
    case "createTable":
      return createTable(target, change.columns, change);
    case "createTableAs":
      return sql`create multiset table ${target} as (${change.select}\n) with data ${indexClause(change.primaryIndex)}`;
    case "addColumn":
      return sql`alter table ${target} add ${change.column}`;
    case "dropColumn":
      return sql`alter table ${target} drop ${change.column}`;
    // The server accepts only a few such changes, so the session copies the table instead.
    case "retypeColumn":
      return sql`alter table ${target} add ${id(change.column)} ${raw(change.type)}`;
    case "replaceView":
      return sql`replace view ${target} as ${change.select}`;
    case "rename":
      return sql`rename ${raw(change.of)} ${target} to ${table({ ...change.name, name: change.to })}`;
    case "dropTable":
      return sql`drop table ${target}`;
    case "dropView":
      return sql`drop view ${target}`;
  }
}
