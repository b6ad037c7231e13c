import type { Settings } from "../../../kernel/settings-table.ts";
import { destinationOf, logsOnWithToken } from "../../../kernel/sign-in/destinations.ts";
import { issuerIn, signedInToken } from "../../../kernel/sign-in/token.ts";
import { TokenFile } from "../../../kernel/sign-in/token-file.ts";
import { SECRETS } from "../../../vector/teradata/credentials.ts";
import { type Bench, type Check, type Finding, failed, failureOf, ok, skipped } from "../check.ts";

export const signIn: Check = {
  uses: /^(oauth|store$)/,
  plan(settings) {
    if (settings.oauthIssuer === undefined) return "No oauthIssuer is set.";
    const probes = dependants(settings).map(([subject, url]) => ({
      subject,
      async run(bench: Bench): Promise<Finding> {
        const finding = await stateFor(url, bench).catch(failureOf);
        // Only deploying needs that one.
        return subject === "agentopsUrl" && finding.status === "failed" ? { ...finding, status: "warning" } : finding;
      },
    }));
    return probes.length > 0 ? probes : "Nothing that is set uses a sign-in.";
  },
};

/** The services that have no credential of their own. */
function dependants(settings: Settings): [subject: string, url: string][] {
  const { store, teradataLogdata, vectorIndex, vectorStoreUrl, agentopsUrl, agentopsToken } = settings;
  const urls = {
    store: logsOnWithToken(store) && !teradataLogdata && !/[?&]logdata(_file)?=/.test(store) && store,
    vectorStoreUrl: vectorIndex === "teradata" && !SECRETS.some((name) => settings[name]) && vectorStoreUrl,
    agentopsUrl: !agentopsToken && agentopsUrl,
  };
  return Object.entries(urls).flatMap(([subject, url]): [string, string][] => (url ? [[subject, url]] : []));
}

/** Online, a token that is due is renewed, as by any other command. */
async function stateFor(url: string, { settings, options, signal }: Bench): Promise<Finding> {
  const { oauthIssuer, oauthClient } = issuerIn(settings);
  if (!options.offline) await signedInToken(settings, url, signal);
  const held = await new TokenFile(oauthIssuer, oauthClient).read();
  if (!held?.destinations.includes(destinationOf(url))) return failed("You are not signed in for it.", "almanac login");
  const { expiresAt = Infinity, refreshToken } = held;
  if (expiresAt > Date.now()) {
    const end = Number.isFinite(expiresAt) ? `, until ${new Date(expiresAt).toISOString()}` : "";
    return ok(`Signed in at ${oauthIssuer}${refreshToken === undefined ? end : ", with a token that renews itself"}.`);
  }
  return refreshToken === undefined
    ? failed("Your sign-in has ended.", "almanac login")
    : skipped("The token is due to be renewed, which needs the network.");
}
