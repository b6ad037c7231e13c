import pg from "pg";
import { AlmanacError } from "../../../kernel/errors.ts";
import { type Settings, settingsTable } from "../../../kernel/settings-table.ts";
import { hasStrayAt } from "../../../kernel/store-url.ts";

export interface Address {
  /** As given. It may hold a password, so it goes to the driver and nowhere else. */
  readonly url: string;
  /** The default domain's schema. The names of the store's other schemas start with it. */
  readonly schema: string;
  /** A URL of the same store with no secret in it. */
  readonly location: string;
}

/** No double underscore and no such ending, so that two stores can never claim one schema. */
const SCHEMA = /^(?!pg_|.*_catalog$)(?=.{1,30}$)[a-z][a-z0-9]*(_[a-z0-9]+)*$/;

/** A `schema` parameter in the URL wins over the setting, so that one URL can name a store. */
export function addressOf({ store: url, schema: setting }: Pick<Settings, "store" | "schema">): Address {
  const { user = "", host, port, database = "" } = read(url);
  const schema = new URLSearchParams(/\?(.*)/s.exec(url)?.[1]).get("schema") ?? setting;
  if (!SCHEMA.test(schema)) {
    throw new AlmanacError(
      "INVALID_SETTING",
      `The setting "schema" must be up to 30 lower-case letters, digits and single underscores, such as "features". It cannot start with "pg_" or end with "_catalog".`,
    );
  }
  const server = `${host.includes(":") ? `[${host}]` : encodeURIComponent(host)}:${port}`;
  const query = schema === settingsTable.schema.default ? "" : `?schema=${schema}`;
  return { url, schema, location: `postgres://${encodeURIComponent(user)}@${server}/${encodeURI(database)}${query}` };
}

/** Asks the driver, which also reads the PG* variables. Its errors may quote the URL, so they are not passed on. */
function read(url: string): Pick<pg.Client, "user" | "host" | "port" | "database"> {
  try {
    if (!hasStrayAt(url)) return new pg.Client({ connectionString: url });
  } catch (error) {
    // A certificate file that cannot be read.
    if (error instanceof Error && "syscall" in error)
      throw new AlmanacError("IO_ERROR", `${error.message}. Check the path in the store's URL.`);
  }
  throw new AlmanacError(
    "INVALID_SETTING",
    "The store's URL cannot be read. Write it as postgres://user:password@host:5432/database, with any of @ / ? # % in a part percent-encoded, or give the password in PGPASSWORD.",
  );
}
