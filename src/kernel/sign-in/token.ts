import { unlessCancelled } from "../abort.ts";
import { AlmanacError, hasCode } from "../errors.ts";
import type { Settings } from "../settings-table.ts";
import { destinationOf, isInTheClear } from "./destinations.ts";
import type { IssuerSettings } from "./issuer.ts";
import { type SignIn, TokenFile } from "./token-file.ts";

export type SignInSettings = Partial<Pick<Settings, "oauthIssuer" | "oauthClient" | "caBundle">>;

/**
 * The access token of `almanac login`, to send to `url`. Ask before each use: it is renewed as its end nears.
 *
 * @returns `undefined` when `oauthIssuer` is not set.
 * @throws {AlmanacError} `SIGN_IN_NEEDED` if there is no sign-in, it has ended, or it was not made for that host.
 */
export async function signedInToken(
  settings: SignInSettings,
  url: string,
  signal?: AbortSignal,
): Promise<string | undefined> {
  if (settings.oauthIssuer === undefined) return undefined;
  const issuer = issuerIn(settings);
  const file = new TokenFile(issuer.oauthIssuer, issuer.oauthClient);
  const destination = destinationOf(url);
  if (isInTheClear(url)) {
    throw new AlmanacError("INVALID_SETTING", `${destination} would be sent your token in the clear. Use https://.`);
  }
  const held = async (): Promise<SignIn> => {
    const signIn = await file.read();
    if (!signIn) throw signInNeeded(`You are not signed in at ${issuer.oauthIssuer}.`);
    if (signIn.destinations.includes(destination)) return signIn;
    throw signInNeeded(`You did not sign in for ${destination}, so it was not sent your token.`);
  };
  const signIn = await held();
  if (!isPast(signIn.renewAt)) return signIn.accessToken;
  // A renewal is never cut short: the old refresh token may be spent already, and the new one must be kept.
  const renewal = file.locked(async () => renewed(await held(), file, issuer));
  return (await unlessCancelled(renewal, signal)).accessToken;
}

export function issuerIn({ oauthIssuer, oauthClient, caBundle }: SignInSettings): IssuerSettings {
  if (oauthIssuer !== undefined && oauthClient !== undefined) return { oauthIssuer, oauthClient, caBundle };
  throw new AlmanacError(
    "INVALID_SETTING",
    "Signing in needs the settings oauthIssuer and oauthClient. Ask whoever runs your identity provider for both.",
  );
}

async function renewed(signIn: SignIn, file: TokenFile, settings: IssuerSettings): Promise<SignIn> {
  // Another program may have done it while this one waited for the lock.
  if (!isPast(signIn.renewAt)) return signIn;
  if (signIn.refreshToken === undefined) {
    if (isPast(signIn.expiresAt)) throw signInNeeded(`Your sign-in at ${signIn.issuer} has ended.`);
    return signIn;
  }
  const { Issuer } = await import("./issuer.ts");
  const next = await new Issuer(settings).refresh(signIn.refreshToken).then(
    (tokens): SignIn => ({ ...signIn, ...tokens }),
    (error: unknown): SignIn => {
      if (!hasCode(error, "ISSUER_UNAVAILABLE")) throw error;
      if (error.details.refusal === "invalid_grant") return { ...signIn, refreshToken: undefined };
      if (isPast(signIn.expiresAt)) throw error;
      // The token still works, and an issuer that is down must not hold up each use of it.
      return { ...signIn, renewAt: Math.min(Date.now() + 30_000, signIn.expiresAt ?? Infinity) };
    },
  );
  await file.write(next);
  return next.refreshToken === undefined ? renewed(next, file, settings) : next;
}

function isPast(time: number | undefined): boolean {
  return time !== undefined && time <= Date.now();
}

export function signInNeeded(why: string): AlmanacError {
  return new AlmanacError("SIGN_IN_NEEDED", `${why} Sign in with: almanac login`);
}
