import type { Dialect, TableName } from "../engines/dialect.ts";
import { cast, id, Sql, type SqlPart, sql, typeName } from "../sql/fragment.ts";

type ColumnKind = keyof Dialect["types"] | "rowHashes";

function typesOf(dialect: Dialect): Record<ColumnKind, string> {
  return { ...dialect.types, rowHashes: dialect.rowHashes.type };
}

/** A table in the catalog's schema. As a piece of SQL it is its own name. */
export class CatalogTable<Name extends string = string> extends Sql {
  readonly name: string;
  readonly #columns: Readonly<Record<Name, ColumnKind>>;
  readonly #primaryIndex: readonly string[] | undefined;

  /** @param primaryIndex - Columns by which its rows are found, and which spread them evenly. */
  constructor(name: string, columns: Readonly<Record<Name, ColumnKind>>, primaryIndex?: readonly NoInfer<Name>[]) {
    super((dialect) => dialect.table({ schema: dialect.catalogSchema, name }));
    this.name = name;
    this.#columns = columns;
    this.#primaryIndex = primaryIndex;
  }

  placeIn({ catalogSchema }: Dialect): TableName {
    return { schema: catalogSchema, name: this.name };
  }

  create(dialect: Dialect): Sql {
    const types = typesOf(dialect);
    return dialect.createTable(
      this.placeIn(dialect),
      Object.entries<ColumnKind>(this.#columns).map(([column, kind]) => sql`${id(column)} ${typeName(types[kind])}`),
      { primaryIndex: this.#primaryIndex },
    );
  }

  /** A query that gives these rows, written as text, in its columns and their types. */
  holding(dialect: Dialect, rows: readonly Readonly<Partial<Record<Name, string>>>[]): Sql {
    const types = typesOf(dialect);
    const columns = Object.entries(this.#columns) as [Name, ColumnKind][];
    const cells = rows.map((row) => columns.map(([name]) => row[name] ?? null));
    const typed = columns.map(([name, kind]) => {
      const value = rows.length === 0 ? null : id("given", name);
      const isTime = value && kind === "timestamp";
      return sql`${isTime ? dialect.convert(value, types.text, types.timestamp) : cast(value, types[kind])} as ${id(name)}`;
    });
    return sql`select ${typed} from (${dialect.textRows(cells, Object.keys(this.#columns))}) as given`;
  }

  /** A column that a row leaves out is NULL. */
  insert(...rows: Readonly<Partial<Record<Name, SqlPart | undefined>>>[]): Sql {
    const names = [...new Set(rows.flatMap((row) => Object.keys(row) as Name[]))];
    const tuples = rows.map((row) => names.map((name) => row[name] ?? null));
    return new Sql((dialect) => dialect.insertRows(this, names, tuples).render(dialect));
  }
}
