import { join } from "node:path";

const at = "2025-03-08";
const SPEND = "select customer, sum(amount)::integer as total, count(*) as orders from sales group by customer";
const scaling = [{ columns: ["amount"], apply: { kind: "scale" } }];
const labelled = { spine: "labels.csv", time: "ts", features: ["total"] };
const labels = {
  population: "spend",
  label: "select distinct customer, 1 as bought from sales",
  horizon: "1 day",
  at: ["2025-03-05"],
  completeUpTo: "2025-04-01",
};

function sales(from, count) {
  const row = (n) => `${n},${n % 500},${1 + (n % 17)},2025-03-${String(1 + (n % 19)).padStart(2, "0")} 10:00`;
  return ["id,customer,amount,sold_at", ...Array.from({ length: count }, (_, n) => row(from + n))].join("\n");
}

const definition = (name, value) =>
  `/*---\nentity: [customer]\n---*/\nselect customer, ${value} as ${name} from sales group by customer`;

export const FILES = {
  "sales.csv": sales(0, 4000),
  "more.csv": sales(3500, 2000),
  "bad.csv": `${sales(0, 100)}\n1,x,1,2025-03-01 10:00`,
  "labels.csv": ["customer,ts", ...Array.from({ length: 3000 }, (_, n) => `${n % 500},2025-03-0${5 + (n % 4)}`)].join(
    "\n",
  ),
  "definitions/largest.sql": definition("largest", "max(amount)"),
  "definitions/smallest.sql": definition("smallest", "min(amount)"),
};

/** Makes the store that every trial starts from: one of everything, and removed things to restore. */
export const shop = (folder) => [
  ["source.load", { name: "sales", files: ["sales.csv"], time: "sold_at" }],
  ["process.define", { name: "spend", entity: ["customer"], sql: SPEND }],
  ["process.backfill", { from: "2025-03-03", to: "2025-03-05", every: "2 days" }],
  ["backup", { out: "small.duckdb" }],
  ["prep.fit", { name: "scaled", from: "sales", steps: scaling }],
  ["prep.export", { name: "scaled", out: "scaled.json" }],
  ["dataset.snapshot", { name: "today", features: ["total"] }],
  ["dataset.join", { ...labelled, out: "out/train.csv" }],
  [
    "ingestion.define",
    {
      name: "sync",
      from: folder,
      tables: [
        { target: "copied", files: "sales.csv" },
        { target: "too", files: "more.csv" },
      ],
    },
  ],
  ["calendar.define", { name: "days", from: "2025-03-01", to: "2025-03-03", every: "1 day" }],
  ["segments.define", { name: "parts", rows: [{ part: 0 }, { part: 1 }] }],
];

const yes = { confirm: true };
const purge = { ...yes, cascade: true, purge: true };
/** One way to make a write: its input or a function that gives it, after other calls. */
const after = (setUp, input) => ({ setUp, input });
const define = (name, sql) => ["process.define", { name, entity: ["customer"], sql }];
const secondVersion = define("spend", SPEND.replace("count(*)", "count(id)"));
const inParts = define(
  "parted",
  "select customer, max(amount) as most from sales join parts on customer % 2 = part group by customer",
);
const toFileOrTable = (input, file) => [
  { ...input, out: `out/${file}` },
  { ...input, into: "made" },
];
const fromSmall = { from: "small.duckdb", domains: { default: "moved" }, ...yes };

/** For each operation that can write, the calls that are cut short. */
export const WRITES = {
  init: [after([], ({ another }) => another)],
  "source.load": [
    { name: "sales", files: ["more.csv"], ifExists: "append" },
    { name: "sales", files: ["more.csv"], time: "sold_at", ifExists: "replace" },
    { name: "new", files: ["bad.csv"], types: { customer: "INTEGER" }, badRows: "setAside" },
    { name: "new", rows: [{ n: 1 }, { n: 2 }] },
  ],
  "source.define": [{ name: "big", sql: "select * from sales where amount > 9", time: "sold_at" }],
  "source.remove": [{ name: "sales", ...purge }],
  "source.restore": [
    after(
      [
        ["source.load", { name: "old", files: ["more.csv"] }],
        ["source.remove", { name: "old", ...yes }],
      ],
      { name: "old" },
    ),
  ],
  "process.define": [
    { name: "spend", entity: ["customer"], sql: SPEND.replace(" from", ", max(amount) as most from") },
  ],
  "process.run": [{ at }, { at: "2025-03-04" }, after([inParts], { names: ["parted"], at })],
  "process.backfill": [{ from: "2025-03-06", to: "2025-03-20", every: "1 day" }],
  "process.rewrite": [{ name: "spend", version: 1, sql: `${SPEND}, customer`, execute: false, ...yes }],
  "process.revert": [after([secondVersion], { name: "spend", ...yes })],
  "process.remove": [{ name: "spend", ...purge }],
  "feature.remove": [{ name: "spend.orders", ...purge }],
  refresh: [after([["source.load", { name: "sales", files: ["more.csv"], ifExists: "append" }]], {})],
  "run.undo": [{ id: 1 }],
  "dataset.spine": [{ ...labels, out: "out/spine.parquet" }],
  "dataset.join": [
    ...toFileOrTable({ ...labelled, features: ["orders"] }, "train.csv"),
    { ...labelled, spine: "select customer, sold_at as ts from sales order by id", out: "out/new.parquet" },
  ],
  "dataset.reproduce": [{ receipt: "out/train.csv", out: "out/again.parquet" }],
  "dataset.snapshot": [{ name: "today", features: ["spend"] }],
  "dataset.history": [{ name: "ever", features: ["spend"] }],
  "dataset.rebuild": [{ name: "today", as: "then", at }],
  "dataset.export": [{ features: ["spend"], at, out: "out/values.csv" }],
  "dataset.check": [after([({ outside }) => outside("drop view today")], yes)],
  "dataset.benchmark": [{ name: "today", phases: ["planning"], samples: 1, out: "out/speed.html" }],
  "dataset.remove": [{ name: "today", ...purge }],
  "dataset.restore": [
    after(
      [
        ["dataset.join", { ...labelled, into: "gone" }],
        ["dataset.remove", { name: "gone", ...yes }],
      ],
      { name: "gone" },
    ),
  ],
  "prep.fit": [{ name: "other", from: "sales", steps: scaling }],
  "prep.transform": [{ name: "scaled", from: "sales", into: "made" }],
  "prep.diagram": [{ name: "scaled", out: "out/scaled.svg" }],
  "prep.export": [{ name: "scaled", out: "out/scaled.json" }],
  "prep.import": [{ file: "scaled.json", name: "other" }],
  "prep.remove": [{ name: "scaled", ...purge }],
  "prep.restore": [after([["prep.remove", { name: "scaled", ...yes }]], { name: "scaled" })],
  "calendar.define": [{ name: "days", instants: [at] }],
  "calendar.move": [{ name: "days", position: 2 }],
  "calendar.clone": [{ name: "days", as: "other" }],
  "calendar.remove": [{ name: "days", ...purge }],
  "segments.define": [{ name: "other", sql: "select distinct amount from sales" }],
  "segments.move": [{ name: "parts", position: 2 }],
  "segments.clone": [{ name: "parts", as: "other" }],
  "segments.prune": [{ name: "parts", segment: { part: 1 }, ...yes }],
  "segments.remove": [{ name: "parts", ...purge }],
  "lineage.rebuild": [{}],
  "docs.set": [{ target: "spend", description: "What a customer has spent" }],
  "docs.export": [{ out: "out/catalog.html" }],
  "entity.remove": [{ name: "customer", ...purge }],
  "entity.erase": [{ entity: "customer", key: { customer: 1 }, ...yes }],
  "domain.remove": [{ name: "default", ...purge }],
  "storage.check": [{ fix: true }],
  "ingestion.define": [{ name: "other", from: ".", tables: [{ target: "more" }] }],
  "ingestion.add": [{ name: "sync", tables: [{ target: "more" }] }],
  "ingestion.enable": [
    after([["ingestion.disable", { name: "sync", tables: ["too"] }]], { name: "sync", tables: ["too"] }),
  ],
  "ingestion.disable": [{ name: "sync", tables: ["too"] }],
  "ingestion.run": [{ name: "sync", tables: ["copied"] }],
  "ingestion.remove": [{ name: "sync", ...purge }],
  "federation.attach": [{ name: "small", database: "small.duckdb" }],
  "federation.detach": [after([["federation.attach", { name: "small", database: "small.duckdb" }]], { name: "small" })],
  migrate: [fromSmall],
  backup: [{ out: "out/copy.duckdb" }],
  restore: [fromSmall],
  apply: [{ dir: "definitions", ...yes }],
  "sql.optimize": [{ process: "spend", at, execute: false, out: "out/report.md" }],
  "sql.simplify": [{ process: "spend", at, execute: false, out: "out/report.html" }],
  "sql.report": [
    after([["sql.simplify", { process: "spend", at, execute: false }]], (_, { id }) => ({ id, out: "out/report.md" })),
  ],
  "skill.export": [after([], ({ work }) => ({ dir: join(work, "out/skills"), names: ["fs-dataset"] }))],
  "skill.install": [after([], ({ work }) => ({ dir: join(work, "out/skills"), names: ["fs-dataset"] }))],
};

/** The operations that can write and are not cut short here, and why. */
export const LEFT_OUT = {
  ask: "writes through the operation that was approved",
  "docs.generate": "needs a chat model, and writes descriptions as docs.set does",
  "job.resume": "writes through the job's operation",
  "job.cancel": "writes one record of the working state, as every job does",
  "ingestion.stop": "writes one record of the working state, as every job does",
  demo: "writes through other operations, into a new folder",
  doctor: "writes through other operations, into a scratch store",
  "deploy.package": "copies the whole product; its store is written by backup",
  "deploy.agentops": "writes to a platform",
  "deploy.remove": "writes to a platform",
  "storage.persist": "is for Teradata",
  "usage.collect": "is for Teradata",
};

export const CASES = Object.entries(WRITES).flatMap(([name, ways]) =>
  ways.map((way, index) => ({
    name,
    title: ways.length > 1 ? `${name} (${index + 1})` : name,
    ...(way.setUp ? way : after([], way)),
  })),
);

export const casesOf = (...names) => CASES.filter(({ name }) => names.includes(name));
