import type { Caller } from "../../kernel/operation.ts";
import type { WorkingState } from "../../kernel/working-state.ts";
import type { FileReading, FileWriting, FileWritten } from "../files/formats.ts";
import type { Script } from "../rehearsal/script.ts";
import type { Sql } from "../sql/fragment.ts";
import type { Outline } from "../sql/outline.ts";
import type { Dba } from "./dba.ts";
import type { Dialect, TableName } from "./dialect.ts";
import type { PackedColumn } from "./packed.ts";
import type { Plan, PlanOptions } from "./plans/plan.ts";

/**
 * A value as every surface gives it. Integers past 2^53, decimals, NaN and the infinities are exact strings;
 * times are ISO 8601 in UTC.
 */
export type Value = null | boolean | number | string | Value[] | { [field: string]: Value };

export interface Column {
  readonly name: string;
  /** In the engine's own spelling. */
  readonly type: string;
}

export interface ResultSet {
  readonly columns: Column[];
  readonly rows: Value[][];
}

/** Rows that stay in the engine. */
export interface RowSource {
  /** Whether a file should be written in small pieces. */
  readonly shortOfMemory?: boolean | undefined;
  readonly columns: readonly Column[];
  readonly select: Sql;
  /** How many there are, where that is known beforehand. */
  readonly rowCount?: number | undefined;
  /** Where tables keep no order, and the rows have one: the same rows, each after its position from 1. */
  readonly numbered?: Sql | undefined;
  /** An integer made of a row's position and cells. An engine that sends the rows to a file may add it up as they go. */
  readonly tally?: ((cells: readonly Sql[]) => Sql) | undefined;
  /** Of files: what their owner may not expect of how they were read. */
  readonly warnings?: readonly string[] | undefined;
  /** Of files: `select` checks them as it reads, and fails if the first rows misled. See `BulkReading.unproven`. */
  readonly unproven?: boolean | undefined;
}

export interface TableLayout {
  /** The columns by which rows are mostly found. An engine indexes or distributes the table by them, if it needs to. */
  readonly primaryIndex?: readonly string[] | undefined;
  /** A column of timestamps to split the table by, where the engine gains from that. */
  readonly partitions?: { readonly column: string; readonly each: "day" | "month" | "year" } | undefined;
}

export interface Relation extends TableName {
  /** A view's SELECT; `undefined` for a table. */
  readonly definition?: string | undefined;
  /** The database's own is another, so a query must take this definition and not the name. */
  readonly imagined?: boolean | undefined;
  /** Other tables whose rows it holds too: as a partition, a parent, or a stored copy of a query over them. */
  readonly overlaps?: readonly TableName[] | undefined;
}

/** What a table declares, and its engine enforces. Columns are spelled as the table spells them. */
export interface Constraints {
  readonly notNull: readonly string[];
  /** No two rows agree in all columns of one of these, unless one of those is NULL. */
  readonly uniqueKeys: readonly (readonly string[])[];
  /** Only those that the engine enforces. */
  readonly foreignKeys?: readonly ForeignKey[];
  /** Conditions that no row makes false, in the engine's SQL. */
  readonly checks?: readonly string[];
}

export interface ForeignKey {
  readonly columns: readonly string[];
  readonly parent: TableName;
  readonly parentColumns: readonly string[];
}

export interface TableMeasure {
  /** With its indexes. Missing where the engine cannot say. */
  readonly bytes?: number | undefined;
  /** The planner's. `automatic` where the engine needs none taken. */
  readonly statistics: "automatic" | "current" | "stale" | "missing";
  /** The statements that take them, where `Dialect.analyze` is not enough. */
  readonly analysis?: readonly Sql[] | undefined;
  /** Where rows are spread over units: by how much the mean unit is emptier than the fullest. */
  readonly skewPercent?: number | undefined;
  /** Whether that is more than chance would give, and enough to matter. */
  readonly skewed?: boolean | undefined;
}

/** Offsets into `ParsedQuery.text`; the end is excluded. */
export type Span = readonly [start: number, end: number];

export interface TableReference {
  /** The schema, if it was given, and the name. */
  readonly path: readonly string[];
  /** Where the name stands, without its alias. Missing where the syntax does not let it be replaced. */
  readonly span?: Span | undefined;
  readonly aliased: boolean;
}

/** Where a query stands: as a statement of its own, or inside one of ours. */
export type Place = "alone" | "nested";

/** A query's text, and the places in it that the binder fills. */
export interface QueryText {
  /** The query, without a closing semicolon. */
  readonly text: string;
  /** Every table or view that it reads. Its own WITH names are left out. */
  readonly tables: readonly TableReference[];
  /** Where a column is written as `schema.table.column`, the span of `schema.`. */
  readonly qualifiers: readonly { readonly path: readonly string[]; readonly span: Span }[];
  readonly parameters: readonly { readonly name: string; readonly span: Span }[];
}

export interface ParsedQuery extends QueryText {
  /** For an engine that limits how queries nest: the same query in a form that can run there. */
  fitted?(place: Place): QueryText;
  /** The functions that it calls to read the wall clock. */
  readonly clocks: readonly string[];
  /** The positions of result columns that are expressions without a name. */
  readonly unnamedColumns: readonly number[];
  /** Text that is equal for two queries only if they compute these columns alike. Layout and other columns aside. */
  shapeOf(columns: readonly string[]): string;
  /** The same for one column at the grain of these keys, with names and aliases aside too. For finding duplicates. */
  likenessOf(column: string, keys: readonly string[]): string;
  /** What lineage is traced from. */
  outline(): Outline;
}

/** What a server's own monitoring may be told of the work in hand. */
export interface Labels {
  readonly operation?: string | undefined;
  readonly user?: string | undefined;
  readonly process?: string | undefined;
  readonly version?: number | undefined;
  /** The instant of the run, or the first and last of a batch with a slash between. */
  readonly runAt?: string | undefined;
  /** What `Dba.loggedStatements` finds the statements of runs by. */
  readonly batch?: string | undefined;
}

/** A place apart, where set-up calls are tried on empty tables. Nothing made in it lasts. */
export interface Trial {
  table(name: string, columns: readonly Column[]): Promise<void>;
  /** Gives the columns of the table that it makes. */
  call(name: string, statement: Sql): Promise<Column[]>;
}

/** What an engine needs whose dialect has `readCall`. */
export interface Calls {
  /** Like `Session.stage`, for a statement that itself makes the table. Not inside a transaction. */
  stage(name: string, statement: Sql): Promise<void>;
  onTrial<T>(work: (trial: Trial) => Promise<T>): Promise<T>;
}

/** One connection, for the length of one piece of work. Its calls must not overlap. */
export interface Session {
  readonly dialect: Dialect;
  readonly calls?: Calls | undefined;
  /** Whose call it serves. */
  readonly caller?: Caller | undefined;
  /** Adds to the labels of the statements that follow, where the engine keeps any. */
  label?(labels: Labels): void;
  /** Only an engine with a query log and a dictionary of the whole system has it. */
  dba?(): Promise<Dba>;
  /** Runs each statement in turn and gives the number of rows that the last one wrote. */
  execute(...statements: Sql[]): Promise<number>;
  /** Stops reading after `limit` rows. */
  query(select: Sql, limit?: number): Promise<ResultSet>;
  /** Only where the driver gives columns, which then need not become rows. Use `selectColumns`. */
  queryColumns?: ((select: Sql) => Promise<PackedColumn[]>) | undefined;
  /**
   * Only where an engine can tell that some of a table's rows are as they were, and remembers the answer for them. Gives
   * the rows of a query for each of some parts that together make up the table, one after another.
   */
  queryInParts?(table: Sql, select: (part: Sql) => Sql): Promise<ResultSet>;
  /**
   * A guarded query that the engine stops after that long; Teradata counts whole seconds. The session stays usable.
   * Not inside `transaction` or `guarded`.
   *
   * @throws {AlmanacError} `TIMEOUT`.
   */
  queryWithin(select: Sql, milliseconds: number): Promise<ResultSet>;
  /** Compiles a query without running it. */
  describe(select: Sql): Promise<Column[]>;
  /** How the engine would run a query. */
  plan(select: Sql, options?: PlanOptions): Promise<Plan>;
  /**
   * All or nothing, where the engine can do that. Calls may nest: the outermost decides. After a deadlock, an engine
   * may do the work again from its start.
   */
  transaction<T>(work: () => Promise<T>): Promise<T>;
  /** Inside a transaction: keeps every other one that calls this waiting until it ends. For numbering steps. */
  serialize(): Promise<void>;
  /** For queries that hold user SQL: the engine refuses any write. Inside a transaction, only an engine that can. */
  guarded<T>(work: () => Promise<T>): Promise<T>;
  /**
   * Puts a query's rows in a table that only this session sees, and gives their number. The table is
   * named by `id(name)`, and replaces one of that name, which the query must not read. Outside a transaction the
   * query is guarded. The table may not keep their order: number the rows in the query where that matters.
   */
  stage(name: string, select: Sql, layout?: TableLayout): Promise<number>;
  /**
   * Inside a transaction: makes a table of a query's rows, in order, and gives their number. It takes the place of
   * any table of that name, which the query must not read. Views over that table then read the new one.
   */
  replaceTable(name: TableName, select: Sql, layout?: TableLayout): Promise<number>;
  /**
   * Only where deleted rows stay readable in a table's earlier snapshots. Inside a transaction: once that commits, these
   * tables have no snapshot and no file with anything but the rows that it leaves them.
   */
  dropSnapshots?(tables: readonly TableName[]): Promise<void>;
  /**
   * Keeps a table of our own quick to read as it grows, where the engine needs indexes and statistics for that. Call
   * it after writing to the table: it costs little when there is nothing to do.
   *
   * @param lookups - Each list of columns by which rows are found.
   */
  tune(table: Sql, lookups: readonly (readonly string[])[]): Promise<void>;
  /** @param rows - How many it has, to judge its statistics by. */
  measure(table: Sql, rows: number): Promise<TableMeasure>;

  /** @throws {AlmanacError} `INVALID_SQL`, or `SQL_NOT_ALLOWED` for anything but one SELECT over tables. */
  parse(text: string): Promise<ParsedQuery>;
  /** Finds a table or view, whatever the letter case. */
  relation(name: TableName): Promise<Relation | undefined>;
  /**
   * Only where a view's text does not show what its short names mean: that text with each table named in full.
   * Use `withFullNames`.
   *
   * @throws {AlmanacError} `AMBIGUOUS_NAME` where that cannot be told.
   */
  inFull?(view: TableName, definition: string): Promise<string>;
  /** @param table - As `relation` gave it. */
  constraints(table: TableName): Promise<Constraints>;
  /** Every table and view outside the catalog's schema. */
  relations(): Promise<Relation[]>;
  /** Every view outside the catalog's schema, materialized ones too, with its definition. */
  views(): Promise<Relation[]>;
  /** The views that name any of these tables in their own SQL. */
  viewsOver(tables: readonly TableName[]): Promise<TableName[]>;
  /** The `definition` that a view of this query would have, since engines keep SQL in their own words. Not inside a transaction. */
  viewDefinition(select: Sql): Promise<string>;

  /** The rows of files, in order. The session must have been opened with them, unless they are read `apart`. */
  readFiles(reading: FileReading): Promise<RowSource>;
  /** Writes the rows, in order. The session must have been opened with the path. */
  writeFile(rows: RowSource, writing: FileWriting): Promise<FileWritten>;

  /** Whether others are waiting for this session to end. Long work then ends it and starts another. */
  contended(): Promise<boolean>;
}

export interface SessionRequest {
  readonly mode: "read" | "write";
  /**
   * A write has the store to itself, unless it names a lane: the id of the one process whose history it writes.
   * An engine may run different lanes side by side. Reads wait for no lane.
   */
  readonly lane?: number | undefined;
  /** The only files that the session can touch. */
  readonly files?: readonly string[] | undefined;
  /** Lets a write make the database itself. */
  readonly create?: boolean;
  /** The database may be someone else's: nothing is made beside it. */
  readonly guest?: boolean;
  /** A guest that leaves no trace at all: it waits for its turn without saying so. */
  readonly unseen?: boolean;
  /** Nothing that the session writes may last. It sees its own writes, or stops the script, and records them there. */
  readonly rehearsal?: Script | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** Stands for one state of a store. `undefined` where that cannot be told, and it then equals no other. */
export type Marker = string | number | undefined;

/**
 * Tables of `text_key` and `text_body`, for a service in the database to read. They are working state, which reads may
 * write. A table never changes, and making or dropping one twice is no error.
 */
export interface TextTables {
  readonly database: string;
  /** As others name it: `database.table`. */
  qualified(name: string): string;
  names(): Promise<string[]>;
  keys(name: string): Promise<string[]>;
  create(name: string, texts: ReadonlyMap<string, string>): Promise<void>;
  drop(name: string): Promise<void>;
}

export interface Handshake {
  readonly host: string;
  /** Missing where the connection is not encrypted. */
  readonly certificate?: { readonly validTo: string; readonly verified: boolean };
}

export interface Engine {
  readonly kind: string;
  /** Where the store is, fit to print. */
  readonly location: string;
  readonly state: WorkingState;
  readonly textTables?: TextTables;
  /** Whether write sessions in different lanes really run side by side. */
  readonly concurrent: boolean;
  /** Whether a session's `files` are fixed when it starts. */
  readonly reopensForFiles?: boolean;
  /** Nothing is held outside `work`. Sessions must not nest: the inner one may wait for the outer. */
  session<T>(request: SessionRequest, work: (session: Session) => Promise<T>): Promise<T>;
  /**
   * Tells, far more cheaply than a session, whether any program has changed the store: while it gives the same marker,
   * all that a session read after that marker was first given still stands. It never fails.
   *
   * @param revision - A query whose rows change with the store, for an engine that has no cheaper way to tell.
   */
  marker(revision: Sql): Marker | Promise<Marker>;
  /** Where markers mean nothing to other programs: a text that changes with the store, and that they can compare. */
  stamp?(): string;
  /** Tries TLS alone, where the driver allows that. It throws what the driver does. */
  handshake?(signal: AbortSignal): Promise<Handshake>;
  /** Where a store spans two servers: drops the schemas that making it made, with all in them. For a scratch store. */
  dropSchemas?(signal: AbortSignal): Promise<void>;
  close(): Promise<void>;
}

/** Opens another database, which need not be a store, for read sessions. The caller closes it. */
export type OpenEngine = (location: string, limits?: { readonly memoryLimit?: string | undefined }) => Promise<Engine>;
