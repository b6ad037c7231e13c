import { readFile } from "node:fs/promises";
import { AlmanacError } from "../../../../kernel/errors.ts";
import type { Settings } from "../../../../kernel/settings-table.ts";
import { type SignInSettings, signedInToken } from "../../../../kernel/sign-in/token.ts";
import { hasStrayAt } from "../../../../kernel/store-url.ts";
import { didYouMean, quoteList } from "../../../../kernel/text.ts";

/** The driver's connection parameters. They hold secrets, so they go to the driver and nowhere else. */
export type Logon = Readonly<Record<string, string>>;

export interface Address {
  /** A URL of the same store with no secret in it. */
  readonly location: string;
  /** Holds the store's tables. */
  readonly database: string;
  /** Holds its views. The same as `database` unless the URL names another. */
  readonly viewDatabase: string;
  /** Reads secret files anew, so that each logon has the latest password or token. */
  logon(): Promise<Logon>;
}

type AddressSettings = Pick<Settings, "store"> &
  Partial<Pick<Settings, "teradataPassword" | "teradataLogdata">> &
  SignInSettings;

/** What each mechanism cannot do without. */
const MECHANISMS: Readonly<Record<string, readonly string[]>> = {
  TD2: ["user", "password"],
  LDAP: [],
  KRB5: [],
  TDNEGO: [],
  JWT: ["logdata"],
  BEARER: ["jws_private_key"],
  CRED: ["logdata"],
  SECRET: ["logdata"],
  BROWSER: [],
  CODE: [],
  ROPC: ["user", "password"],
};
const TAKE_PASSWORD = ["TD2", "LDAP", "KRB5", "TDNEGO", "ROPC"];
const TAKE_LOGDATA = ["LDAP", "KRB5", "TDNEGO", "JWT", "CRED", "SECRET"];
const WAIT_FOR_A_PERSON = ["BROWSER", "CODE"];
const TLS_ONLY = ["VERIFY-FULL", "VERIFY-CA", "REQUIRE"];
const SSL_MODES = [...TLS_ONLY, "PREFER", "ALLOW", "DISABLE"];
const PLAIN_PORT = "1025";

/** Left out: what results depend on, `log` (which prints secrets) and `browser` (which runs a command). */
const PASSED_ON = `account browser_tab_timeout browser_timeout connect_failure_ttl connect_timeout cop coplast dbs_port
  encryptdata govern http_proxy http_proxy_password http_proxy_user https_port https_proxy https_proxy_password
  https_proxy_user https_retry jws_algorithm jws_cert jws_private_key logdata logmech logon_timeout oauth_level
  oauth_scopes oidc_claim oidc_clientid oidc_metadata oidc_prompt oidc_redirect_port oidc_scope oidc_sslmode oidc_token
  proxy_bypass_hosts request_timeout sslbase64 sslca sslcapath sslcipher sslcrc sslcrl sslmode sslocsp
  sslprotocol`.split(/\s+/);
const OWN = ["views", "password_file", "logdata_file"];

const WHERE_TO_GIVE: Readonly<Record<string, string>> = {
  user: "Put it in the URL, as teradata://user@host/DATABASE",
  password: "Put it in ALMANAC_TERADATA_PASSWORD, in the URL, or in a file named by password_file",
  logdata:
    "Put it in ALMANAC_TERADATA_LOGDATA, or in a file named by logdata_file. For a JWT, almanac login can get one",
  jws_private_key: "Name its file in the URL",
};

/** A secret in a file wins over one in the URL, that over the setting, and that over a sign-in. */
export function addressOf(settings: AddressSettings): Address {
  const { host, port, user, password, database, options } = read(settings.store);
  const { views = database, password_file: passwordFile, logdata_file: logdataFile, ...passed } = options;
  const logmech = oneOf("logmech", passed.logmech ?? "TD2", Object.keys(MECHANISMS));
  const sslmode = oneOf("sslmode", passed.sslmode ?? "VERIFY-FULL", SSL_MODES);
  const overTls = TLS_ONLY.includes(sslmode);
  const fixed = {
    host,
    database,
    user,
    [overTls && port !== PLAIN_PORT ? "https_port" : "dbs_port"]: port,
    encryptdata: overTls ? "" : "true",
    logon_timeout: WAIT_FOR_A_PERSON.includes(logmech) ? "" : "60",
    // Standard output may be carrying JSON or MCP.
    code_append_file: logmech === "CODE" ? "-err" : "",
    ...passed,
    logmech,
    sslmode,
    tmode: "ANSI",
    teradata_values: "false",
  };
  // A URL with its own password may lead to another system, which must not get the store's secret.
  const logdata = password ? undefined : settings.teradataLogdata;
  const logon = async (): Promise<Logon> => {
    const secrets = {
      password:
        TAKE_PASSWORD.includes(logmech) && ((await secretIn(passwordFile)) || password || settings.teradataPassword),
      logdata: TAKE_LOGDATA.includes(logmech) && ((await secretIn(logdataFile)) || passed.logdata || logdata),
    };
    if (logmech === "JWT") secrets.logdata ||= await signedInToken(settings, settings.store);
    if (logmech === "JWT" && secrets.logdata) secrets.logdata = secrets.logdata.replace(/^(token=)?/, "token=");
    const given = Object.entries({ ...fixed, ...secrets }).flatMap(([name, value]) => (value ? [[name, value]] : []));
    return complete(Object.fromEntries(given) as Logon, logmech);
  };
  const server = `${user && `${encodeURIComponent(user)}@`}${host}${port && `:${port}`}`;
  const query = views === database ? "" : `?views=${encodeURIComponent(views)}`;
  const location = `teradata://${server}/${encodeURIComponent(database)}${query}`;
  return { location, database, viewDatabase: views, logon };
}

/**
 * The URL of the same store for a logon by that JWT, with every other way to log on taken out. The token is in the URL
 * and not in a setting, which other stores' URLs would take up.
 */
export function withJwt(store: string, token: string): string {
  const { sslmode = "VERIFY-FULL" } = read(store).options;
  if (!TLS_ONLY.includes(sslmode.toUpperCase())) {
    throw invalid(
      `Callers' tokens go only over TLS. In the store's URL, sslmode must be ${quoteList(TLS_ONLY, "or")}.`,
    );
  }
  const url = Object.assign(new URL(store), { username: "", password: "" });
  const kept = [...url.searchParams].filter(([name]) => !/^(log(mech|data)|password|jws_|oidc_|oauth_)/.test(name));
  url.search = new URLSearchParams([...kept, ["logmech", "JWT"], ["logdata", `token=${token}`]]).toString();
  return url.href;
}

function complete(logon: Logon, logmech: string): Logon {
  const missing = MECHANISMS[logmech]?.find((name) => !(name in logon));
  if (missing === undefined) return logon;
  throw invalid(`Logging on to Teradata with ${logmech} needs a ${missing}. ${WHERE_TO_GIVE[missing]}.`);
}

async function secretIn(file: string | undefined): Promise<string | undefined> {
  if (file === undefined) return undefined;
  const text = await readFile(file, "utf8").catch((error: NodeJS.ErrnoException) => {
    // The path is not shown: it may be the secret itself, given by mistake.
    throw invalid(
      `The password_file or logdata_file in the store's URL cannot be read (${error.code}). Check its path.`,
    );
  });
  return text.replace(/\r?\n$/, "");
}

function oneOf(name: string, value: string, choices: readonly string[]): string {
  if (choices.includes(value.toUpperCase())) return value.toUpperCase();
  throw invalid(`In the store's URL, ${name} must be ${quoteList(choices, "or")}.`);
}

type UrlParts = Record<"host" | "port" | "user" | "password" | "database", string> & {
  options: Partial<Record<string, string>>;
};

function read(text: string): UrlParts {
  const parts = split(text);
  if (!parts?.host || !parts.database || parts.options.views === "") {
    throw invalid(
      "The store's URL cannot be read. Write it as teradata://user:password@host/DATABASE, with any of @ / ? # % in a part percent-encoded, or give the password in ALMANAC_TERADATA_PASSWORD.",
    );
  }
  const known = [...PASSED_ON, ...OWN];
  const unknown = Object.keys(parts.options).find((name) => !known.includes(name));
  if (unknown === undefined) return parts;
  // What follows an unescaped & in a secret looks like a parameter, so the name is not shown.
  const hint = didYouMean(unknown, known) || " docs/teradata.md lists those that it does.";
  throw invalid(`The store's URL has a parameter that Almanac does not take.${hint}`);
}

function split(text: string): UrlParts | undefined {
  if (hasStrayAt(text)) return undefined;
  try {
    const { hostname: host, port, username, password, pathname, searchParams, hash } = new URL(text);
    if (hash !== "" || pathname.lastIndexOf("/") > 0) return undefined;
    return {
      host,
      port,
      user: decodeURIComponent(username),
      password: decodeURIComponent(password),
      database: decodeURIComponent(pathname.slice(1)),
      options: Object.fromEntries(searchParams),
    };
  } catch {
    return undefined;
  }
}

function invalid(message: string): AlmanacError {
  return new AlmanacError("INVALID_SETTING", message);
}
