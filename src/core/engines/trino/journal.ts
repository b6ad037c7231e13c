import pg from "pg";
import { required } from "../../../kernel/errors.ts";
import { id, type Sql, sql } from "../../sql/fragment.ts";
import { selectRow } from "../../sql/rows.ts";
import { connectionLost } from "../connection-lost.ts";
import type { Session, SessionRequest } from "../engine.ts";
import { connectFailure, engineError } from "../postgres/errors.ts";
import type { Server } from "../postgres/server.ts";
import type { Path } from "./names.ts";

/** Noted before it is done, and struck out by the commit. While it is there, it is to be taken back. */
export type Undo =
  | { readonly kind: "write"; readonly path: Path; readonly snapshot: string | null }
  | { readonly kind: "addColumn"; readonly path: Path; readonly column: string };

/** Noted by the commit, and done after it, in order. */
export type Redo =
  | { readonly kind: "drop"; readonly of: "table" | "view"; readonly path: Path }
  | { readonly kind: "move"; readonly of: "table" | "view"; readonly path: Path; readonly to: Path }
  | { readonly kind: "view"; readonly path: Path; readonly select: string };

/** Noted before it is made. It goes when its session ends, unless a commit has moved it. */
export interface Scratch {
  readonly kind: "scratch";
  readonly of: "table" | "view";
  readonly path: Path;
}

export type Task = Undo | Redo | Scratch;

export type Entry<T extends Task = Task> = T & {
  readonly id: number;
  readonly owner: number;
  /** Its session's. 0 for one that had the whole store, and -1 for one that only read. */
  readonly lane: number;
};

export const isUndo = (task: Task): task is Undo => task.kind === "write" || task.kind === "addColumn";
export const isRedo = (task: Task): task is Redo => !isUndo(task) && task.kind !== "scratch";

export const WHOLE_STORE = 0;
export const READING = -1;

const UNDEFINED_TABLE = "42P01";

function journalTable({ dialect }: Session): Sql {
  return id(dialect.catalogSchema, "journal");
}

/**
 * What sessions have yet to take back or to finish in Iceberg. It is in PostgreSQL, beside the catalog, so that one
 * commit decides both. All but `commit` goes over a side connection, and so outlasts the session's transaction.
 */
export class Journal {
  readonly owner: number;
  readonly lane: number;
  readonly #books: Session;
  readonly #server: Server;
  readonly #location: string;
  readonly #table: string;
  #claimed: Promise<unknown> | undefined;

  constructor(books: Session, server: Server, location: string, owner: number, { mode, lane }: SessionRequest) {
    this.#books = books;
    this.#server = server;
    this.#location = location;
    this.#table = journalTable(books).render(books.dialect);
    this.owner = owner;
    this.lane = mode === "read" ? READING : (lane ?? WHOLE_STORE);
  }

  create(): Sql {
    return sql`create table if not exists ${journalTable(this.#books)}
      (id bigint generated always as identity primary key, owner bigint not null, lane bigint not null, task text not null)`;
  }

  /** Oldest first. None where there is no store. */
  async entries(): Promise<Entry[]> {
    const rows = await this.#aside(`select id, owner, lane, task from ${this.#table} order by id`, [], []);
    return rows.map(([id, owner, lane, task]) => ({
      ...(JSON.parse(task ?? "") as Task),
      id: Number(id),
      owner: Number(owner),
      lane: Number(lane),
    }));
  }

  async note<T extends Undo | Scratch>(task: T): Promise<Entry<T>> {
    await this.#claim();
    const { owner, lane } = this;
    const insert = `insert into ${this.#table} (owner, lane, task) values ($1, $2, $3) returning id`;
    const [row] = await this.#aside(insert, [owner, lane, JSON.stringify(task)]);
    return { ...task, id: Number(required(row, "an entry")[0]), owner, lane };
  }

  async strike({ id: entry }: Entry): Promise<void> {
    await this.#aside(`delete from ${this.#table} where id = $1`, [entry]);
  }

  /** Inside the session's transaction: keeps its writes and the tables that it has placed, and notes what is left to do. */
  async commit(placed: readonly Entry[], added: readonly Redo[]): Promise<void> {
    const table = journalTable(this.#books);
    const rows = added.map((task) => [this.owner, this.lane, JSON.stringify(task)]);
    await this.#claim();
    await this.#books.execute(
      // Not by id, since a note whose answer was lost is made twice.
      sql`delete from ${table} where owner = ${this.owner}
        and (cast(task as json) ->> 'kind' in ('write', 'addColumn') or id in (${[0, ...placed.map((entry) => entry.id)]}))`,
      ...(rows.length > 0 ? [this.#books.dialect.insertRows(table, ["owner", "lane", "task"], rows)] : []),
    );
  }

  /** Whether a session that has noted something still has its connection, and so its locks. */
  async isAlive(owner: number): Promise<boolean> {
    const held = `select 1 from pg_locks where locktype = 'advisory' and objsubid = 1 and granted
      and (classid::bigint << 32) + objid::bigint = $1`;
    return (await this.#aside(held, [owner])).length > 0;
  }

  /** Without its connection a session has no locks, and another writer may be under way. */
  async confirmLocks(): Promise<void> {
    if (this.#claimed && !(await this.isAlive(this.owner)))
      throw connectionLost("its locks are gone", this.#location, false);
  }

  /** One writer at a time clears up after others. The server frees the lock if the work breaks the connection. */
  async alone(work: () => Promise<void>): Promise<void> {
    await this.#claim();
    const key = sql`hashtextextended(${this.#table}, 0)`;
    await selectRow(this.#books, sql`select pg_advisory_lock(${key})`);
    await work();
    await selectRow(this.#books, sql`select pg_advisory_unlock(${key})`);
  }

  #claim(): Promise<unknown> {
    this.#claimed ??= selectRow(this.#books, sql`select pg_advisory_lock(${this.owner})`);
    return this.#claimed;
  }

  async #aside(text: string, values: unknown[], withoutTable?: never[]): Promise<(string | null)[][]> {
    try {
      return await this.#server.aside(text, values);
    } catch (error) {
      if (!(error instanceof pg.DatabaseError)) throw connectFailure(error, this.#location);
      if (withoutTable && error.code === UNDEFINED_TABLE) return withoutTable;
      throw engineError(error);
    }
  }
}
