import { clusterAddressOf } from "../../src/core/engines/trino/driver/address.ts";
import { Client } from "../../src/core/engines/trino/driver/client.ts";
import { postgres } from "./postgres-server.ts";

export const clientAt = (url, settings = {}) => new Client(clusterAddressOf({ store: url, ...settings }), settings);

/** Runs statements in Trino itself, as another tool would, and gives the last one's rows. Each ends at a semicolon. */
export async function trino(url, sql) {
  let last;
  const properties = {};
  for (const statement of sql.match(/(?:'[^']*'|"[^"]*"|[^;])+/g).filter((text) => text.trim())) {
    // The protocol has no sessions: a client sends its settings with each statement.
    const [, zone] = /^\s*set timezone = '(.*)'/i.exec(statement) ?? [];
    if (zone) properties.time_zone_id = zone;
    else last = await clientAt(url).run(statement, { properties });
  }
  return last.rows.map((row) => Object.fromEntries(last.columns.map(({ name }, index) => [name, row[index]])));
}

const quoted = (name) => `"${name.replaceAll('"', '""')}"`;
/** The file metastore lists a name with some of its signs escaped, and then cannot find it. */
const unescaped = (name) => name.replaceAll(/%[0-7][\da-f]/g, decodeURIComponent);

async function dropEscaped(url, schema) {
  for (const { Table: listed } of await trino(url, `show tables from ${quoted(schema)}`)) {
    const name = `${quoted(schema)}.${quoted(unescaped(listed))}`;
    await trino(url, `drop table ${name}`).catch(() => trino(url, `drop view ${name}`));
  }
}

/** Drops every schema that has the word in its name, on either server. */
export async function dropSchemas({ url, postgresUrl }, word) {
  const ours = `select schema_name as name from information_schema.schemata where schema_name like '%${word}%'`;
  for (const { name } of await trino(url, ours)) {
    const drop = () => trino(url, `drop schema ${quoted(name)} cascade`);
    await drop().catch(() => dropEscaped(url, name).then(drop));
  }
  for (const { name } of await postgres(postgresUrl, ours))
    await postgres(postgresUrl, `drop schema "${name}" cascade`);
}
