import { dayOf } from "../catalog.mjs";
import { AT, SCALING, SPEND_SQL } from "./shop.mjs";

const TERADATA = "needs Teradata";
const AGENTOPS = "needs an AgentOps service";

/** The operations that are not measured, with the reason. */
export const LEFT_OUT = {
  "storage.persist": TERADATA,
  "storage.discover": TERADATA,
  "usage.list": TERADATA,
  "usage.collect": TERADATA,
  "docs.generate": "needs a chat model; `--only search` times it with a scripted one",
  "index.update": "its time is the embedding model's; `--only search` times it",
  "deploy.check": AGENTOPS,
  "deploy.agentops": AGENTOPS,
  "deploy.status": AGENTOPS,
  "deploy.url": AGENTOPS,
  "deploy.logs": AGENTOPS,
  "deploy.remove": AGENTOPS,
  "deploy.smoke": "needs a deployed server",
  "deploy.package": "needs the package registry",
  demo: "works in a store of its own, through operations that are measured",
  "ingestion.stop": "needs an ingestion that is under way",
  "job.cancel": "needs a job that is under way",
  "job.resume": "needs a job that was cut off, and then takes the time of that job's operation",
};

/** No server has these. */
export const TERMINAL_ONLY = ["init", "skill.export", "skill.install"];

/**
 * These go through every process, and on the large store no surface adds to that. So there the library alone makes them,
 * and the other surfaces give the same operation one process, where it takes names.
 */
export const THROUGH_ALL = [
  "storage.check",
  "process.plan",
  "refresh with nothing to do",
  "apply with nothing to do",
  "lineage.rebuild",
  "ask for freshness",
];

/** On the large store, each of these takes as long as a whole surface. They are made there only when `--calls` names them. */
export const ON_REQUEST = ["backup", "process.backfill of every process"];

/** A copy of the store as it was filled, which lies beside it. */
export const COPY = "copy.duckdb";

const key = { customer: 1 };
const entity = ["customer"];
const feature = "total_spend";
const purge = (name) => ({ name, purge: true, confirm: true });
const joined = { spine: "labels.csv", time: "ts", features: ["spend", "basket"] };
const label = "select distinct customer, 1 as bought from sales";
const ask = (about, question) => [`ask ${about}`, { question }];

/**
 * Calls of every operation on the store of `fillShop`, as errands that each stand alone. A call is the operation, with
 * any words that tell it from others, and its input, which may be a function of the errand's outputs so far.
 */
export const errandsOn = ({ days }) => [...readsOn(days).map((call) => [call]), ...sequencesOn(days)];

const readsOn = (days) => [
  ...["info", "log", "doctor", "storage.check", "dataset.check", "sql.reports"].map((name) => [name, {}]),
  ..."source process feature dataset prep calendar segments entity domain run ingestion federation skill job thread"
    .split(" ")
    .map((noun) => [`${noun}.list`, {}]),
  ["storage.check of one process", { names: ["spend"] }],
  ["log with runs", { runs: true, limit: 20 }],
  ["run.list one page", { limit: 20 }],
  ["process.list with health", { health: true }],
  ["search", { query: "refund amount" }],
  ask("for a definition", `What is ${feature}?`),
  ask("for features", "Which features are about refunds?"),
  ask("for freshness", "Is everything up to date?"),
  ask("for a summary", "What is in this store?"),
  ask("for lineage", `Where does ${feature} come from?`),
  ["source.show", { name: "sales" }],
  ["source.profile", { name: "sales" }],
  ["ingestion.show", { name: "sync0" }],
  ["ingestion.status", { name: "sync0" }],
  ["ingestion.logs", { name: "sync0", table: "copied0" }],
  ["process.show", { name: "spend" }],
  ["process.plan", { until: dayOf(days) }],
  ["process.plan of one process", { names: ["order_1d"], until: dayOf(days) }],
  ["process.calendar", { name: "spend" }],
  ["process.confirmed", { name: "spend" }],
  ["process.audit", { name: "spend" }],
  ["feature.show", { name: feature }],
  ["feature.get", { features: [feature], keys: [key] }],
  ["feature.get as of a time", { features: [feature], keys: [key], asOf: AT }],
  ["feature.explain", { feature, key }],
  ["feature.history", { feature, key }],
  ["feature.examples", { feature }],
  ["feature.profile", { features: [feature] }],
  ["dataset.show", { name: "today0" }],
  ["dataset.peek", { spine: "labels.csv" }],
  ["dataset.benchmark", { name: "today0", phases: ["planning"], samples: 1 }],
  ["prep.show", { name: "scaled0" }],
  ["prep.diagram", { name: "scaled0" }],
  ["prep.sql", { name: "scaled0", from: "sales" }],
  ["calendar.show", { name: "days0" }],
  ["segments.show", { name: "parts0" }],
  ["entity.show", { name: "customer_id" }],
  ["domain.show", { name: "default" }],
  ["run.show", { id: 1 }],
  ["sql.query", { sql: "select count(*) as n from spend" }],
  ["sql.explain", { process: "spend" }],
  ["sql.lineage", { sql: SPEND_SQL }],
  ["sql.complexity", { sql: SPEND_SQL }],
  ["sql.rewrites", { process: "spend" }],
  ["sql.compare", { process: "spend", b: SPEND_SQL.replace("sum(", "max("), effort: "quick" }],
  ["sql.try", { process: "spend", candidate: SPEND_SQL.replace("sum(", "max(") }],
  ["sql.simplify", { sql: SPEND_SQL }],
  ["lineage.show", { name: feature }],
  ["lineage.show the whole store", {}],
  ["lineage.impact", { name: "orders" }],
  ["docs.export", { format: "csv" }],
  ["skill.show", { name: "fs-dataset" }],
  ["apply with nothing to do", ({ catalog }) => ({ dir: catalog })],
  ["apply of one file", ({ catalog }) => ({ dir: `${catalog}/order_1d.sql` })],
];

const sequencesOn = (days) => [
  [["init", {}]],
  [["skill.export", { dir: "skills" }]],
  [["skill.install", { dir: "installed-skills" }]],
  [["refresh with nothing to do", { until: dayOf(days) }]],
  [["refresh of one process", { names: ["order_1d"], until: dayOf(days) }]],
  [["lineage.rebuild", {}]],
  [["lineage.rebuild of one process", { names: ["spend"] }]],
  [["docs.set", { target: feature, description: "Lifetime revenue" }]],
  [
    ["ask in a thread", { question: `What is ${feature}?`, thread: "t" }],
    ["thread.show", { thread: "t" }],
  ],
  [
    ["sql.optimize", { process: "spend" }],
    ["sql.report", ({ "sql.optimize": { id } }) => ({ id })],
  ],
  [
    ["source.load", { name: "more", files: ["sales.csv"], time: "ts" }],
    ["source.remove", { name: "more", confirm: true }],
    ["source.restore", { name: "more" }],
    ["source.define", { name: "big", sql: "select * from more where amount > 50" }],
  ],
  [
    ["ingestion.define", { name: "nightly", from: ".", tables: [{ target: "first_copy", files: "few.csv" }] }],
    ["ingestion.add", { name: "nightly", tables: [{ target: "second_copy", files: "few.csv" }] }],
    ["ingestion.disable", { name: "nightly", tables: ["second_copy"] }],
    ["ingestion.enable", { name: "nightly", tables: ["second_copy"] }],
    ["ingestion.run", { name: "nightly" }],
    ["job.list one", { limit: 1 }],
    ["job.show", ({ "job.list": { jobs } }) => ({ id: jobs[0].id })],
    ["job.wait", ({ "job.list": { jobs } }) => ({ id: jobs[0].id })],
    ["ingestion.remove", { name: "nightly", confirm: true }],
  ],
  [
    ["process.define", { name: "again", entity, sql: SPEND_SQL.replace("total_spend", "total") }],
    ["process.backfill", { names: ["again"], from: dayOf(1), to: dayOf(2), every: "1 day" }],
    ["process.run", { names: ["again"], at: AT }],
    ["run.undo", ({ "process.run": { runs } }) => ({ id: runs[0].id })],
    [
      "process.rewrite",
      { name: "again", version: 1, sql: `${SPEND_SQL.replace("total_spend", "total")}, customer`, confirm: true },
    ],
    ["process.revert", { name: "again", confirm: true }],
    ["feature.remove", purge("again.purchases")],
    ["process.remove", purge("again")],
  ],
  [
    ["dataset.spine", { population: "spend", label, horizon: "1 day", at: [dayOf(1)], out: "spine.parquet" }],
    ["dataset.join", { ...joined, out: "train.parquet" }],
    ["dataset.reproduce", { receipt: "train.parquet.receipt.json" }],
  ],
  [
    ["dataset.join into a table", { ...joined, into: "train" }],
    ["dataset.remove", { name: "train", confirm: true }],
    ["dataset.restore", { name: "train" }],
  ],
  [
    ["dataset.snapshot", { name: "latest", features: ["spend"] }],
    ["dataset.rebuild", { name: "latest", as: "earlier", at: dayOf(2) }],
    ["dataset.history", { name: "changes", features: ["spend"] }],
    ["dataset.export", { name: "latest", out: "latest.parquet" }],
  ],
  [
    ["prep.fit", { name: "fitted", from: "sales", steps: SCALING }],
    ["prep.transform", { name: "fitted", from: "sales", out: "scaled.parquet" }],
    ["prep.export", { name: "fitted", out: "fitted.json" }],
    ["prep.import", { file: "fitted.json", name: "imported" }],
    ["prep.remove", { name: "fitted", confirm: true }],
    ["prep.restore", { name: "fitted" }],
  ],
  [
    ["calendar.define", { name: "year", from: dayOf(0), to: dayOf(365), every: "1 day" }],
    ["calendar.move", { name: "year", position: 2 }],
    ["calendar.clone", { name: "year", as: "same_year" }],
    ["calendar.remove", purge("year")],
  ],
  [
    ["segments.define", { name: "halves", rows: [{ half: 1 }, { half: 2 }] }],
    ["segments.move", { name: "halves", position: 2 }],
    ["segments.clone", { name: "halves", as: "same_halves" }],
    ["segments.prune", { name: "halves", segment: { half: 2 }, confirm: true }],
    ["segments.remove", purge("halves")],
  ],
  [["entity.erase", { entity: "customer", key: { customer: 2 }, confirm: true }]],
  [
    ["process.define in a domain", { name: "trial.one", entity: ["k"], sql: "select 1 as k, 2 as two" }],
    ["entity.remove", { ...purge("trial.k"), cascade: true }],
    ["process.define in it again", { name: "trial.other", entity: ["k"], sql: "select 1 as k, 2 as two" }],
    ["domain.remove", { ...purge("trial"), cascade: true }],
  ],
  [["backup", { out: "backup.duckdb" }]],
  [
    ["migrate one process", { from: COPY, names: ["order_1d"], domains: { default: "migrated" }, confirm: true }],
    ["restore one process", { from: COPY, names: ["order_1d"], domains: { default: "restored" }, confirm: true }],
    ["federation.attach", { name: "other", database: COPY }],
    ["federation.detach", { name: "other" }],
  ],
  [["process.backfill of every process", { from: dayOf(days + 1), to: dayOf(days + 1), every: "1 day" }]],
];

export const operationOf = (label) => label.split(" ")[0];

/** Makes an errand's calls through `call(name, input, label)`, which gives the output. */
export async function runErrand(errand, { processes }, call) {
  const outputs = { catalog: `catalog-${processes * 20}` };
  for (const [label, input] of errand) {
    const name = operationOf(label);
    outputs[name] = await call(name, typeof input === "function" ? input(outputs) : input, label);
  }
}

/** @param names - Of all operations. */
export function forgottenAmong(names) {
  const measured = errandsOn({ days: 1 }).flatMap((errand) => errand.map(([label]) => operationOf(label)));
  return names.filter((name) => !measured.includes(name) && !(name in LEFT_OUT));
}
