import { AlmanacError, hasCode, required } from "../../../kernel/errors.ts";
import type { FileReading, FileWriting, FileWritten } from "../../files/formats.ts";
import { id, raw, type Sql, table as tableOf } from "../../sql/fragment.ts";
import type { Dba } from "../dba.ts";
import type { Dialect, TableName } from "../dialect.ts";
import type { FileAccess } from "../duckdb/local-engine.ts";
import type {
  Calls,
  Column,
  Constraints,
  Labels,
  ParsedQuery,
  Relation,
  ResultSet,
  RowSource,
  Session,
  TableLayout,
  TableMeasure,
} from "../engine.ts";
import { GuardSwitch } from "../guard-switch.ts";
import type { Plan } from "../plans/plan.ts";
import type { Channel } from "./channel.ts";
import { Ddl } from "./ddl.ts";
import type { Transfer } from "./files/transfer.ts";
import { finishJournal } from "./journal.ts";
import { LOCK_STEPS, type Locks } from "./locks.ts";
import { listedRows } from "./long-list.ts";
import { COLLECT_FROM_ROWS, collectStatistics, measure, tune } from "./measure.ts";
import { readPlan } from "./plan/read.ts";
import { constraintsOf, findRelation, listRelations, listViews, viewDefinition, viewsOver } from "./relations.ts";
import { retrying } from "./server.ts";
import { Transaction } from "./transaction.ts";
import { onTrial } from "./trial.ts";
import { kindOf, storedType } from "./types.ts";

/** As the table of values names an entity's keys. Rows spread by the same columns are joined where they lie. */
const KEY = /^k\d+$/;

export class TeradataSession implements Session {
  readonly dialect: Dialect;
  readonly calls: Calls = {
    stage: (name, statement) => this.stageCall(name, statement),
    onTrial: (work) => onTrial(this.#channel.server, this.#access.signal, work),
  };
  readonly #channel: Channel;
  readonly #locks: Locks;
  readonly #access: FileAccess;
  #transaction: Transaction | undefined;
  readonly #guard = new GuardSwitch();

  constructor(channel: Channel, locks: Locks, access: FileAccess) {
    this.dialect = { ...channel.server.dialect, textRows: listedRows };
    this.#channel = channel;
    this.#locks = locks;
    this.#access = access;
  }

  label(labels: Labels): void {
    this.#channel.label(labels);
  }

  async dba(): Promise<Dba> {
    return (await import("./dba.ts")).teradataDba(this.#channel.direct, this.#channel.server.address);
  }

  execute(...statements: Sql[]): Promise<number> {
    return this.#within(async (transaction) => {
      let written = 0;
      for (const statement of statements) {
        if (this.#guard.isOn)
          throw new AlmanacError("SQL_NOT_ALLOWED", "Only reading is allowed here. Nothing was run.");
        written =
          statement instanceof Ddl
            ? await transaction.apply(statement.change)
            : (await this.#channel.write(statement)).count;
      }
      return written;
    });
  }

  async query(select: Sql, limit?: number): Promise<ResultSet> {
    const { columns, rows } = await this.#channel.query(select, limit);
    return { columns, rows };
  }

  async queryWithin(select: Sql, milliseconds: number): Promise<ResultSet> {
    const { columns, rows } = await this.#channel.queryWithin(select, Math.max(1, Math.ceil(milliseconds / 1000)));
    return { columns, rows };
  }

  describe(select: Sql): Promise<Column[]> {
    return this.#channel.describe(select);
  }

  async plan(select: Sql): Promise<Plan> {
    const lines = (await this.#channel.explain(select)).rows.flat().filter((line) => typeof line === "string");
    return readPlan(lines.join("\n"));
  }

  transaction<T>(work: () => Promise<T>): Promise<T> {
    return this.#within(() => work());
  }

  async serialize(): Promise<void> {
    await this.#channel.write(LOCK_STEPS);
  }

  /** Teradata has no read-only transaction. What keeps user SQL to one SELECT is the parser, and the user's rights. */
  guarded<T>(work: () => Promise<T>): Promise<T> {
    return this.#guard.during(work);
  }

  async stage(name: string, select: Sql, layout: TableLayout = {}): Promise<number> {
    const channel = this.#channel;
    const { columns, primaryIndex } = await this.layoutOf(select, layout);
    await channel.makeStaged(name, columns, { primaryIndex });
    const count = await channel.fillStaged(name, select);
    if (count >= COLLECT_FROM_ROWS && primaryIndex.length > 0 && !channel.open) {
      await channel.send(collectStatistics(id(name), [primaryIndex]));
    }
    return count;
  }

  protected stageCall(name: string, statement: Sql): Promise<void> {
    return this.#channel.makeVolatile(name, statement);
  }

  replaceTable(name: TableName, select: Sql, { primaryIndex }: TableLayout = {}): Promise<number> {
    return this.#within(async (transaction) => {
      if (primaryIndex) await this.tune(tableOf(name), [primaryIndex]);
      return transaction.replaceTable(name, select, { primaryIndex });
    });
  }

  async tune(table: Sql, lookups: readonly (readonly string[])[]): Promise<void> {
    const collect = (): Promise<void> =>
      // The write stands, with or without statistics. `store inspect` tells of those that are missing.
      tune(this.#channel.direct, this.#placeOf(table), lookups).catch((error: unknown) => {
        if (!(error instanceof AlmanacError)) throw error;
      });
    if (this.#transaction) this.#transaction.afterwards.push(collect);
    else await collect();
  }

  async measure(table: Sql, rows: number): Promise<TableMeasure> {
    await this.#channel.names.load();
    return measure(this.#channel.direct, this.#placeOf(table), rows);
  }

  async parse(text: string): Promise<ParsedQuery> {
    return (await import("./sql/parse.ts")).parseQuery(this, text);
  }

  relation(name: TableName): Promise<Relation | undefined> {
    return findRelation(this.#channel, name);
  }

  constraints(name: TableName): Promise<Constraints> {
    return constraintsOf(this.#channel, name);
  }

  relations(): Promise<Relation[]> {
    return listRelations(this.#channel);
  }

  views(): Promise<Relation[]> {
    return listViews(this.#channel);
  }

  viewsOver(tables: readonly TableName[]): Promise<TableName[]> {
    return viewsOver(this.#channel, tables);
  }

  viewDefinition(select: Sql): Promise<string> {
    return viewDefinition(this.#channel, select);
  }

  async readFiles(reading: FileReading): Promise<RowSource> {
    return (await import("./files/read.ts")).readFiles(this.#transfer, reading);
  }

  async writeFile(rows: RowSource, writing: FileWriting): Promise<FileWritten> {
    const { locking, text } = await this.#channel.ready(rows.select);
    const rendered = { ...rows, select: raw(locking + text) };
    return (await import("./files/write.ts")).writeFile(this.#transfer, rendered, writing);
  }

  contended(): Promise<boolean> {
    return this.#locks.contended();
  }

  protected async layoutOf(
    select: Sql,
    layout: TableLayout = {},
  ): Promise<{ columns: Column[]; primaryIndex: string[] }> {
    const columns = (await this.describe(select)).map((column) => ({ ...column, type: storedType(column.type) }));
    const isKey = (column: string): boolean => layout.primaryIndex?.includes(column) ?? KEY.test(column);
    const primaryIndex = columns.filter((c) => isKey(c.name) && kindOf(c.type) !== "other").map((c) => c.name);
    return { columns, primaryIndex };
  }

  get #transfer(): Transfer {
    return { ...this.#access, connection: this.#channel.connection, dialect: this.dialect };
  }

  #placeOf(table: Sql): TableName {
    const { names } = this.#channel;
    return names.current(required(names.nameIn(table), "a table's name"));
  }

  async #within<T>(work: (transaction: Transaction) => Promise<T>): Promise<T> {
    if (this.#transaction) return work(this.#transaction);
    const channel = this.#channel;
    const { result, edited, afterwards } = await retrying(async () => {
      const transaction = new Transaction(channel);
      this.#transaction = transaction;
      try {
        const done = await work(transaction);
        await this.#locks.confirm();
        return { result: done, edited: await transaction.commit(), afterwards: transaction.afterwards };
      } finally {
        this.#transaction = undefined;
        await transaction.end();
      }
    });
    if (edited) {
      await finishJournal(channel.server, channel.connection, this.#access.signal).catch((error: unknown) => {
        // It is too late to cancel. Readers follow the journal until the next writer has finished it.
        if (!hasCode(error, "CANCELLED")) throw error;
      });
      channel.names.settled();
    }
    for (const step of afterwards) await step();
    return result;
  }
}
