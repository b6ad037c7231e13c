import type { Dialect } from "../engines/dialect.ts";
import { id, raw, Sql, type SqlPart, sql } from "../sql/fragment.ts";

type ColumnKind = keyof Dialect["types"];

/** A table in the catalog's schema. As a piece of SQL it is its own name. */
export class CatalogTable<Name extends string = string> extends Sql {
  readonly name: string;
  readonly #columns: Readonly<Record<Name, ColumnKind>>;

  constructor(name: string, columns: Readonly<Record<Name, ColumnKind>>) {
    super((dialect) => dialect.table({ schema: dialect.catalogSchema, name }));
    this.name = name;
    this.#columns = columns;
  }

  create(dialect: Dialect): Sql {
    return dialect.createTable(
      { schema: dialect.catalogSchema, name: this.name },
      Object.entries<ColumnKind>(this.#columns).map(([column, kind]) => sql`${id(column)} ${raw(dialect.types[kind])}`),
    );
  }

  insert(row: Readonly<Partial<Record<Name, SqlPart | undefined>>>): Sql {
    const fields = Object.entries<SqlPart | undefined>(row);
    return sql`insert into ${this} (${fields.map(([name]) => id(name))}) values (${fields.map(([, value]) => value ?? null)})`;
  }
}
