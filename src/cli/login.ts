import { safeLine } from "../kernel/safe-text.ts";
import { loadSettings } from "../kernel/settings.ts";
import { type Invitation, login, logout } from "../kernel/sign-in/login.ts";
import { interruptible } from "./interrupt.ts";
import { printJson } from "./output/json.ts";
import { print } from "./output/screen.ts";
import type { ProgramCall } from "./programs.ts";

/** On standard error, so that `--json` leaves standard output to the result. */
export function showInvitation({ page, code, destinations }: Invitation): void {
  process.stderr.write(
    lines(`Open ${page}`, `and confirm the code ${code}`, `Your token will be sent only to ${destinations.join(", ")}`),
  );
}

export async function signIn({ sources, json }: ProgramCall): Promise<void> {
  const settings = loadSettings(sources);
  const done = await interruptible((signal) => login(settings, { invite: showInvitation, signal }));
  const term = done.renews
    ? "The token renews itself."
    : `The issuer gave no refresh token, so sign in again ${done.expiresAt ? `by ${done.expiresAt}` : "when it ends"}.`;
  await (json ? printJson(done) : print(lines(`Signed in at ${done.issuer}. ${term}`)));
}

export async function signOut({ sources, json }: ProgramCall): Promise<void> {
  const done = await logout(loadSettings(sources));
  const said = [`${done.wasSignedIn ? "Signed out" : "You were not signed in"} at ${done.issuer}.`];
  if (done.notRevoked) said.push(`The tokens are deleted here, but were not revoked. ${done.notRevoked}`);
  await (json ? printJson(done) : print(lines(...said)));
}

function lines(...texts: string[]): string {
  return texts.map((text) => `${safeLine(text)}\n`).join("");
}
