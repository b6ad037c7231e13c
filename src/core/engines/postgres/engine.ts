import { millisecondsOf } from "../../../kernel/settings.ts";
import type { Settings } from "../../../kernel/settings-table.ts";
import type { Engine } from "../engine.ts";
import { tableState } from "../table-state.ts";
import { type Address, addressOf } from "./address.ts";
import type { Connection } from "./connection.ts";
import { postgresDialect } from "./dialect.ts";
import { handshake } from "./handshake.ts";
import { Locks } from "./locks.ts";
import { Server } from "./server.ts";
import { PostgresSession } from "./session.ts";
import { STATE_TABLE, stateTable } from "./state.ts";
import { TypeCatalog } from "./type-catalog.ts";

type PostgresSettings = Pick<Settings, "store" | "schema" | "lockTimeout" | "memoryLimit" | "threads">;

export function postgresEngine(settings: PostgresSettings): Engine {
  const address = addressOf(settings);
  return engineOn(new Server(address, millisecondsOf(settings.lockTimeout)), address, settings);
}

/** Closing it closes the server's connections. */
export function engineOn(server: Server, address: Address, { memoryLimit, threads }: PostgresSettings): Engine {
  const dialect = postgresDialect(address.schema);
  const types = new TypeCatalog();
  return {
    kind: "postgres",
    location: address.location,
    concurrent: true,
    state: tableState(stateTable(server, dialect.table({ schema: dialect.catalogSchema, name: STATE_TABLE }))),
    async session(request, work) {
      const lease = await server.lease(request);
      try {
        const locks = new Locks(lease.connection, address);
        await locks.takeFor(request);
        const fileAccess = { files: request.files ?? [], signal: request.signal, memoryLimit, threads };
        const borrow = (count: number): Promise<Connection[]> => server.leaseSpare(count, request);
        const { rehearsal } = request;
        if (rehearsal) await lease.connection.script("begin");
        return await work(new PostgresSession({ ...lease, dialect, types, locks, fileAccess, borrow, rehearsal }));
      } finally {
        if (request.rehearsal) await lease.connection.undo("rollback");
        await lease.connection.release();
      }
    },
    marker: (revision) =>
      server.aside(revision.render(dialect), []).then(
        (rows) => JSON.stringify(rows),
        // The session that follows reports what is wrong.
        () => undefined,
      ),
    handshake: (signal) => handshake(address, signal),
    close: () => server.close(),
  };
}
