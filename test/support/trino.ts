import { randomBytes } from "node:crypto";
import { inject, onTestFinished } from "vitest";
import { clusterAddressOf } from "../../src/core/engines/trino/driver/address.ts";
import { Client } from "../../src/core/engines/trino/driver/client.ts";
import { postgres } from "./postgres-server.ts";

export const clientAt = (url, settings = {}) => new Client(clusterAddressOf({ store: url, ...settings }), settings);

/** Runs statements in Trino itself, as another tool would, and gives the last one's rows. Each ends at a semicolon. */
export async function trino(url, sql) {
  let last;
  for (const statement of sql.match(/(?:'[^']*'|"[^"]*"|[^;])+/g).filter((text) => text.trim()))
    last = await clientAt(url).run(statement);
  return last.rows.map((row) => Object.fromEntries(last.columns.map(({ name }, index) => [name, row[index]])));
}

/** A schema's name that nothing has yet. Every schema that starts with it, on either server, goes when the test ends. */
export function newSchemas() {
  const { url: cluster, postgresUrl } = inject("trino");
  const schema = `shop${randomBytes(5).toString("hex")}`;
  const url = `${cluster}/${schema}`;
  onTestFinished(async () => {
    const ours = `select schema_name as name from information_schema.schemata where schema_name like '${schema}%'`;
    for (const { name } of await trino(url, ours)) await trino(url, `drop schema "${name}" cascade`);
    for (const { name } of await postgres(postgresUrl, ours))
      await postgres(postgresUrl, `drop schema "${name}" cascade`);
  });
  return {
    schema,
    url,
    postgresUrl,
    query: (sql) => trino(url, sql),
    inPostgres: (sql) => postgres(postgresUrl, sql),
    addSchema: (name) => trino(url, `create schema ${schema}x${name}`).then(() => `${schema}x${name}`),
  };
}
