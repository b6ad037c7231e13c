import { mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { addressOf } from "../../src/core/engines/teradata/driver/address.ts";
import { loadSettings } from "../../src/kernel/settings.ts";
import { login, logout } from "../../src/kernel/sign-in/login.ts";
import { signedInToken } from "../../src/kernel/sign-in/token.ts";
import { VectorStoreApi } from "../../src/vector/teradata/api.ts";
import { almanac, startAlmanac } from "../support/cli.ts";
import { examine } from "../support/doctor.ts";
import { startIssuer } from "../support/oauth.ts";
import { scratchFolder } from "../support/store.ts";
import { certificateAuthority, serveTls } from "../support/tls.ts";

const folder = mkdtempSync(join(tmpdir(), "almanac-sign-in-"));
const { bundle, issue } = await certificateAuthority(folder);
const issuer = await startIssuer(await issue());
afterAll(() => {
  issuer.close();
  rmSync(folder, { recursive: true });
});
beforeEach(() => {
  const home = scratchFolder();
  for (const name of ["XDG_CONFIG_HOME", "HOME", "APPDATA"]) vi.stubEnv(name, home);
  Object.assign(issuer.state, { grants: [], planted: [] });
});

const store = "teradata://127.0.0.1/shop?logmech=JWT";
const given = { store, oauthIssuer: issuer.url, oauthClient: "almanac", caBundle: bundle };
const settings = loadSettings({ given });
const token = () => signedInToken(settings, store);

/** The user acts during the pause of that number. */
async function signIn({ act = issuer.approve, at = 1, ...others } = {}) {
  const pauses = [];
  let code;
  const done = await login(loadSettings({ given: { ...given, ...others } }), {
    invite: (invitation) => {
      code = invitation.code;
    },
    pause: async (seconds) => {
      if (pauses.push(seconds) === at) await act(code);
    },
  });
  return { ...done, pauses };
}

function age(file, { ended = false } = {}) {
  const held = JSON.parse(readFileSync(file, "utf8"));
  writeFileSync(file, JSON.stringify({ ...held, renewAt: 1, ...(ended && { expiresAt: 2 }) }));
}

test("the commands sign in and out, show no token, and keep it from other users", async () => {
  const env = {
    ALMANAC_STORE: store,
    ALMANAC_OAUTH_ISSUER: issuer.url,
    ALMANAC_OAUTH_CLIENT: "almanac",
    ALMANAC_CA_BUNDLE: bundle,
  };
  const options = { env, cwd: scratchFolder() };
  const { output, done } = startAlmanac(["login", "--json"], options);
  await vi.waitFor(() => expect(output.stderr).toMatch(/confirm the code|error/), 60_000);
  await issuer.approve(/code (\S+)/.exec(output.stderr)[1]);
  const { stdout, stderr } = await done;
  const { file, ...result } = JSON.parse(stdout);
  expect(result).toMatchObject({ renews: true, destinations: ["teradata://127.0.0.1"] });
  expect(statSync(file).mode & 0o777).toBe(0o600);
  const held = await token();
  expect(await issuer.takes(held)).toBe(true);
  expect(stdout + stderr).not.toContain(held);

  expect((await almanac(["logout"], options)).stdout).toBe(`Signed out at ${issuer.url}.\n`);
  expect(await issuer.takes(held)).toBe(false);
  await expect(token()).rejects.toThrow(/not signed in.*almanac login/);
});

test("polling waits while pending, slows down when told, and outlasts one failure", async () => {
  issuer.state.planted = [
    [503, "down"],
    [400, "slow_down"],
  ];
  expect((await signIn({ at: 4 })).pauses).toEqual([0.05, 0.1, 5.1, 5.1]);
});

test.for([
  ["denial", { act: issuer.deny }, /was denied/],
  ["expiry", { act: () => issuer.state.planted.push([400, "expired_token"]) }, /code expired/],
  ["an unknown client", { oauthClient: "other" }, /invalid_client.*Check oauthClient/],
  ["a wrong issuer", { oauthIssuer: `${issuer.url}/realm` }, /no metadata/],
  ["an untrusted issuer", { caBundle: undefined }, /not trusted\. Set caBundle/],
  ["nothing to sign in for", { store: "shop.duckdb" }, /Nothing here would use/],
])("%s is named, and nothing is kept", async ([, options, message]) => {
  await expect(signIn(options)).rejects.toThrow(message);
  await expect(token()).rejects.toThrow(/not signed in/);
});

test("callers that meet an ageing token renew it once between them, again and again", async () => {
  const { file } = await signIn();
  const seen = new Set([await token()]);
  for (let round = 0; round < 3; round++) {
    age(file);
    for (const one of await Promise.all(Array.from({ length: 6 }, token))) seen.add(one);
  }
  expect(seen.size).toBe(4);
  expect(issuer.state.grants.filter((grant) => grant === "refresh_token")).toHaveLength(3);
  expect(await issuer.takes(await token())).toBe(true);
});

test("the lock of a program that died is taken over", async () => {
  const { file } = await signIn();
  const first = await token();
  age(file);
  mkdirSync(`${file}.lock`);
  utimesSync(`${file}.lock`, 1, 1);
  const renewed = new Set(await Promise.all([token(), token(), token()]));
  expect(renewed.size).toBe(1);
  expect(renewed).not.toContain(first);
});

test("a token that still works outlasts an outage, and a refused renewal asks for a new sign-in", async () => {
  const { file } = await signIn();
  const first = await token();
  age(file);
  issuer.state.planted = [
    [503, "down"],
    [503, "down"],
    [400, "invalid_grant"],
  ];
  expect(await token()).toBe(first);
  age(file, { ended: true });
  await expect(token()).rejects.toMatchObject({ code: "ISSUER_UNAVAILABLE" });
  await expect(token()).rejects.toThrow(/has ended.*almanac login/);
});

test("logout deletes the tokens when the issuer cannot be asked", async () => {
  await signIn();
  expect((await logout({ ...settings, caBundle: undefined })).notRevoked).toMatch(/not trusted/);
  expect(await logout(settings)).toMatchObject({ wasSignedIn: false });
});

test("each Teradata logon takes the latest token, unless it is given its own", async () => {
  const { file } = await signIn();
  const address = addressOf(settings);
  const first = (await address.logon()).logdata;
  age(file);
  expect((await address.logon()).logdata).toBe(`token=${await token()}`);
  expect(first).not.toBe(`token=${await token()}`);
  expect((await addressOf({ ...settings, teradataLogdata: "own" }).logon()).logdata).toBe("token=own");
});

test.for(["teradata://127.0.0.1:8443/shop?logmech=JWT", `${store}&sslmode=DISABLE`, `${store}&https_proxy=localhost`])(
  "%s is not where the user signed in for",
  async (other) => {
    await signIn();
    await expect(addressOf({ ...settings, store: other }).logon()).rejects.toThrow(/did not sign in for/);
  },
);

test("Vector Store gets the token only once the sign-in is for it, and cannot quote it back", async () => {
  const heard = [];
  const { url, close } = await serveTls(await issue(), ({ headers }, response) => {
    heard.push(headers.authorization);
    response.writeHead(403).end(`refused ${headers.authorization}`);
  });
  onTestFinished(close);
  const check = () =>
    new VectorStoreApi(url, { ...settings, vectorStoreUrl: url }).checkVersion(new AbortController().signal);
  await signIn();
  await expect(check()).rejects.toThrow(/did not sign in for/);
  await signIn({ vectorStoreUrl: url });
  await expect(check()).rejects.toThrow("refused Bearer ***");
  expect(heard).toEqual([`Bearer ${await token()}`]);
});

test("doctor tells a sign-in that stands from one that is due, and renews it only online", async () => {
  const status = async (offline) => (await examine(given, { only: ["sign-in"], offline }))[0].status;
  const { file } = await signIn();
  expect(await status(true)).toBe("ok");
  age(file, { ended: true });
  expect([await status(true), await status(false), await status(true)]).toEqual(["skipped", "ok", "ok"]);
});
