import { chmodSync, mkdirSync, readdirSync, readFileSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { loadSettings, resolveSettings } from "../../src/kernel/settings.ts";
import { tdfs4dsTable } from "../../src/kernel/settings-tdfs4ds.ts";
import { setSetting, unsetSetting } from "../../src/workflows/config/change.ts";
import { exportSettings } from "../../src/workflows/config/export.ts";
import { reportOn } from "../../src/workflows/config/show.ts";
import { almanac } from "../support/cli.ts";
import { scratchFolder } from "../support/store.ts";

const sources = { given: {}, discover: true };
const THEIRS = `TDFS4DS_TD_HOST=td.example
TDFS4DS_TD_USERNAME=ann
TDFS4DS_TD_DATABASE=FS
TDFS4DS_TD_PASSWORD=pä ss#word
TDFS4DS_INSTRUCT_MODEL_URL=https://llm.example/v1
`;

/** Works in `project`, below a folder whose own `.env` ends the search upwards. */
function project(files, env = {}) {
  const root = realpathSync(scratchFolder());
  const cwd = join(root, "project");
  mkdirSync(cwd);
  for (const [name, content] of Object.entries({ "../.env": "", ...files })) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), content, { mode: 0o644 });
  }
  const before = process.cwd();
  process.chdir(cwd);
  for (const [name, value] of Object.entries({
    HOME: root,
    ALMANAC_EMBEDDING_MODEL: "",
    ALMANAC_IGNORE_TDFS4DS: "",
    ...env,
  }))
    vi.stubEnv(name, value);
  onTestFinished(() => {
    process.chdir(before);
    vi.unstubAllEnvs();
  });
  return cwd;
}

const faults = () => resolveSettings(sources).faults.map(({ message }) => message);
const unused = () => resolveSettings(sources).unused.map(({ key }) => key);
const read = (file) => readFileSync(file, "utf8");

test("each source overrides the one before, and Almanac's names win within one", () => {
  project(
    {
      "tdfs4ds.json": '{ "Data_Domain": "a" }',
      "almanac.json": '{ "domain": "b" }',
      ".env": "ALMANAC_DOMAIN=d\nTDFS4DS_DATA_DOMAIN=c",
    },
    { ALMANAC_DOMAIN: "e" },
  );
  const { settings, origins } = resolveSettings({ ...sources, given: { domain: "f" } });
  expect(settings.domain).toBe("f");
  expect(origins.domain.map(({ layer }) => layer)).toEqual(
    "given environment dotenv dotenv json json default".split(" "),
  );
  vi.stubEnv("ALMANAC_DOMAIN", "");
  expect(loadSettings(sources).domain).toBe("d");
});

test("every fault is named, and none quotes a secret", () => {
  project(
    {
      "tdfs4ds.json": '{ "instruct_model_api_key": "hunter2", "td_password": null }',
      "almanac.json": '{ "modelKey": "hunter2", "store": "postgres://u:hunter2@h/d", "model_url": 1, "threads": true }',
      ".env": 'ALMANAC_TOKEN="hunter2\nALMANAC_CHROMA_KEY: hunter2\nALMANAC_MODEL_API_KEY=hunter2\nALMANAC_SECRET_DB=x',
    },
    { ALMANAC_STROE: "x", ALMANAC_SERVICE_HOST: "x", ALMANAC_PORT: "tcp://x:1", ALMANAC_TEST_X: "x" },
  );
  const parts = [
    "TDFS4DS_INSTRUCT_MODEL_API_KEY",
    '"modelKey"',
    'password in "store"',
    'mean "modelUrl"',
    "Line 1",
    "Line 2",
  ];
  expect(faults()).toEqual(
    [...parts, 'mean "ALMANAC_MODEL_KEY"', 'mean "ALMANAC_STORE"', '"threads"'].map((part) =>
      expect.stringContaining(part),
    ),
  );
  expect(JSON.stringify(reportOn(resolveSettings(sources), true))).not.toContain("hunter2");
});

test.for([
  ["a byte order mark and CRLF", (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`],
  ["UTF-16", (text) => Buffer.from(`\uFEFF${text}`, "utf16le")],
  ["big-endian UTF-16", (text) => Buffer.from(`\uFEFF${text}`, "utf16le").swap16()],
])("files with %s are read, and stay so when edited", async ([, saved]) => {
  const env = (model) =>
    `# é\nOTHER="a\nALMANAC_THREADS=9\n"\nexport ALMANAC_MODEL = ${model} # why\nALMANAC_DOMAIN= # none\n`;
  const json = (more) => `{\n\t// ours\n\t"schema": "s"${more && ","} // kept\n${more}}\n`;
  project({ ".env": saved(env('"é #1"')), "almanac.json": saved(json("")) });
  expect(loadSettings(sources)).toMatchObject({ model: "é #1", schema: "s", domain: "default" });
  await setSetting(sources, "model", "it's $5");
  await setSetting(sources, "threads", "2");
  expect(readFileSync(".env")).toEqual(Buffer.from(saved(env(`"it's $5"`))));
  expect(readFileSync("almanac.json")).toEqual(Buffer.from(saved(json('\t"threads": 2\n'))));
  await unsetSetting(sources, "threads");
  expect(readFileSync("almanac.json")).toEqual(Buffer.from(saved(json(""))));
});

test("tdfs4ds's files make the settings together, from where it finds them", () => {
  project({
    "../.tdfs4ds/config.json":
      '{ "schema_view": "V", "varchar_size": 1, "embedding_model_model": "e5", "serve_port": "x" }',
    "../.env": `${THEIRS}TDFS4DS_INSTRUCT_MODEL_API_KEY=k\nTDFS4DS_TD_LOGMECH=None\nALMANAC_ACCESS=read`,
  });
  expect(loadSettings(sources)).toMatchObject({
    store: "teradata://ann@td.example/FS?views=V",
    teradataPassword: "pä ss#word",
    modelKey: "k",
    embeddingUrl: "https://llm.example/v1",
    embeddingKey: "k",
    access: "admin",
  });
  expect(unused()).toEqual(["ALMANAC_ACCESS", "varchar_size", "serve_port"]);
});

test.for([
  ["a parent's URL gets no key from elsewhere", { "../.env": THEIRS }, { ALMANAC_MODEL_KEY: "k" }, "modelKey"],
  [
    "a parent's host gets no password from elsewhere",
    { "../.env": THEIRS },
    { TDFS4DS_TD_LOGDATA: "k" },
    "teradataLogdata",
  ],
  ["a folder of Almanac's reads no parent", { "../.env": THEIRS, "almanac.json": "{}" }, {}, "modelUrl"],
  ["nor does one with the default store", { "../.env": THEIRS, "almanac.duckdb": "" }, {}, "modelUrl"],
  [
    "tdfs4ds's password goes to no other host",
    { ".env": THEIRS },
    { ALMANAC_STORE: "teradata://b/D" },
    "teradataPassword",
  ],
  [
    "the chat key goes to no other embedding server",
    { ".env": `${THEIRS}TDFS4DS_INSTRUCT_MODEL_API_KEY=k\nTDFS4DS_EMBEDDING_MODEL_MODEL=e` },
    { TDFS4DS_EMBEDDING_MODEL_URL: "https://other.example" },
    "embeddingKey",
  ],
  [
    "another provider's URL is left out",
    { ".env": THEIRS },
    { TDFS4DS_INSTRUCT_MODEL_PROVIDER: "bedrock" },
    "modelUrl",
  ],
])("%s", ([, files, env, withheld]) => {
  project(files, env);
  expect(loadSettings(sources)[withheld]).toBeUndefined();
});

test("tdfs4ds's names do not replace Almanac's store", () => {
  const cwd = project({ ".env": THEIRS, "almanac.json": '{ "store": "shop.duckdb" }' });
  expect(loadSettings(sources).store).toBe(join(cwd, "shop.duckdb"));
});

test("a change keeps the mode, refuses a bad value, and says what it hides or cannot override", async () => {
  project({ "../.env": THEIRS }, { ALMANAC_THREADS: "8" });
  await expect(setSetting(sources, "threads", "many")).rejects.toThrow("a whole number");
  expect(readdirSync(".")).toEqual([]);
  expect((await setSetting(sources, "threads", "2")).warnings.join()).toMatch(/still wins.*no longer read.*"store"/);
  chmodSync("almanac.json", 0o640);
  await setSetting(sources, "toolSets", "a,b");
  expect(read("almanac.json")).toBe('{\n  "threads": 2,\n  "toolSets": ["a","b"]\n}\n');
  expect(statSync("almanac.json").mode & 0o777).toBe(0o640);
});

test.for([
  ["json", "almanac.json"],
  ["env", ".env"],
])("an export as %s gives the same settings again, less the secrets", ([format, file]) => {
  const cwd = project({ "../.env": THEIRS });
  const resolved = resolveSettings({ ...sources, given: { folders: [".", "a b"], threads: 2 } });
  writeFileSync(file, exportSettings(resolved, format, cwd));
  expect(read(file)).not.toContain(cwd);
  expect(loadSettings(sources)).toEqual({ ...resolved.settings, teradataPassword: undefined });
});

test("the command takes a secret only from standard input, and shows its length beside a fault", async () => {
  const cwd = project({ ".env": "ALMANAC_PORT=x\n" });
  const refused = await almanac(["config", "set", "store", "postgres://u:hunter2@h/d"], { cwd });
  const set = await almanac(["config", "set", "model-key"], { cwd, input: "hunter2\r\n" });
  const shown = await almanac(["config", "show", "--store", "postgres://u:hunter2@h/d"], { cwd });
  expect([refused.code, set.code, shown.code]).toEqual([2, 0, 2]);
  expect(read(".env")).toBe("ALMANAC_PORT=x\nALMANAC_MODEL_KEY=hunter2\n");
  expect(statSync(".env").mode & 0o777).toBe(0o600);
  expect(shown.stdout).toMatch(/postgres:\/\/u@h\/d .*from --store.*7 characters.*from ALMANAC_MODEL_KEY in /s);
  expect(JSON.stringify([refused, set, shown])).not.toContain("hunter2");
});

test("the manual has every one of tdfs4ds's names that is read", () => {
  const page = read("docs/configuration.md");
  const names = Object.entries(tdfs4dsTable).flatMap(([setting, { from }]) => [setting, ...from]);
  expect(names.filter((name) => !page.includes(`\`${name}\``))).toEqual([]);
});
