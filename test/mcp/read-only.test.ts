import { join } from "node:path";
import { expect, test } from "vitest";
import { openStore, operations } from "../../src/app.ts";
import { byEngine } from "../support/store.ts";
import { clientOf, contentsOf, lookUp, SPEND_SQL, shop, trainingSet } from "./support.ts";

const at = "2025-03-06";
const key = { customer: 1 };
const scaling = [{ columns: { types: ["numeric"] }, apply: { kind: "scale" } }];
const labels = { population: "spend", label: "select distinct customer, 1 as bought from sales", horizon: "1 day" };
const spine = { ...labels, at: ["2025-03-05"], completeUpTo: "2025-04-01" };
const receipt = "train.csv.receipt.json";

const reads = (...inputs) => ({ reads: inputs });
const writes = (...inputs) => ({ writes: inputs });
const confirmed = (input) => ({ ...reads(input), ...writes({ ...input, confirm: true }) });
const removal = (name) => confirmed({ name, cascade: true, purge: true });
const toFileOrTable = (input) => ({
  ...reads(input),
  ...writes({ ...input, out: "new.csv" }, { ...input, into: "new" }),
});

/** For every operation, the calls that must work at `read`, and those that must be refused. */
const callsOn = ({ job, run, report }) => ({
  info: reads({}),
  log: reads({}),
  doctor: { ...reads({}), ...writes({ selfTest: true }, { pin: true }, { call: ["wiki.find"] }) },
  refresh: writes({}),
  apply: confirmed({ dir: "definitions" }),
  migrate: {
    ...confirmed({ from: "empty.duckdb" }),
    ...writes({ to: "empty.duckdb", confirm: true }, { from: "empty.duckdb", report: "plan.md" }),
  },
  backup: writes({ out: "copy.duckdb" }),
  restore: confirmed({ from: "empty.duckdb" }),
  search: reads({ query: "revenue" }),
  ask: {
    ...reads(
      { question: "What is total_spend?" },
      { question: "Build a training set with total_spend", thread: "t" },
      { question: "yes", thread: "t" },
    ),
    ...writes({ approve: "any", thread: "t" }),
  },
  "thread.list": reads({}),
  "thread.show": reads({ thread: "t" }),
  "source.load": writes({ name: "more", files: ["sales.csv"] }),
  "source.define": writes({ name: "big", sql: "select * from sales" }),
  "source.list": reads({}),
  "source.show": reads({ name: "sales" }),
  "source.profile": reads({ name: "sales" }),
  "source.remove": removal("sales"),
  "source.restore": writes({ name: "old" }),
  "ingestion.define": writes({ name: "new", from: ".", tables: [{ target: "more" }] }),
  "ingestion.add": writes({ name: "sync", tables: [{ target: "more" }] }),
  "ingestion.enable": writes({ name: "sync", tables: ["copied"] }),
  "ingestion.disable": writes({ name: "sync", tables: ["copied"] }),
  "ingestion.run": writes({ name: "sync" }),
  "ingestion.status": reads({ name: "sync" }),
  "ingestion.logs": reads({ name: "sync", table: "copied" }),
  "ingestion.stop": writes({ name: "sync", table: "copied" }),
  "ingestion.list": reads({}),
  "ingestion.show": reads({ name: "sync" }),
  "ingestion.remove": removal("sync"),
  "process.define": writes({ name: "again", entity: ["customer"], sql: SPEND_SQL }),
  "process.run": { ...reads({ at, dryRun: true }), ...writes({ at }) },
  "process.backfill": writes({ from: at, to: at }),
  "process.plan": reads({ at, script: true }),
  "process.calendar": reads({ name: "spend", day: at }),
  "process.confirmed": reads({ name: "spend" }),
  "process.audit": reads({ name: "spend" }),
  "process.rewrite": writes({ name: "spend", version: 1, sql: `${SPEND_SQL}, customer`, confirm: true }),
  "process.revert": confirmed({ name: "pair" }),
  "process.list": reads({}),
  "process.show": reads({ name: "spend" }),
  "process.remove": removal("spend"),
  "feature.get": reads(lookUp, { ...lookUp, asOf: at }),
  "feature.explain": reads({ feature: "total_spend", key, rows: 5 }),
  "feature.history": reads({ feature: "total_spend", key }),
  "feature.examples": reads({ feature: "total_spend" }),
  "feature.profile": reads({ features: ["total_spend"], compare: [at] }),
  "feature.list": reads({}),
  "feature.show": reads({ name: "total_spend" }),
  "feature.remove": removal("pair.second"),
  "dataset.spine": toFileOrTable(spine),
  "dataset.join": toFileOrTable(trainingSet),
  "dataset.reproduce": toFileOrTable({ receipt }),
  "dataset.peek": reads({ spine: "sales" }, { spine: "sales.csv" }),
  "dataset.export": {
    ...reads({ name: "today" }, { features: ["spend"] }),
    ...writes({ name: "today", out: "new.csv" }),
  },
  "dataset.snapshot": writes({ name: "new", features: ["spend"] }),
  "dataset.history": writes({ name: "new", features: ["spend"] }),
  "dataset.rebuild": writes({ name: "today", as: "new", at }),
  "dataset.check": confirmed({ dropUnlisted: true }),
  "prep.fit": writes({ name: "new", from: "sales", steps: scaling }),
  "prep.list": reads({}),
  "prep.show": reads({ name: "scaled" }),
  "prep.diagram": { ...reads({ name: "scaled" }), ...writes({ name: "scaled", out: "new.svg" }) },
  "prep.export": { ...reads({ name: "scaled" }), ...writes({ name: "scaled", out: "new.json" }) },
  "prep.import": writes({ file: "scaled.json", name: "new" }),
  "prep.remove": removal("scaled"),
  "prep.restore": writes({ name: "old" }),
  "prep.sql": reads({ name: "scaled", from: "sales" }),
  "prep.transform": toFileOrTable({ name: "scaled", from: "sales" }),
  "dataset.benchmark": {
    ...reads({ name: "today", phases: ["cold", "planning"], samples: 1, html: true }),
    ...writes({ name: "today", out: "new.html" }),
  },
  "dataset.list": reads({}),
  "dataset.show": reads({ name: "today", sql: true }),
  "dataset.remove": removal("today"),
  "dataset.restore": writes({ name: "gone" }),
  "calendar.define": writes({ name: "new", instants: [at] }),
  "calendar.move": writes({ name: "days", position: 2 }),
  "calendar.clone": writes({ name: "days", as: "new" }),
  "calendar.list": reads({}),
  "calendar.show": reads({ name: "days" }),
  "calendar.remove": removal("days"),
  "segments.define": writes({ name: "new", rows: [key] }),
  "segments.move": writes({ name: "parts", position: 2 }),
  "segments.clone": writes({ name: "parts", as: "new" }),
  "segments.prune": confirmed({ name: "parts", segment: { part: 2 } }),
  "segments.list": reads({}),
  "segments.show": reads({ name: "parts" }),
  "segments.remove": removal("parts"),
  "sql.query": reads({ sql: "select * from spend" }, { sql: "select * from sales", at }),
  "sql.explain": reads({ sql: "select * from sales" }, { process: "spend", analyze: true }),
  "sql.compare": reads({ process: "spend", b: SPEND_SQL, effort: "quick" }),
  "sql.lineage": reads({ sql: SPEND_SQL }),
  "sql.try": reads({ process: "spend", candidate: SPEND_SQL.replace("sum(", "max(") }),
  "lineage.show": reads({ name: "total_spend" }),
  "lineage.impact": reads({ name: "sales" }),
  "lineage.rebuild": writes({}),
  "docs.set": writes({ target: "spend", description: "Changed" }),
  "docs.export": { ...reads({ format: "csv" }), ...writes({ out: "catalog.html" }) },
  "docs.generate": { ...reads({ dryRun: true }), ...writes({}) },
  "index.update": { ...reads({}), ...writes({ rebuild: true }) },
  "entity.list": reads({}),
  "entity.show": reads({ name: "customer" }),
  "entity.remove": removal("customer"),
  "sql.rewrites": reads({ process: "spend" }),
  "sql.complexity": reads({ sql: SPEND_SQL }),
  "sql.optimize": {
    ...reads({ process: "spend", apply: true }),
    ...writes({ process: "spend", out: "report.md" }, { process: "spend", apply: true, confirm: true }),
  },
  "sql.simplify": { ...reads({ sql: SPEND_SQL }), ...writes({ process: "spend", out: "report.html" }) },
  "sql.report": confirmed({ id: report, apply: true }),
  "sql.reports": reads({}),
  "entity.erase": confirmed({ entity: "customer", key }),
  "domain.list": reads({}),
  "domain.show": reads({ name: "default" }),
  "domain.remove": removal("default"),
  "run.list": reads({}),
  "run.show": reads({ id: run }),
  "run.undo": { ...reads({ id: run, dryRun: true }), ...writes({ id: run }) },
  "storage.check": { ...reads({}), ...writes({ fix: true }) },
  "storage.persist": confirmed({}),
  "storage.discover": reads({}),
  "usage.list": reads({}),
  "usage.collect": writes({}),
  "federation.attach": writes({ name: "other", database: "other.duckdb" }),
  "federation.list": reads({}),
  "federation.detach": writes({ name: "other" }),
  "skill.list": reads({}),
  "skill.show": reads({ name: "fs-dataset" }),
  "job.list": reads({}),
  "job.show": reads({ id: job }),
  "job.wait": reads({ id: job }),
  "job.cancel": writes({ id: job }),
  "job.resume": writes({ id: job }),
});

const callsFor = async (store) =>
  callsOn({
    job: (await store.job.list({})).jobs[0].id,
    run: (await store.run.list({})).runs[0].id,
    report: (await store.sql.optimize({ process: "spend" })).id,
  });

/** A shop with one of everything, and with things that were removed and could be restored. */
async function fullShop() {
  const made = await shop();
  const { store, load, write, folder } = made;
  const labelled = { ...trainingSet, spine: join(folder, "labels.csv") };
  await store.process.define({ name: "pair", entity: ["k"], sql: "select 1 as k, 0 as first, 3 as second" });
  await store.process.define({ name: "pair", entity: ["k"], sql: "select 1 as k, 2 as first, 3 as second" });
  await store.prep.fit({ name: "scaled", from: "sales", steps: scaling });
  await store.prep.export({ name: "scaled", out: join(folder, "scaled.json") });
  await store.dataset.snapshot({ name: "today", features: ["spend"] });
  await store.dataset.join({ ...labelled, out: join(folder, "train.csv") });
  await store.dataset.join({ ...labelled, into: "gone" });
  await store.dataset.remove({ name: "gone", confirm: true });
  await load("old", "a\n1\n");
  await store.source.remove({ name: "old", confirm: true });
  await store.ingestion.define({ name: "sync", from: folder, tables: [{ target: "copied", files: "old.csv" }] });
  await store.ingestion.run({ name: "sync" });
  await (await openStore({ path: join(folder, "empty.duckdb"), create: true })).close();
  await store.calendar.define({ name: "days", from: "2025-03-01", to: "2025-03-03", every: "1 day" });
  await store.segments.define({ name: "parts", rows: [{ part: 1 }, { part: 2 }] });
  write(
    "definitions/orders.sql",
    "/*---\nentity: [customer]\n---*/\nselect customer, count(*) as orders from sales group by customer",
  );
  return made;
}

/** Every row of every table, and every view's SQL. DuckDB's file is compared byte for byte instead. */
async function rowsInServer({ outside }) {
  const ours = "table_schema not in ('pg_catalog', 'information_schema') and table_name <> 'working_state'";
  const tables = await outside(
    `select table_schema as s, table_name as t from information_schema.tables where ${ours}`,
  );
  const rows = { views: await outside(`select * from information_schema.views where ${ours} order by 2, 3`) };
  for (const { s, t } of tables) rows[`${s}.${t}`] = await outside(`select r::text from "${s}"."${t}" r order by 1`);
  return rows;
}

test("at read, every operation works or is refused, and the store and the user's files stay as they were", async () => {
  const made = await fullShop();
  const { store, folder } = made;
  const calls = await callsFor(store);
  const served = operations.filter(({ terminalOnly }) => !terminalOnly).map(({ name }) => name);
  expect(Object.keys(calls).toSorted()).toEqual(served.toSorted());

  const everything = async () => [contentsOf(folder), await byEngine({ postgres: rowsInServer })?.(made)];
  const before = await everything();
  // With every tool listed, the client holds each result to its output schema.
  const { call, operation } = await clientOf(made, { kind: "v1", toolSets: "all", folders: folder });
  const faults = [];
  for (const [name, inputs] of Object.entries(calls)) {
    for (const input of inputs.reads ?? []) {
      const { error } = await call(name.replace(".", "_"), input).then((result) =>
        result.isError ? result.structuredContent : {},
      );
      // Without an embedding model, there is no index to bring up to date.
      if (error && error.code !== "NOT_SUPPORTED" && !(name === "index.update" && error.code === "MODEL_UNAVAILABLE"))
        faults.push(`${name}: ${error.message}`);
    }
    for (const input of inputs.writes ?? []) {
      for (const { structuredContent } of [await call(name.replace(".", "_"), input), await operation(name, input)]) {
        if (structuredContent.error?.code !== "ACCESS_DENIED")
          faults.push(`${name}: ${JSON.stringify(structuredContent)}`);
      }
    }
  }
  expect(faults).toEqual([]);
  expect(await everything()).toEqual(before);

  await store.docs.set({ target: "spend", description: "The comparison sees a change this small" });
  expect(await everything()).not.toEqual(before);
});

test("with printSql, every call that writes gives its script, and the store, its jobs and the files stay as they were", async () => {
  const made = await fullShop();
  const { store, folder } = made;
  const calls = await callsFor(store);
  const everything = async () => [
    contentsOf(folder),
    await store.job.list({}),
    await byEngine({ postgres: rowsInServer })?.(made),
  ];
  const before = await everything();
  const [printed, faults] = [new Set(), []];
  for (const [name, { writes: inputs = [] }] of Object.entries(calls)) {
    for (const input of inputs) {
      const script = await store.invoke(name, input, { printSql: true, cwd: folder }).catch((error) => {
        // Some of these calls would fail in earnest too, but none in its SQL.
        if (["INTERNAL", "INVALID_SQL", "CANCELLED"].includes(error.code)) faults.push(`${name}: ${error.message}`);
      });
      if (script?.stopped) faults.push(`${name}: ${script.stopped}`);
      if (script?.statements.length) printed.add(name);
    }
  }
  expect(faults).toEqual([]);
  expect(await everything()).toEqual(before);
  expect(printed.size).toBeGreaterThan(30);
});
