import { pathToFileURL } from "node:url";
import { parentPort } from "node:worker_threads";
import { messageOf } from "../../../../kernel/errors.ts";
import type { Column, ResultSet } from "../../engine.ts";
import type { Logon } from "./address.ts";
import type { Bound, Cursor, Driver, DriverConnection } from "./teradatasql.ts";
import { cursorColumns, describedColumns, encoderOf } from "./values.ts";

/** Some rows of a result. While there may be `more`, its cursor stays open. */
export interface Page extends ResultSet {
  readonly count: number;
  readonly more: boolean;
}

export interface Execution {
  readonly cursor: number;
  readonly text: string;
  readonly rows?: readonly (readonly Bound[])[] | undefined;
  /** For a query: asks for its exact types. */
  readonly described?: boolean | undefined;
  /** How many rows to fetch at once. */
  readonly first: number;
}

export type Calls = typeof calls;
export type Request = { readonly call: keyof Calls; readonly argument: unknown } | "cancel";
export type Reply = { readonly result: unknown } | { readonly failure: string };

let connection: DriverConnection;
const open = new Map<number, { cursor: Cursor; columns: Column[] }>();

/** All that is asked of one connection, a call at a time. It is here because most of the driver's calls block. */
const calls = {
  async connect({ driver, logon }: { driver: string; logon: Logon }): Promise<void> {
    const loaded = (await import(pathToFileURL(driver).href)) as Partial<Driver> & { default: Driver };
    connection = (loaded.connect ? (loaded as Driver) : loaded.default).connect(logon);
  },

  async execute({ cursor: id, text, rows, described, first }: Execution): Promise<Page> {
    const cursor = connection.cursor();
    try {
      const request = described ? `{fn teradata_fake_result_sets}${text}` : text;
      await (rows ? cursor.executemanyAsync(request, rows) : cursor.executeAsync(request));
      const columns = described ? describedColumns(cursor.fetchmany(1)[0]) : cursorColumns(cursor);
      if (described && first > 0) cursor.nextset();
      open.set(id, { cursor, columns });
    } catch (error) {
      closeQuietly(cursor);
      throw error;
    }
    return calls.fetch({ cursor: id, count: first });
  },

  fetch({ cursor: id, count }: { cursor: number; count: number }): Page {
    const { cursor, columns } = open.get(id) ?? {};
    if (!cursor || !columns) throw new Error("the result was closed before all of it was read");
    let more = false;
    try {
      const encoders = columns.map(({ type }) => encoderOf(type));
      const rows = (columns.length > 0 && count > 0 ? cursor.fetchmany(count) : []).map((row) =>
        encoders.map((encode, index) => (row[index] === null || row[index] === undefined ? null : encode(row[index]))),
      );
      more = count > 0 && rows.length === count;
      return { columns, rows, count: Math.max(0, Number(cursor.rowcount)), more };
    } finally {
      if (!more) calls.discard(id);
    }
  },

  discard(id: number): void {
    const { cursor } = open.get(id) ?? {};
    open.delete(id);
    if (cursor) closeQuietly(cursor);
  },

  begin(): void {
    connection.autocommit = false;
  },

  /** Auto-commit stays off, since a FastLoad's errors are read after it ends. */
  end(how: "commit" | "rollback"): void {
    connection[how]();
  },

  resume(): void {
    connection.autocommit = true;
  },

  close(): void {
    connection.close();
  },
};

/** For when the outcome is settled: a broken connection shows at its next use. */
function closeQuietly(cursor: Cursor): void {
  try {
    cursor.close();
  } catch {}
}

async function answer(request: Request): Promise<Reply | undefined> {
  try {
    if (request === "cancel") {
      connection.cancel();
      return undefined;
    }
    return { result: await (calls[request.call] as (argument: unknown) => unknown)(request.argument) };
  } catch (error) {
    return request === "cancel" ? undefined : { failure: messageOf(error) };
  }
}

parentPort?.on("message", (request: Request) => {
  void answer(request).then((reply) => reply && parentPort?.postMessage(reply));
});
