import { setTimeout as sleep } from "node:timers/promises";
import { type AlmanacError, hasCode, throwIfCancelled } from "../../../../kernel/errors.ts";
import { connectionLost } from "../../connection-lost.ts";
import type { Column, ResultSet } from "../../engine.ts";
import { ResultSize } from "../../result-size.ts";
import { DriverFailure, engineError, teradataCodeOf } from "./errors.ts";
import { Leftovers } from "./leftovers.ts";
import type { Bound } from "./teradatasql.ts";
import type { Thread } from "./thread.ts";
import type { Page } from "./worker.ts";

export interface RunOptions {
  /** Values for the `?` markers. The statement runs once for each row, as one batch. */
  readonly rows?: readonly (readonly Bound[])[] | undefined;
  /** Stops reading after this many rows. */
  readonly limit?: number | undefined;
  /** Teradata's errors that count as success, with no rows. */
  readonly ignore?: readonly number[] | undefined;
  /** Nothing of the store is at stake, so it does not matter whether it landed before a connection was lost. */
  readonly scratch?: boolean | undefined;
}

export interface Line {
  readonly location: string;
  readonly signal: AbortSignal | undefined;
  readonly leaseAside: () => Promise<Connection>;
  readonly giveBack: (reusable: boolean) => Promise<void>;
}

const BATCH_ROWS = 5000;
const ATTEMPTS = 4;
const RETRY_MS = 50;
const CANCEL_EVERY_MS = 200;
const QUERY =
  /^\{fn teradata_rpo\(S\)\}|^(\s|\(|\/\*((?!\*\/).)*\*\/|--[^\n]*\n|\{fn [^}]*\}|lock(ing)?\s+(row|(table|view|database)\s+("[^"]*"|[^\s"])+)\s+for\s+\w+(\s+nowait)?)*(sel|select|with)\b/is;
const OTHER_READ = /^\s*(help|show|explain)\b/i;

/** One pooled session while it is leased: in ANSI mode and UTC. Calls are queued, and failures are `AlmanacError`s. */
export class Connection {
  readonly #thread: Thread;
  readonly #line: Line;
  readonly #leftovers = new Leftovers();
  #queue: Promise<unknown> = Promise.resolve();
  /** `undone` is what made Teradata roll it back. Going on after that would commit only its later half. */
  #transaction: { begun: boolean; undone?: AlmanacError } | undefined;
  /** A late cancellation may be on its way, or its state is unknown, so it cannot serve another lease. */
  #spent = false;
  #released = false;

  constructor(thread: Thread, line: Line) {
    this.#thread = thread;
    this.#line = line;
  }

  get inTransaction(): boolean {
    return this.#transaction !== undefined;
  }

  /** Lends another connection, for what must stay out of this one's transaction. */
  async aside<T>(work: (other: Connection) => Promise<T>): Promise<T> {
    const other = await this.#line.leaseAside();
    try {
      return await work(other);
    } finally {
      await other.release();
    }
  }

  /** For a permanent table that is to last no longer than this lease. It need not exist. */
  dropAtRelease(table: string): void {
    this.#leftovers.add(table);
  }

  /** `count` is the number of rows that the statement wrote or found. */
  run(
    text: string,
    { rows: bound, limit = Infinity, ignore, scratch }: RunOptions = {},
  ): Promise<ResultSet & { count: number }> {
    return this.#inTurn(async () => {
      const cursor = this.#thread.newCursor();
      try {
        if (bound?.length === 0) return { columns: [], rows: [], count: 0 };
        let page = await this.#execute(cursor, text, Math.min(limit, BATCH_ROWS), { rows: bound, scratch });
        const { columns, rows, count } = page;
        const size = new ResultSize();
        try {
          size.addRows(rows);
          while (page.more && rows.length < limit) {
            page = await this.#fetch(cursor, Math.min(limit - rows.length, BATCH_ROWS));
            size.addRows(page.rows);
            rows.push(...page.rows);
          }
        } finally {
          if (page.more) await this.#discard(cursor);
        }
        return { columns, rows, count };
      } catch (error) {
        if (ignore?.includes(teradataCodeOf(error) ?? 0)) return { columns: [], rows: [], count: 0 };
        throw error;
      }
    });
  }

  /** Fetches each batch only when it is asked for. There is always a first, which may be empty. */
  async *batches(text: string): AsyncGenerator<ResultSet> {
    const cursor = this.#thread.newCursor();
    let page = await this.#inTurn(() => this.#execute(cursor, text, BATCH_ROWS));
    try {
      yield page;
      while (page.more) {
        page = await this.#inTurn(() => this.#fetch(cursor, BATCH_ROWS));
        yield page;
      }
    } finally {
      if (page.more) await this.#discard(cursor);
    }
  }

  /** The columns of a query, which is not run. */
  async prepare(text: string): Promise<Column[]> {
    return (await this.run(`{fn teradata_rpo(S)}${text}`, { limit: 0 })).columns;
  }

  begin(): Promise<void> {
    return this.#inTurn(async () => {
      await this.#cancellable(() => this.#thread.call("begin", undefined), false);
      this.#transaction ??= { begun: false };
    });
  }

  /**
   * Not cancellable once sent: a commit that was reported as cancelled might still have landed.
   *
   * @param options - With `chain`, another transaction starts. `scratch` is as for `run`.
   */
  commit({ chain = false, scratch = false } = {}): Promise<void> {
    return this.#inTurn(async () => {
      if (!this.#transaction) return;
      if (this.#transaction.undone) throw this.#transaction.undone;
      await this.#coded(() => this.#thread.call("end", "commit"), !scratch);
      if (!chain) await this.#resume();
    });
  }

  /** Works after cancellation too, and never fails: logging off would do the same. */
  rollback(): Promise<void> {
    return this.#inTurn(async () => {
      if (!this.#transaction) return;
      const rolledBack = await this.#tidy(() => this.#thread.call("end", "rollback"));
      // Turning auto-commit on would commit what is left.
      if (rolledBack) await this.#resume();
      else await this.#thread.close();
      this.#transaction = undefined;
    }).catch(() => undefined);
  }

  /** Gives the connection back with nothing of this lease left on it, or closes it. */
  async release(): Promise<void> {
    if (this.#released) return;
    const ending = this.rollback();
    this.#released = true;
    await ending;

    for (const text of this.#leftovers.undoing()) await this.#tidy(() => this.#thread.run(text), [3807]);
    await this.#line.giveBack(!this.#leftovers.unknown && !this.#spent && !this.#thread.loss);
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    if (this.#released) return Promise.reject(new Error("a connection was used after its release"));
    const outcome = this.#queue.then(work);
    this.#queue = outcome.catch(() => undefined);
    return outcome;
  }

  /** Repeats only what Teradata says it rolled back, and only if nothing else was rolled back with it. */
  async #execute(cursor: number, text: string, first: number, { rows, scratch }: RunOptions = {}): Promise<Page> {
    const transaction = this.#transaction;
    if (transaction?.undone) throw transaction.undone;
    // The driver may send a batch as several requests.
    const repeatable = !transaction?.begun && (rows?.length ?? 1) === 1;
    const described = QUERY.test(text);
    const commits =
      !transaction && !scratch && !described && !OTHER_READ.test(text) && !this.#leftovers.isVolatileWork(text);
    if (transaction) transaction.begun = true;
    const send = async (): Promise<Page> => {
      for (let attempt = 1; ; attempt++) {
        try {
          return await this.#thread.call("execute", { cursor, text, rows, described, first });
        } catch (error) {
          if (!(repeatable && error instanceof DriverFailure && error.transient) || attempt === ATTEMPTS) throw error;
          await sleep(RETRY_MS * 2 ** attempt * Math.random());
          throwIfCancelled(this.#line.signal);
        }
      }
    };
    const page = await this.#cancellable(send, commits);
    this.#leftovers.note(text);
    return page;
  }

  #fetch(cursor: number, count: number): Promise<Page> {
    return this.#cancellable(() => this.#thread.call("fetch", { cursor, count }), false).catch(
      async (error: unknown) => {
        await this.#discard(cursor);
        throw error;
      },
    );
  }

  async #discard(cursor: number): Promise<void> {
    await this.#tidy(() => this.#thread.call("discard", cursor));
  }

  async #resume(): Promise<void> {
    this.#transaction = undefined;
    if (!(await this.#tidy(() => this.#thread.call("resume", undefined)))) await this.#thread.close();
  }

  async #tidy(send: () => Promise<void>, ignore: readonly number[] = []): Promise<boolean> {
    try {
      await send();
    } catch (error) {
      if (error instanceof DriverFailure && ignore.includes(error.code ?? 0)) return true;
      this.#spent = true;
      return false;
    }
    return true;
  }

  async #cancellable<T>(send: () => Promise<T>, commits: boolean): Promise<T> {
    const { signal } = this.#line;
    throwIfCancelled(signal);
    let insisting: NodeJS.Timeout | undefined;
    const onAbort = (): void => {
      this.#spent = true;
      this.#thread.cancel();
      // One that arrives just before the statement starts is forgotten.
      insisting = setInterval(() => this.#thread.cancel(), CANCEL_EVERY_MS);
    };
    signal?.addEventListener("abort", onAbort);
    try {
      return await this.#coded(send, commits);
    } catch (error) {
      if (!hasCode(error, "OUTCOME_UNKNOWN")) throwIfCancelled(signal);
      throw error;
    } finally {
      signal?.removeEventListener("abort", onAbort);
      clearInterval(insisting);
    }
  }

  /** @param commits - Whether success would make a write last. */
  async #coded<T>(send: () => Promise<T>, commits: boolean): Promise<T> {
    const { loss } = this.#thread;
    if (loss) throw connectionLost(loss.message, this.#line.location, false);
    try {
      return await send();
    } catch (failure) {
      if (!(failure instanceof DriverFailure)) throw failure;
      if (failure.fatal) throw connectionLost(failure.message, this.#line.location, commits);
      const error = engineError(failure);
      this.#spent ||= failure.code === undefined;
      if (this.#transaction && failure.endsTransaction) this.#transaction.undone = error;
      throw error;
    }
  }
}
