import { decodeJwt } from "jose";
import * as oauth from "oauth4webapi";
import { AlmanacError, throwIfCancelled } from "../errors.ts";
import { safeLine } from "../safe-text.ts";
import type { Settings } from "../settings-table.ts";
import { bundleErrorOf, fetchFor, tlsFaultOf } from "../tls.ts";
import { isInTheClear } from "./destinations.ts";
import type { Tokens } from "./token-file.ts";

const TIMEOUT_MS = 15_000;
const LONGEST_MARGIN_MS = 300_000;

export type IssuerSettings = Pick<Settings, "caBundle"> & {
  readonly oauthIssuer: string;
  readonly oauthClient: string;
};
export type DeviceCode = oauth.DeviceAuthorizationResponse;

const ADVICE: Readonly<Record<string, string>> = {
  invalid_client: "Check oauthClient. It must be a public client, with no secret.",
  unauthorized_client: "Have the device flow allowed for that client.",
  invalid_scope: "Check oauthScope.",
};

/** An OAuth server, as a public client sees it. It fails with `ISSUER_UNAVAILABLE`, and the server's code in `details.refusal`. */
export class Issuer {
  readonly #settings: IssuerSettings;
  readonly #signal: AbortSignal | undefined;
  readonly #client: oauth.Client;
  #server: oauth.AuthorizationServer | undefined;

  constructor(settings: IssuerSettings, signal?: AbortSignal) {
    this.#settings = settings;
    this.#signal = signal;
    this.#client = { client_id: settings.oauthClient };
  }

  deviceCode(scope: string): Promise<DeviceCode> {
    return this.#ask(undefined, async (server, client, options) => {
      if (!server.device_authorization_endpoint) throw new Error("it does not offer the device flow");
      const response = await oauth.deviceAuthorizationRequest(server, client, oauth.None(), { scope }, options);
      return oauth.processDeviceAuthorizationResponse(server, client, response);
    });
  }

  redeem(code: string): Promise<Tokens> {
    return this.#ask(code, async (server, client, options) => {
      const response = await oauth.deviceCodeGrantRequest(server, client, oauth.None(), code, options);
      return tokensOf(await oauth.processDeviceCodeResponse(server, client, response));
    });
  }

  refresh(token: string): Promise<Tokens> {
    return this.#ask(token, async (server, client, options) => {
      const response = await oauth.refreshTokenGrantRequest(server, client, oauth.None(), token, options);
      const tokens = tokensOf(await oauth.processRefreshTokenResponse(server, client, response));
      return { ...tokens, refreshToken: tokens.refreshToken ?? token };
    });
  }

  revoke(token: string): Promise<void> {
    return this.#ask(token, async (server, client, options) => {
      if (!server.revocation_endpoint) throw new Error("it does not offer revocation");
      await oauth.processRevocationResponse(
        await oauth.revocationRequest(server, client, oauth.None(), token, options),
      );
    });
  }

  async #ask<T>(
    secret: string | undefined,
    work: (server: oauth.AuthorizationServer, client: oauth.Client, options: Options) => Promise<T>,
  ): Promise<T> {
    const options = optionsFor(this.#settings, this.#signal);
    try {
      this.#server ??= await discover(new URL(this.#settings.oauthIssuer), options);
      return await work(this.#server, this.#client, options);
    } catch (error) {
      throwIfCancelled(this.#signal);
      throw bundleErrorOf(error) ?? this.#failure(error as Error, secret);
    }
  }

  /** The library's error is not kept as the cause: it can hold the server's whole answer, with its tokens. */
  #failure(error: Error, secret: string | undefined): AlmanacError {
    const fault = tlsFaultOf(error);
    const refusal = error instanceof oauth.ResponseBodyError ? error : undefined;
    const unreached = error.message === "fetch failed" && error.cause instanceof Error ? error.cause : error;
    const reason = refusal
      ? `it answered ${[refusal.error, refusal.error_description].filter(Boolean).join(": ")}`
      : (fault?.problem ?? unreached.message);
    const said = safeLine(secret ? reason.replaceAll(secret, "***") : reason).slice(0, 300);
    const advice = fault?.fix ?? ADVICE[refusal?.error ?? ""] ?? "Check oauthIssuer, and that the server is up.";
    return new AlmanacError(
      "ISSUER_UNAVAILABLE",
      `The issuer ${this.#settings.oauthIssuer} failed: ${said.replace(/\.$/, "")}. ${advice}`,
      refusal && refusal.status < 500 ? { refusal: refusal.error } : {},
    );
  }
}

interface Options {
  readonly [oauth.allowInsecureRequests]: true;
  readonly [oauth.customFetch]: (url: string, init: object) => Promise<Response>;
}

function optionsFor(settings: IssuerSettings, cancel: AbortSignal | undefined): Options {
  return {
    // The library's own rule makes no exception for loopback, so each URL is judged below.
    [oauth.allowInsecureRequests]: true,
    [oauth.customFetch]: (url, init) => {
      if (isInTheClear(url)) throw new Error(`${new URL(url).origin} must use https://, or tokens travel in the clear`);
      const signal = AbortSignal.any([AbortSignal.timeout(TIMEOUT_MS), ...(cancel ? [cancel] : [])]);
      return fetchFor(settings)(url, { ...init, signal });
    },
  };
}

/** By OpenID Connect's path, then by that of RFC 8414. */
async function discover(issuer: URL, options: Options): Promise<oauth.AuthorizationServer> {
  for (const algorithm of ["oidc", "oauth2"] as const) {
    const response = await oauth.discoveryRequest(issuer, { ...options, algorithm });
    if (response.ok) return oauth.processDiscoveryResponse(issuer, response);
    await response.body?.cancel();
    if (response.status >= 500) throw new Error(`it answered ${response.status}`);
  }
  throw new Error("it publishes no metadata under /.well-known");
}

function tokensOf({ access_token, refresh_token, expires_in }: oauth.TokenEndpointResponse): Tokens {
  if (!/^[!-~]+$/.test(access_token)) throw new Error("its token cannot be sent in a header");
  const now = Date.now();
  const expiresAt = expires_in === undefined ? expiryOf(access_token) : now + expires_in * 1000;
  const unknownEnd = refresh_token === undefined ? undefined : now + LONGEST_MARGIN_MS;
  const renewAt = expiresAt === undefined ? unknownEnd : expiresAt - Math.min(LONGEST_MARGIN_MS, (expiresAt - now) / 2);
  return { accessToken: access_token, refreshToken: refresh_token, expiresAt, renewAt };
}

function expiryOf(token: string): number | undefined {
  try {
    const { exp } = decodeJwt(token);
    return typeof exp === "number" ? exp * 1000 : undefined;
  } catch {
    return undefined;
  }
}
