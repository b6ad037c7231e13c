import { setTimeout as sleep } from "node:timers/promises";
import { AlmanacError, hasCode, throwIfCancelled, toAlmanacError } from "../errors.ts";
import type { Settings } from "../settings-table.ts";
import { destinationsIn } from "./destinations.ts";
import { type DeviceCode, Issuer } from "./issuer.ts";
import { issuerIn, signInNeeded } from "./token.ts";
import { TokenFile, type Tokens } from "./token-file.ts";

/** RFC 8628's pause between polls when none is named, and what each `slow_down` adds. */
const STEP_SECONDS = 5;

/** What the user must be shown. The page and the code are the issuer's text. */
export interface Invitation {
  readonly page: string;
  readonly code: string;
  readonly destinations: readonly string[];
}

export interface LoginOptions {
  readonly invite: (invitation: Invitation) => void;
  readonly signal?: AbortSignal | undefined;
  /** Waits between polls. */
  readonly pause?: (seconds: number) => Promise<void>;
}

export interface LoggedIn {
  readonly issuer: string;
  readonly destinations: readonly string[];
  readonly renews: boolean;
  readonly expiresAt: string | undefined;
  readonly file: string;
}

/** Signs in by the device flow of RFC 8628, for the services that the settings name now and no others. */
export async function login(settings: Settings, options: LoginOptions): Promise<LoggedIn> {
  const at = issuerIn(settings);
  const destinations = destinationsIn(settings);
  if (destinations.length === 0) {
    throw new AlmanacError(
      "INVALID_SETTING",
      "Nothing here would use a sign-in. First set a teradata:// store with logmech=JWT, vectorStoreUrl or agentopsUrl.",
    );
  }
  const issuer = new Issuer(at, options.signal);
  const device = await issuer.deviceCode(settings.oauthScope);
  options.invite({
    page: device.verification_uri_complete ?? device.verification_uri,
    code: device.user_code,
    destinations,
  });
  const tokens = await approval(issuer, device, options);
  const file = new TokenFile(at.oauthIssuer, at.oauthClient);
  await file.locked(() => file.write({ ...tokens, issuer: at.oauthIssuer, client: at.oauthClient, destinations }));
  return {
    issuer: at.oauthIssuer,
    destinations,
    renews: tokens.refreshToken !== undefined,
    expiresAt: tokens.expiresAt === undefined ? undefined : new Date(tokens.expiresAt).toISOString(),
    file: file.path,
  };
}

async function approval(issuer: Issuer, device: DeviceCode, { signal, pause }: LoginOptions): Promise<Tokens> {
  const deadline = Date.now() + device.expires_in * 1000;
  let seconds = device.interval ?? STEP_SECONDS;
  let outage: AlmanacError | undefined;
  while (Date.now() < deadline) {
    await (pause?.(seconds) ?? sleep(seconds * 1000, undefined, { signal }).catch(() => undefined));
    throwIfCancelled(signal);
    try {
      return await issuer.redeem(device.device_code);
    } catch (error) {
      if (!hasCode(error, "ISSUER_UNAVAILABLE")) throw error;
      const { refusal } = error.details;
      if (refusal === "access_denied") throw signInNeeded("The sign-in was denied.");
      if (refusal === "expired_token") break;
      if (refusal === "slow_down") seconds += STEP_SECONDS;
      // One lost request must not cost the user their code.
      else if (refusal === undefined && !outage) seconds *= 2;
      else if (refusal !== "authorization_pending") throw error;
      outage = refusal === undefined ? error : undefined;
    }
  }
  throw signInNeeded("The code expired before it was approved.");
}

export interface LoggedOut {
  readonly issuer: string;
  readonly wasSignedIn: boolean;
  /** Why the issuer may still take the tokens. They are gone from this machine all the same. */
  readonly notRevoked?: string | undefined;
}

export async function logout(settings: Settings): Promise<LoggedOut> {
  const at = issuerIn(settings);
  const file = new TokenFile(at.oauthIssuer, at.oauthClient);
  const held = await file.locked(() => file.read().finally(() => file.remove()));
  if (!held) return { issuer: at.oauthIssuer, wasSignedIn: false };
  const notRevoked = await new Issuer(at).revoke(held.refreshToken ?? held.accessToken).then(
    () => undefined,
    (error: unknown) => toAlmanacError(error).message,
  );
  return { issuer: at.oauthIssuer, wasSignedIn: true, notRevoked };
}
