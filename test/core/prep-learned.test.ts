// Power transforms, PCA, the iterative imputer and tree bins on odd input. test/long/ compares them with scikit-learn.
import { expect, test } from "vitest";
import { prepared } from "../support/prep.ts";
import { engine, newStore, series } from "../support/store.ts";

const float = engine === "duckdb" ? "DOUBLE" : "DOUBLE PRECISION";
const near = (values, digits = 5) => values.map((value) => (value === null ? null : expect.closeTo(value, digits)));

/** `b` is twice `a`, and `c` is 10 less `a`. */
const TRAIN = `id,a,b,c,same,blank,geometric,years,tiny,huge,grade
1,1,2,9,7,,1,2001,1e-12,1,T'ang
2,2,4,8,7,,10,2015,2e-12,1,T'ang
3,3,6,7,7,,100,2018,3e-12,1,t'ang
4,4,8,6,7,,1000,2019,4e-12,1,t'ang
5,5,10,5,7,,10000,2020,5e-12,1e200,"a,b"
`;
const ODD = `id,a,b,c
1,,6,7
2,,,5
3,,,
4,-1e300,,1
5,1e300,1,1
6,1e-300,0,10
`;

async function setUp() {
  const { store, load } = await newStore();
  const floats = (names) => ({ types: Object.fromEntries(names.map((name) => [name, float])) });
  await load("train", TRAIN, floats(["a", "b", "c", "blank", "tiny", "huge"]));
  await load("odd", ODD, floats(["a", "b", "c"]));
  const run = (columns, preprocessor, from = "train", to = from) =>
    prepared(store, [{ columns, apply: [preprocessor] }], from, to);
  const refusal = (...given) => run(...given).then(() => "fitted", String);
  return { run, refusal, load };
}

const oneRow = "select * from train where id = 1";
const noRows = "select * from train where id = 0";

test("power transforms keep their digits, and never fail on a later value", async () => {
  const { run, refusal } = await setUp();
  const boxCox = { kind: "power", method: "box-cox" };
  // Evenly spaced logarithms make lambda 0.
  const logarithms = await run(["geometric", "same"], { ...boxCox, standardize: false });
  expect(logarithms.column("geometric")).toEqual(near([0, 1, 2, 3, 4].map((power) => power * Math.LN10)));
  expect(logarithms.column("same")).toEqual([6, 6, 6, 6, 6]);

  const standard = await run(["years", "tiny", "same"], { kind: "power" });
  for (const values of [standard.column("years"), standard.column("tiny")]) {
    const moment = (power) => values.reduce((sum, value) => sum + value ** power, 0) / values.length;
    expect([moment(1), moment(2)]).toEqual(near([0, 1], 8));
  }
  expect(standard.column("same")).toEqual([0, 0, 0, 0, 0]);
  expect((await run(["a"], { kind: "power" }, oneRow, "train")).column("a")).toEqual([0, 1, 2, 3, 4]);

  const [, , missing, lowest, highest, nearZero] = (await run(["a"], { kind: "power" }, "train", "odd")).column("a");
  expect(missing).toBeNull();
  expect([lowest < -1e100, highest > 1e100, nearZero > -3 && nearZero < -2]).toEqual([true, true, true]);
  expect((await run(["a"], boxCox, "train", "odd")).column("a")[3]).toBeNull();

  expect(await refusal(["b"], boxCox, "odd")).toMatch(/"b".*above 0, and the least is 0/s);
  expect(await refusal(["blank"], boxCox)).toMatch(/"blank" has no value/);
  expect(await refusal(["a"], boxCox, noRows)).toMatch(/no value|no rows/);
});

test("PCA of collinear and constant columns has one component, and a gap gives NULL", async () => {
  const { run, refusal } = await setUp();
  const whitened = await run(["a", "b", "same"], { kind: "pca", whiten: true });
  expect(whitened.column("pc_1")).toEqual(near([-2, -1, 0, 1, 2].map((a) => a / Math.sqrt(2.5))));
  expect([...whitened.column("pc_2"), ...whitened.column("pc_3")]).toEqual(Array(10).fill(0));
  expect((await run(["same"], { kind: "pca", components: 0.5 })).column("pc_1")).toEqual([0, 0, 0, 0, 0]);

  const applied = await run(["a", "b", "c"], { kind: "pca", components: 0.99 }, "train", "odd");
  expect(applied.names.toSorted()).toEqual(["id", "pc_1"]);
  expect(applied.column("pc_1")).toEqual(near([null, null, null, null, null, -3 * Math.sqrt(6)]));

  expect(await refusal(["a", "b"], { kind: "pca" }, oneRow)).toMatch(/needs 2 rows.*has 1/);
  expect(await refusal(["a", "blank"], { kind: "pca" })).toMatch(/"blank" has no value/);
  expect(await refusal(["a", "b"], { kind: "pca" }, noRows)).toMatch(/no value|no rows/);
  expect(await refusal(["a", "b"], { kind: "pca", components: 3 })).toMatch(/more components \(3\) than columns/);
});

test("the iterative imputer fills sets of missing columns that it has not seen", async () => {
  const { run, refusal, load } = await setUp();
  const kind = "iterative_impute";
  const exact = await run(["a", "b", "c"], { kind }, "train", "odd");
  expect(exact.column("a").slice(0, 3)).toEqual(near([3, 5, 3], 1));
  expect(exact.column("b").slice(2, 5)).toEqual(near([6, 6, 1]));
  const shared = await run(["b", "c"], { kind, patterns: 0 }, "train", "odd");
  expect(shared.column("b")).toEqual(near([6, 10, 6, 18, 1, 0], 3));
  expect((await run(["a", "b"], { kind }, oneRow, "odd")).column("b")).toEqual([6, 2, 2, 2, 1, 0]);
  expect((await run(["b"], { kind }, "train", "odd")).column("b")).toEqual([6, 6, 6, 6, 1, 0]);

  expect(await refusal(["a", "blank"], { kind })).toMatch(/"blank" has no value/);
  expect(await refusal(["a", "b"], { kind }, noRows)).toMatch(/no value|no rows/);
  const wide = Array.from({ length: 31 }, (_, index) => `x${index}`);
  await load("wide", `${wide.join(",")}\n${[...wide.keys()].join(",")}\n`);
  expect(await refusal(wide, { kind }, "wide")).toMatch(/at most 30 columns, not 31/);
});

test("tree bins cut where the target changes, and do not need it afterwards", async () => {
  const { run, refusal } = await setUp();
  const tree = { kind: "bins", strategy: "tree", target: "grade" };
  expect((await run(["a"], tree)).column("a")).toEqual([0, 0, 1, 1, 2]);
  expect((await run(["a"], { ...tree, minRows: 2 }, "train", "odd")).column("a")).toEqual([null, null, null, 0, 1, 0]);
  // The threshold is 3, and a value on it belongs below.
  const gapped = await run(
    ["a", "same"],
    { ...tree, target: "b", count: 2 },
    "select * from train where id <> 3",
    "train",
  );
  expect([gapped.column("a"), gapped.column("same")]).toEqual([[0, 0, 0, 1, 1], Array(5).fill(0)]);
  expect((await run(["a"], { ...tree, target: "same" })).column("a")).toEqual([0, 0, 0, 0, 0]);
  expect((await run(["a"], tree, oneRow, "train")).column("a")).toEqual([0, 0, 0, 0, 0]);

  expect(await refusal(["blank"], tree)).toMatch(/No row has both/);
  expect(await refusal(["a"], tree, noRows)).toMatch(/No row has both|no rows/);
  expect(await refusal(["a"], { ...tree, task: "regression" })).toMatch(/"grade" is text/);
  expect(await refusal(["a"], { kind: "bins", strategy: "tree" })).toMatch(/Give "target"/);
});

test.skipIf(engine === "teradata")("tree bins of very many values are cut between runs of them", async () => {
  const { run } = await setUp();
  const many = `select cast(n + 1 as integer) as n, case when n >= 12344 then 1 else 0 end as late from ${series(30_000)}`;
  // With 30,000 values, an edge can stand only after every third.
  const probes = "select id, 12342 + id as n from train";
  expect((await run(["n"], { kind: "bins", target: "late", count: 2 }, many, probes)).column("n")).toEqual([
    0, 0, 0, 1, 1,
  ]);
});
