import { unescape as decode } from "node:querystring";
import { AlmanacError } from "../../../../kernel/errors.ts";
import { isLoopback } from "../../../../kernel/loopback.ts";
import type { Settings } from "../../../../kernel/settings-table.ts";
import { hasStrayAt } from "../../../../kernel/store-url.ts";

export type ClusterSettings = Pick<Settings, "store" | "trinoPassword" | "trinoToken">;

export interface ClusterAddress {
  /** The coordinator, such as `https://host:8443`. */
  readonly origin: string;
  readonly user: string;
  readonly catalog: string;
  /** Missing where the URL ends with the catalog. */
  readonly schema: string | undefined;
  /** The value of the header. It goes to the coordinator and nowhere else. */
  readonly authorization: string | undefined;
  /** A URL of the same place with no secret in it. */
  readonly location: string;
}

const FORM =
  "Write it as trino://user@host:8443/catalog/schema, with any of @ / ? # % in a part percent-encoded. A password can go in ALMANAC_TRINO_PASSWORD.";

/** TLS is on unless the host is this machine, and `?ssl=` overrides that. No secret leaves the machine without it. */
export function clusterAddressOf({ store, trinoPassword, trinoToken }: ClusterSettings): ClusterAddress {
  const url = !hasStrayAt(store) && URL.canParse(store) ? new URL(store) : undefined;
  if (!url?.hostname || url.hash) throw invalid(`cannot be read. ${FORM}`);
  const [catalog, schema, ...more] = url.pathname.split("/").filter(Boolean).map(lowerCase);
  const user = decode(url.username);
  if (!user) throw invalid(`names no user. ${FORM}`);
  if (catalog === undefined || more.length > 0) throw invalid(`must end with a catalog and a schema. ${FORM}`);
  if (!/^[ -~]+$/.test(`${user}${catalog}${schema ?? ""}`))
    throw invalid("must name its user, catalog and schema in printable ASCII, since they travel as HTTP headers.");

  const isLocal = isLoopback(url.hostname);
  const parameters = parametersOf(url);
  const secure = parameters.has("ssl=true") || (!isLocal && !parameters.has("ssl=false"));
  const secret = decode(url.password) || trinoPassword;
  const authorization = parameters.has("auth=jwt")
    ? bearer(decode(url.password) || trinoToken)
    : (basic(user, secret) ?? bearer(trinoToken));
  if (authorization !== undefined && !secure && !isLocal)
    throw invalid("has ssl=false, so the password or token would cross the network readable. Remove one or the other.");
  const host = `${url.hostname}:${url.port || (secure ? 443 : 8080)}`;
  const path = [catalog, schema].flatMap((part) => (part === undefined ? [] : encodeURIComponent(part))).join("/");
  return {
    origin: `${secure ? "https" : "http"}://${host}`,
    user,
    catalog,
    schema,
    authorization,
    location: `trino://${encodeURIComponent(user)}@${host}/${path}${secure === isLocal ? `?ssl=${secure}` : ""}`,
  };
}

function lowerCase(part: string): string {
  return decode(part).toLowerCase();
}

/** With `auth=jwt`, what stands for the URL's password is a token. */
function parametersOf({ searchParams }: URL): Set<string> {
  const given = [...searchParams].map(([name, value]) => `${name}=${value}`.toLowerCase());
  if (given.every((parameter) => /^(ssl=(true|false)|auth=jwt)$/.test(parameter))) return new Set(given);
  throw invalid("takes no parameter but ssl=true, ssl=false and auth=jwt. Remove any other.");
}

function basic(user: string, password: string | undefined): string | undefined {
  return password ? `Basic ${Buffer.from(`${user}:${password}`).toString("base64")}` : undefined;
}

function bearer(token: string | undefined): string | undefined {
  if (!token) return undefined;
  if (/^[!-~]+$/.test(token.trim())) return `Bearer ${token.trim()}`;
  throw new AlmanacError("INVALID_SETTING", `The token for Trino cannot be sent. Give the JWT alone, on one line.`);
}

function invalid(why: string): AlmanacError {
  return new AlmanacError("INVALID_SETTING", `The Trino URL ${why}`);
}
