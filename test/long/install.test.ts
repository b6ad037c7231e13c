// These install what is committed at HEAD, from a clone: changes in the working tree play no part.
import { execFile } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, realpathSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { expect, test } from "vitest";
import { scratchFolder } from "../support/store.ts";

const CONSUMER = `
import { AlmanacError, openStore, type Store } from "almanac-store";

const store: Store = await openStore({ path: "almanac-demo/shop.duckdb" });
const { rows } = await store.feature.get({ features: ["orders_30d"], keys: [{ customer_id: -1 }] });
// @ts-expect-error: "keys" is required. Were the types lost, this line would compile and the check would fail.
const failure: unknown = await store.feature.get({ features: ["orders_30d"] }).catch((error: unknown) => error);
await store.close();
console.log(JSON.stringify({ rows, code: failure instanceof AlmanacError && failure.code }));
`;

/** Without what `npm test` adds: this project's own binaries and its npm variables would hide a broken package. */
function userEnvironment() {
  const kept = Object.entries(process.env).filter(([name]) =>
    /^(?!npm_(package|lifecycle|config_(local_)?prefix)|ALMANAC_|NODE_ENV|GIT_)/.test(name),
  );
  const PATH = process.env.PATH.replaceAll(/[^:]*node_modules[^:]*:/g, "");
  return { ...Object.fromEntries(kept), PATH, npm_config_audit: "false", npm_config_fund: "false" };
}

/** Gives standard output; a failure shows both outputs. */
async function run(cwd, command, ...args) {
  const { stdout } = await promisify(execFile)(command, args, { cwd, env: userEnvironment() }).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  return stdout;
}

async function freshClone() {
  const clone = join(realpathSync(scratchFolder()), "almanac");
  await run(".", "git", "clone", "--quiet", ".", clone);
  return clone;
}

/** The demo ends with Claude Desktop's configuration, which must start a working server from any folder. */
async function expectWorkingDemo(stdout, cwd, packageFolder) {
  expect(stdout).toContain("Revenue from the customer's paid orders");
  expect(existsSync(join(cwd, "almanac-demo", "train.parquet"))).toBe(true);
  const server = JSON.parse(stdout.slice(stdout.lastIndexOf("\n{\n"))).mcpServers.almanac;
  expect(server.args[0]).toBe(join(packageFolder, "dist", "cli.js"));
  const client = new Client({ name: "install-test", version: "1" });
  await client.connect(new StdioClientTransport({ ...server, cwd: scratchFolder() }));
  try {
    const found = await client.callTool({ name: "search", arguments: { query: "revenue" } });
    expect(JSON.stringify(found.content)).toContain("spend_30d");
  } finally {
    await client.close();
  }
}

async function expectInstalls(specifier) {
  const project = join(realpathSync(scratchFolder()), "my project");
  mkdirSync(project);
  writeFileSync(join(project, "package.json"), JSON.stringify({ private: true, type: "module" }));
  await run(project, "npm", "install", specifier);
  const demo = await run(project, "npx", "--no", "almanac", "demo");
  await expectWorkingDemo(demo, project, join(project, "node_modules", "almanac-store"));
  await run(project, "npx", "--no", "almanac", "skill", "install");
  expect(readdirSync(join(project, ".claude", "skills"))).toEqual(readdirSync("skills"));

  // No `@types/node`: a newcomer's project has none, so the package's types must not need it.
  const compilerOptions = { strict: true, module: "nodenext", target: "es2023", types: [] };
  writeFileSync(join(project, "tsconfig.json"), JSON.stringify({ compilerOptions, files: ["consumer.ts"] }));
  writeFileSync(join(project, "consumer.ts"), CONSUMER);
  await run(project, resolve("node_modules", ".bin", "tsc"));
  expect(JSON.parse(await run(project, process.execPath, "consumer.js"))).toEqual({
    rows: [{ customer_id: -1, orders_30d: 0 }],
    code: "INVALID_INPUT",
  });
}

test("installed from a tarball, it runs the demo and serves a TypeScript program", async () => {
  const clone = await freshClone();
  await run(clone, "npm", "ci", "--ignore-scripts");
  await run(clone, "npm", "pack");
  const tarball = readdirSync(clone).find((name) => name.endsWith(".tgz"));
  await expectInstalls(join(clone, tarball));
});

test("installed from a git URL, it builds itself and does the same", async () => {
  await expectInstalls(`git+${pathToFileURL(await freshClone()).href}`);
});

test("npm start works in a fresh clone, and leaves it clean", async () => {
  const clone = await freshClone();
  await expectWorkingDemo(await run(clone, "npm", "start"), clone, clone);
  expect(await run(clone, "npx", "--no", "almanac", "info", "--store", "almanac-demo/shop.duckdb")).toContain("runs");
  expect(await run(clone, "git", "status", "--porcelain")).toBe("");
});
