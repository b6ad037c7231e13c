import { createRemoteJWKSet, customFetch, errors, type JWTPayload, type JWTVerifyGetKey, jwtVerify } from "jose";
import { z } from "zod";
import { AlmanacError } from "../kernel/errors.ts";
import { isLoopback } from "../kernel/loopback.ts";
import type { Fetch } from "../kernel/tls.ts";

/** No HMAC: with it, anyone who has the public key could sign. */
const ALGORITHMS = ["RS", "PS", "ES"].flatMap((family) => [256, 384, 512].map((bits) => `${family}${bits}`));
const CLOCK_SKEW_SECONDS = 30;
const FETCH_TIMEOUT_MS = 5000;
/** How long a failed discovery stands, so that requests do not hammer an issuer that is down. */
const RETRY_MS = 2000;

export interface JwtOptions {
  readonly issuer: string;
  readonly audience: readonly string[];
  readonly jwksUrl: string | undefined;
  readonly fetch: Fetch;
}

/** @throws {AlmanacError} `UNAUTHENTICATED`, with a clause that says why, or `ISSUER_UNAVAILABLE`. */
export type JwtVerifier = (token: string) => Promise<{ subject: string; scopes: string[]; expiresAt: number }>;

function secureUrl(text: string): URL {
  const url = new URL(text);
  if (url.protocol === "https:" || isLoopback(url.hostname)) return url;
  throw new AlmanacError("INVALID_SETTING", `Keys fetched from ${url.origin} could be swapped on the way. Use https.`);
}

const IssuerMetadata = z.object({ issuer: z.string(), jwks_uri: z.url() });

/** By OpenID Connect's discovery, or else RFC 8414's. */
async function discoverKeys(issuer: string, fetch: Fetch): Promise<URL> {
  const { origin, pathname } = secureUrl(issuer);
  const path = pathname.replace(/\/$/, "");
  for (const url of [
    `${origin}${path}/.well-known/openid-configuration`,
    `${origin}/.well-known/oauth-authorization-server${path}`,
  ]) {
    const response = await fetch(url, { redirect: "manual", signal: AbortSignal.timeout(FETCH_TIMEOUT_MS) });
    const { data } = IssuerMetadata.safeParse(await response.json().catch(() => undefined));
    if (response.ok && data?.issuer === issuer) return secureUrl(data.jwks_uri);
  }
  throw new Error("it publishes no metadata under exactly that name");
}

/** Fetched on first use, so that the server starts while its issuer is down. */
function keysOf({ issuer, jwksUrl, fetch }: JwtOptions): JWTVerifyGetKey {
  const url = secureUrl(jwksUrl ?? issuer);
  let keys: Promise<JWTVerifyGetKey> | undefined;
  const open = async (): Promise<JWTVerifyGetKey> => {
    try {
      const found = jwksUrl === undefined ? await discoverKeys(issuer, fetch) : url;
      return createRemoteJWKSet(found, { timeoutDuration: FETCH_TIMEOUT_MS, [customFetch]: fetch });
    } catch (error) {
      setTimeout(() => (keys = undefined), RETRY_MS).unref();
      throw error;
    }
  };
  return async (header, token) => {
    try {
      return await (await (keys ??= open()))(header, token);
    } catch (error) {
      if (error instanceof errors.JWKSNoMatchingKey || error instanceof errors.JWKSMultipleMatchingKeys) throw error;
      throw new AlmanacError(
        "ISSUER_UNAVAILABLE",
        `The keys of ${issuer} cannot be fetched: ${(error as Error).message}. Try again, or check --jwt-issuer and --jwks-url.`,
      );
    }
  };
}

/** `scope` is RFC 9068's; Okta and Entra write `scp`. Either may be a list. */
function scopesIn({ scope, scp }: JWTPayload): string[] {
  return [scope, scp].flat().flatMap((names) => (typeof names === "string" ? names.split(" ") : []));
}

function whyRefused(error: unknown): string {
  if (error instanceof errors.JWTExpired) return "it has expired";
  if (error instanceof errors.JWTClaimValidationFailed) return `its "${error.claim}" claim is missing or wrong`;
  return "it is not a JWT that the issuer signed with one of its public keys";
}

export function jwtVerifier(options: JwtOptions): JwtVerifier {
  const keys = keysOf(options);
  const checks = {
    issuer: options.issuer,
    audience: [...options.audience],
    algorithms: [...ALGORITHMS, "EdDSA", "Ed25519"],
    requiredClaims: ["exp"],
    clockTolerance: CLOCK_SKEW_SECONDS,
  };
  return async (token) => {
    const { payload } = await jwtVerify(token, keys, checks).catch((error: unknown) => {
      throw error instanceof AlmanacError ? error : new AlmanacError("UNAUTHENTICATED", whyRefused(error));
    });
    const subject: unknown = payload.sub;
    if (typeof subject !== "string" || subject === "") throw new AlmanacError("UNAUTHENTICATED", "it has no subject");
    return { subject, scopes: scopesIn(payload), expiresAt: (payload.exp ?? 0) * 1000 };
  };
}
