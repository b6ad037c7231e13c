import { chmodSync, existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { operations } from "../../src/app.ts";
import { openStore } from "../../src/index.ts";
import { scratchFolder } from "../support/store.ts";
import { clientOf, connect, contentsOf, expectFailure, lookUp, serve, shop, trainingSet } from "./support.ts";

test("by default a write is refused, with the command that starts the same server at the level needed", async () => {
  const { args, folder, path } = await shop();
  const { call, operation } = await connect([...args, "--tool-sets", "calendar"]);
  const refusal = await call("dataset_join", { ...trainingSet, out: "train.csv" });
  expectFailure(refusal, "ACCESS_DENIED");
  const [, flags] = /cli\.js mcp (.*)$/.exec(refusal.structuredContent.next);
  expect(flags).toBe(`--store ${path} --access write --tool-sets calendar`);
  const removal = await operation("process.remove", { name: "spend", confirm: true });
  expect(removal.content[0].text).toContain(`--store ${path} --access admin`);

  const raised = await connect(flags.split(" "));
  expect((await raised.answer("dataset_join", { ...trainingSet, out: "train.csv" })).out).toBe(
    join(folder, "train.csv"),
  );
});

test("over HTTP a refusal says whether the server or the token holds the level down", async () => {
  const { as } = await serve(await shop(), { access: "write" });
  const { call, operation } = await as({ access: "read", user: "ann" });
  const { next, error } = (await call("process_run")).structuredContent;
  expect(next).toContain("token");
  expect(error.message).not.toContain("--access");
  const removal = await operation("process.remove", { name: "spend", confirm: true });
  expect(removal.structuredContent.next).toContain("almanac serve --access admin");
});

test("what sets up the user's machine cannot be listed, found or called, even at admin", async () => {
  const made = await shop();
  const { call, operation, answer, tools } = await clientOf(made, { access: "admin", toolSets: "all" });
  const names = operations.filter(({ terminalOnly }) => terminalOnly).map(({ name }) => name);
  expect(names).toEqual(expect.arrayContaining(["init", "demo", "skill.install", "skill.export"]));
  const listed = (await tools()).map(({ name }) => name);
  const found = Object.values((await answer("operation_find")).names).flat();
  for (const name of [...names, "mcp.install"]) {
    expect([...listed, ...found].filter((other) => other.replace("_", ".") === name)).toEqual([]);
    expectFailure(await operation(name, {}), "UNKNOWN_OPERATION");
    await expect(call(name.replace(".", "_"))).rejects.toThrow("no tool");
  }
});

test.each(["read", "admin"])("SQL that writes is refused at the level %s", async (access) => {
  const { path, folder } = await shop();
  const before = contentsOf(folder);
  const { call, answer } = await clientOf({ path }, { access });
  for (const sql of [
    "with gone as (delete from sales returning *) select * from gone",
    "select 1; drop table sales",
    `copy sales to '${join(folder, "copy.csv")}'`,
  ]) {
    expectFailure(await call("sql_query", { sql }), "SQL_NOT_ALLOWED");
  }
  const { rows } = await answer("sql_query", { sql: "select 'delete me' as note, count(*) as n from sales" });
  expect(rows).toEqual([{ note: "delete me", n: 3 }]);
  expect(contentsOf(folder)).toEqual(before);
});

test("paths outside the store's folder are refused, through a link too", async () => {
  const { args, folder } = await shop();
  const outside = scratchFolder();
  const secret = join(outside, "secret.csv");
  writeFileSync(secret, "customer,ts\n1,2025-03-06\n");
  symlinkSync(secret, join(folder, "link.csv"));
  symlinkSync(outside, join(folder, "door"));
  const { call } = await connect([...args, "--access", "write"], { cwd: outside });

  for (const path of [secret, `../${outside.split("/").at(-1)}/secret.csv`, "link.csv", "door/*.csv", "l*k.csv"]) {
    expectFailure(await call("source_load", { name: "stolen", files: [path] }), "PATH_DENIED", "--folders");
    expectFailure(await call("dataset_join", { ...trainingSet, spine: path }), "PATH_DENIED");
  }
  for (const out of [join(outside, "train.csv"), "door/new/train.csv", "link.csv"]) {
    expectFailure(await call("dataset_join", { ...trainingSet, out }), "PATH_DENIED");
  }
  // A link to a file that is not there yet is replaced, not written through.
  symlinkSync(join(outside, "later.csv"), join(folder, "dangling.csv"));
  symlinkSync(join(outside, "later.json"), join(folder, "dangling.csv.receipt.json"));
  await call("dataset_join", { ...trainingSet, out: "dangling.csv" });
  expectFailure(await call("sql_query", { sql: `select * from read_csv('${secret}')` }), "SQL_NOT_ALLOWED");
  expect(readdirSync(outside)).toEqual(["secret.csv"]);
});

test("with folders given, relative paths start from the first, and the store's own is closed", async () => {
  const { args, folder } = await shop();
  const given = scratchFolder();
  writeFileSync(join(given, "mine.csv"), "customer,ts\n1,2025-03-06\n");
  const { call, answer } = await connect([...args, "--access", "write", "--folders", given], { cwd: folder });
  const { out } = await answer("dataset_join", { ...trainingSet, spine: "mine.csv", out: "train.csv" });
  expect(out).toBe(join(given, "train.csv"));
  expectFailure(await call("dataset_join", { ...trainingSet, spine: join(folder, "labels.csv") }), "PATH_DENIED");
});

test("a store named in a config file is found from an unrelated, read-only working folder", async () => {
  const { write } = await shop();
  const config = write("settings/almanac.json", JSON.stringify({ store: "../shop.duckdb" }));
  const cwd = scratchFolder();
  chmodSync(cwd, 0o555);
  const { answer } = await connect(["--config", config], { cwd });
  expect((await answer("feature_get", lookUp)).rows).toEqual([{ customer: 1, total_spend: 7 }]);
  expect((await answer("dataset_join", trainingSet)).rowCount).toBe(2);
  expect(readdirSync(cwd)).toEqual([]);
});

test("a missing store is an error on each call, with its full path, and no file is made", async () => {
  const folder = scratchFolder();
  const config = join(folder, "almanac.json");
  const path = join(folder, "data", "shop.duckdb");
  writeFileSync(config, JSON.stringify({ store: "data/shop.duckdb", access: "admin" }));
  const { call, answer } = await connect(["--config", config]);
  expectFailure(await call("feature_get", lookUp), "STORE_NOT_FOUND", path);
  expectFailure(await call("process_run"), "STORE_NOT_FOUND", path);
  await expect(call("init")).rejects.toThrow('no tool "init"');
  expect(existsSync(join(folder, "data"))).toBe(false);

  await (await openStore({ path, create: true })).close();
  expect(await answer("info")).toMatchObject({ location: path, sources: 0 });
});

test("a model replaces its own training set, but no other file unless it says so", async () => {
  const made = await shop();
  const { call, answer } = await clientOf(made, { access: "write" });
  const raw = made.write("raw.csv", "mine\n");
  for (const [tool, input] of Object.entries({ dataset_join: trainingSet, docs_export: {} })) {
    expectFailure(await call(tool, { ...input, out: "raw.csv" }), "ALREADY_EXISTS", "ifExists");
  }
  expect(readFileSync(raw, "utf8")).toBe("mine\n");
  await answer("dataset_join", { ...trainingSet, out: "raw.csv", ifExists: "replace" });
  expect(await answer("dataset_join", { ...trainingSet, out: "raw.csv" })).toMatchObject({ rowCount: 2 });
  const reader = await (await serve(made, { access: "write" })).as({ access: "read" });
  expect(await reader.answer("info")).toMatchObject({ access: "read" });
});
