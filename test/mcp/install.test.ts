import {
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, resolve } from "node:path";
import { PassThrough } from "node:stream";
import { parse } from "jsonc-parser";
import { expect, onTestFinished, test, vi } from "vitest";
import { installServer } from "../../src/cli/mcp-install.ts";
import { askForChoices } from "../../src/cli/mcp-questions.ts";
import { loadSettings } from "../../src/kernel/settings.ts";
import { clients } from "../../src/mcp/install/clients.ts";
import { install } from "../../src/mcp/install/install.ts";
import { almanac } from "../support/cli.ts";
import { refused, scratchFolder } from "../support/store.ts";
import { connect, eventually, lookUp, shop, trainingSet } from "./support.ts";

/** A home folder of the test's own, for this process and those that it starts. */
function newHome() {
  const home = scratchFolder();
  for (const name of ["HOME", "USERPROFILE"]) vi.stubEnv(name, home);
  for (const name of ["XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "APPDATA", "LOCALAPPDATA"]) vi.stubEnv(name, "");
  onTestFinished(() => vi.unstubAllEnvs());
  const write = (name, content) => {
    mkdirSync(dirname(join(home, name)), { recursive: true });
    writeFileSync(join(home, name), content);
    return join(home, name);
  };
  const add = (client, { store = join(home, "shop.duckdb"), trinoPostgres, ...request } = {}) => {
    const settings = loadSettings({ given: { store, trinoPostgres, access: "read" } });
    return install({ client, name: "almanac", settings, named: [], dryRun: false, ...request });
  };
  return { home, write, add };
}

const textOf = (file) => readFileSync(file, "utf8");

test("the entry starts the server from anywhere, and a refusal's command raises its level", async () => {
  const { home } = newHome();
  const { folder, path, write } = await shop();
  write("almanac.json", '{ "store": "shop.duckdb", "access": "admin" }');
  const file = join(home, ".cursor", "mcp.json");
  const started = async () => {
    const { command, args, env } = JSON.parse(textOf(file)).mcpServers.shop;
    expect([command, ...args.slice(0, 2)]).toEqual([process.execPath, resolve("dist", "cli.js"), "mcp"]);
    return connect(args.slice(2), { env: { ...env, PATH: "" } });
  };
  const { stdout, stderr } = await almanac(["mcp", "install", "cursor", "--name", "shop"], { cwd: folder });
  expect(stdout + stderr).toContain(`Added the server "shop" in ${file}`);

  const reader = await started();
  expect((await reader.answer("feature_get", lookUp)).rows[0].total_spend).toBe(7);
  const { next } = (await reader.call("dataset_join", { ...trainingSet, out: "train.csv" })).structuredContent;
  const [, command] = /cli\.js (mcp install .*)$/.exec(next);
  expect(command).toContain(`--store ${path} --access write`);
  expect((await almanac(command.split(" "), { cwd: home })).stdout).toContain("Replaced");
  await (await started()).answer("dataset_join", { ...trainingSet, out: "train.csv" });
  expect(existsSync(join(folder, "train.csv"))).toBe(true);
});

test("each client's file is where that client looks, on each system", () => {
  const { home } = newHome();
  const fileOf = (client, platform, env = {}) =>
    clients[client].userFile({ platform, home, env }).slice(home.length + 1);
  expect(fileOf("claude-desktop", "darwin")).toBe("Library/Application Support/Claude/claude_desktop_config.json");
  expect(fileOf("claude-desktop", "win32")).toBe("AppData/Roaming/Claude/claude_desktop_config.json");
  expect(fileOf("vscode", "win32", { APPDATA: join(home, "roam") })).toBe("roam/Code/User/mcp.json");
  expect(fileOf("vscode", "linux")).toBe(".config/Code/User/mcp.json");
  expect(fileOf("claude-code", "darwin")).toBe(".claude.json");
  expect(fileOf("claude-code", "linux", { CLAUDE_CONFIG_DIR: join(home, "work") })).toBe("work/.claude.json");
  const packaged = "AppData/Local/Packages/Claude_abc/LocalCache/Roaming/Claude";
  mkdirSync(join(home, packaged), { recursive: true });
  expect(fileOf("claude-desktop", "win32")).toBe(`${packaged}/claude_desktop_config.json`);
});

test("the rest of a file is kept: comments, layout, other servers, the entry's own fields, a link and its mode", async () => {
  const { home, write, add } = newHome();
  const before = [
    "\uFEFF// Mine",
    "{",
    '\t"inputs": [1,  2], /* odd */',
    '\t"servers": {',
    "\t\t// The first",
    '\t\t"almanac": {',
    '\t\t\t"env": {',
    '\t\t\t\t"KEEP": "1"',
    "\t\t\t}",
    "\t\t},",
    '\t\t"other": {"url": "x"},',
  ];
  const real = write("dotfiles/mcp.json", [...before, "\t}", "}"].join("\r\n"));
  chmodSync(real, 0o664);
  mkdirSync(join(home, ".vscode"));
  symlinkSync(real, join(home, ".vscode", "mcp.json"));

  const { file, args } = await add("vscode", { project: home });
  const text = textOf(file);
  expect(text.startsWith(before.slice(0, 6).join("\r\n"))).toBe(true);
  expect(text).toContain('\t\t"other": {"url": "x"},\r\n');
  expect(text).not.toMatch(/[^\r]\n/);
  expect(parse(text.slice(1)).servers.almanac).toMatchObject({
    type: "stdio",
    args,
    env: { KEEP: "1", UV_THREADPOOL_SIZE: "32" },
  });
  expect([lstatSync(file).isSymbolicLink(), statSync(real).mode & 0o777]).toEqual([true, 0o664]);
  expect(readdirSync(join(home, "dotfiles"))).toEqual(["mcp.json"]);
  await add("vscode", { project: home });
  expect(textOf(file)).toBe(text);
});

test.for(["", "// Nothing yet", "{}", '{"mcpServers": {}}'])(
  "a file that holds %j gains the server",
  async (content) => {
    const { write, add } = newHome();
    const file = write(".claude.json", content);
    await add("claude-code", { dryRun: true });
    expect(textOf(file)).toBe(content);
    await add("claude-code");
    expect(parse(textOf(file)).mcpServers.almanac.command).toBe(process.execPath);
    expect(textOf(file).includes("//")).toBe(content.includes("//"));
  },
);

test.for([
  ['{\n  "mcpServers": {\n    "a": {} "b": {}\n  }\n}', "line 3: comma expected"],
  ["[]", "it is not an object"],
  ['{"mcpServers": null}', '"mcpServers" is not an object'],
  ['{"mcpServers": {}, "mcpServers": {}}', "one key twice"],
  [Buffer.from("\uFEFF{}", "utf16le"), "not UTF-8"],
])("a broken file is refused and left alone (%#)", async ([content, fault]) => {
  const { write, add } = newHome();
  const file = write(".cursor/mcp.json", content);
  await refused(add("cursor"), "INVALID_FILE", file, fault);
  expect(readFileSync(file)).toEqual(Buffer.from(content));
});

test.for([
  ["postgres://ann:s3cr%40t@db.example/shop?schema=fs", "postgres://ann@db.example/shop?schema=fs"],
  ["postgresql://db.example/shop?user=ann&password=s3cr%40t", "postgresql://db.example/shop?user=ann"],
])("the password of %s is never in a project's file, an argument or the report", async ([store, bare]) => {
  const { home, add } = newHome();
  for (const client of ["claude-code", "cursor", "vscode"]) {
    const report = await add(client, { store, project: home });
    expect(textOf(report.file) + JSON.stringify(report)).not.toContain("s3cr");
    expect(textOf(report.file)).toMatch(/"PGPASSWORD": "\$\{(env:)?PGPASSWORD\}"/);
  }

  const report = await add("claude-desktop", { store });
  const entry = () => JSON.parse(textOf(report.file)).mcpServers.almanac;
  expect(JSON.stringify(report)).not.toContain("s3cr");
  expect(entry()).toMatchObject({ args: expect.arrayContaining([bare]), env: { PGPASSWORD: "s3cr@t" } });
  expect(statSync(report.file).mode & 0o777).toBe(0o600);
  await add("claude-desktop", { store: bare });
  expect(entry().env.PGPASSWORD).toBe("s3cr@t");
  await add("claude-desktop", { store: "postgres://ann@other.example/shop" });
  expect(entry().env.PGPASSWORD).toBeUndefined();
});

test("a store on Trino gets its catalog's database, as a secret", async () => {
  const { home, add } = newHome();
  const settings = { store: "trino://ann@lake.example/ice/shop", trinoPostgres: "postgres://ann:s3cr@db.example/a" };
  const shared = await add("cursor", { ...settings, project: home });
  expect(textOf(shared.file) + JSON.stringify(shared)).not.toContain("s3cr");
  const { file } = await add("claude-desktop", settings);
  expect(JSON.parse(textOf(file)).mcpServers.almanac.env.ALMANAC_TRINO_POSTGRES).toBe(settings.trinoPostgres);
  expect(statSync(file).mode & 0o777).toBe(0o600);
});

test("a missing client, store or folder is refused, and nothing is written", async () => {
  const { home, write } = newHome();
  const store = write("shop.duckdb", "");
  const run = (flags, given) =>
    installServer({
      sources: { given: { store, ...given } },
      flags: new Map(Object.entries(flags).map(([name, value]) => [name, [value]])),
      json: true,
    });
  await refused(run({}), "INVALID_INPUT", '"claude-desktop"');
  await refused(run({ client: "vs-code" }), "INVALID_INPUT", 'Did you mean "vscode"');
  await refused(run({ client: "claude-desktop", project: home }), "INVALID_INPUT", "--project");
  await refused(run({ client: "cursor" }, { store: join(home, "none.duckdb") }), "STORE_NOT_FOUND");
  await refused(run({ client: "cursor" }, { folders: join(home, "none") }), "FILE_NOT_FOUND");
  expect(readdirSync(home)).toEqual(["shop.duckdb"]);
});

test("at a terminal it asks for the client, the level and the folders, and Ctrl-C cancels", async () => {
  const [suggested, typed] = [scratchFolder(), scratchFolder()];
  const converse = async (made, ...turns) => {
    const [input, output] = [new PassThrough(), new PassThrough({ encoding: "utf8" })];
    let screen = "";
    output.on("data", (text) => {
      screen += text;
    });
    const typing = async () => {
      for (const [question, keys] of turns) {
        await eventually(() => screen.includes(question));
        input.write(keys);
      }
    };
    return (await Promise.all([askForChoices(made, [suggested], { input, output }), typing()]))[0];
  };
  const DOWN = "\x1b[B";
  expect(
    await converse({}, ["Which client", `${DOWN}\r`], ["its model", `${DOWN}\r`], ["folders", `${typed}\r`]),
  ).toEqual({
    client: "claude-code",
    access: "write",
    folders: [typed],
  });
  const defaults = await converse({ client: "cursor" }, ["its model", "\r"], ["folders", "\r"]);
  expect(defaults).toEqual({ client: "cursor", access: "read", folders: [suggested] });
  await refused(converse({}, ["Which client", "\x03"]), "CANCELLED");
});
