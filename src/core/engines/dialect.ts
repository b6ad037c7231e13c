import type { Duration, Instant } from "../../kernel/time.ts";
import type { Sql, SqlPart } from "../sql/fragment.ts";
import type { Phrase } from "../sql/phrases/phrase.ts";
import type { Column, TableLayout } from "./engine.ts";

/** A function that takes tables by their names and makes another, as those of Teradata's UAF do. */
export interface SetupCall {
  /** Of the table that it makes. */
  readonly name: string;
  /** One that is `layered` is read for more than its rows, so only another call can have made it. */
  readonly inputs: readonly { path: readonly string[]; span: readonly [number, number]; layered: boolean }[];
  /** What it computes, without layout and the names of its tables. */
  readonly shape: string;
  /** The call with a staged table in place of each input. */
  statement(into: string, inputs: readonly string[]): Sql;
}

export type EngineName = "duckdb" | "postgres" | "teradata" | "trino";

export interface TableName {
  readonly schema: string;
  readonly name: string;
}

/** A value with its type, in the engine's own spelling. */
export interface Typed {
  readonly value: Sql;
  readonly type: string;
}

export const typeKinds = ["integer", "decimal", "float", "text", "boolean", "date", "timestamp", "other"] as const;
export type TypeKind = (typeof typeKinds)[number];

export function isNumeric(kind: TypeKind): boolean {
  return kind === "integer" || kind === "decimal" || kind === "float";
}

/** How an engine spells what engines spell differently. Nothing here knows about history. */
export interface Dialect {
  readonly name: EngineName;
  /** For a dialect that it reads only in part: a query in forms that it does read, if any mean just the same. */
  readonly standardText?: (query: string) => string | undefined;
  /** Reads one query, and throws an `AlmanacError` at syntax that it does not know. Use `readPhrases`. */
  readonly phrases: (query: string) => Phrase;
  /**
   * Reads a set-up statement that calls a function on whole tables. `undefined` for any other statement.
   *
   * @throws {AlmanacError} `INVALID_SQL`, or `SQL_NOT_ALLOWED` unless it only computes on its `inputs`.
   */
  readonly readCall?: (statement: string) => SetupCall | undefined;
  /** Whether one integer divided by another loses its fraction. */
  readonly dividesWhole: boolean;
  /** Whether `'a' = 'a '`. */
  readonly ignoresTrailingBlanks: boolean;
  /** Where CAST cannot change a character set: the value in the one that `spellType` names. See `recast`. */
  readonly inUnicode?: (value: Sql, type: string) => Sql;
  /** Whether a process's `primaryIndex` and `partitionBy` shape its table. */
  readonly laysOutHistories?: boolean;
  /** Whether a right to read a view is often given without one to read its tables. */
  readonly grantsViews?: boolean;
  /** Whether a table or a subquery gives its rows in the order in which it got them. See `sql/order.ts`. */
  readonly keepsOrder: boolean;
  /** A table's rows as they were written, each after its position from 1. Only where a scan is sure to give that order. */
  readonly numberedTable?: (name: TableName) => Sql;
  /** Whether floats can be NaN or infinite. */
  readonly hasNaN: boolean;
  readonly hasArrays: boolean;
  /** Whether it has ASOF LEFT JOIN. */
  readonly hasAsOfJoin?: boolean;
  /** Whether a view keeps the columns that its star stood for when it was made, though its text does not show them. */
  readonly freezesStars?: boolean;
  /** Where staging takes several requests: a look-up of up to this many keys lists them in its query instead. */
  readonly mostListedKeys?: number;
  /** Whether numbering rows in order has one node sort them all. A spine that has no order is then spared that. */
  readonly sortsOnOneNode?: boolean;
  /** Whether a large subquery takes seconds to plan, each time that a query names it. */
  readonly plansSlowly?: boolean;
  /** Whether making and dropping a staged table costs more than reading a narrow table twice. */
  readonly stagesSlowly?: boolean;
  /** Where every statement has a high fixed cost: how long a batch of runs should take, and how many it may hold. */
  readonly batches?: { readonly milliseconds: number; readonly most: number };
  /** How many tables one SELECT can join. */
  readonly mostTables: number;
  /** For a table or view that the tool which made it will drop again: its name in the database. */
  readonly temporaryName?: (name: TableName) => string | undefined;
  /** Holds the catalog and the values. User SQL cannot name it. */
  readonly catalogSchema: string;
  /** Where that schema is only a prefix of its tables' names. */
  readonly catalogPrefix?: string;
  /** Holds a domain's loaded sources and its datasets. */
  schemaOf(domain: string): string;
  /** Where a table's name can have a catalog in front: the schema and the name that `Session.relation` knows it by. */
  readonly shortPath?: (written: readonly string[]) => readonly string[];
  /** Where a table name without a schema is looked for last. */
  readonly defaultSchema: string;
  /** `text` may hold as few as 1,000 characters. `longText` holds any, but cannot be compared, grouped or sorted. */
  readonly types: Readonly<
    Record<"integer" | "wideInteger" | "float" | "text" | "longText" | "date" | "timestamp", string>
  >;
  kindOf(type: string): TypeKind;
  /** The type that a table column needs to hold a query's column. */
  storedType(type: string): string;
  /** A type as a cast or a column's definition states it. */
  spellType(type: string): string;

  quote(name: string): string;
  text(value: string): string;
  table(name: TableName): string;
  instant(at: Instant): string;
  /** The present, in UTC, whatever the zone of whoever reads a view. */
  readonly currentInstant: Sql;
  /** The FROM clause, if one is needed, of a SELECT that reads no table and is part of a larger query. */
  readonly fromNowhere: Sql;

  /** A date or a timestamp of any precision as a plain timestamp, never rounded up. */
  asInstant(value: Sql, type: string): Sql;
  /** A query's value in its `storedType`. */
  asStored(value: Sql, type: string): Sql;
  /** The engine's own text for a value, which casts back to it. */
  asText(value: Sql, type: string): Sql;
  /** A `longText`, or at least its first 30,000 characters, in a type that can be compared. */
  comparable(text: Sql): Sql;
  /** An integer or a decimal in a type whose SUM has 38 digits. */
  summable(value: Sql, type: string): Sql;
  /** For ORDER BY: text by its characters' numbers, whatever the collation. */
  inByteOrder(text: Sql): Sql;
  /** Whether there is a row in what follows FROM. Unlike EXISTS, it may stand in a CASE. */
  anyRow(from: Sql): Sql;
  /** A subquery whose values are worked out once, however often the query around it names them. */
  computedOnce(select: Sql): Sql;
  /** A query that reads another several times. `use` must give what it is handed an alias. */
  sharing(name: string, shared: Sql, use: (rows: Sql) => Sql): Sql;
  /** A timestamp plus a duration. A day that the month lacks becomes its last. It may stop at either end of time. */
  shift(time: Sql, by: Duration): Sql;
  /** True when the values differ, NULL being a value like any other. Text needs its `type`. */
  differs(a: Sql, b: Sql, type?: string): Sql;
  /** The same value in another type, or NULL where converting would change it. */
  convert(value: Sql, from: string, to: string): Sql;
  /** A sum of hashes of the rows under `alias`, as text: it changes when any row does, whatever their order. */
  digest(alias: string, columns: readonly Column[]): Sql;
  /** For keeping a hash of every row of a table, at little cost in time and room. */
  readonly rowHashes: {
    /** Of a column that holds what `pack` gives. */
    readonly type: string;
    /** The hash that `digest` sums, for a row of these values. */
    of(values: readonly Typed[]): Sql;
    /** From a query of the keys and `row_hash`: one of the keys and one or many hashes. */
    pack(select: Sql, keys: readonly Sql[]): Sql;
    /** In a select list: a row for each hash. */
    unpack(packed: Sql): Sql;
  };
  /** A 64-bit hash of values of any kind but `other`, the same in every release. */
  hash(values: readonly Typed[]): Sql;
  /** `select` may be ordered, but then has no WITH, DISTINCT or UNION at its top. */
  firstRows(select: Sql, count: number): Sql;
  /** A query that gives these rows of text, in order where rows have one. */
  textRows(rows: readonly (readonly (string | null)[])[], columns: readonly string[]): Sql;

  ensureSchema(schema: string): Sql[];
  createTable(name: TableName, columns: readonly Sql[], layout?: TableLayout): Sql;
  createTableAs(name: TableName, select: Sql, layout?: TableLayout): Sql;
  /** @param column - Its name and type. */
  addColumn(name: TableName, column: Sql): Sql;
  dropColumn(name: TableName, column: Sql): Sql;
  /** @param using - Each row's new value. */
  retypeColumn(name: TableName, column: string, type: string, using: Sql): Sql;
  /** A table that is not there is no error. */
  dropTable(name: TableName): Sql;
  dropView(name: TableName): Sql;
  /** Within its schema. */
  rename(kind: "table" | "view", name: TableName, to: string): Sql;
  /** Takes the planner's statistics. */
  analyze(table: Sql): Sql;
  insertRows(target: Sql, columns: readonly string[], rows: readonly (readonly SqlPart[])[]): Sql;
  /** Inside a transaction: adds the rows of a costly query, in any order, with as many cores as the engine will use. */
  insertInParallel(target: Sql, select: Sql): Sql[];
  replaceView(name: TableName, select: Sql): Sql[];
  /** Updates `target`, known as `v`, from the one row of `from`, known as `c`, that each of its rows matches. */
  updateFrom(update: { target: Sql; set: readonly Sql[]; from: Sql; where: Sql }): Sql;
}
