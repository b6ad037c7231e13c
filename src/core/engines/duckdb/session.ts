import type { DuckDBConnection, DuckDBPreparedStatement } from "@duckdb/node-api";
import { AlmanacError, throwIfCancelled } from "../../../kernel/errors.ts";
import { type BulkReading, UnprovenRows } from "../../files/bulk.ts";
import type { FileReading, FileWriting, FileWritten } from "../../files/formats.ts";
import type { Script } from "../../rehearsal/script.ts";
import { id, raw, type Sql, sql, table } from "../../sql/fragment.ts";
import type { Dialect, TableName } from "../dialect.ts";
import type {
  Column,
  Constraints,
  ParsedQuery,
  Relation,
  ResultSet,
  RowSource,
  Session,
  TableMeasure,
} from "../engine.ts";
import type { PackedColumn } from "../packed.ts";
import type { Plan, PlanOptions } from "../plans/plan.ts";
import { duckdbDialect } from "./dialect.ts";
import { engineError } from "./errors.ts";
import { blockSizeOf, countBlocks } from "./measure.ts";
import { parseQuery, SERIALIZE } from "./parse.ts";
import { planOf } from "./plan.ts";
import { withProgress } from "./progress.ts";
import { constraintsOf, RelationIndex, viewDefinition } from "./relations.ts";
import { readRows } from "./rows.ts";
import { Scratch } from "./scratch.ts";
import { encodeColumns } from "./values.ts";

const INTERRUPT_EVERY_MS = 20;

export class DuckDBSession implements Session {
  readonly dialect: Dialect;
  readonly #contended: () => boolean;
  readonly #connection: DuckDBConnection;
  readonly #database: string;
  readonly #signal: AbortSignal | undefined;
  readonly #scratch: Scratch;
  /** The readings of loads, by the query that gives their rows. */
  readonly #loads = new Map<Sql, BulkReading>();
  #index: RelationIndex | undefined;
  #serializer: DuckDBPreparedStatement | undefined;
  #blockSize: number | undefined;
  #inTransaction = false;
  readonly #rehearsal: Script | undefined;
  /** In a rehearsal: a transaction has been left open in place of its commit. Closing the connection rolls it back. */
  #uncommitted = false;
  #scratching = false;

  constructor(
    connection: DuckDBConnection,
    database: string,
    signal: AbortSignal | undefined,
    contended: () => boolean,
    rehearsal?: Script,
  ) {
    this.#rehearsal = rehearsal;
    this.#connection = connection;
    this.#database = database;
    this.#signal = signal;
    this.#contended = contended;
    this.#scratch = new Scratch(this, signal);
    this.dialect = duckdbDialect(database);
  }

  execute(...statements: Sql[]): Promise<number> {
    const run = (): Promise<number> => this.#execute(statements);
    return this.#rehearsal && !this.#inTransaction && !this.#scratching ? this.#rehearse(run) : run();
  }

  async #execute(statements: readonly Sql[]): Promise<number> {
    let written = 0;
    for (const statement of statements) {
      const text = statement.render(this.dialect);
      this.#index?.forgetBefore(text);
      this.#rehearsal?.add(text);
      written = await this.#prepared(raw(text), async (prepared) => {
        const result = await prepared.runAndReadAll();
        // CREATE TABLE AS and COPY give their count only as a row.
        return result.rowsChanged || Number(result.getRows()[0]?.[0] ?? 0);
      });
    }
    return written;
  }

  query(select: Sql, limit?: number): Promise<ResultSet> {
    return this.#prepared(select, async (prepared) =>
      readRows(await (limit === undefined ? prepared.run() : prepared.stream()), limit),
    );
  }

  queryColumns(select: Sql): Promise<PackedColumn[]> {
    return this.#prepared(select, async (prepared) => {
      const result = await prepared.run();
      const columns = encodeColumns(await result.fetchAllChunks(), result.columnTypes());
      result.closeSync();
      return columns;
    });
  }

  queryWithin(select: Sql, milliseconds: number): Promise<ResultSet> {
    return this.guarded(async () => {
      let insisting: NodeJS.Timeout | undefined;
      const timer = setTimeout(() => (insisting = this.#keepInterrupting()), milliseconds);
      try {
        return await this.query(select);
      } catch (error) {
        throwIfCancelled(this.#signal);
        if (!insisting) throw error;
        throw new AlmanacError("TIMEOUT", `The query was stopped after ${Math.round(milliseconds)} ms.`);
      } finally {
        clearTimeout(timer);
        clearInterval(insisting);
      }
    });
  }

  describe(select: Sql): Promise<Column[]> {
    return this.#prepared(select, (prepared) =>
      Array.from({ length: prepared.columnCount }, (_, index) => ({
        name: prepared.columnName(index),
        type: String(prepared.columnType(index)),
      })),
    );
  }

  plan(select: Sql, options?: PlanOptions): Promise<Plan> {
    return planOf(this, select, options);
  }

  transaction<T>(work: () => Promise<T>): Promise<T> {
    if (this.#inTransaction) return work();
    return this.#rehearsal?.transaction(() => this.#rehearse(work)) ?? this.#within(sql`begin transaction`, work);
  }

  guarded<T>(work: () => Promise<T>): Promise<T> {
    return this.#inTransaction || this.#uncommitted ? work() : this.#within(sql`begin transaction read only`, work);
  }

  /** A writer has the file to itself already. */
  serialize(): Promise<void> {
    return Promise.resolve();
  }

  stage(name: string, select: Sql): Promise<number> {
    const create = (): Promise<number> =>
      this.#writeRows(select, sql`create or replace temporary table ${id(name)} as ${select}`);
    return this.#inTransaction ? create() : this.guarded(create);
  }

  /** A layout is ignored: an index would only slow the load, since DuckDB scans and hashes. */
  replaceTable(name: TableName, select: Sql): Promise<number> {
    const { dialect } = this;
    const drop = sql`drop table if exists ${table(name)}`;
    return this.#writeRows(select, ...dialect.ensureSchema(name.schema), drop, dialect.createTableAs(name, select));
  }

  /** DuckDB scans and hashes, and keeps its statistics by itself. */
  tune(): Promise<void> {
    return Promise.resolve();
  }

  async measure(target: Sql): Promise<TableMeasure> {
    this.#blockSize ??= await blockSizeOf(this);
    return { bytes: (await countBlocks(this, target)) * this.#blockSize, statistics: "automatic" };
  }

  contended(): Promise<boolean> {
    return Promise.resolve(this.#contended());
  }

  parse(text: string): Promise<ParsedQuery> {
    return parseQuery(this, this.#database, text);
  }

  serializeSql(text: string): Promise<string> {
    return this.#interruptible(async () => {
      this.#serializer ??= await this.#connection.prepare(SERIALIZE.render(this.dialect));
      this.#serializer.bindVarchar(1, text);
      return (await readRows(await this.#serializer.run())).rows[0]?.[0] as string;
    });
  }

  relation(name: TableName): Promise<Relation | undefined> {
    return (this.#index ??= new RelationIndex(this)).find(name);
  }

  constraints(name: TableName): Promise<Constraints> {
    return constraintsOf(this, name);
  }

  relations(): Promise<Relation[]> {
    return (this.#index ??= new RelationIndex(this)).all();
  }

  async views(): Promise<Relation[]> {
    return (await this.relations()).filter(({ definition }) => definition !== undefined);
  }

  viewsOver(tables: readonly TableName[]): Promise<TableName[]> {
    return (this.#index ??= new RelationIndex(this)).viewsOver(tables);
  }

  viewDefinition(select: Sql): Promise<string> {
    return this.#unrecorded(() => viewDefinition(this, select));
  }

  readFiles(reading: FileReading): Promise<RowSource> {
    this.#rehearsal?.noteUpload(reading.paths);
    return this.#unrecorded(() => this.#readFiles(reading));
  }

  async #readFiles(reading: FileReading): Promise<RowSource> {
    if (reading.apart) {
      const sessionOn = (other: DuckDBConnection): DuckDBSession =>
        new DuckDBSession(other, "memory", this.#signal, () => false);
      return (await import("./files/apart.ts")).readApart(this, reading, this.#scratch, sessionOn);
    }
    const { readFiles } = await import("./files/read.ts");
    const { bulk } = reading;
    const rows = await withProgress(this.#connection, "Checking the rows", bulk?.onProgress, () =>
      readFiles(this, reading, this.#scratch),
    );
    if (bulk) this.#loads.set(rows.select, { ...bulk, unproven: rows.unproven });
    return rows;
  }

  async writeFile(rows: RowSource, writing: FileWriting): Promise<FileWritten> {
    return (await import("./files/write.ts")).writeFile(this, rows, writing);
  }

  /** Closing the file would checkpoint too, but on the event loop. What is committed is safe either way. */
  async close(checkpoint: boolean): Promise<void> {
    if (checkpoint) await this.#connection.run("checkpoint").catch(() => undefined);
    this.#serializer?.destroySync();
    this.#connection.closeSync();
    this.#scratch.remove();
  }

  async #writeRows(select: Sql, ...statements: Sql[]): Promise<number> {
    const { onProgress, unproven } = this.#loads.get(select) ?? {};
    try {
      return await withProgress(this.#connection, "Loading the rows", onProgress, () => this.execute(...statements));
    } catch (error) {
      throw unproven ? UnprovenRows.from(error) : error;
    }
  }

  /** For work that makes only temporary things. */
  async #unrecorded<T>(work: () => Promise<T>): Promise<T> {
    if (!this.#rehearsal) return work();
    this.#scratching = true;
    return this.#rehearsal.leavingOut(work).finally(() => (this.#scratching = false));
  }

  /** DuckDB has no savepoints: only the first transaction of a rehearsal can fail without spoiling the rest. */
  async #rehearse<T>(work: () => Promise<T>): Promise<T> {
    const isFirst = !this.#uncommitted;
    if (isFirst) await this.#prepared(sql`begin transaction`, (prepared) => prepared.run());
    this.#uncommitted = this.#inTransaction = true;
    try {
      return await work();
    } catch (error) {
      this.#index = undefined;
      if (isFirst) {
        await this.#connection.run("rollback");
        this.#uncommitted = false;
      } else this.#rehearsal?.spoil();
      throw error;
    } finally {
      this.#inTransaction = false;
    }
  }

  async #within<T>(begin: Sql, work: () => Promise<T>): Promise<T> {
    await this.#prepared(begin, (prepared) => prepared.run());
    this.#inTransaction = true;
    try {
      const result = await work();
      // Not interruptible: a commit that was reported as cancelled might still have landed.
      await this.#connection.run("commit").catch((error: unknown) => Promise.reject(engineError(error)));
      return result;
    } catch (error) {
      this.#index = undefined;
      await this.#connection.run("rollback").catch(() => undefined);
      throw error;
    } finally {
      this.#inTransaction = false;
    }
  }

  /** An interrupt that arrives just before the query starts is forgotten. */
  #keepInterrupting(): NodeJS.Timeout {
    return setInterval(() => this.#connection.interrupt(), INTERRUPT_EVERY_MS);
  }

  /** Preparing refuses a second statement, so nothing can ride along behind a semicolon. */
  #prepared<T>(statement: Sql, use: (prepared: DuckDBPreparedStatement) => T | Promise<T>): Promise<T> {
    return this.#interruptible(async () => {
      const prepared = await this.#connection.prepare(statement.render(this.dialect));
      try {
        return await use(prepared);
      } finally {
        prepared.destroySync();
      }
    });
  }

  async #interruptible<T>(work: () => Promise<T>): Promise<T> {
    throwIfCancelled(this.#signal);
    let timer: NodeJS.Timeout | undefined;
    const interrupt = (): void => {
      timer = this.#keepInterrupting();
    };
    this.#signal?.addEventListener("abort", interrupt);
    try {
      return await work();
    } catch (error) {
      throwIfCancelled(this.#signal);
      throw engineError(error);
    } finally {
      clearInterval(timer);
      this.#signal?.removeEventListener("abort", interrupt);
    }
  }
}
