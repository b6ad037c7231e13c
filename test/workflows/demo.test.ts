import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { generateShop } from "../../src/workflows/demo/shop.ts";
import { almanac, binary } from "../support/cli.ts";
import { duckdb, newStore, refused, scratchFolder } from "../support/store.ts";

/** Runs a line as a user would paste it, with `almanac` as this build and `claude` printing its arguments. */
function paste(line, cwd) {
  const functions = `almanac() { "$NODE" "$CLI" "$@"; }; claude() { printf '%s\\n' "$@"; }`;
  const env = { ...process.env, NODE: process.execPath, CLI: binary };
  return execFileSync("sh", ["-c", `${functions}; ${line}`], { cwd, env, encoding: "utf8" });
}

/** Without what differs from one time to the next. */
const settled = ({ asOf: _asOf, thread: _thread, runs: _runs, receipt, ...rest }) => ({
  ...rest,
  rows: receipt?.result,
});

test("it runs in an empty folder, and makes nothing outside its own", async () => {
  const cwd = scratchFolder();
  const { code, stdout, stderr } = await almanac(["demo"], { cwd, env: { ALMANAC_DOMAIN: "elsewhere" } });
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  expect(stdout).toContain("$ almanac apply almanac-demo/definitions --confirm --store almanac-demo/shop.duckdb");
  expect(stdout).toContain("Revenue from the customer's paid orders");
  expect(stdout).toContain("claude mcp add almanac -- ");
  expect(readdirSync(cwd)).toEqual(["almanac-demo"]);
  expect(paste("git init -q && git status --porcelain", cwd)).toBe("");

  // Runs are on Mondays, so each label's features are those of the orders before its week.
  const folder = join(cwd, "almanac-demo");
  const checked = await duckdb(`
    select count(*)::integer as labels, count(*) filter (spend_30d > 0)::integer as spenders,
      count(*) filter (spend_30d is distinct from (
        select coalesce(sum(amount::decimal(10, 2)), 0) from '${folder}/orders/*.csv' as o
        where o.customer_id = t.customer_id and status = 'paid' and timezone('UTC', ordered_at) < monday
          and timezone('UTC', ordered_at) >= monday - interval 30 days))::integer as wrong
    from (select *, date_trunc('week', make_timestamp(epoch_us(ts))) as monday from '${folder}/train.parquet') as t`);
  expect(checked).toMatchObject([{ labels: 1200, wrong: 0 }]);
  expect(checked[0].spenders).toBeGreaterThan(600);
});

test("the commands that it shows do what it did, in a folder whose name needs quotes", async () => {
  const cwd = scratchFolder();
  const dir = `it's a "demo" $HOME [1]`;
  const { steps, store, claude } = JSON.parse((await almanac(["demo", dir, "--json"], { cwd })).stdout);
  const args = [resolve("dist", "cli.js"), "mcp", "--store", store];
  expect(claude.desktop).toEqual({ mcpServers: { almanac: { command: process.execPath, args } } });
  expect(paste(claude.code, cwd).split("\n")).toEqual(["mcp", "add", "almanac", "--", process.execPath, ...args, ""]);

  rmSync(store);
  for (const { command, result } of steps) {
    expect(settled(JSON.parse(paste(`${command} --json`, cwd)))).toEqual(settled(result));
  }
});

test("a second run computes nothing again, and keeps what the user wrote", async () => {
  const { store, folder: cwd, write } = await newStore();
  const resultOf = ({ steps }, name) => steps.findLast(({ operation }) => operation === name).result;
  const first = await store.demo({}, { cwd });
  const second = await store.demo({}, { cwd });
  expect(resultOf(second, "process.backfill")).toMatchObject({ computed: 0 });
  expect(settled(resultOf(second, "dataset.join"))).toEqual(settled(resultOf(first, "dataset.join")));
  expect(second.warnings).toEqual([]);

  const edited = readFileSync("examples/shop/spend.sql", "utf8").replace("in euros", "in yen");
  const own = { "definitions/spend.sql": edited, "train.parquet": "mine", "notes.txt": "mine too" };
  for (const [name, text] of Object.entries(own)) write(join("almanac-demo", name), text);
  const third = await store.demo({}, { cwd });
  for (const [name, text] of Object.entries(own)) expect(readFileSync(join(third.folder, name), "utf8")).toBe(text);
  expect(third.warnings).toEqual([expect.stringContaining("spend.sql has been changed")]);
  expect(resultOf(third, "ask").answer).toContain("in yen");
  expect(resultOf(third, "dataset.join").out).toBe(join(third.folder, "train-2.parquet"));
  expect(await store.info()).toMatchObject({ sources: 0, processes: 0 });
});

test("it refuses a place that is someone else's, or that it may not write to", async () => {
  const cwd = scratchFolder();
  const { store } = await newStore({ folders: [cwd] });
  mkdirSync(join(cwd, "almanac-demo"));
  writeFileSync(join(cwd, "almanac-demo", "labels.csv"), "mine");
  await refused(store.demo({}, { cwd }), "ALREADY_EXISTS", "holds files");
  await refused(store.demo({ dir: "almanac-demo/labels.csv" }, { cwd }), "ALREADY_EXISTS", "is a file");
  expect(readdirSync(join(cwd, "almanac-demo"))).toEqual(["labels.csv"]);
  await refused(store.demo({ dir: scratchFolder() }), "PATH_DENIED");
  await refused(store.demo({ dir: "new" }, { cwd, access: "read" }), "ACCESS_DENIED");
  expect(existsSync(join(cwd, "new"))).toBe(false);
});

test("the shop is the same every time", () => {
  expect(generateShop()).toEqual(generateShop());
});
