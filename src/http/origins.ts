import { AlmanacError } from "../kernel/errors.ts";
import { isLoopback } from "../kernel/loopback.ts";
import type { Settings } from "../kernel/settings-table.ts";
import type { Exchange } from "./exchange.ts";

/** Of `name`, `name:port` or `[address]:port`. */
function hostnameOf(host: string): string | undefined {
  return /^([\w.-]+|\[[\da-f:.]+\])(:\d+)?$/i.exec(host)?.[1]?.toLowerCase();
}

function originOf(url: string): string | undefined {
  if (!URL.canParse(url)) return undefined;
  // `URL.origin` is "null" for the schemes of editors and browser extensions.
  const { protocol, host } = new URL(url);
  return host === "" || host.includes("*") ? undefined : `${protocol}//${host}`;
}

function readEach(items: readonly string[], read: (item: string) => string | undefined, form: string): string[] {
  return items.map((item) => {
    const value = read(item);
    if (value === undefined) throw new AlmanacError("INVALID_SETTING", `"${item}" is not ${form}, with no wildcard.`);
    return value;
  });
}

/** Keeps out web pages that the user happens to visit, whether they call across origins or rebind a name of theirs. */
export class OriginCheck {
  readonly #hosts: ReadonlySet<string>;
  readonly #origins: ReadonlySet<string>;
  /** A server that asks for tokens, and was told none of its names, answers to any. */
  readonly #anyHost: boolean;
  #lastAllowedHost: string | undefined;

  constructor({ host, publicUrl, allowedHosts = [], allowedOrigins = [] }: Settings) {
    const own = publicUrl === undefined ? [] : [new URL(publicUrl)];
    this.#hosts = new Set([
      ...readEach(allowedHosts, hostnameOf, "a host name for allowedHosts, such as features.example.com"),
      ...own.map(({ hostname }) => hostname),
    ]);
    this.#origins = new Set([
      ...readEach(allowedOrigins, originOf, "an origin for allowedOrigins, such as https://app.example.com"),
      ...own.map(({ origin }) => origin),
    ]);
    this.#anyHost = !isLoopback(host) && this.#hosts.size === 0;
  }

  /** @throws {AlmanacError} `ORIGIN_DENIED`. */
  checkHost({ request }: Exchange): void {
    const { host = "" } = request.headers;
    if (host === this.#lastAllowedHost) return;
    const name = hostnameOf(host);
    if (name === undefined || !(this.#anyHost || this.#hosts.has(name) || isLoopback(name))) {
      throw new AlmanacError(
        "ORIGIN_DENIED",
        "The request's Host is not one of this server's names. Behind a proxy, start it with --public-url or --allowed-hosts.",
      );
    }
    this.#lastAllowedHost = host;
  }

  /**
   * Lets the pages of an allowed origin read the answer.
   *
   * @returns Whether the request was a preflight, which is now answered.
   * @throws {AlmanacError} `ORIGIN_DENIED`.
   */
  checkOrigin({ request, response }: Exchange): boolean {
    const { origin, host, "access-control-request-headers": asked = "" } = request.headers;
    if (origin === undefined) return false;
    if (!this.#origins.has(origin)) {
      if (origin === `http://${host}` || origin === `https://${host}`) return false;
      throw new AlmanacError(
        "ORIGIN_DENIED",
        "Pages of the request's Origin may not call this server. To let them, start it with --allowed-origins.",
      );
    }
    response.setHeader("vary", "origin");
    response.setHeader("access-control-allow-origin", origin);
    response.setHeader("access-control-expose-headers", "*");
    if (request.method !== "OPTIONS") return false;
    response.writeHead(204, {
      "access-control-allow-methods": "GET, POST, DELETE",
      "access-control-allow-headers": asked,
      "access-control-max-age": "600",
    });
    response.end();
    return true;
  }
}
