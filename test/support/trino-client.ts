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

/** Drops every schema that has the word in its name, on either server. */
export async function dropSchemas({ url, postgresUrl }, word) {
  const ours = `select schema_name as name from information_schema.schemata where schema_name like '%${word}%'`;
  for (const { name } of await trino(url, ours)) await trino(url, `drop schema "${name}" cascade`);
  for (const { name } of await postgres(postgresUrl, ours))
    await postgres(postgresUrl, `drop schema "${name}" cascade`);
}
