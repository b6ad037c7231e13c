import { isLoopback } from "../loopback.ts";
import { isTeradataUrl, type Settings } from "../settings-table.ts";

/** The parameters of a Teradata URL that decide who can read a logon on its way. */
const ROUTE = /^(ssl\w+|https?_proxy|proxy_bypass_hosts|https_port|dbs_port)$/;

/** Where a token sent to this URL would go: its origin and, for Teradata, how it gets there. */
export function destinationOf(url: string): string {
  const { protocol, host, searchParams } = new URL(url);
  const route = isTeradataUrl(url) ? [...searchParams].filter(([name]) => ROUTE.test(name)) : [];
  // A proxy's URL can hold its password.
  const shown = route.map(([name, value]) => `${name}=${value.replace(/\/\/.*@/, "//")}`).toSorted();
  return `${protocol}//${host.toLowerCase()}${shown.length > 0 ? `?${shown.join("&")}` : ""}`;
}

/** Everything in the settings that a sign-in would be used for. */
export function destinationsIn({ store, vectorStoreUrl, agentopsUrl }: Settings): string[] {
  const urls = [logsOnWithToken(store) ? store : undefined, vectorStoreUrl, agentopsUrl];
  return [...new Set(urls.filter((url) => url !== undefined).map(destinationOf))];
}

export function logsOnWithToken(store: string): boolean {
  return isTeradataUrl(store) && URL.canParse(store) && /[?&]logmech=jwt(&|$)/i.test(store);
}

export function isInTheClear(url: string): boolean {
  const { protocol, hostname } = new URL(url);
  return protocol === "http:" && !isLoopback(hostname);
}
