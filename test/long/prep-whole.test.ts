// Pipelines together with the rest of the store: its catalog, lineage, erasure, files and other engines.
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { openStore } from "../../src/index.ts";
import { prepared } from "../support/prep.ts";
import { newStore, refused } from "../support/store.ts";

const SALES = `k,amount,city,sold
1,10,T'ang,2025-03-01 12:00:00
2,20,"a,b",2025-03-02 12:00:00
3,50,T'ang,2025-03-03 12:00:00
4,,Oslo,2025-03-04 12:00:00
`;
const scale = (columns) => [{ columns, apply: [{ kind: "impute" }, { kind: "scale", method: "minmax" }] }];
const spend = (value) => ({ name: "spend", entity: ["k"], sql: `select k, ${value} as most from sales group by k` });

async function shop() {
  const made = await newStore();
  await made.load("sales", SALES, { time: "sold" });
  await made.store.process.define(spend("max(amount)"));
  await made.store.process.run({ at: "2025-03-05" });
  const madeFrom = async (name) => {
    const { columns } = await made.store.lineage.show({ name, direction: "upstream", depth: 1 });
    return columns.flatMap(({ role, from }) => (role === "value" ? `${from.name}.${from.column}` : [])).toSorted();
  };
  return { ...made, madeFrom };
}

async function besideDuckdb({ folder, write }) {
  const path = join(folder, "local.duckdb");
  const store = await openStore({ path, create: true });
  onTestFinished(() => store.close());
  await store.source.load({ name: "sales", files: [write("local.csv", SALES)] });
  return { path, store };
}

test("a view is a dataset that needs its pipeline, can be repaired and removed, and takes no one's place", async () => {
  const { store, outside, rows } = await shop();
  await store.prep.fit({ name: "p", from: "sales", steps: scale("amount") });
  const view = (name, from = "sales") => store.prep.transform({ name: "p", from, view: name, ifExists: "replace" });
  await outside("create view mine as select 7 as n");
  await store.dataset.snapshot({ name: "now", features: ["spend"] });
  for (const taken of ["mine", "now"]) await refused(view(taken), "ALREADY_EXISTS", "left as it is");
  expect(await rows("select n from mine")).toEqual([{ n: 7 }]);

  await view("ready");
  await view("ready");
  await view("other.twice", "ready");
  await refused(view("ready", "other.twice"), "INVALID_INPUT", "is read by");
  await refused(store.dataset.snapshot({ name: "ready", features: ["spend"] }), "ALREADY_EXISTS", "prepared view");
  await refused(store.dataset.rebuild({ name: "ready" }), "INVALID_INPUT", "prep transform");
  await store.dataset.remove({ name: "other.twice", confirm: true });
  expect(await store.dataset.show({ name: "ready" })).toMatchObject({ type: "prepared view", spine: "sales" });
  expect((await store.dataset.check({})).plan).toEqual([]);

  await store.prep.fit({ name: "p", from: "select amount * 2 as amount from sales", steps: scale("amount") });
  await outside("drop view ready");
  await store.dataset.check({ confirm: true });
  expect(await rows("select amount from ready where k = 2")).toEqual([{ amount: 0.25 }]);

  await refused(store.prep.remove({ name: "p", confirm: true }), "IN_USE", '"ready"');
  await store.prep.remove({ name: "p", cascade: true, confirm: true });
  await expect(rows("select * from ready")).rejects.toThrow("ready");
});

test("a table and a process are traced to their rows and their pipeline, and an erasure reaches the table", async () => {
  const { store, madeFrom, rows, write } = await shop();
  await store.prep.fit({ name: "p", from: "spend", steps: scale("most") });
  await store.prep.transform({ name: "p", from: "spend", into: "kept" });
  await store.prep.transform({ name: "p", from: "spend", process: "scaled" });
  for (const name of ["kept", "scaled"]) expect(await madeFrom(`${name}.most`)).toEqual(["p.most", "spend.most"]);
  expect(await madeFrom("kept.k")).toEqual(["spend.k"]);
  const file = write("new.csv", "id,most\n1,5\n");
  await store.prep.transform({ name: "p", from: file, into: "filed" });
  expect(await madeFrom("filed.id")).toEqual([`${file}.id`]);

  // The key 2 becomes 1, and 3 becomes 2.
  await store.prep.fit({ name: "coder", from: "spend", steps: [{ columns: "k", apply: { kind: "label" } }] });
  await store.prep.transform({ name: "coder", from: "kept", into: "coded" });
  await store.prep.transform({ name: "p", from: "coded", into: "recoded" });
  const { notReached } = await store.entity.erase({ entity: "k", key: { k: 2 }, confirm: true });
  expect(await rows("select k from kept order by k")).toEqual([{ k: 1 }, { k: 3 }, { k: 4 }]);
  expect(await rows("select k from coded")).toHaveLength(4);
  expect(notReached.join()).toMatch(/"coded".*not erased.*incomplete: the pipeline "coder"/);
  expect(await rows("select k from recoded")).toHaveLength(4);

  await store.dataset.remove({ name: "recoded", purge: true, confirm: true });
  await store.dataset.join({
    spine: "select k, timestamp '2025-03-06 00:00:00' as ts from sales where k <> 2",
    time: "ts",
    features: ["spend"],
    prep: "coder",
    into: "joined",
  });
  await store.prep.remove({ name: "coder", purge: true, cascade: true, confirm: true });
  const later = await store.entity.erase({ entity: "k", key: { k: 3 }, confirm: true });
  expect(await rows("select k from joined")).toHaveLength(3);
  expect(later.notReached.join()).toMatch(/"joined".*not erased/);
});

test("a feature that is redefined after the fit gives a warning, and a receipt outlasts its pipeline's removal", async () => {
  const { store } = await shop();
  const spine = { spine: "select k, timestamp '2025-03-06 00:00:00' as ts from sales", time: "ts" };
  await store.dataset.join({ ...spine, features: ["spend"], into: "raw" });
  const fit = (from) => store.prep.fit({ name: "p", from, steps: scale("most") });
  const warned = async () =>
    [await store.feature.get({ prep: "p", keys: [{ k: 1 }] }), await store.dataset.join({ ...spine, prep: "p" })].map(
      ({ warnings }) => warnings.join().includes('earlier definition of "most"'),
    );
  await fit("raw");
  await store.dataset.join({ ...spine, prep: "p", into: "ready" });
  expect(await warned()).toEqual([false, false]);
  await store.process.define(spend("max(amount) * 100"));
  await store.process.run({ at: "2025-03-05" });
  expect(await warned()).toEqual([true, true]);
  await fit("spend");
  expect(await warned()).toEqual([false, false]);

  await store.prep.remove({ name: "p", confirm: true });
  expect(await store.dataset.reproduce({ receipt: "ready" })).toMatchObject({ reproduced: true });
  await store.prep.remove({ name: "p", purge: true, confirm: true });
  await expect(store.dataset.reproduce({ receipt: "ready" })).rejects.toThrow(/pipeline "p"/);
});

test("a file for apply keeps to its period, and is fitted again when that changes", async () => {
  const { store, write, folder } = await shop();
  const applied = async (until) => {
    write("defs/p.prep.yaml", `from: sales\nuntil: ${until}\nsteps: ${JSON.stringify(scale("amount"))}\n`);
    const { plan } = await store.apply({ dir: join(folder, "defs"), confirm: true });
    return [plan.at(-1).action, (await store.prep.show({ name: "p" })).fitted[0].values.value];
  };
  expect(await applied("2025-03-03")).toEqual(["create", 15]);
  expect(await applied("2025-03-03T00:00:00Z")).toEqual(["none", 15]);
  expect(await applied("2025-03-02")).toEqual(["update", 10]);
});

test("a pipeline fitted on DuckDB gives the same rows here, imported or migrated with its view", async () => {
  const here = await newStore();
  const there = await besideDuckdb(here);
  const steps = [
    { columns: "amount", apply: [{ kind: "impute" }, { kind: "power" }] },
    { columns: "city", apply: { kind: "one_hot" } },
  ];
  const from = "select k, amount, city from sales";
  await there.store.prep.fit({ name: "p", from, steps });
  await there.store.prep.transform({ name: "p", from, view: "ready" });
  const { rows } = await there.store.sql.query({ sql: "select * from ready order by k" });
  const expected = rows.map((row) => ({ ...row, amount: expect.closeTo(row.amount, 12) }));
  const { pipeline } = await there.store.prep.export({ name: "p" });
  await there.store.close();

  await here.store.migrate({ from: there.path, confirm: true });
  expect(await here.rows("select * from ready order by k")).toEqual(expected);
  await here.store.prep.import({ pipeline: JSON.parse(JSON.stringify(pipeline)), name: "q" });
  const { sql } = await here.store.prep.sql({ name: "q", from });
  expect(await here.rows(`${sql} order by k`)).toEqual(expected);
});

test("every kind learns from a column as if its infinite values were missing", async () => {
  const { store, load } = await newStore();
  const types = { x: "DOUBLE PRECISION", y: "DOUBLE PRECISION" };
  const table = (odd) => `id,x,y\n1,1,2\n2,2,1\n3,4,7\n4,9,8\n${odd.map((x, at) => `${5 + at},${x},3\n`).join("")}`;
  await load("infinite", table(["Infinity", "-Infinity", "1e200"]), { types });
  await load("missing", table(["", "", ""]), { types });
  const fitted = async (apply, from, columns) =>
    (await store.prep.show({ name: (await prepared(store, [{ columns, apply }], from)).name })).fitted;
  const kinds = [
    ...["mean", "median", "mode"].map((strategy) => ({ kind: "impute", strategy })),
    ...["zscore", "minmax", "robust"].map((method) => ({ kind: "scale", method })),
    ...["power", "pca", "iterative_impute", "quantile", "bins", "label"].map((kind) => ({ kind })),
    { kind: "clip", method: "std" },
    { kind: "bins", target: "x" },
    { kind: "target", target: "x", folds: 1, task: "continuous" },
  ];
  for (const apply of kinds) {
    const columns = apply.target ? ["y"] : ["x", "y"];
    expect.soft(await fitted(apply, "infinite", columns), apply.kind).toEqual(await fitted(apply, "missing", columns));
  }
  const steps = [{ columns: "x", apply: { kind: "cast", to: "integer" } }];
  await refused(store.prep.fit({ name: "whole", from: "infinite", steps }), "INVALID_VALUE", "3 values");
});
