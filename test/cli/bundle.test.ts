import { readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { binary, libraryEntry, startNode } from "../support/cli.ts";
import { scratchFolder } from "../support/store.ts";

/** The text of a file of the bundle, and of all that it loads before it runs. */
function loadedWith(file, seen = new Set()) {
  if (seen.has(file)) return "";
  seen.add(file);
  const text = readFileSync(file, "utf8");
  const imports = [...text.matchAll(/^(?:import|\} from|import .* from) "(\.[^"]+)";$/gm)];
  return text + imports.map(([, path]) => loadedWith(join(dirname(file), path), seen)).join("");
}

/** esbuild heads each module's code with its path. */
function packagesLoadedWith(file) {
  const names = [...loadedWith(file).matchAll(/^\/\/ .*node_modules\/((?:@[^/]+\/)?[^/]+)/gm)].map(([, name]) => name);
  return [...new Set(names)].sort((a, b) => a.localeCompare(b));
}

test("help loads no operation, and the library no heavy package", () => {
  expect(packagesLoadedWith(binary)).toEqual(["commander", "fastest-levenshtein"]);
  expect(loadedWith(binary)).not.toContain("// src/core/");
  expect(packagesLoadedWith(libraryEntry)).toEqual(["fastest-levenshtein", "jsonc-parser", "zod"]);
});

test("the library starts from few files", () => {
  const files = new Set();
  loadedWith(libraryEntry, files);
  expect(files.size).toBeGreaterThan(1);
  expect(files.size).toBeLessThan(40);
});

test("the MCP server lists its tools without loading an operation", () => {
  const chunks = join(dirname(binary), "chunks");
  const files = readdirSync(chunks).map((name) => join(chunks, name));
  const server = loadedWith(files.find((file) => readFileSync(file, "utf8").includes("// src/mcp/stdio.ts")));
  expect(server).not.toContain("// src/core/");
  expect(server).not.toMatch(/^\/\/ .*ajv/m);
});

test("the binary is executable", () => {
  expect(readFileSync(binary, "utf8")).toMatch(/^#!\/usr\/bin\/env node\n/);
  expect(statSync(binary).mode & 0o111).toBe(0o111);
});

test("the bundled library opens a store", async () => {
  const script = `const { openStore } = await import(${JSON.stringify(pathToFileURL(libraryEntry))});
    const store = await openStore({ path: "shop.duckdb", create: true });
    console.log(JSON.stringify((await store.sql.query({ sql: "select 1 as n" })).rows));
    await store.close();`;
  const { done } = startNode(["--input-type=module", "-e", script], { cwd: scratchFolder() });
  expect(await done).toMatchObject({ code: 0, stdout: '[{"n":1}]\n' });
});

test("the licences of bundled packages ship with them", () => {
  const notices = readFileSync(join(dirname(binary), "THIRD-PARTY-NOTICES.txt"), "utf8");
  for (const name of ["zod", "commander", "@duckdb/node-api"]) {
    expect(notices).toContain(readFileSync(`node_modules/${name}/LICENSE`, "utf8").trim());
  }
});

test("the native bindings are those that the bundled DuckDB API was made for", () => {
  const bindingsOf = (folder) =>
    JSON.parse(readFileSync(join(folder, "package.json"), "utf8")).dependencies["@duckdb/node-bindings"];
  expect(bindingsOf(".")).toBe(bindingsOf("node_modules/@duckdb/node-api"));
});
