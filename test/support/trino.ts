import { randomBytes } from "node:crypto";
import { inject, onTestFinished } from "vitest";
import { pathOf } from "../../src/core/engines/trino/names.ts";
import { postgres } from "./postgres-server.ts";
import { clientAt, dropSchemas, trino } from "./trino-client.ts";

export { clientAt, trino };

/** Tests name the catalog's schema as the other engines do. Here each table of it is in Iceberg or in PostgreSQL. */
function respelled(sql, schema) {
  const places = { catalog: "iceberg", schema, connector: "postgresql" };
  return sql
    .replaceAll(/\balmanac_catalog\.(\w+)/g, (_, name) =>
      pathOf(places, { schema: `${schema}_catalog`, name }).join("."),
    )
    .replaceAll("'almanac_catalog'", `'${schema}_catalog'`)
    .replaceAll(/(drop table \S+) cascade/g, "$1");
}

/** A schema's name that nothing has yet. Every schema named after it, on either server, goes when the test ends. */
export function newSchemas() {
  const { url: cluster, postgresUrl } = inject("trino");
  const schema = `shop${randomBytes(5).toString("hex")}`;
  const url = [cluster, schema].join("/");
  onTestFinished(() => dropSchemas({ url: cluster, postgresUrl }, schema));
  return {
    schema,
    url,
    postgresUrl,
    query: (sql) => trino(url, respelled(sql, schema)),
    inPostgres: (sql) => postgres(postgresUrl, sql),
    addSchema: (name) => trino(url, `create schema ${schema}x${name}`).then(() => `${schema}x${name}`),
  };
}
