import { AlmanacError, hasCode } from "../../../kernel/errors.ts";
import type { WorkingState } from "../../../kernel/working-state.ts";
import type { FileReading, FileWriting, FileWritten } from "../../files/formats.ts";
import { id, type Sql, sql } from "../../sql/fragment.ts";
import type { Dialect, TableName } from "../dialect.ts";
import type { FileAccess } from "../duckdb/local-engine.ts";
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
import { GuardSwitch } from "../guard-switch.ts";
import type { Plan, PlanOptions } from "../plans/plan.ts";
import { notAllowed } from "../refusals.ts";
import type { Transfer } from "./files/transfer.ts";
import { askIceberg, queryInParts } from "./parts.ts";
import { readPlan } from "./plan.ts";
import { settle } from "./recovery.ts";
import { Relations } from "./relations.ts";
import { Changes, Router, type RouterParts } from "./router.ts";
import { Scratchpad } from "./scratch.ts";
import { Transaction } from "./transaction.ts";

export class TrinoSession implements Session {
  readonly dialect: Dialect;
  readonly #router: Router;
  readonly #scratchpad: Scratchpad;
  readonly #relations: Relations;
  readonly #access: FileAccess;
  readonly #state: WorkingState;
  #transaction: Transaction | undefined;
  /** The last transaction, until the journal is clear of it. */
  #unsettled: Transaction | undefined;
  readonly #guard = new GuardSwitch();

  constructor(parts: RouterParts, access: FileAccess, state: WorkingState) {
    this.dialect = parts.cluster.dialect;
    this.#router = new Router(parts);
    this.#scratchpad = new Scratchpad(this.#router);
    this.#relations = new Relations(this.#router, this.#scratchpad);
    this.#access = access;
    this.#state = state;
  }

  async execute(...statements: Sql[]): Promise<number> {
    if (this.#guard.isOn) throw notAllowed("Only reading is allowed here.");
    const router = this.#router;
    const [only] = statements;
    // A staged table is the session's own, so even one that only reads may write to it.
    if (only && statements.length === 1 && !this.#transaction && typeof router.sketch(only).tables[0] === "string")
      return this.#transfer.fill(only);
    return this.#within(async (transaction) => {
      let written = 0;
      for (const statement of statements) written = await transaction.execute(statement);
      return written;
    });
  }

  async query(select: Sql, limit?: number): Promise<ResultSet> {
    const router = this.#router;
    const inBooks = router.forBooks(select);
    return inBooks ? router.books.session.query(inBooks, limit) : router.query(select, { limit });
  }

  queryInParts(table: Sql, select: (part: Sql) => Sql): Promise<ResultSet> {
    return queryInParts(this.#router, this.#state, table, select);
  }

  /** The cluster's own limit on time is looked at only once a second. */
  async queryWithin(select: Sql, milliseconds: number): Promise<ResultSet> {
    const timeout = new AbortController();
    const stop = (): void => timeout.abort(new AlmanacError("TIMEOUT", "The query ran out of time. Narrow it."));
    const timer = setTimeout(stop, milliseconds);
    const { signal } = this.#access;
    try {
      return await this.#router.query(select, {
        signal: AbortSignal.any([timeout.signal, ...(signal ? [signal] : [])]),
      });
    } finally {
      clearTimeout(timer);
    }
  }

  /** Under LIMIT 0 the cluster plans the query away. */
  async describe(select: Sql): Promise<Column[]> {
    return (await this.#router.query(sql`select * from (${select}\n) as q limit 0`)).columns;
  }

  async plan(select: Sql, options?: PlanOptions): Promise<Plan> {
    const explain = options?.analyze ? sql`explain analyze` : sql`explain (type logical)`;
    const { rows } = await this.#router.query(sql`${explain} ${select}`);
    return readPlan(rows[0]?.[0] as string);
  }

  transaction<T>(work: () => Promise<T>): Promise<T> {
    return this.#within(() => work());
  }

  serialize(): Promise<void> {
    return this.#router.books.session.serialize();
  }

  /** What keeps user SQL to one SELECT is the parser. No function of Trino's writes. */
  guarded<T>(work: () => Promise<T>): Promise<T> {
    return this.#guard.during(work);
  }

  stage(name: string, select: Sql): Promise<number> {
    this.#router.rehearsal?.add(sql`create or replace table ${id(name)} as ${select}`.render(this.dialect));
    return this.#scratchpad.stage(name, select);
  }

  replaceTable(name: TableName, select: Sql): Promise<number> {
    return this.#within((transaction) => transaction.replaceTable(name, select));
  }

  dropSnapshots(tables: readonly TableName[]): Promise<void> {
    return this.#within(async (transaction) => transaction.dropSnapshots(tables));
  }

  /** Iceberg has no indexes, and takes its statistics as it writes. */
  async tune(table: Sql, lookups: readonly (readonly string[])[]): Promise<void> {
    const inBooks = this.#router.forBooks(table);
    if (inBooks) await this.#router.books.session.tune(inBooks, lookups);
  }

  async measure(table: Sql, rows: number): Promise<TableMeasure> {
    const router = this.#router;
    const inBooks = router.forBooks(table);
    if (inBooks) return { bytes: (await router.books.session.measure(inBooks, rows)).bytes, statistics: "automatic" };
    const found = await askIceberg(
      router,
      table,
      (about) => sql`select coalesce(sum(file_size_in_bytes), 0) from ${about("files")}`,
    );
    return { bytes: found && Number(found[0]?.[0]), statistics: "automatic" };
  }

  async parse(text: string): Promise<ParsedQuery> {
    return (await import("./sql/parse.ts")).parseQuery(text, this.#router.cluster.places);
  }

  relation(name: TableName): Promise<Relation | undefined> {
    return this.#relations.find(name);
  }

  inFull(view: TableName, definition: string): Promise<string> {
    return this.#relations.inFull(view, definition);
  }

  constraints(name: TableName): Promise<Constraints> {
    return this.#relations.constraints(name);
  }

  relations(): Promise<Relation[]> {
    return this.#relations.list("tables");
  }

  views(): Promise<Relation[]> {
    return this.#relations.list("views");
  }

  viewsOver(tables: readonly TableName[]): Promise<TableName[]> {
    return this.#relations.viewsOver(tables);
  }

  viewDefinition(select: Sql): Promise<string> {
    return this.#relations.viewDefinition(select);
  }

  async readFiles(reading: FileReading): Promise<RowSource> {
    this.#router.rehearsal?.noteUpload(reading.paths);
    return (await import("./files/read.ts")).readFiles(this.#transfer, reading);
  }

  async writeFile(rows: RowSource, writing: FileWriting): Promise<FileWritten> {
    return (await import("./files/write.ts")).writeFile(this.#transfer, rows, writing);
  }

  contended(): Promise<boolean> {
    return this.#router.books.session.contended();
  }

  /** Drops the session's own tables, even after it was cancelled. */
  end(): Promise<void> {
    return this.#scratchpad.dropAll();
  }

  get #transfer(): Transfer {
    const router = this.#router;
    const { cluster, options } = router;
    return {
      ...this.#access,
      scratchTable: (columns) => this.#scratchpad.table(columns),
      fill: async (insert) => (await cluster.run(router.sketch(insert).text, options)).written,
      async *pages(select) {
        yield* cluster.pages((await router.forCluster(select)).text, options);
      },
    };
  }

  async #within<T>(work: (transaction: Transaction) => Promise<T>): Promise<T> {
    if (this.#transaction) return work(this.#transaction);
    const router = this.#router;
    await this.#settle();
    // A rehearsal commits nothing, so its changes stay its own to the end.
    const changes = router.changes ?? new Changes();
    const before = changes.pending.length;
    const transaction = new Transaction(router, this.#scratchpad, this.#relations, changes);
    [this.#transaction, router.changes] = [transaction, changes];
    const leave = async (failure?: unknown): Promise<AlmanacError | undefined> => {
      this.#transaction = undefined;
      if (router.rehearsal) return undefined;
      router.changes = undefined;
      transaction.release();
      // That commit may still be on its way. Whoever gets the locks next will know.
      if (transaction.touched && !hasCode(failure, "OUTCOME_UNKNOWN")) this.#unsettled = transaction;
      // The outcome stands as it is. Readers follow the journal until this session or the next writer has cleared it.
      return this.#settle().catch((error: unknown) => {
        if (!(error instanceof AlmanacError)) throw error;
        return undefined;
      });
    };
    let result: T;
    try {
      result = await router.books.session.transaction(async () => {
        const done = await work(transaction);
        if (!router.rehearsal) await transaction.prepare();
        return done;
      });
    } catch (error) {
      if (router.rehearsal) changes.pending.length = before;
      await leave(error);
      throw error;
    }
    const refused = await leave();
    if (!refused) return result;
    const message = `The change is stored, but the cluster refused its view. ${refused.message} Once that is put right, run: almanac dataset check`;
    throw new AlmanacError(refused.code, message, refused.details);
  }

  /** Whether the last transaction committed is for the journal to say, so this is the same for either outcome. */
  async #settle(): Promise<AlmanacError | undefined> {
    const transaction = this.#unsettled;
    if (!transaction) return undefined;
    const { cluster, books } = this.#router;
    const { journal } = books;
    await journal.confirmLocks();
    if (transaction.inDoubt) await cluster.fence(cluster.owner, {});
    const own = (await journal.entries()).filter(({ owner }) => owner === cluster.owner);
    this.#relations.forget();
    // From here on, a statement that fails may be one that is still running.
    transaction.inDoubt = true;
    const refused = await settle(cluster, journal, own, {});
    this.#unsettled = undefined;
    await transaction.dropUnplaced(own);
    return refused;
  }
}
