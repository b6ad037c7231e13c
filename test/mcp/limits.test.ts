import { chmodSync, existsSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { operations } from "../../src/app.ts";
import { openStore } from "../../src/index.ts";
import { scratchFolder } from "../support/store.ts";
import { connect, expectFailure, lookUp, shop, trainingSet } from "./support.ts";

/** Every file and folder with its content, but for the store's working state, which reads may write. */
function contentsOf(folder) {
  const names = readdirSync(folder, { recursive: true }).filter((name) => !name.startsWith("shop.duckdb.state"));
  const content = (path) => (statSync(path).isFile() ? readFileSync(path, "base64") : "folder");
  return Object.fromEntries(names.map((name) => [name, content(join(folder, name))]));
}

test("by default no call changes the store or writes a file", async () => {
  const { args, folder } = await shop();
  const before = contentsOf(folder);
  const { call, answer, tools } = await connect(args);
  const listed = (await tools()).map(({ name }) => name);

  for (const operation of operations.filter(({ terminalOnly }) => !terminalOnly)) {
    const { name, examples, effect, input } = operation;
    const tool = name.replaceAll(".", "_");
    for (const example of examples) {
      const result = await call(tool, example);
      const previews = operation.effectOf?.(input.parse(example)) === "read";
      if (!listed.includes(tool) && !previews) expectFailure(result, "ACCESS_DENIED", `--access ${effect}`);
    }
  }
  expectFailure(await call("dataset_join", { ...trainingSet, out: "new/train.csv" }), "ACCESS_DENIED");
  expectFailure(await call("dataset_join", { ...trainingSet, into: "train" }), "ACCESS_DENIED");
  expect((await answer("dataset_join", trainingSet)).rows.map((row) => row.total_spend)).toEqual([5, 7]);
  expect(contentsOf(folder)).toEqual(before);
});

test.each(["read", "admin"])("SQL that writes is refused at the level %s", async (access) => {
  const { args, folder } = await shop();
  const before = contentsOf(folder);
  const { call, answer } = await connect([...args, "--access", access]);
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
