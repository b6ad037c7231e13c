import { createHash } from "node:crypto";
import { AlmanacError, hasCode } from "../../../kernel/errors.ts";
import type { SessionRequest } from "../engine.ts";
import type { Address } from "./address.ts";
import type { Connection } from "./connection.ts";

/** An advisory lock has two keys: the store's, then one of these or a lane, which is above zero. */
const [WHOLE_STORE, STEPS] = [0, -1];

/** One session's advisory locks. The server frees them if the connection breaks. */
export class Locks {
  readonly #connection: Connection;
  readonly #location: string;
  readonly #key: number;

  constructor(connection: Connection, { schema, location }: Address) {
    this.#connection = connection;
    this.#location = location;
    this.#key = createHash("sha256").update(`almanac ${schema}`).digest().readUInt32BE() >>> 1;
  }

  /** Always the store first and then the lane, so that no two writers wait for each other. */
  async takeFor({ mode, lane }: SessionRequest): Promise<void> {
    if (mode === "read") return;
    await this.#take(lane === undefined ? "pg_advisory_lock" : "pg_advisory_lock_shared", WHOLE_STORE);
    if (lane !== undefined) await this.#take("pg_advisory_lock", lane);
  }

  async serialize(): Promise<void> {
    await this.#connection.statement(`select pg_advisory_xact_lock(${this.#key}, ${STEPS})`);
  }

  async contended(): Promise<boolean> {
    const { rows } = await this.#connection.statement(
      `select from pg_locks where locktype = 'advisory' and not granted
        and pg_backend_pid() = any (pg_blocking_pids(pid)) limit 1`,
    );
    return rows.length > 0;
  }

  async #take(routine: string, part: number): Promise<void> {
    try {
      await this.#connection.statement(`select ${routine}(${this.#key}, ${part})`);
    } catch (error) {
      throw hasCode(error, "STORE_BUSY") ? await this.#busy(part) : error;
    }
  }

  async #busy(part: number): Promise<AlmanacError> {
    const { rows } = await this.#connection.statement(
      `select current_setting('lock_timeout'), string_agg(pid::text, ', ') from pg_locks
        where locktype = 'advisory' and granted and classid = ${this.#key} and objid = ${part} and objsubid = 2
          and database = (select oid from pg_database where datname = current_database()) and pid <> pg_backend_pid()`,
    );
    const [waited, holders] = rows[0] ?? [];
    const what = part === WHOLE_STORE ? "The store" : "This process's history in";
    return new AlmanacError(
      "STORE_BUSY",
      `${what} ${this.#location} is held by another writer${holders ? ` (server PID ${holders})` : ""}, which did not let go in ${waited}. Wait for it, or raise the lockTimeout setting.`,
    );
  }
}
