import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { createApp, operations } from "../../src/app.ts";
import { loadSettings } from "../../src/kernel/settings.ts";
import { smallStore } from "../http/support.ts";
import { agentOps } from "../support/agentops.ts";
import { almanac, startAlmanac } from "../support/cli.ts";
import { codeBlocks, inLanguage } from "../support/examples.ts";
import { engine, scratchFolder } from "../support/store.ts";

const PASSWORD = "planted-p@ss/word-4711";
const KEY = "planted-model-key-0815";
const STORE = "postgres://agent@db.example.com/shop";
const NOTHING = { definitions: 0, secrets: 0, agents: 0 };
const ONE_OF_EACH = { definitions: 1, secrets: 1, agents: 1 };
/** For tests that open no store. */
const once = engine === "duckdb";

// Zipping the program takes seconds, so the first package serves every deployment.
vi.mock("../../src/workflows/deploy/package/write.ts", async (original) => {
  const { writePackage } = await original();
  let first;
  return {
    async writePackage(input, context) {
      first ??= await writePackage(input, context).then((made) => ({ made, zip: readFileSync(made.out) }));
      const out = context.paths.resolve("again.zip");
      writeFileSync(out, first.zip);
      return { ...first.made, out };
    },
  };
});

/** A stand-in and an agent's env file. Whatever a call gives, throws or reports is searched for the secrets. */
async function setUp(options) {
  const platform = await agentOps(options);
  const folder = scratchFolder();
  const write = (name, text) => (writeFileSync(join(folder, name), text), join(folder, name));
  const envOf = (more) =>
    write(
      "agent.env",
      Object.entries({
        PGPASSWORD: PASSWORD,
        ALMANAC_EMBEDDING_KEY: KEY,
        ALMANAC_EMBEDDING_MODEL: "none",
        ALMANAC_JWT_ISSUER: platform.issuer,
        ALMANAC_JWT_AUDIENCE: "one-td",
        ALMANAC_JWT_ACCESS: "read",
        ...more,
      })
        .map(([name, value]) => `${name}=${String(value)}\n`)
        .join(""),
    );
  const progress = [];
  const as = async (user, { life, ...settings } = {}) => {
    const agentopsToken = await platform.tokenOf(user, { life });
    const given = { store: join(folder, "none.duckdb"), agentopsUrl: platform.url, agentopsToken, ...settings };
    const app = await createApp(loadSettings({ given }));
    onTestFinished(() => app.close());
    const call = async (verb, input, { signal } = {}) => {
      const name = `deploy.${verb}`;
      const onProgress = ({ message }) => progress.push(message);
      const outcome = await app.invoke(name, input, { onProgress, signal }).catch((error) => error);
      const shown =
        outcome instanceof Error ? outcome.stack : operations.find((each) => each.name === name).present(outcome);
      const all = JSON.stringify([outcome, shown, progress]);
      for (const secret of [PASSWORD, encodeURIComponent(PASSWORD), KEY, agentopsToken])
        expect(all).not.toContain(secret);
      return outcome;
    };
    const agent = (more) => ({ name: "shop", store: STORE, env: more?.env ?? envOf(), offline: true, ...more });
    return {
      call,
      check: async (more) => (await call("check", agent(more))).checks,
      deploy: (more, how) => call("agentops", agent({ skipSmoke: true, ...more }), how),
    };
  };
  return { platform, folder, write, envOf, progress, as, ann: await as("ann") };
}

const writesTo = ({ requests }) => requests.filter((line) => !line.startsWith("GET"));
const failures = (checks) =>
  checks.filter(({ status }) => status === "failed").map(({ check, message }) => `${check}: ${message}`);

test("an agent is deployed, passes the smoke test through the gateway, is updated in place, and is removed", async () => {
  const { path, folder } = await smallStore();
  const onServer = engine === "postgres";
  const given = [];
  const { platform, ann, envOf, progress } = await setUp({
    // The cluster's name for the database leads to the test's store, and the issuer's keys to the stand-in.
    async start(variables) {
      given.push(variables);
      const store = onServer ? variables.ALMANAC_STORE.replace("db.example.com", new URL(path).hostname) : path;
      const env = {
        ...variables,
        ALMANAC_STORE: store,
        ALMANAC_HOST: "127.0.0.1",
        ALMANAC_PORT: "0",
        ALMANAC_JWKS_URL: platform.jwksUrl,
      };
      const { output } = startAlmanac(["serve"], { env, cwd: folder });
      return vi.waitUntil(() => /http:\/\/127\.0\.0\.1:\d+/.exec(output.stdout + output.stderr)?.[0], {
        timeout: 60_000,
      });
    },
  });
  const place = onServer ? { store: path, databaseHost: "db.example.com", offline: false } : {};

  const first = await ann.deploy({ ...place, skipSmoke: false });
  expect(first).toMatchObject({
    updated: false,
    agent: { status: "active", owner: "ann" },
    smoke: { status: "passed" },
  });
  expect(first.checks.find(({ check }) => check === "store").status).toBe(onServer ? "ok" : "skipped");
  expect(progress).toContain("Creating Kubernetes resources");
  expect(platform.zip.includes("app.py")).toBe(true);
  expect(given[0]).toMatchObject({ PGPASSWORD: PASSWORD, ALMANAC_EMBEDDING_KEY: KEY, ALMANAC_PORT: "5000" });
  expect(platform.answers.join()).not.toMatch(/planted/);
  expect(await ann.call("url", { name: first.agent.id.slice(0, 7) })).toEqual({ url: `${platform.url}/agents/shop` });

  const second = await ann.deploy({ ...place, skipSmoke: false, env: envOf({ ALMANAC_JWT_AUDIENCE: "another" }) });
  expect(second).toMatchObject({ updated: true, agent: { id: first.agent.id }, smoke: { status: "failed" } });
  expect(second.findings.map(({ cause }) => cause)).toEqual(["Callers' tokens cannot be verified"]);
  expect(platform.standing()).toEqual(ONE_OF_EACH);

  const preview = await ann.call("remove", { name: "shop" });
  expect(preview.plan.map(({ action, kind }) => `${action} ${kind}`)).toEqual([
    "remove agent",
    "remove secret",
    "remove definition",
  ]);
  expect(platform.standing()).toEqual(ONE_OF_EACH);
  expect(await ann.call("remove", { name: "shop", confirm: true })).toMatchObject({ applied: true });
  expect(platform.standing()).toEqual(NOTHING);
  expect(await ann.call("status", { name: "shop" })).toMatchObject({ code: "NOT_FOUND" });
});

test.runIf(once)("preflight names what cannot work in a pod, and takes nothing from this machine", async () => {
  const { platform, ann, as, envOf } = await setUp();
  vi.stubEnv("ALMANAC_MODEL", "the-laptops-model");
  vi.stubEnv("ALMANAC_TOKEN", "t".repeat(40));
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(failures(await ann.check())).toEqual([]);
  const faults = [
    [{ store: "shop.duckdb" }, {}, /^pod-store: It is not on a server/],
    [{ store: "postgres://agent@localhost/shop" }, {}, /^pod-store: .* is on this machine/],
    [
      { store: "teradata://agent@td.example.com/SHOP" },
      { ALMANAC_TERADATA_PASSWORD: PASSWORD },
      /^pod-store: .*driver/,
    ],
    [{ name: "My Shop" }, {}, /^name:/],
    [{}, { ALMANAC_CHROMA_URL: "http://127.0.0.1:8000" }, /^pod-settings: ALMANAC_CHROMA_URL names this machine/],
    [{}, { ALMANAC_AGENTOPS_TOKEN: KEY }, /^pod-settings: ALMANAC_AGENTOPS_TOKEN cannot be given/],
    [{}, { ALMANAC_RATE_LIMIT: "many" }, /^pod-settings: .*rateLimit/],
    [{}, { ALMANAC_JWT_ISSUER: "", ALMANAC_JWT_AUDIENCE: "" }, /^callers:/],
  ];
  for (const [input, variables, fault] of faults) {
    const given = Object.assign({ env: envOf(variables) }, input);
    expect(failures(await ann.check(given))).toContainEqual(expect.stringMatching(fault));
    expect(await ann.deploy(given)).toMatchObject({ code: "PREFLIGHT_FAILED" });
  }
  expect(await ann.call("agentops", { name: "shop" })).toMatchObject({
    message: expect.stringContaining('"store" is required'),
  });
  expect(failures(await (await as("ann", { life: "-1m" })).check())).toEqual([
    expect.stringMatching(/^token: It expired/),
  ]);
  expect(await (await as("ann", { life: "10m" })).check()).toContainEqual(
    expect.objectContaining({ check: "token", status: "warning" }),
  );
  expect(await ann.check()).toContainEqual(expect.objectContaining({ check: "pod-model", status: "warning" }));
  expect(JSON.stringify(await ann.check({ env: envOf({ ALMANAC_MODEL_KY: KEY }) }))).toContain(
    "ALMANAC_MODEL_KY is no setting",
  );
  expect(writesTo(platform)).toEqual([]);
});

test.runIf(once)("the manual's dry run sends nothing, and shows secrets by length", async () => {
  const { platform, folder, write, ann } = await setUp();
  const blocks = codeBlocks(readFileSync("docs/agentops.md", "utf8"));
  write("agent.env", inLanguage(blocks, "ini")[0].replace(/(PASSWORD)=.*/, `$1=${PASSWORD}`));
  const words = /^almanac (deploy agentops .*--dry-run)/m
    .exec(inLanguage(blocks, "sh")[0].replaceAll("\\\n", ""))[1]
    .split(/ +/);
  const { code, stdout, stderr } = await almanac(words, { cwd: folder, env: { ALMANAC_AGENTOPS_URL: platform.url } });
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  expect(stdout).toContain(`"ALMANAC_TERADATA_PASSWORD": "<${PASSWORD.length} characters>"`);
  expect(stdout).toContain("teradata://agent@10.0.4.7/SHOP");
  expect(stdout).not.toContain("planted");

  const store = `postgres://agent:${encodeURIComponent(PASSWORD)}@db.example.com/shop`;
  const { requests } = await ann.deploy({ store, dryRun: true });
  expect(requests.map(({ route }) => route)).toEqual(["createDefinition", "createSecret", "createAgent"]);
  expect(requests[1].body.secret_data.opaque_data.data.ALMANAC_STORE).toBe(`<${store.length} characters>`);
  expect(platform.requests).toEqual([]);
});

test.runIf(once)("a failure half way says what is left, and deploying again or removing clears it", async () => {
  const { platform, ann } = await setUp();
  const { faults } = platform;
  faults.definition = "No entry point in the archive";
  expect((await ann.deploy()).message).toMatch(
    /No entry point.*\nLeft on AgentOps: the definition shop-\S+\. .*deploy remove shop --confirm/,
  );
  await ann.call("remove", { name: "shop", confirm: true });
  expect(platform.standing()).toEqual(NOTHING);

  Object.assign(faults, {
    definition: undefined,
    agent: "Back-off: ImagePullBackOff",
    log: `tried ${PASSWORD}: OOMKilled`,
  });
  const failed = await ann.deploy();
  expect(failed.details.findings.map(({ cause }) => cause)).toEqual([
    "The image cannot be pulled",
    "The agent ran out of memory",
  ]);
  expect(failed.details.left).toHaveLength(3);
  expect(await ann.call("url", { name: "shop" })).toMatchObject({ code: "NOT_FOUND" });

  Object.assign(faults, { agent: undefined, stuck: true });
  expect(await ann.deploy({ timeout: "1 second" })).toMatchObject({
    code: "TIMEOUT",
    message: expect.stringContaining('still at "deploying"'),
  });
  Object.assign(faults, { stuck: false, keepsSettings: true });
  expect((await ann.deploy()).message).toContain("kept the agent's earlier settings");
  faults.keepsSettings = false;
  expect(await ann.deploy()).toMatchObject({ updated: true });
  expect(platform.standing()).toEqual(ONE_OF_EACH);
});

test.runIf(once)("reads are tried again after a 5xx, writes never, and no complaint repeats a secret", async () => {
  const { platform, ann } = await setUp();
  let outages = 1;
  platform.intercept = (line, body) => {
    if (line === "GET /agents" && outages-- > 0) return [503, "<html>Unavailable</html>"];
    return line === "POST /secrets" ? [500, { message: `Cannot store ${body}`, request_id: "r-7" }] : undefined;
  };
  expect((await ann.deploy()).message).toMatch(/with 500.*request r-7.*\n.*perhaps the secret/);
  expect(writesTo(platform)).toEqual(["POST /agent_definitions", "POST /secrets"]);

  platform.intercept = (line) => (line === "POST /agents" ? [401, { message: "Invalid token" }] : undefined);
  expect(await ann.deploy()).toMatchObject({
    code: "UNAUTHENTICATED",
    message: expect.stringMatching(/almanac login.*\nLeft/),
  });

  const stop = new AbortController();
  platform.intercept = (line) => (line.startsWith("GET /agents/") ? stop.abort() : undefined);
  expect(await ann.deploy({}, stop)).toMatchObject({
    code: "CANCELLED",
    message: expect.stringContaining("the agent shop"),
  });
  await ann.call("remove", { name: "shop", confirm: true });
  expect(platform.standing()).toEqual(NOTHING);
});

test.runIf(once)(
  "another user's agent is neither replaced nor removed, nor is one whose owner cannot be told",
  async () => {
    const { platform, ann, as } = await setUp();
    // The stand-in's pages hold two.
    platform.agents.push(
      ...[1, 2, 3].map((n) => ({
        agent_id: `id-${n}`,
        deployment_name: `other-${n}`,
        status: "active",
        created_by: "ann",
      })),
    );
    const { agent } = await ann.deploy();
    const before = writesTo(platform);
    const bob = await as("bob");
    expect((await bob.deploy()).message).toContain("belongs to ann, and you are bob");
    expect((await ann.deploy({ name: "other-1" })).message).toContain("not deployed by Almanac");
    for (const name of ["shop", agent.id])
      expect(await bob.call("remove", { name, confirm: true })).toMatchObject({ code: "ACCESS_DENIED" });
    delete platform.agents.at(-1).created_by;
    expect((await ann.call("remove", { name: "shop", confirm: true })).message).toContain("cannot be told");
    expect(writesTo(platform)).toEqual(before);
    expect((await bob.call("status", {})).agents).toHaveLength(4);
  },
);

test.runIf(once)("a 404 points to the table of routes, which a file corrects", async () => {
  const { platform, ann, as, write } = await setUp({ prefix: "/api/v1" });
  expect((await ann.call("status", {})).message).toMatch(/listAgents \(GET .*404.*unverified.*agentopsRoutes/);
  const rows = [...readFileSync("docs/agentops.md", "utf8").matchAll(/^\| `(\w+)` \| `(\w+) (\/\S+)` \|/gm)];
  const routes = Object.fromEntries(rows.map(([, name, method, path]) => [name, `${method} /api/v1${path}`]));
  const using = (table) => as("ann", { agentopsRoutes: write("routes.json", JSON.stringify(table)) });
  const mended = await using(routes);
  expect(await mended.deploy()).toMatchObject({ agent: { status: "active" } });
  await mended.call("remove", { name: "shop", confirm: true });
  expect(platform.standing()).toEqual(NOTHING);
  for (const table of [
    { listAgent: "GET /a" },
    { deleteAgent: "DELETE /agents" },
    { listAgents: `GET ${platform.url}` },
  ]) {
    expect(await (await using(table)).call("status", {})).toMatchObject({ code: "INVALID_SETTING" });
  }
});

test.runIf(once)("the token goes to no other host, follows no redirect, and never goes in the clear", async () => {
  const { platform, ann, as } = await setUp();
  const elsewhere = await agentOps();
  platform.faults.agentUrl = elsewhere.url.replace("127.0.0.1", "localhost");
  const { smoke, warnings } = await ann.deploy({ skipSmoke: false });
  expect({ smoke, warnings }).toEqual({ smoke: undefined, warnings: [expect.stringContaining("sent no token")] });
  platform.intercept = () => [307, "", { location: `${elsewhere.url}/agents` }];
  expect((await ann.call("status", {})).message).toContain("follows no redirect");
  expect(elsewhere.requests).toEqual([]);
  const clear = await as("ann", { agentopsUrl: "http://agentops.example.com" });
  expect(await clear.deploy({ dryRun: true })).toMatchObject({ code: "INVALID_SETTING" });
});

test.runIf(once)("logs are redacted, and known failures are named", async () => {
  const { platform, ann, envOf } = await setUp();
  platform.agents.push({ agent_id: crypto.randomUUID(), deployment_name: "shop", status: "active" });
  const logs = (log, more) => ((platform.faults.log = log), ann.call("logs", { name: "shop", ...more }));
  const signs = {
    "almanac launcher: Node could not be installed.": /no Node/,
    "almanac launcher: Almanac's packages could not be installed.": /dependencies/,
    "A Teradata store needs Teradata's driver, which is licensed apart": /driver is missing/,
    "Could not connect to postgres://agent@db/shop: getaddrinfo ENOTFOUND db.": /cannot reach the database/,
    "Teradata refused the logon to teradata://agent@td/SHOP": /refused the logon/,
    "To accept JWTs, give both --jwt-issuer and --jwt-audience.": /tokens cannot be verified/,
    "Readiness probe failed: connection refused": /health check/,
  };
  for (const [line, cause] of Object.entries(signs)) {
    expect((await logs(["starting", line])).findings).toEqual([
      { line, cause: expect.stringMatching(cause), fix: expect.any(String) },
    ]);
  }
  const unseen = `postgres://u:unseen1@db/x password=unseen2 {"api_key": "unseen 3"} Bearer unseen456789 ${await platform.tokenOf("bob")}`;
  const { lines, findings } = await logs({ "pod-1": `${unseen}\nkey ${KEY}\n` }, { env: envOf() });
  expect({ lines, findings }).toEqual({
    lines: ['postgres://u:***@db/x password=*** {"api_key": ***} Bearer *** ***', "key ***"],
    findings: [],
  });
});
