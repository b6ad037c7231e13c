import { createHash, timingSafeEqual } from "node:crypto";
import { type Access, accessLevels, lowerOf, permits, TOKEN_USER } from "../kernel/access.ts";
import { AlmanacError, hasCode } from "../kernel/errors.ts";
import { isLoopback } from "../kernel/loopback.ts";
import type { Settings } from "../kernel/settings-table.ts";
import { fetchFor } from "../kernel/tls.ts";
import type { Caller } from "../mcp/http.ts";
import type { Exchange } from "./exchange.ts";
import { HttpError } from "./failure.ts";
import type { JwtVerifier } from "./jwt.ts";

export const METADATA_PATH = "/.well-known/oauth-protected-resource";
const MIN_TOKEN_LENGTH = 32;

const scopeOf = (access: Access): string => `almanac:${access}`;
const digest = (token: string): Buffer => createHash("sha256").update(token).digest();

function checkSettings({ host, token, jwtIssuer, jwtAudience, jwksUrl }: Settings): void {
  const refuse = (message: string): never => {
    throw new AlmanacError("INVALID_SETTING", message);
  };
  const makeOne = "Make one with: openssl rand -hex 32";
  if (token !== undefined && token.length < MIN_TOKEN_LENGTH) {
    refuse(`ALMANAC_TOKEN must have at least ${MIN_TOKEN_LENGTH} characters. ${makeOne}`);
  }
  if ((jwtIssuer ?? jwtAudience ?? jwksUrl) !== undefined && (jwtIssuer === undefined || !jwtAudience?.length)) {
    refuse("To accept JWTs, give both --jwt-issuer and --jwt-audience.");
  }
  if (token === undefined && jwtIssuer === undefined && !isLoopback(host)) {
    refuse(
      `Other machines can reach ${host}, so callers must prove who they are. Give --jwt-issuer and --jwt-audience, or set a bearer token in ALMANAC_TOKEN. ${makeOne}`,
    );
  }
}

/** Says who a request is from, and how much they may do. */
export class Authenticator {
  /** The one caller of a server that asks for no credentials. */
  readonly anyone: Caller | undefined;
  readonly #settings: Settings;
  readonly #tokenDigest: Buffer | undefined;
  readonly #verify: JwtVerifier | undefined;

  /** @throws {AlmanacError} `INVALID_SETTING` for settings that would leave the store open to other machines. */
  static async create(settings: Settings): Promise<Authenticator> {
    checkSettings(settings);
    const { jwtIssuer: issuer, jwtAudience: audience = [], jwksUrl } = settings;
    if (issuer === undefined) return new Authenticator(settings, undefined);
    const { jwtVerifier } = await import("./jwt.ts");
    return new Authenticator(settings, jwtVerifier({ issuer, audience, jwksUrl, fetch: fetchFor(settings) }));
  }

  private constructor(settings: Settings, verify: JwtVerifier | undefined) {
    const { token, access } = settings;
    this.#settings = settings;
    this.#verify = verify;
    this.#tokenDigest = token === undefined ? undefined : digest(token);
    this.anyone = token === undefined && !verify ? { access, user: undefined } : undefined;
  }

  /** @throws {HttpError} 401 without a valid token, and 403 for one with none of our scopes. */
  async identify(exchange: Exchange): Promise<Caller> {
    const { access, jwtAccess, databaseLogon } = this.#settings;
    const unknown = (message: string, challenge: Record<string, string>): HttpError =>
      new HttpError("UNAUTHENTICATED", message, { headers: this.#challenge(exchange, challenge) });
    const invalid = (why: string): HttpError =>
      unknown(`The bearer token is not accepted: ${why}.`, { error: "invalid_token" });

    const token = /^Bearer +(\S+)$/i.exec(exchange.request.headers.authorization ?? "")?.[1];
    if (token === undefined) throw unknown('This server needs the header "Authorization: Bearer <token>".', {});
    // Digests have one length, so not even that of the token shows in the time taken.
    if (this.#tokenDigest && timingSafeEqual(digest(token), this.#tokenDigest)) return { access, user: TOKEN_USER };
    if (!this.#verify) throw invalid("it is not the server's ALMANAC_TOKEN");
    const { subject, scopes, expiresAt } = await this.#verify(token).catch((error: unknown) => {
      throw hasCode(error, "UNAUTHENTICATED") ? invalid(error.message) : error;
    });
    if (subject === TOKEN_USER) throw invalid("its subject is reserved");
    const granted = accessLevels.findLast((level) => scopes.includes(scopeOf(level))) ?? jwtAccess;
    if (granted === "none") throw this.#lacksScope(exchange, { needed: "read" });
    const credential = databaseLogon === "caller" ? { token, expiresAt } : undefined;
    return { access: lowerOf(granted, access), user: subject, credential };
  }

  /** Where the token fell short, and not the server, the way out is another token. */
  explain(exchange: Exchange, error: AlmanacError, caller: Caller): AlmanacError {
    const needed = accessLevels.find((level) => level === error.details.needed);
    if (error.code !== "ACCESS_DENIED" || needed === undefined) return error;
    const tokenFellShort = !permits(caller.access, needed) && permits(this.#settings.access, needed);
    return tokenFellShort ? this.#lacksScope(exchange, { needed, granted: caller.access }) : error;
  }

  /** Protected resource metadata (RFC 9728) for the path that follows `METADATA_PATH`, if there is an issuer. */
  metadata(exchange: Exchange): object | undefined {
    const { jwtIssuer, access } = this.#settings;
    if (jwtIssuer === undefined) return undefined;
    return {
      resource: `${this.#baseUrl(exchange)}${exchange.path.slice(METADATA_PATH.length)}`,
      resource_name: "Almanac",
      authorization_servers: [jwtIssuer],
      scopes_supported: accessLevels.filter((level) => permits(access, level)).map(scopeOf),
      bearer_methods_supported: ["header"],
    };
  }

  #lacksScope(exchange: Exchange, details: { needed: Access; granted?: Access }): HttpError {
    const scope = scopeOf(details.needed);
    return new HttpError(
      "ACCESS_DENIED",
      `This needs a token with the scope "${scope}". Nothing was changed. Ask the issuer for one.`,
      { details, headers: this.#challenge(exchange, { error: "insufficient_scope", scope }) },
    );
  }

  #challenge(exchange: Exchange, fields: Record<string, string>): Record<string, string> {
    const metadata = `${this.#baseUrl(exchange)}${METADATA_PATH}${exchange.path === "/mcp" ? exchange.path : ""}`;
    const all = { realm: "almanac", ...fields, ...(this.#verify && { resource_metadata: metadata }) };
    const parameters = Object.entries(all).map(([name, value]) => `${name}="${value}"`);
    return { "www-authenticate": `Bearer ${parameters.join(", ")}` };
  }

  /** The Host header has been checked to hold no more than a name and a port. */
  #baseUrl({ request, prefix }: Exchange): string {
    const { publicUrl } = this.#settings;
    return publicUrl === undefined
      ? `http://${request.headers.host}${prefix}`
      : new URL(publicUrl).href.replace(/\/$/, "");
  }
}
