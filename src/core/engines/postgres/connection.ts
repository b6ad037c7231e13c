import { setTimeout as sleep } from "node:timers/promises";
import type pg from "pg";
import { AlmanacError, hasCode, throwIfCancelled } from "../../../kernel/errors.ts";
import { connectionLost } from "../connection-lost.ts";
import { RESULT_BYTES, resultTooLarge, VALUE_BYTES } from "../result-size.ts";
import { engineError, isFatal, reasonOf } from "./errors.ts";

/** Every value as PostgreSQL printed it. */
export type RawResult = pg.QueryArrayResult<(string | null)[]>;

export interface Line {
  readonly location: string;
  readonly signal: AbortSignal | undefined;
  /** Asks the server, over another connection, to stop what this one is doing. */
  readonly interrupt: () => Promise<unknown>;
}

const INTERRUPT_EVERY_MS = 100;
/** What stands before each value of a row, as it is sent. */
const LENGTH_BYTES = 4;

/** One pooled connection while a session has it: sends statements, stops them on request, and codes their failures. */
export class Connection {
  readonly #client: pg.PoolClient;
  readonly #line: Line;
  /** What ended the connection, once something has. */
  #loss: unknown;
  /** A late interrupt or half a COPY may still be on its way, so the connection cannot serve another session. */
  #spent = false;
  readonly #onError = (error: unknown): void => {
    this.#loss ??= error;
  };

  constructor(client: pg.PoolClient, line: Line) {
    this.#client = client.on("error", this.#onError);
    this.#line = line;
  }

  /** The extended protocol refuses a second statement, so nothing can ride along behind a semicolon. */
  statement(text: string, { commits = false } = {}): Promise<RawResult> {
    const query = { text, rowMode: "array", queryMode: "extended" } as const;
    return this.use((client) => this.#measured(() => client.query(query)), { commits });
  }

  /** Several statements in one trip. Never for text that holds user SQL. */
  async script(text: string): Promise<void> {
    await this.use((client) => client.query(text));
  }

  /** Not interruptible: a commit that was reported as cancelled might still have landed. */
  async commit({ lasting }: { lasting: boolean }): Promise<void> {
    const { command } = await this.#coded((client) => client.query("commit"), lasting);
    if (command !== "COMMIT") throw new Error("a transaction went on after a failed statement, and was rolled back");
  }

  /** Takes something back, also after cancellation. If that fails, closing the connection will do it. */
  async undo(text: string): Promise<void> {
    if (this.#loss !== undefined) return;
    await this.#client.query(text).catch(this.#onError);
  }

  async use<T>(send: (client: pg.PoolClient) => Promise<T>, { commits = false } = {}): Promise<T> {
    const { signal } = this.#line;
    throwIfCancelled(signal);
    const settled = new AbortController();
    let interrupting = Promise.resolve();
    const onAbort = (): void => {
      interrupting = this.#interruptUntil(settled.signal);
    };
    signal?.addEventListener("abort", onAbort);
    try {
      return await this.#coded(send, commits);
    } catch (error) {
      if (!(error instanceof AlmanacError && error.code === "OUTCOME_UNKNOWN")) throwIfCancelled(signal);
      throw error;
    } finally {
      signal?.removeEventListener("abort", onAbort);
      settled.abort();
      await interrupting;
    }
  }

  /** Gives the connection back with nothing of this session left on it, or closes it. */
  async release(): Promise<void> {
    if (!this.#spent) await this.undo("select pg_advisory_unlock_all(); discard temp");
    this.#client.release(this.#spent || this.#loss !== undefined);
    this.#client.off("error", this.#onError);
  }

  /** The driver keeps every row, and no message stops one that is on its way, so past the limit we hang up. */
  async #measured(send: () => Promise<RawResult>): Promise<RawResult> {
    const { connection } = this.#client;
    let bytes = 0;
    const onData = ({ length }: Buffer): void => {
      bytes += length;
      if (bytes > RESULT_BYTES) connection.stream.destroy();
    };
    const onRow = ({ fieldCount }: { fieldCount: number }): void => {
      bytes += fieldCount * (VALUE_BYTES - LENGTH_BYTES);
    };
    connection.on("dataRow", onRow).stream.on("data", onData);
    const [outcome] = await Promise.allSettled([send()]);
    connection.off("dataRow", onRow).stream.off("data", onData);
    if (bytes > RESULT_BYTES) {
      this.#spent = true;
      throw resultTooLarge();
    }
    if (outcome.status === "rejected") throw outcome.reason;
    return outcome.value;
  }

  async #coded<T>(send: (client: pg.PoolClient) => Promise<T>, commits: boolean): Promise<T> {
    if (this.#loss !== undefined) throw connectionLost(reasonOf(this.#loss), this.#line.location, false);
    try {
      return await send(this.#client);
    } catch (error) {
      if (hasCode(error, "LIMIT_EXCEEDED")) throw error;
      if (isFatal(error) || this.#loss !== undefined) {
        this.#onError(error);
        throw connectionLost(reasonOf(error), this.#line.location, commits);
      }
      // A failure on our side, such as a full disk, can leave the server in the middle of a COPY.
      if (!(error instanceof Error && "severity" in error)) this.#onError(error);
      throw engineError(error);
    }
  }

  /** An interrupt that arrives just before the statement starts is forgotten, so keep sending it. */
  async #interruptUntil(settled: AbortSignal): Promise<void> {
    this.#spent = true;
    try {
      while (!settled.aborted) {
        await this.#line.interrupt();
        await sleep(INTERRUPT_EVERY_MS, undefined, { signal: settled }).catch(() => undefined);
      }
    } catch {
      // With no other way to the server, hanging up is what stops the wait.
      this.#client.connection.stream.destroy();
    }
  }
}
