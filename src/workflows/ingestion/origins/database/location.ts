import { statSync } from "node:fs";
import { AlmanacError } from "../../../../kernel/errors.ts";
import { isServerUrl, isTeradataUrl, isTrinoUrl } from "../../../../kernel/settings-table.ts";
import { quoteList } from "../../../../kernel/text.ts";
import type { ConnectionFields } from "../origin.ts";
import { checkHost, inlineSecret, invalidOrigin, refuseSecrets, secretOf } from "../reach.ts";
import type { Reach } from "../request.ts";

/** A driver takes others too, such as `host`, which would lead past the list of allowed hosts. */
const PARAMS = {
  postgres: { plain: ["sslmode", "application_name"], files: ["sslrootcert", "sslcert", "sslkey"] },
  teradata: { plain: ["sslmode", "logmech", "account"], files: ["sslca", "sslcapath"] },
  trino: { plain: ["ssl", "auth"], files: [] },
};
/** The others would log on as whoever runs the job, or wait for a person. */
const LOGMECHS = ["TD2", "LDAP", "JWT"];

/**
 * Gives the location with its paths made absolute. No message quotes a URL, which may hold a password.
 *
 * @param moreParams - What else its URL may take.
 */
export function checkDatabase(location: string, reach: Reach, moreParams: readonly string[] = []): string {
  if (/\b(password|logdata)=/i.test(location)) throw inlineSecret("A password in the database's URL", "passwordEnv");
  if (!/\w\w:\/\//.test(location)) return reach.paths.resolve(location);
  if (/:\/\/[^/@]*:.*@/s.test(location)) throw inlineSecret("A password in the database's URL", "passwordEnv");
  const url = isServerUrl(location) && URL.canParse(location) ? new URL(location) : undefined;
  if (!url?.hostname) {
    throw invalidOrigin(
      `"database" must be a DuckDB file, or a URL such as postgres://user@host:5432/database, teradata://user@host/DATABASE or trino://user@host:8443/catalog/schema.`,
    );
  }
  refuseSecrets(url.searchParams, "passwordEnv");
  const { plain, files } = PARAMS[isTeradataUrl(location) ? "teradata" : isTrinoUrl(location) ? "trino" : "postgres"];
  const taken = [...plain, ...files, ...moreParams];
  const others = [...url.searchParams.keys()].filter((name) => !taken.includes(name));
  if (others.length > 0) {
    throw invalidOrigin(`The database's URL cannot take ${quoteList(others, "or")}. It takes ${quoteList(taken)}.`);
  }
  if (url.searchParams.getAll("logmech").some((name) => !LOGMECHS.includes(name.toUpperCase()))) {
    throw invalidOrigin(`In the database's URL, logmech must be ${quoteList(LOGMECHS, "or")}.`);
  }
  checkHost(url, reach);
  for (const name of files) {
    const file = url.searchParams.get(name);
    if (file !== null) url.searchParams.set(name, reach.paths.resolve(file));
  }
  return url.href;
}

/** An engine words a refused login for the program's own store, whose password is given in other ways. */
export function withPasswordAdvice(message: string, passwordEnv: string | undefined): string {
  const password = passwordEnv ?? `name its password's variable in "passwordEnv"`;
  return message
    .replace(/the password in the URL .*|ALMANAC_TRINO_PASSWORD .*/, `${password}.`)
    .replace("the store's role", "the URL's user");
}

/** What an engine opens. It holds the password: never print it. */
export function locationToOpen({ database = "", passwordEnv }: ConnectionFields): string {
  if (!isServerUrl(database)) {
    if (statSync(database, { throwIfNoEntry: false })) return database;
    throw new AlmanacError("FILE_NOT_FOUND", `There is no database at ${database}. Check the path.`);
  }
  const url = new URL(database);
  if (isTrinoUrl(database) && passwordEnv === undefined) return url.href;
  // Given none, a driver would send this host the store's own, from PGPASSWORD or the settings.
  const secret = passwordEnv === undefined ? "none" : secretOf(passwordEnv);
  url.password = encodeURIComponent(secret);
  if (url.searchParams.get("logmech")?.toUpperCase() === "JWT") url.searchParams.set("logdata", secret);
  return url.href;
}
