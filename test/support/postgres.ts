import { randomBytes } from "node:crypto";
import { inject, onTestFinished } from "vitest";
import { postgres, urlOf } from "./postgres-server.ts";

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
