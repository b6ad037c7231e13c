// Usage: node scripts/format-fixture.mjs LIBRARY FOLDER POSTGRES_URL
// Makes the stores that test/core/format.test.ts opens, with the built library (dist/index.js). The URL names an empty
// database, and pg_dump must be on the PATH. Run it once for each format: a released fixture is never made again.
import { deepStrictEqual, ok } from "node:assert";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { gzipSync } from "node:zlib";

const [library, folder, url] = process.argv.slice(2);
const { openStore } = await import(pathToFileURL(library));

const day = (n) => `2025-03-0${n}`;
const sale = (customer, amount, n) => ({ customer, amount, shop: ["Köln", "Lyon"][customer % 2], sold_at: day(n) });
const entity = ["customer"];
const total = (name, from) => `select customer, cast(sum(amount) as integer) as ${name} from ${from} group by customer`;
const spine = "select customer, sold_at + interval '1' day as ts from sales";
const joining = { spine: `${spine} order by 1, 2`, time: "ts", features: ["spend", "spent_LAG_1D"] };

const CALLS = [
  ["source.load", { name: "sales", time: "sold_at", rows: [sale(1, 3, 1), sale(1, 4, 2), sale(2, 5, 3)] }],
  ["source.define", { name: "large", sql: "select * from sales where amount > 3" }],
  ["calendar.define", { name: "days", from: day(3), to: day(4), every: "1 day" }],
  ["segments.define", { name: "shops", rows: [{ shop: "Köln" }, { shop: "Lyon" }] }],
  ["process.define", { name: "spend", entity, sql: total("spent", "large"), start: day(2), every: "1 day" }],
  ["process.define", { name: "spend", entity, sql: total("spent", "sales"), defaults: { spent: 0 }, ttl: "9 days" }],
  ["process.define", { name: "spend", entity, sql: total("spent", "sales"), start: day(2), every: "1 day" }],
  ["refresh", { until: day(5) }],
  // A late row, so that runs are corrected.
  ["source.load", { name: "sales", rows: [sale(2, 10, 2)], ifExists: "append" }],
  ["refresh", { until: day(5) }],
  ["process.define", { name: "by_shop", entity, sql: total("local", "sales join shops using (shop)") }],
  ["process.backfill", { names: ["by_shop"], calendar: "days" }],
  ["process.define", { name: "risk.latest", entity, sql: total("large", '"default".large'), absent: "keep" }],
  ["process.run", { names: ["risk.latest"], at: day(4) }],
  ["docs.set", { target: "spend.spent", description: "All that the customer has spent" }],
  ["dataset.join", { ...joining, into: "train" }],
  ["dataset.snapshot", { name: "fourth", features: ["spend", "by_shop"], at: day(4) }],
  ["dataset.history", { name: "periods", features: ["spend"], end: day(6) }],
  ["prep.fit", { name: "scaled", from: "train", steps: [{ columns: ["spent"], apply: { kind: "binarize" } }] }],
  [
    "prep.fit",
    { name: "scaled", from: "train", steps: [{ columns: ["spent"], apply: { kind: "scale", method: "minmax" } }] },
  ],
  [
    "ingestion.define",
    { name: "sync", from: "postgres://reader@127.0.0.1/erp", tables: [{ target: "orders", table: "orders" }] },
  ],
  ["source.load", { name: "old", rows: [{ a: 1 }] }],
  ["source.remove", { name: "old", confirm: true }],
];

const keys = [{ customer: 1 }, { customer: 2 }, { customer: 3 }];
const QUESTIONS = [
  ...["sales", "large", "days", "shops", "train", "fourth", "periods"].map((name) => [
    "sql.query",
    { sql: `select * from ${name} as t order by t` },
  ]),
  ...[2, 3, 4, 5].map((n) => ["feature.get", { features: ["spend", "by_shop", "risk.latest"], keys, asOf: day(n) }]),
  ["feature.get", { features: ["spend"], keys, asOf: day(5), knownAt: 4 }],
  ["feature.get", { features: ["spend"], keys, asOf: day(5), prep: "scaled" }],
  ["dataset.join", joining],
  ["feature.show", { name: "spent" }, "description"],
  ["process.show", { name: "spend" }, "version"],
  ["ingestion.show", { name: "sync" }, "name"],
];

async function fill(options) {
  const store = await openStore({ ...options, create: true });
  for (const [operation, input] of CALLS) await store.invoke(operation, input);
  const answers = [];
  for (const [operation, input, field = "rows"] of QUESTIONS) {
    const answer = (await store.invoke(operation, input))[field];
    ok(answer !== undefined, `there is no answer to ${JSON.stringify(input)}`);
    answers.push({ operation, input, field, answer });
  }
  await store.close();
  return answers;
}

function keep(name, content) {
  for (const local of [process.cwd(), homedir(), tmpdir()]) ok(!content.includes(local), `it holds ${local}`);
  writeFileSync(join(folder, name), gzipSync(content, { level: 9 }));
}

const scratch = mkdtempSync(join(tmpdir(), "almanac-"));
const path = join(scratch, "shop.duckdb");
const answers = await fill({ path });
deepStrictEqual(await fill({ url }), answers);
// The working state is no part of the format, and its jobs name the folder that they ran in.
const flags = ["--inserts", "--no-owner", "--no-privileges", "--exclude-table-data=*.working_state"];
const dump = execFileSync("pg_dump", [...flags, url], { encoding: "utf8" });

mkdirSync(folder, { recursive: true });
keep("store.duckdb.gz", readFileSync(path));
// Without psql's own commands, and without settings that older servers lack.
keep("store.sql.gz", dump.replaceAll(/^(\\(un)?restrict |SET transaction_timeout ).*\n/gm, ""));
writeFileSync(join(folder, "answers.jsonl"), answers.map((answer) => `${JSON.stringify(answer)}\n`).join(""));
rmSync(scratch, { recursive: true });
