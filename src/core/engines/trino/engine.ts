import { randomInt } from "node:crypto";
import { AlmanacError, hasCode } from "../../../kernel/errors.ts";
import { millisecondsOf } from "../../../kernel/settings.ts";
import type { Settings } from "../../../kernel/settings-table.ts";
import { memoryState, type WorkingState } from "../../../kernel/working-state.ts";
import { id, sql, table } from "../../sql/fragment.ts";
import type { Engine, Session, SessionRequest } from "../engine.ts";
import { engineOn } from "../postgres/engine.ts";
import { handshake } from "../postgres/handshake.ts";
import { Server } from "../postgres/server.ts";
import { booksAddressOf, placesOf } from "./address.ts";
import { Cluster, type RunOptions } from "./cluster.ts";
import { trinoDialect } from "./dialect.ts";
import { clusterAddressOf } from "./driver/address.ts";
import { Client } from "./driver/client.ts";
import { Journal } from "./journal.ts";
import { stagingSchemaOf } from "./names.ts";
import { recover } from "./recovery.ts";
import type { Books } from "./router.ts";
import { TrinoSession } from "./session.ts";
import { createSpellings } from "./spellings.ts";

/** The most that `randomInt` gives. */
const OWNERS = 2 ** 48 - 1;

/** Data and all work on it are in the cluster. The catalog, the locks and the one commit are PostgreSQL's. */
export function trinoEngine(settings: Settings): Engine {
  const { memoryLimit, threads } = settings;
  const address = clusterAddressOf(settings);
  const places = placesOf(address, settings.trinoConnector);
  const [client, dialect] = [new Client(address, settings), trinoDialect(places)];
  const newCluster = (): Cluster => new Cluster(client, places, dialect, randomInt(1, OWNERS));
  const open = async <T>(
    cluster: Cluster,
    books: Books | Error,
    state: WorkingState,
    { files = [], signal, rehearsal }: SessionRequest,
    work: (session: Session) => Promise<T>,
  ): Promise<T> => {
    const session = new TrinoSession(
      { cluster, books, signal, rehearsal },
      { files, signal, memoryLimit, threads },
      state,
    );
    try {
      return await work(session);
    } finally {
      await session.end();
    }
  };
  const common = { kind: "trino", location: address.location, concurrent: true };

  const booksAddress = booksAddressOf(address, settings);
  if (booksAddress instanceof AlmanacError) {
    const state = memoryState();
    return {
      ...common,
      state,
      session: (request, work) => open(newCluster(), booksAddress, state, request, work),
      marker: () => undefined,
      close: () => Promise.resolve(),
    };
  }
  const server = new Server(booksAddress, millisecondsOf(settings.lockTimeout));
  const postgres = engineOn(server, booksAddress, settings);
  return {
    ...common,
    state: postgres.state,
    session: (request, work) =>
      postgres.session(request, async (session) => {
        const cluster = newCluster();
        const journal = new Journal(session, server, booksAddress.location, cluster.owner, request);
        const { signal } = request;
        if (request.create) {
          request.rehearsal?.stop("Making a store on Trino cannot be rehearsed.");
          await furnish(cluster, { session, journal }, { signal });
        }
        if (request.mode === "write" && !request.rehearsal) await recover(cluster, journal, { signal });
        return open(cluster, { session, journal }, postgres.state, request, work);
      }),
    marker: (revision) => postgres.marker(revision),
    handshake: (signal) => handshake(booksAddress, signal),
    dropSchemas: (signal) =>
      postgres.session({ mode: "write", signal }, async (session) => {
        for (const schema of [places.schema, dialect.catalogSchema, stagingSchemaOf(places)])
          await newCluster().run(sql`drop schema if exists ${id(schema)} cascade`, { signal });
        await session.execute(sql`drop schema if exists ${id(session.dialect.catalogSchema)} cascade`);
      }),
    close: () => postgres.close(),
  };
}

/** What the transaction that makes a store already needs. */
async function furnish(cluster: Cluster, { session, journal }: Books, options: RunOptions): Promise<void> {
  const { dialect, places } = cluster;
  for (const schema of [places.schema, stagingSchemaOf(places)]) await cluster.ensureSchema(schema, options);
  const schema = session.dialect.ensureSchema(session.dialect.catalogSchema);
  await session.transaction(() => session.execute(...schema, journal.create(), createSpellings(session)));
  const probe = sql`select * from ${table({ schema: dialect.catalogSchema, name: "journal" })} limit 0`;
  await cluster.run(probe, options).catch((error: unknown) => {
    if (!hasCode(error, "INVALID_SQL")) throw error;
    throw new AlmanacError(
      "INVALID_SETTING",
      `The cluster's catalog "${places.connector}" does not show the PostgreSQL database of ALMANAC_TRINO_POSTGRES. ${error.message} Add a postgresql catalog for that database, and name it in the setting "trinoConnector".`,
    );
  });
}
