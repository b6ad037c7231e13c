import { fold, sameName } from "../../../kernel/text.ts";
import { id, type Sql, sql } from "../../sql/fragment.ts";
import { selectRow, selectRows } from "../../sql/rows.ts";
import type { TableName } from "../dialect.ts";
import type { Constraints, Relation, Session } from "../engine.ts";

const NAME = String.raw`(?:"(?:[^"]|"")*"|[^\s".,()]+)`;
const PROBE = "almanac_probe";
/** A text literal or a dotted name. */
const TOKEN = /'(?:[^']|'')*'|(?:"(?:[^"]|"")*"|\w+|\.)+/g;
const VIEW_HEAD = new RegExp(
  String.raw`^CREATE (?:TEMP(?:ORARY)? )?VIEW ${NAME}(?:\.${NAME})* (\(${NAME}(?:, ${NAME})*\) )?AS `,
);

/** Statements that change no table or view that is listed. */
const CHANGES_ONLY_ROWS = /^\s*(insert|update|delete|copy|create or replace temporary)\s/i;
/** Its group is the first part of the table's name. */
const MAKES_OR_DROPS_TABLE = /^\s*(?:create table|drop table if exists) "([^"]+)"\."[^"]+"(?: |$)/i;

/** Lists tables before views, and views only when needed: the first listing of views costs 10 ms. */
export class RelationIndex {
  readonly #session: Session;
  #tables: Relation[] | undefined;
  #views: Relation[] | undefined;
  /** Whether the catalog's schema may have other tables than were listed. */
  #catalogChanged = false;

  constructor(session: Session) {
    this.#session = session;
  }

  /** A listing takes as long as there are tables, so work on many processes must not make one for each. */
  forgetBefore(statement: string): void {
    if (CHANGES_ONLY_ROWS.test(statement)) return;
    if (MAKES_OR_DROPS_TABLE.exec(statement)?.[1] === this.#session.dialect.catalogSchema) this.#catalogChanged = true;
    else this.#tables = this.#views = undefined;
  }

  async find({ schema, name }: TableName): Promise<Relation | undefined> {
    if (this.#catalogChanged && sameName(schema, this.#session.dialect.catalogSchema)) {
      this.#tables = undefined;
      this.#catalogChanged = false;
    }
    const matches = (relation: Relation): boolean => sameName(relation.schema, schema) && sameName(relation.name, name);
    return (await this.#listTables()).find(matches) ?? (await this.#listViews()).find(matches);
  }

  async all(): Promise<Relation[]> {
    const relations = [...(await this.#listTables()), ...(await this.#listViews())];
    return relations.filter(({ schema }) => schema !== this.#session.dialect.catalogSchema);
  }

  /** DuckDB records no dependencies of views, so their text is searched. */
  async viewsOver(tables: readonly TableName[]): Promise<TableName[]> {
    const wanted = new Set(tables.map(({ schema, name }) => fold(`${schema}.${name}`)));
    const isWanted = (token: string): boolean =>
      !token.startsWith("'") && wanted.has(fold(token.replaceAll('"', "").split(".").slice(-2).join(".")));
    return (await this.#listViews())
      .filter(({ definition }) => definition?.match(TOKEN)?.some(isWanted))
      .map(({ schema, name }) => ({ schema, name }));
  }

  async #listTables(): Promise<Relation[]> {
    this.#tables ??= await selectRows<Relation>(
      this.#session,
      sql`select schema_name as "schema", table_name as "name" from duckdb_tables() where not temporary`,
    );
    return this.#tables;
  }

  async #listViews(): Promise<Relation[]> {
    this.#views ??= (
      await selectRows<TableName & { ddl: string }>(
        this.#session,
        sql`select schema_name as "schema", view_name as "name", sql as ddl
          from duckdb_views() where not internal and not temporary`,
      )
    ).map(({ ddl, ...name }) => ({ ...name, definition: selectOf(ddl) }));
    return this.#views;
  }
}

export async function viewDefinition(db: Session, select: Sql): Promise<string> {
  await db.execute(sql`create or replace temporary view ${id(PROBE)} as ${select}`);
  const { ddl } = await selectRow<{ ddl: string }>(
    db,
    sql`select sql as ddl from duckdb_views() where temporary and view_name = ${PROBE}`,
  );
  await db.execute(sql`drop view ${id(PROBE)}`);
  return selectOf(ddl);
}

/** DuckDB keeps a view as the whole CREATE statement, which it wrote itself. */
function selectOf(ddl: string): string {
  const [head = "", columns] = VIEW_HEAD.exec(ddl) ?? [];
  const select = ddl.slice(head.length).replace(/;\s*$/, "");
  return columns === undefined ? select : `select * from (${select}) as v ${columns}`;
}

export async function constraintsOf(db: Session, { schema, name }: TableName): Promise<Constraints> {
  const rows = await selectRows<{
    kind: string;
    columns: string[];
    parent: string;
    parentColumns: string[];
    expression: string;
  }>(
    db,
    sql`select constraint_type as kind, constraint_column_names as "columns", referenced_table as parent,
      referenced_column_names as "parentColumns", expression from duckdb_constraints()
      where database_name = current_database() and schema_name = ${schema} and table_name = ${name}
      order by constraint_index`,
  );
  const columnsOf = (...kinds: string[]): string[][] =>
    rows.filter(({ kind }) => kinds.includes(kind)).map(({ columns }) => columns);
  const foreignKeys = rows
    .filter(({ kind }) => kind === "FOREIGN KEY")
    .map(({ columns, parent, parentColumns }) => ({ columns, parent: { schema, name: parent }, parentColumns }));
  // An index on an expression finds no column for it, and is left out.
  const indexes = await selectRows<{ columns: string[] }>(
    db,
    sql`select list(c.column_name order by c.column_index) as "columns"
      from (select index_name, try_cast(expressions as varchar[]) as parts, table_oid, database_oid from duckdb_indexes()
        where is_unique and database_name = current_database() and schema_name = ${schema} and table_name = ${name}) as i
      join duckdb_columns() as c using (table_oid, database_oid)
      where list_contains(list_transform(parts, lambda part: lower(trim(part, '"'))), lower(c.column_name))
      group by index_name, parts having count(*) = len(parts) order by index_name`,
  );
  return {
    notNull: columnsOf("NOT NULL").flat(),
    uniqueKeys: [...columnsOf("PRIMARY KEY", "UNIQUE"), ...indexes.map(({ columns }) => columns)],
    foreignKeys,
    checks: rows.filter(({ kind }) => kind === "CHECK").map(({ expression }) => expression),
  };
}
