import { randomBytes } from "node:crypto";
import pg from "pg";
import { inject, onTestFinished } from "vitest";
import { findBinaries, NO_BINARIES, postgres, startServer, urlOf } from "./postgres-server.ts";

export const patiently = { timeout: 60_000, interval: 20 };

/** Runs SQL in a transaction that stays open, with its locks, until the function that this gives is called. */
export async function holding(url, sql) {
  const client = new pg.Client({ connectionString: url }).on("error", () => undefined);
  await client.connect();
  await client.query(`begin; ${sql}`);
  return () => client.end();
}

/** A server for one test, in any project. Without PostgreSQL the test skips, except in CI. */
export async function serverForTest({ skip }) {
  const binaries = inject("postgres")?.binaries ?? findBinaries();
  if (!binaries && process.env.CI) throw new Error(`This test ${NO_BINARIES}.`);
  skip(!binaries, NO_BINARIES);
  const server = await startServer(binaries);
  onTestFinished(server.remove);
  return server;
}

/** An empty database that an ordinary role owns, on the project's server. It is dropped when the test ends. */
export async function newDatabase() {
  const { port } = inject("postgres");
  const name = `shop_${randomBytes(6).toString("hex")}`;
  const maintain = (sql) => postgres(urlOf(port, "admin", "postgres"), sql);
  await maintain(`create database ${name} owner shop`);
  onTestFinished(() => maintain(`drop database ${name} with (force)`));
  const [url, adminUrl] = ["shop", "admin"].map((user) => urlOf(port, user, name));
  return {
    name,
    url,
    adminUrl,
    query: (sql) => postgres(url, `set timezone = 'UTC'; ${sql}`),
    admin: (sql) => postgres(adminUrl, sql),
  };
}
