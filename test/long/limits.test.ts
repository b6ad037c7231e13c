import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { DuckDBInstance } from "@duckdb/node-api";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { operations } from "../../src/app.ts";
import { ALIAS_TERM_LIMIT } from "../../src/core/engines/duckdb/aliases.ts";
import { readRows } from "../../src/core/engines/duckdb/rows.ts";
import { MOST_STEPS } from "../../src/core/engines/plans/plan.ts";
import { RESULT_BYTES, VALUE_BYTES } from "../../src/core/engines/result-size.ts";
import { MOST_INSTANTS } from "../../src/core/labels/input.ts";
import { FEATURE_LIMIT } from "../../src/core/processes/compile.ts";
import { SQL_LENGTH_LIMIT } from "../../src/core/schemas.ts";
import * as binder from "../../src/core/sql/binder.ts";
import * as body from "../../src/http/body.ts";
import { settingsTable } from "../../src/kernel/settings-table.ts";
import { INSTANT_LIMIT } from "../../src/kernel/zones.ts";
import { binary, libraryEntry } from "../support/cli.ts";
import { byEngine, duckdb, engine, newStore } from "../support/store.ts";

/** The system kills a child that takes more CPU time than it is given, and denies it more than 3 GB. */
function startCapped(seconds, args, cwd) {
  const caps = `ulimit -t ${seconds} && ulimit -d 3000000 && exec "$@"`;
  const child = spawn("sh", ["-c", caps, "sh", process.execPath, "--max-old-space-size=768", ...args], { cwd });
  onTestFinished(() => void child.kill("SIGKILL"));
  return child;
}

/** Makes calls in one such child. Each case is an operation, its input, and what its outcome must match. */
async function expectCapped({ options, write, folder }, seconds, cases) {
  const plan = {
    options: { ...options, memoryLimit: "1GB", threads: 1 },
    calls: cases.map((each) => each.slice(0, 2)),
  };
  const script = resolve("test/support/capped-calls.mjs");
  const child = startCapped(seconds, [script, libraryEntry, write("plan.json", JSON.stringify(plan))], folder);
  const [printed, complaint] = await Promise.all([text(child.stdout), text(child.stderr)]);
  const outcomes = printed.split("\n").filter(Boolean).map(JSON.parse);
  const faults = cases.slice(0, outcomes.length + 1).flatMap(([operation, input, wanted], index) => {
    const { code = "The child died", message = complaint.slice(0, 600) } = outcomes[index] ?? {};
    const said = `${code}: ${message}`;
    return wanted.test(said) ? [] : [`${operation} ${JSON.stringify(input).slice(0, 130)} gave ${said}`];
  });
  expect(faults).toEqual([]);
}

const OK = /^ok/;
/** Two operations pass the refusal on under a code of their own. */
const refusal = ({ source }) => new RegExp(`^(LIMIT_EXCEEDED|REWRITE_REFUSED|SPINE_CHANGED): .*${source}`);
const many = (count, make, separator = ", ") => Array.from({ length: count }, (_, n) => make(n)).join(separator);
const fieldsOf = ({ input }) => z.toJSONSchema(input, { io: "input", unrepresentable: "any" }).properties;
const taking = (fits) => operations.filter((each) => fits(fieldsOf(each))).map(({ name }) => name);

const [at, PLAIN] = ["2025-03-05", "select k, max(v) as v from sales group by k"];
const steps = [{ columns: ["v"], apply: { kind: "scale" } }];
const labels = { population: "spend", label: "select k, 1 as y from sales group by k", horizon: "1 day" };

async function shop() {
  const made = await newStore();
  const { store, load, folder } = made;
  await load("sales", "k,v,ts\n1,3,2025-03-01\n2,5,2025-03-02\n", { time: "ts" });
  await store.process.define({ name: "spend", entity: ["k"], sql: PLAIN });
  await store.process.run({ at });
  await store.prep.fit({ name: "scaled", from: "sales", steps });
  await store.dataset.join({ spine: "sales", time: "ts", features: ["spend"], out: join(folder, "train.csv") });
  return made;
}

/** For each operation that takes SQL, a call with that SQL. */
const withSql = (sql) => ({
  "source.define": { name: "made", sql },
  "process.define": { name: "made", entity: ["k"], sql },
  "process.rewrite": { name: "spend", version: 1, sql },
  "dataset.spine": { ...labels, label: sql, at: [at], completeUpTo: "2025-04-01" },
  "dataset.peek": { spine: sql },
  "dataset.join": { spine: sql, time: "ts", features: ["spend"] },
  "dataset.reproduce": { receipt: "train.csv.receipt.json", spine: sql },
  "calendar.define": { name: "made", sql },
  "segments.define": { name: "made", sql },
  "prep.fit": { name: "made", from: sql, steps },
  "prep.transform": { name: "scaled", from: sql },
  "prep.sql": { name: "scaled", from: sql },
  "sql.query": { sql },
  "sql.explain": { sql },
  "sql.lineage": { sql },
  "sql.compare": { a: PLAIN, b: sql },
  "sql.try": { sql: PLAIN, candidate: sql },
  "sql.rewrites": { sql },
  "sql.complexity": { sql },
  "sql.optimize": { sql },
  "sql.simplify": { sql },
  "ingestion.define": { name: "sync", from: ".", tables: [{ target: "copy", files: "sales.csv" }], transform: sql },
});

/** One only counts words, and the other gives the refusal as its verdict. They too must be quick. */
const TOLERANT = ["sql.complexity", "sql.try"];
const onEvery = (sql, wanted, excused = []) =>
  Object.entries(withSql(sql)).map(([name, input]) => [name, input, excused.includes(name) ? OK : wanted]);

test("SQL that is too long or too deep is refused by every operation that takes SQL", async () => {
  const takers = taking((fields) => Object.values(fields).some(({ maxLength }) => maxLength === SQL_LENGTH_LIMIT));
  expect(Object.keys(withSql("")).toSorted()).toEqual(takers.toSorted());
  const deep = refusal(/nested too deeply\. Split/);
  await expectCapped(await shop(), 30, [
    ...onEvery(PLAIN.padEnd(SQL_LENGTH_LIMIT + 1), /^LIMIT_EXCEEDED: .*more than 500,000 characters\. Shorten it/),
    ...onEvery(`select k, ${"abs(".repeat(3000)}v${")".repeat(3000)} as v from sales`, deep, TOLERANT),
    ...[
      `select k, ${many(30_000, () => "v", "+")} as v from sales`,
      `select k, ${"not ".repeat(30_000)}true as v from sales`,
      `${"select * from (".repeat(5000)}${PLAIN}${") t".repeat(5000)}`,
    ].map((sql) => ["process.define", { name: "made", entity: ["k"], sql }, deep]),
    [
      "process.define",
      { name: "sum", entity: ["k"], sql: `select k, ${many(400, () => "v", "+")} as v from sales` },
      OK,
    ],
    ["sql.query", { sql: `select ${"abs(".repeat(50)}v${")".repeat(50)} as v from sales` }, OK],
  ]);
});

test("views, sources and aliases that multiply when written out are refused", async () => {
  const made = await shop();
  await made.outside(`create view v0 as select k, v, ts from sales;
    ${many(12, (n) => `create view v${n + 1} as select * from v${n} union all select * from v${n}`, ";")};
    create view long0 as select k, v, ts from sales where '${"x".repeat(200_000)}' <> cast(k as text)`);
  const longViews = many(30, () => "select * from long0", " union all ");
  const readsViews = ([name]) => name !== "ingestion.define";
  const aliases = `select k, v as a0, ${many(40, (n) => `a${n} + a${n} as a${n + 1}`)} from sales`;
  const doubled = many(25, (n) => `c${n + 1} as (select a.k, a.v + b.v as v from c${n} a join c${n} b on a.k = b.k)`);
  await expectCapped(made, 30, [
    ...onEvery(longViews, refusal(/more than 5,000,000 characters\. Read each/), [...TOLERANT, "sql.lineage"]).filter(
      readsViews,
    ),
    ["sql.query", { sql: "select * from v12" }, refusal(/more than 5000 times.*split the query/)],
    ["sql.lineage", { sql: "select * from v12" }, OK],
    ...byEngine({ duckdb: onEvery(aliases, refusal(/aliases.*WITH/), TOLERANT), postgres: [] }),
    [
      "process.define",
      { name: "doubled", entity: ["k"], sql: `with c0 as (${PLAIN}), ${doubled} select * from c25` },
      OK,
    ],
    ["lineage.impact", { name: "sales" }, OK],
    ["feature.show", { name: "doubled.v" }, OK],
  ]);
});

test("processes that each read the two before are walked once each", async () => {
  const made = await shop();
  const define = (name, sql) => ["process.define", { name, entity: ["k"], sql }, OK];
  const rungs = Array.from({ length: 30 }, (_, n) =>
    define(`p${n + 2}`, `select a.k, greatest(a.v, b.v) as v from p${n} a join p${n + 1} b on a.k = b.k`),
  );
  await expectCapped(made, 30, [
    define("p0", PLAIN),
    define("p1", PLAIN),
    ...rungs,
    ["process.plan", { names: ["p31"], at }, OK],
    ["lineage.show", { name: "p31.v" }, OK],
    ["lineage.impact", { name: "sales" }, OK],
    ["feature.show", { name: "p31.v" }, OK],
    ["source.remove", { name: "sales", cascade: true }, OK],
  ]);
});

test("too many steps, keys or rows are refused by every operation that takes them", async () => {
  const range = { from: "1900-01-01", to: "2025-01-01", every: "1 second" };
  const stepping = {
    "process.backfill": range,
    "process.plan": range,
    "dataset.spine": { ...labels, ...range },
    "calendar.define": { name: "made", ...range },
  };
  expect(Object.keys(stepping).toSorted()).toEqual(taking(({ from, every }) => from && every).toSorted());
  const steps = /^LIMIT_EXCEEDED: .*instants.* Use a/;
  const scheduled = { name: "often", entity: ["k"], sql: PLAIN, start: range.from, every: range.every };
  const keys = Array.from({ length: 1_000_001 }, () => ({}));
  await expectCapped(await shop(), 15, [
    ...Object.entries(stepping).map(([name, input]) => [name, input, name === "process.plan" ? OK : steps]),
    ["process.define", scheduled, OK],
    ["refresh", { names: ["often"] }, steps],
    ["feature.get", { features: ["spend"], keys }, /^LIMIT_EXCEEDED: .*more than 1,000,000 items\. Give fewer/],
    ...taking(({ limit }) => limit).map((name) => [name, { limit: 1_000_001 }, /^(INVALID_INPUT|LIMIT_EX).*"limit"/]),
  ]);
});

test("a result of too many bytes is refused, whatever holds them, and the store goes on", async () => {
  const tooLarge = /^LIMIT_EXCEEDED: The result is over 400 MB.* Ask for fewer/;
  const wide = "select 1 as k, 2 as v, repeat('x', 1000000) as note from generate_series(1, 410) as s (n)";
  const query = (select) => ["sql.query", { sql: `select ${select}`, limit: 1_000_000 }, tooLarge];
  await expectCapped(await shop(), 20, [
    ...byEngine({
      duckdb: [
        query("repeat('x', 401000000)"),
        query("list_resize([true], 100000, true) from range(510)"),
        query(`${many(60, () => "true")} from range(1000000)`),
      ],
      postgres: [query("array_fill(true, array[100000]) from generate_series(1, 510) as s (n)")],
    }),
    ["dataset.peek", { spine: wide, limit: 1000 }, tooLarge],
    ["feature.get", { features: ["spend"], keys: [{ k: 1 }] }, OK],
  ]);
});

test.runIf(engine === "duckdb")(
  "text counts wherever it is in a value, but not in rows that are left out",
  async () => {
    const instance = await DuckDBInstance.create();
    onTestFinished(() => instance.closeSync());
    const connection = await instance.connect();
    const long = "case when n % 2 = 0 then repeat('x', 100 + n) end";
    const values = {
      [long]: 1,
      [`(${long})::blob`]: 1,
      [`{'a': [{'b': ${long}}]}`]: 4,
      [`map {'': ${long}}`]: 3,
      [`[${long}, null]::varchar[2]`]: 3,
      [`union_value(a := ${long})`]: 2,
    };
    for (const [value, parts] of Object.entries(values)) {
      let counted = 0;
      const result = await connection.stream(`select ${value} from range(9) as s (n)`);
      await readRows(result, 4, { add: (bytes) => (counted += bytes) });
      expect([value, counted]).toEqual([value, 100 + 102 + 4 * parts * 8]);
    }
  },
);

test.runIf(engine === "duckdb")("the server refuses a body past each limit, and goes on", async () => {
  const { path, folder } = await shop();
  const flags = ["--store", path, "--port", "0", "--body-limit", "30MB", "--upload-limit", "50MB"];
  const server = startCapped(20, [binary, "serve", ...flags], folder);
  let [said, url] = ["", undefined];
  server.stderr.on("data", (piece) => server.stdout.emit("data", piece));
  while (!url) {
    said += (await once(server.stdout, "data")).join("");
    url = /http:\/\/127\.0\.0\.1:\d+/.exec(said)?.[0];
  }
  const post = async (route, type, body) => {
    const response = await fetch(`${String(url)}/api/${route}`, {
      method: "POST",
      headers: { "content-type": type },
      body,
    });
    return `${response.status} ${(await response.json()).error?.message ?? ""}`;
  };
  const json = (body) => post("sql.query", "application/json", body);
  expect(await json(`"${"x".repeat(31e6)}"`)).toMatch(/^413 The body is over 30MB\. Send less/);
  expect(await json("[".repeat(1e6))).toMatch(/^413 .*more than 64 levels deep\. Flatten/);
  expect(await json(`[${"0,".repeat(1e7)}0]`)).toMatch(/^413 .*10,000,000 values\. Send less/);

  const parquet = async (select, route = "dataset.peek") => {
    const file = join(folder, "upload.parquet");
    await duckdb(`copy (select ${select}) to '${file}' (compression zstd, string_dictionary_page_size_limit 1000000)`);
    expect(readFileSync(file).length).toBeLessThan(100_000);
    return post(route, "application/vnd.apache.parquet", readFileSync(file));
  };
  const unpacks = /^413 spine\.parquet counts at its unpacked size\. The body is over 50MB/;
  expect(await parquet("1 as k from range(7000000)")).toMatch(unpacks);
  expect(await parquet("[repeat('x', 10000)] as k from range(6000)")).toMatch(unpacks);
  for (const name of taking(({ spine }) => spine)) {
    expect(await parquet("repeat('x', 10000) as k from range(6000)", name)).toMatch(unpacks);
  }
  expect(await parquet("repeat('x', 10000) as k from range(60)")).toBe("200 ");
});

test.runIf(engine === "duckdb")("the page of limits has the code's figures", () => {
  const field = (name, key) => fieldsOf(operations.find((operation) => operation.name === name))[key];
  const sizeOf = (setting) => Number.parseInt(settingsTable[setting].default, 10);
  const rows = readFileSync("docs/limits.md", "utf8").matchAll(/^\| .*? \| (\d.*?) \|/gm);
  const figures = [...rows].map(([, limit]) =>
    limit
      .replaceAll(/(?<=\d),(?=\d)/g, "")
      .match(/\d+/g)
      .map(Number),
  );
  expect(figures).toEqual([
    [SQL_LENGTH_LIMIT],
    [binder.EXPANDED_LENGTH_LIMIT, binder.REFERENCE_LIMIT, binder.NESTING_LIMIT],
    [ALIAS_TERM_LIMIT],
    [field("sql.explain", "plan").maxLength, MOST_STEPS],
    [FEATURE_LIMIT, field("process.define", "entity").maxItems],
    [INSTANT_LIMIT],
    [MOST_INSTANTS],
    [field("segments.define", "rows").maxItems],
    [field("feature.get", "features").maxItems],
    [field("feature.get", "keys").maxItems],
    [Math.max(...taking(({ limit }) => limit).map((name) => field(name, "limit").maximum))],
    [RESULT_BYTES / 1e6, VALUE_BYTES],
    [sizeOf("bodyLimit"), body.VALUE_LIMIT, body.NESTING_LIMIT],
    [sizeOf("uploadLimit")],
  ]);
});
