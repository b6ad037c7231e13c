import { randomBytes } from "node:crypto";
import { inject, onTestFinished } from "vitest";
import { postgres } from "./postgres-server.ts";
import { clientAt, dropSchemas, trino } from "./trino-client.ts";

export { clientAt, trino };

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
    query: (sql) => trino(url, sql),
    inPostgres: (sql) => postgres(postgresUrl, sql),
    addSchema: (name) => trino(url, `create schema ${schema}x${name}`).then(() => `${schema}x${name}`),
  };
}
