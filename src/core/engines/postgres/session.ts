import type { FileReading, FileWriting, FileWritten } from "../../files/formats.ts";
import type { Script } from "../../rehearsal/script.ts";
import { id, raw, type Sql, sql, table as tableOf } from "../../sql/fragment.ts";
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
  TableLayout,
  TableMeasure,
} from "../engine.ts";
import { GuardSwitch } from "../guard-switch.ts";
import type { Plan, PlanOptions } from "../plans/plan.ts";
import type { Connection, RawResult } from "./connection.ts";
import type { Transfer } from "./files/transfer.ts";
import { keepUpload, type Upload } from "./files/upload.ts";
import type { Locks } from "./locks.ts";
import { measure } from "./measure.ts";
import { StandIns } from "./names.ts";
import { readPlan } from "./plan.ts";
import { constraintsOf, findRelation, listRelations, listViews, viewDefinition, viewsOver } from "./relations.ts";
import type { Lease } from "./server.ts";
import { ANALYZE_FROM_ROWS, replaceTable, sampleStatistics, tune } from "./tables.ts";
import type { TypeCatalog } from "./type-catalog.ts";
import { encoderOf, measureLists } from "./values.ts";

interface Parts extends Lease {
  readonly dialect: Dialect;
  readonly types: TypeCatalog;
  readonly locks: Locks;
  readonly fileAccess: FileAccess;
  /** With one, the connection is in a transaction that will be rolled back, and savepoints stand in for others. */
  readonly rehearsal: Script | undefined;
  /** Up to that many further connections. */
  readonly borrow: (count: number) => Promise<Connection[]>;
}

interface Sending {
  readonly guarded: boolean;
  readonly commits: boolean;
  /** The milliseconds that a guarded statement may take. */
  readonly within?: number | undefined;
}

/** A superuser can read the server's files even in a read-only transaction. This role can read tables only. */
const READER = "pg_read_all_data";

/** Unlike a commit, releasing a savepoint keeps local settings. */
const RELEASE = "release work; set local role to default; set local row_security to default";

export class PostgresSession implements Session {
  readonly dialect: Dialect;
  readonly #parts: Parts;
  readonly #connection: Connection;
  readonly #standIns = new StandIns();
  /** For statements that keep no name past this session. */
  readonly #lenient: Dialect;
  #inTransaction = false;
  readonly #guard = new GuardSwitch();
  /** Those that are to become tables, by the query that reads them. */
  readonly #uploads = new Map<Sql, Upload>();

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#connection = parts.connection;
    this.dialect = parts.dialect;
    this.#lenient = { ...parts.dialect, quote: (name) => parts.dialect.quote(this.#standIns.shorten(name)) };
  }

  async execute(...statements: Sql[]): Promise<number> {
    const commits = !this.#inTransaction && !this.#guard.isOn;
    let written = 0;
    for (const text of statements.map((statement) => statement.render(this.dialect))) {
      this.#parts.rehearsal?.add(text);
      written = (await this.#send(text, { guarded: this.#guard.isOn, commits })).rowCount ?? 0;
    }
    return written;
  }

  query(select: Sql, limit?: number): Promise<ResultSet> {
    return this.#select(select, limit, this.#guard.isOn);
  }

  queryWithin(select: Sql, milliseconds: number): Promise<ResultSet> {
    return this.#select(select, undefined, true, milliseconds);
  }

  /** Under LIMIT 0 the server plans the query, and never starts it. */
  async describe(select: Sql): Promise<Column[]> {
    return (await this.#select(select, 0, true)).columns;
  }

  async plan(select: Sql, options?: PlanOptions): Promise<Plan> {
    // Only VERBOSE tells which subqueries of a select list are hashed, and the schemas of tables.
    const analyze = options?.analyze ? sql`true` : sql`false`;
    const explain = sql`explain (analyze ${analyze}, verbose, format json) select * from (${select}\n) as q`.render(
      this.#lenient,
    );
    const { rows } = await this.#send(explain, { guarded: true, commits: false });
    return readPlan(JSON.parse(String(rows[0]?.[0])));
  }

  transaction<T>(work: () => Promise<T>): Promise<T> {
    if (this.#inTransaction) return work();
    const run = (): Promise<T> => this.#within("begin", { lasting: true }, work);
    return this.#parts.rehearsal?.transaction(run) ?? run();
  }

  serialize(): Promise<void> {
    return this.#parts.locks.serialize();
  }

  /** Each statement gets a transaction of its own, so that staging still works inside. */
  guarded<T>(work: () => Promise<T>): Promise<T> {
    return this.#guard.during(work);
  }

  /** A read-only transaction can fill a temporary table but not make one, hence the two steps. */
  stage(name: string, select: Sql): Promise<number> {
    const guards = !this.#inTransaction;
    const rows = sql`select * from (${select}\n) as staged`;
    this.#parts.rehearsal?.add(sql`create temporary table ${id(name)} as ${select}`.render(this.#lenient));
    return this.#fill(name, sql`as ${rows} with no data`, async (target) => {
      const grant = this.#parts.superuser ? `grant insert on ${target} to ${READER};` : "";
      if (guards) await this.#connection.script(`${grant} ${this.#restrictions}`);
      return (await this.#connection.statement(`insert into ${target} ${rows.render(this.#lenient)}`)).rowCount ?? 0;
    });
  }

  async replaceTable(name: TableName, select: Sql, { primaryIndex }: TableLayout = {}): Promise<number> {
    const upload = this.#uploads.get(select);
    const create = upload ? keepUpload(upload, name) : [this.dialect.createTableAs(name, select)];
    const created = await replaceTable(this, name, create);
    // Runs are planned on a loaded source at once. For other tables, autovacuum's full statistics come soon enough.
    await this.execute(upload ? this.dialect.analyze(tableOf(name)) : sampleStatistics(tableOf(name)));
    if (primaryIndex) await tune(this, tableOf(name), [primaryIndex]);
    return upload?.rows ?? created;
  }

  tune(table: Sql, lookups: readonly (readonly string[])[]): Promise<void> {
    return tune(this, table, lookups);
  }

  measure(table: Sql, rows: number): Promise<TableMeasure> {
    return measure(this, table, rows);
  }

  async parse(text: string): Promise<ParsedQuery> {
    return (await import("./sql/parse.ts")).parseQuery(this, text);
  }

  relation(name: TableName): Promise<Relation | undefined> {
    return findRelation(this, name);
  }

  constraints(name: TableName): Promise<Constraints> {
    return constraintsOf(this, name);
  }

  relations(): Promise<Relation[]> {
    return listRelations(this);
  }

  views(): Promise<Relation[]> {
    return listViews(this);
  }

  viewsOver(tables: readonly TableName[]): Promise<TableName[]> {
    return viewsOver(this, tables);
  }

  viewDefinition(select: Sql): Promise<string> {
    const find = (): Promise<string> =>
      this.#within("begin read write", { lasting: false }, () => viewDefinition(this, select));
    return this.#parts.rehearsal?.leavingOut(find) ?? find();
  }

  async readFiles(reading: FileReading): Promise<RowSource> {
    const { readFiles } = await import("./files/read.ts");
    const { rehearsal } = this.#parts;
    rehearsal?.noteUpload(reading.paths);
    // Other connections could not see a table that an open transaction made.
    const others = await this.#parts.borrow(
      this.#inTransaction || rehearsal ? 0 : (reading.bulk?.connections ?? 1) - 1,
    );
    try {
      const together = (work: () => Promise<void>): Promise<void> => this.#scratchWork(work);
      const { upload, ...rows } = await readFiles({ ...this.#transfer, db: this, others, together }, reading);
      if (reading.bulk?.becomes) this.#uploads.set(rows.select, upload);
      return rows;
    } finally {
      await Promise.all(others.map((other) => other.release()));
    }
  }

  async writeFile(rows: RowSource, writing: FileWriting): Promise<FileWritten> {
    const { writeFile } = await import("./files/write.ts");
    const write = (): Promise<FileWritten> => writeFile(this.#transfer, rows, writing);
    return this.#guard.isOn ? this.#restricted(write) : write();
  }

  contended(): Promise<boolean> {
    return this.#parts.locks.contended();
  }

  get #transfer(): Transfer {
    return { ...this.#parts.fileAccess, connection: this.#connection, dialect: this.#lenient };
  }

  /** With row_security off, a policy that the reader's role would meet is an error, not a silent filter. */
  get #restrictions(): string {
    const role = this.#parts.superuser ? `; set local role ${READER}; set local row_security = off` : "";
    return `set transaction read only${role}`;
  }

  async #select(select: Sql, limit: number | undefined, guarded: boolean, within?: number): Promise<ResultSet> {
    // As a subquery, nothing but a plain SELECT parses.
    const whole =
      limit === undefined && !guarded ? select : sql`select * from (${select}\n) as q limit ${limit ?? null}`;
    const { fields, rows } = await this.#send(whole.render(this.#lenient), { guarded, commits: false, within });
    const types = await this.#parts.types.spell(this.#connection, fields);
    measureLists(types, rows);
    const encoders = types.map(encoderOf);
    return {
      columns: types.map((type, index) => ({ name: this.#standIns.restore(fields[index]?.name ?? ""), type })),
      rows: rows.map((row) =>
        encoders.map((encode, index) => (typeof row[index] === "string" ? encode(row[index]) : null)),
      ),
    };
  }

  #send(text: string, { guarded, commits, within }: Sending): Promise<RawResult> {
    if (guarded) return this.#restricted(() => this.#connection.statement(text), within);
    // A failure must not end a rehearsal's transaction.
    if (this.#parts.rehearsal) return this.#scratchWork(() => this.#connection.statement(text));
    return this.#connection.statement(text, { commits });
  }

  /** A guarded statement is always rolled back, and so is any setting that it changed. */
  async #restricted<T>(send: () => Promise<T>, within?: number): Promise<T> {
    const timeLimit = within === undefined ? "" : `; set local statement_timeout = ${Math.max(1, Math.ceil(within))}`;
    const [begin, end] =
      this.#inTransaction || this.#parts.rehearsal
        ? ["savepoint guard", "rollback to guard; release guard"]
        : ["begin", "rollback"];
    try {
      await this.#connection.script(`${begin}; ${this.#restrictions}${timeLimit}`);
      return await send();
    } finally {
      await this.#connection.undo(end);
    }
  }

  /** In a transaction that may write, even in a session that only reads, and changes nothing in the store. */
  #scratchWork<T>(work: () => Promise<T>): Promise<T> {
    return this.#inTransaction ? work() : this.#within("begin read write", { lasting: false }, work);
  }

  /** Makes a temporary table and fills it in one transaction. */
  async #fill(name: string, layout: Sql, fill: (target: string) => Promise<number>): Promise<number> {
    const target = id("pg_temp", name).render(this.dialect);
    const make = async (): Promise<number> => {
      await this.#connection.statement(`drop table if exists ${target}`);
      await this.#connection.statement(`create table ${target} ${layout.render(this.#lenient)}`);
      return fill(target);
    };
    const count = await this.#scratchWork(make);
    if (count >= ANALYZE_FROM_ROWS)
      await this.#connection.statement(sampleStatistics(raw(target)).render(this.dialect));
    return count;
  }

  async #within<T>(begin: string, outcome: { lasting: boolean }, work: () => Promise<T>): Promise<T> {
    const { rehearsal } = this.#parts;
    this.#inTransaction = true;
    try {
      await this.#connection.script(rehearsal ? "savepoint work" : begin);
      const result = await work();
      await (rehearsal ? this.#connection.script(RELEASE) : this.#connection.commit(outcome));
      return result;
    } catch (error) {
      await this.#connection.undo(rehearsal ? "rollback to work; release work" : "rollback");
      throw error;
    } finally {
      this.#inTransaction = false;
    }
  }
}
