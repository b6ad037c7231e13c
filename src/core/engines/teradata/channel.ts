import { AlmanacError, hasCode } from "../../../kernel/errors.ts";
import { didYouMean } from "../../../kernel/text.ts";
import { id, raw, type Sql, sql } from "../../sql/fragment.ts";
import type { TableName } from "../dialect.ts";
import type { Column, Labels, ResultSet, SessionRequest, TableLayout } from "../engine.ts";
import { createTable, defineColumns } from "./ddl.ts";
import { CATALOG_PREFIX } from "./dialect.ts";
import type { Connection } from "./driver/connection.ts";
import { at } from "./journal.ts";
import { Names, type Rendered } from "./names.ts";
import { draftName } from "./own-tables.ts";
import { setQueryBand } from "./query-band.ts";
import { FAILURE, failedWith, type Run, type Server } from "./server.ts";

/** How often a reader follows tables that a writer is renaming. */
const MOST_REDIRECTS = 3;
const BATCH_ROWS = 10_000;

/** A session's own connection: what names mean on it, what is staged on it, and whether a transaction is open. */
export class Channel {
  readonly server: Server;
  readonly connection: Connection;
  readonly names: Names;
  /** On another connection, where DDL is free to run. */
  readonly aside: Run;
  /** For the dictionary, on which an open transaction had better hold no lock. */
  readonly direct: Run = (statement, options) =>
    (this.#open ? this.aside : this.server.on(this.connection))(statement, options);
  readonly #request: SessionRequest;
  readonly #volatile = new Set<string>();
  /** As the open transaction found it. */
  #stagedBefore = new Map<string, TableName>();
  #open = false;
  #labels: Labels = {};
  #band: string | undefined;

  constructor(server: Server, connection: Connection, request: SessionRequest) {
    this.server = server;
    this.connection = connection;
    this.aside = server.aside(request.signal);
    this.names = new Names(server, this.direct);
    this.#request = request;
  }

  label(labels: Labels): void {
    this.#labels = { ...this.#labels, ...labels };
  }

  query(select: Sql, limit?: number): Promise<ResultSet> {
    return this.#send(select, ({ locking, text }) => this.connection.run(locking + text, { limit }));
  }

  async queryWithin(select: Sql, seconds: number): Promise<ResultSet> {
    const timeLimit = `{fn teradata_request_timeout(${seconds})}`;
    const deadline = performance.now() + seconds * 1000;
    try {
      return await this.#send(select, ({ locking, text }) => this.connection.run(timeLimit + locking + text));
    } catch (error) {
      // The driver aborts the request, and the server reports that as it would any other abort.
      if (!hasCode(error, "QUERY_FAILED") || performance.now() < deadline) throw error;
      throw new AlmanacError("TIMEOUT", `The query was stopped after ${seconds} s.`, {}, error);
    }
  }

  describe(select: Sql): Promise<Column[]> {
    return this.#send(select, ({ text, tables }) =>
      this.connection.prepare(text).catch(async (error: unknown) => {
        throw await this.#withSuggestion(error, tables);
      }),
    );
  }

  explain(select: Sql): Promise<ResultSet> {
    return this.#send(select, ({ locking, text }) => this.connection.run(`explain ${locking}${text}`));
  }

  /** Opens a transaction if none is open. Until the first write none is needed, and staging can stay volatile. */
  async write(statement: Sql): Promise<{ count: number }> {
    this.refuseIfReading();
    if (!this.#open) {
      await this.ready(statement);
      await this.connection.begin();
      this.#open = true;
      this.names.touched.clear();
      this.#stagedBefore = new Map(this.names.staged);
    }
    return this.send(statement);
  }

  /** In the open transaction, or else as one of its own. */
  send(statement: Sql): Promise<{ count: number }> {
    return this.#send(statement, ({ text }) => this.connection.run(text));
  }

  refuseIfReading(): void {
    if (this.#request.mode === "write") return;
    throw new AlmanacError("ACCESS_DENIED", "A call that only reads cannot change the store.");
  }

  get open(): boolean {
    return this.#open;
  }

  async commit(): Promise<void> {
    if (this.#open) await this.connection.commit();
    this.#open = false;
  }

  /** Undoes what is not committed. */
  async end(): Promise<void> {
    if (!this.#open) return;
    await this.connection.rollback();
    this.#open = false;
    this.names.staged.clear();
    for (const [name, place] of this.#stagedBefore) this.names.staged.set(name, place);
  }

  /** Makes an empty table that `id(name)` then names, in place of any earlier one. */
  async makeStaged(name: string, columns: readonly Column[], layout: TableLayout): Promise<void> {
    // Even a volatile table is made by DDL, and another connection's would be out of sight.
    if (this.#open) {
      const place = { schema: this.server.address.database, name: draftName() };
      this.discard(place);
      await this.aside(createTable(at(place), defineColumns(columns), layout));
      this.names.staged.set(name, place);
      return;
    }
    await this.makeVolatile(name, createTable(id(name), defineColumns(columns), layout, true));
  }

  /** Runs a statement that makes a volatile table, which `id(name)` then names in place of any earlier one. */
  async makeVolatile(name: string, statement: Sql): Promise<void> {
    if (this.#open) throw new Error("A volatile table cannot be made inside a transaction.");
    this.names.staged.delete(name);
    if (this.#volatile.delete(name)) await this.direct(sql`drop table ${id(name)}`);
    await this.direct(statement);
    this.#volatile.add(name);
  }

  async fillStaged(name: string, select: Sql): Promise<number> {
    const fill = sql`insert into ${id(name)} ${select}`;
    return (await this.#send(fill, ({ locking, text }) => this.connection.run(locking + text))).count;
  }

  /** Renders a statement, once all that it needs is in place. */
  async ready(statement: Sql): Promise<Rendered> {
    const band = setQueryBand(this.#labels, this.server.address.database).render(this.server.dialect);
    // It counts as DDL.
    if (band !== this.#band && !this.#open) await this.connection.run(band);
    if (!this.#open) this.#band = band;

    const rendered = await this.names.render(statement);
    const missing = new Set(
      rendered.lists.filter(({ name }) => !this.#volatile.has(name) && !this.names.staged.has(name)),
    );
    for (const { name, columns, rows } of missing) {
      await this.makeStaged(name, columns, {});
      const { text } = await this.names.render(sql`insert into ${id(name)} values (${columns.map(() => raw("?"))})`);
      for (let start = 0; start < rows.length; start += BATCH_ROWS) {
        await this.connection.run(text, { rows: rows.slice(start, start + BATCH_ROWS) });
      }
    }
    return missing.size > 0 ? this.names.render(statement) : rendered;
  }

  /** When the session ends, also after cancellation. What that fails to drop, the next writer does. */
  discard(place: TableName): void {
    this.connection.dropAtRelease(at(place).render(this.server.dialect));
  }

  /** The server names an unknown column, but none that was meant. */
  async #withSuggestion(error: unknown, tables: readonly TableName[]): Promise<unknown> {
    if (!(error instanceof AlmanacError) || error.code !== "UNKNOWN_COLUMN") return error;
    const [, name] = /^Column (.+?) not found/.exec(error.message) ?? [];
    if (name === undefined) return error;
    const known: string[] = [];
    for (const place of tables.filter((table) => !table.name.startsWith(CATALOG_PREFIX))) {
      const select = sql`select * from ${at(place)}`.render(this.server.dialect);
      known.push(...(await this.connection.prepare(select).catch(() => [])).map((column) => column.name));
    }
    const message = error.message.replace(`Column ${name}`, () => `Column "${name}"`) + didYouMean(name, known);
    return new AlmanacError(error.code, message, error.details);
  }

  async #send<T>(statement: Sql, send: (rendered: Rendered) => Promise<T>): Promise<T> {
    const follows = this.#request.mode === "read" && !this.#request.guest;
    for (let attempt = 0; ; attempt++) {
      try {
        return await send(await this.ready(statement));
      } catch (error) {
        if (!follows || attempt >= MOST_REDIRECTS || !failedWith(error, FAILURE.noObject)) throw error;
        // A writer may have been between two renames, and done with both by now.
        if (!(await this.names.refresh()) && attempt > 0) throw error;
      }
    }
  }
}
