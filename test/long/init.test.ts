import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { UnsecuredJWT } from "jose";
import { expect, onTestFinished, test, vi } from "vitest";
import { diagnose } from "../../src/app.ts";
import { descriptions } from "../../src/cli/descriptions.ts";
import { createStore } from "../../src/cli/execute.ts";
import { Interview } from "../../src/cli/init-questions.ts";
import { parseCommandLine } from "../../src/cli/syntax/parse.ts";
import { loadSettings } from "../../src/kernel/settings.ts";
import { signedInToken } from "../../src/kernel/sign-in/token.ts";
import { commandsOf } from "../../src/workflows/command-line/commands.ts";
import { setSetting, settingNamed } from "../../src/workflows/config/change.ts";
import { aiStudioIn, withAiStudio } from "../../src/workflows/setup/ai-studio.ts";
import { setUp } from "../../src/workflows/setup/set-up.ts";
import { almanac } from "../support/cli.ts";
import { startIssuer } from "../support/oauth.ts";
import { scriptedServer } from "../support/openai-server.ts";
import { refused, scratchFolder } from "../support/store.ts";
import { certificateAuthority, serveTls } from "../support/tls.ts";

const [ENTER, UP, DOWN, CLEAR, CTRL_C] = ["\r", "\x1b[A", "\x1b[B", "\x15", "\x03"];
const KEY = "sk-planted-0123456789";

/** Types each step's keys once its words are on the screen. */
async function converse(work, steps, studio?) {
  const [input, output] = [new PassThrough(), new PassThrough()];
  let [screen, seen] = ["", 0];
  output.on("data", (text) => {
    screen += text;
  });
  const typing = async () => {
    for (const [words, keys] of steps) {
      await vi.waitFor(() => expect(screen.slice(seen)).toContain(words), { timeout: 15_000, interval: 5 });
      seen = screen.length;
      input.write(keys);
    }
  };
  const [result] = await Promise.all([work(new Interview(studio, { input, output })), typing()]);
  return { result, screen };
}

function place() {
  const folder = scratchFolder();
  const config = join(folder, "almanac.json");
  const run = (guide) => setUp({ given: {}, config }, { guide, studio: undefined, diagnose, makeStore: createStore });
  const read = (name) => readFileSync(join(folder, name), "utf8");
  const duckdb = [
    ["Where should the store", ENTER],
    ["Its file", `${CLEAR}${join(folder, "shop.duckdb")}${ENTER}`],
  ];
  return { folder, config, run, read, duckdb };
}

const chatAt = (url, key = "") => [
  ["Use a chat model", DOWN + ENTER],
  ["chat API's URL", url + ENTER],
  ["chat model's name", `small${ENTER}`],
  ["chat API's key", key + ENTER],
];

test("a refused key is corrected, and only then is anything written, beside what was there", async () => {
  const { folder, config, run, read, duckdb } = place();
  mkdirSync(join(folder, ".git"));
  writeFileSync(config, `{\n  // Ours.\n  "threads": 1\n}\n`);
  writeFileSync(join(folder, ".env"), "# Ours.\nOTHER=1\n");
  writeFileSync(join(folder, ".gitignore"), "dist");
  const listings = [];
  const { url, requests } = await scriptedServer((_, index) => {
    listings.push(readdirSync(folder).length);
    return requests[index].authorization === `Bearer ${KEY}` ? { content: "ready" } : { status: 401 };
  });
  const { result, screen } = await converse(run, [
    ...duckdb,
    ...chatAt(url, "wrong"),
    ["by meaning", ENTER],
    ["What now", ENTER],
    ["Use a chat model", ENTER],
    ["chat API's URL", ENTER],
    ["chat model's name", ENTER],
    ["keeps the present one", KEY + ENTER],
  ]);
  expect(listings).toEqual([4, 4]);
  expect(result.created).toBe(true);
  expect(loadSettings({ given: {}, config })).toMatchObject({
    model: "small",
    modelUrl: url,
    modelKey: KEY,
    threads: 1,
  });
  expect(read("almanac.json")).toMatch(/\/\/ Ours\..*"store": "shop.duckdb"/s);
  expect(read(".env")).toBe(`# Ours.\nOTHER=1\nALMANAC_MODEL_KEY=${KEY}\n`);
  expect(statSync(join(folder, ".env")).mode & 0o777).toBe(0o600);
  expect(read(".gitignore")).toBe("dist\n.env\n");
  expect(screen + JSON.stringify(result)).not.toContain(KEY);
});

test("an unknown issuer leads to the question of its certificate", async () => {
  const { config, run, duckdb } = place();
  const { bundle, issue } = await certificateAuthority(scratchFolder());
  const { url, close } = await serveTls(await issue(), (_, response) => {
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ choices: [{ message: { role: "assistant", content: "ready" } }] }));
  });
  onTestFinished(close);
  await converse(run, [
    ...duckdb,
    ...chatAt(url),
    ["by meaning", ENTER],
    ["What now", ENTER],
    ["PEM file", bundle + ENTER],
  ]);
  expect(loadSettings({ given: {}, config }).caBundle).toBe(bundle);
});

test("Ctrl-C, or quitting after a failure, leaves the folder empty", async () => {
  const { folder, run, duckdb } = place();
  const { url } = await scriptedServer(() => ({ status: 401 }));
  await refused(converse(run, [...duckdb, ["Use a chat model", CTRL_C]]), "CANCELLED");
  await refused(
    converse(run, [...duckdb, ...chatAt(url), ["by meaning", ENTER], ["What now", UP + ENTER]]),
    "CANCELLED",
  );
  expect(readdirSync(folder)).toEqual([]);
});

test("PostgreSQL's password is asked for unseen, and a key does not follow a model to another server", async () => {
  const given = { model: "small", modelUrl: "http://127.0.0.1:1/v1", modelKey: KEY };
  const { result, screen } = await converse(
    (guide) => guide.ask(loadSettings({ given })),
    [
      ["Where should the store", DOWN + ENTER],
      ["Its URL", `ann@127.0.0.1/shop${ENTER}`],
      ["The password", `p@ss/w%rd${ENTER}`],
      ["Use a chat model", ENTER],
      ["chat API's URL", `${CLEAR}http://127.0.0.1:2/v1${ENTER}`],
      ["chat model's name", ENTER],
      ["Enter for none", ENTER],
      ["by meaning", ENTER],
    ],
  );
  expect(result).toMatchObject({ store: "postgres://ann:p%40ss%2Fw%25rd@127.0.0.1/shop", modelKey: undefined });
  expect(screen).not.toContain("p@ss");
});

test("Teradata's logon can be a sign-in, which is made on the spot", async () => {
  for (const name of ["XDG_CONFIG_HOME", "HOME", "APPDATA"]) vi.stubEnv(name, scratchFolder());
  const issuer = await startIssuer();
  const stderr = vi.spyOn(process.stderr, "write").mockImplementation((text) => {
    const [, code] = /the code (\S+)/.exec(String(text)) ?? [];
    if (code) void issuer.approve(code);
    return true;
  });
  onTestFinished(() => {
    stderr.mockRestore();
    vi.unstubAllEnvs();
    issuer.close();
  });
  const { result } = await converse(
    (guide) => guide.ask(loadSettings({ given: {} })),
    [
      ["Where should the store", DOWN + DOWN + ENTER],
      ["Its URL", `127.0.0.1/shop${ENTER}`],
      ["How do you log on", DOWN + ENTER],
      ["issuer's URL", issuer.url + ENTER],
      ["client id", `almanac${ENTER}`],
      ["Use a chat model", ENTER],
      ["by meaning", ENTER],
    ],
  );
  expect(result.store).toBe("teradata://127.0.0.1/shop?logmech=JWT");
  expect(await issuer.takes(await signedInToken(result, result.store))).toBe(true);
});

test("a store on Trino is asked for its logon and its catalog's database, both unseen", async () => {
  const trinoPostgres = "postgres://ann:hush-1@127.0.0.1/almanac";
  const { result, screen } = await converse(
    (guide) => guide.ask(loadSettings({ given: {} })),
    [
      ["Where should the store", UP + ENTER],
      ["catalog/schema", `ann@127.0.0.1/iceberg/shop${ENTER}`],
      ["How do you log on", DOWN + ENTER],
      ["The token", `hush.2.c${ENTER}`],
      ["database for the catalog", trinoPostgres + ENTER],
      ["Use a chat model", ENTER],
      ["by meaning", ENTER],
    ],
  );
  expect(result).toMatchObject({ store: "trino://ann@127.0.0.1/iceberg/shop", trinoToken: "hush.2.c", trinoPostgres });
  expect(screen).not.toContain("hush");
});

test("--yes tests and saves flags and variables, and changes nothing the second time", async () => {
  const { folder, config, read } = place();
  const { url, requests } = await scriptedServer((_, index) =>
    requests[index].authorization === `Bearer ${KEY}`
      ? { content: "ready" }
      : { status: 401, message: "Not hush-hush" },
  );
  const init = (args, env = {}) => almanac(["init", "--yes", "--config", config, ...args], { cwd: folder, env });
  const flags = ["--store", "shop.duckdb", "--model", "small", "--model-url", url];

  const failure = await init(flags, { ALMANAC_MODEL_KEY: "hush-hush" });
  expect(failure).toMatchObject({ code: 2, stderr: expect.stringMatching(/nothing was written.*model: /s) });
  expect(failure.stderr).not.toContain("hush-hush");
  expect(readdirSync(folder)).toEqual([]);

  expect(await init(flags, { ALMANAC_MODEL_KEY: KEY })).toMatchObject({ code: 0, stderr: "" });
  expect(JSON.parse(read("almanac.json"))).toMatchObject({ store: "shop.duckdb", model: "small", modelUrl: url });
  expect(read(".env")).toBe(`ALMANAC_MODEL_KEY=${KEY}\n`);
  expect(JSON.parse((await init(["--json"])).stdout)).toMatchObject({ created: false, files: [] });
});

test("a file that cannot take its setting stops --yes before the store or any other setting is written", async () => {
  const { folder, config } = place();
  writeFileSync(join(folder, ".env"), Buffer.from("# caf\xe9\n", "latin1"));
  const args = ["init", "--yes", "--config", config, "--store", "shop.duckdb"];
  const failure = await almanac(args, { cwd: folder, env: { ALMANAC_MODEL_KEY: KEY } });
  expect(failure.stderr).toContain("not UTF-8");
  expect(readdirSync(folder)).toEqual([".env"]);
});

test.for([`set modelKey -${KEY}`, `set modelKey --${KEY}`, `set modelKey a ${KEY}`, `unset modelKey ${KEY}`])(
  "config %s is refused without repeating the secret",
  (line) => {
    const parse = () => parseCommandLine(commandsOf(descriptions), ["config", ...line.split(" ")]);
    expect(parse).toThrow("takes a name");
    expect(parse).not.toThrow("planted");
  },
);

test("config set repeats no secret that stands for the name, and keeps one that it saves out of git", async () => {
  const { folder, config, read } = place();
  expect(() => settingNamed(KEY)).toThrow(/^Unknown setting\. See/);
  expect(() => settingNamed("modelKye")).toThrow(/Did you mean "modelKey"/);
  mkdirSync(join(folder, ".git"));
  await setSetting({ given: {}, config }, "modelKey", KEY);
  expect(read(".gitignore")).toBe(".env\n");
});

test.for([
  ["init", true, "program"],
  ["init --yes", false, "program"],
  ["init", false, "call"],
  ["init --store a.duckdb", true, "call"],
  ["init --print-sql", true, "call"],
  ["init --json", true, "call"],
] as const)("almanac %s, at a terminal: %s, is a %s", ([line, attended, kind]) => {
  expect(parseCommandLine(commandsOf(descriptions), line.split(" "), attended).kind).toBe(kind);
});

test("AI Studio's variables fill in only what is missing and of use", () => {
  const token = new UnsecuredJWT({ preferred_username: "ann" }).encode();
  const studio = aiStudioIn({ JH_FQDN: "site7.example", TD_LITELLM_BASE_URL: "http://llm", OAUTH_ACCESS_TOKEN: token });
  expect(studio).toMatchObject({ site: "SITE7", user: "ann" });
  const filled = (given) => withAiStudio(loadSettings({ given }), studio);
  expect(filled({ model: "m", oauthIssuer: "https://id.example" })).toMatchObject({
    modelUrl: "https://site7.example/one-td/litellm",
    agentopsUrl: "https://site7.example/one-td",
    oauthClient: "onetd-SITE7",
  });
  expect(filled({ agentopsUrl: "https://own.example" })).toMatchObject({
    modelUrl: undefined,
    agentopsUrl: "https://own.example",
    oauthClient: undefined,
  });
  expect(aiStudioIn({ OAUTH_ACCESS_TOKEN: token })).toBeUndefined();
});
