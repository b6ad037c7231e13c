import { readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { csv, factStore, mar } from "../support/facts.ts";
import { asLoaded, byEngine, duckdb, engine, refused, valuesOf } from "../support/store.ts";

const FACTS = [
  ["a", 1, mar(1)],
  ["b", 2, mar(1)],
  ["a", 3, mar(3)],
];
const CORRECTED = [
  ["a", 10, mar(1)],
  ["c", 20, mar(1)],
  ["a", 30, mar(3)],
];
/** There a query has no order, so a spine is sorted by its columns. */
const isSorted = engine === "teradata" || engine === "trino";
const SECOND = `timestamp '${mar(2)} 00:00:00'`;
const LABELS = "select k, ts + interval '1' day as ts, v / 3.0 as label, sum(v) over () as total from facts order by v";

async function trainingStore() {
  const context = await factStore(FACTS);
  const { store, folder, state, runAt } = context;
  const correct = async () => {
    await state(CORRECTED);
    for (const day of [1, 3]) await runAt(mar(day));
  };
  const train = (fields) =>
    store.dataset.join({ spine: LABELS, time: "ts", features: ["v"], ...fields }, { cwd: folder });
  const reproduce = (fields) => store.dataset.reproduce(fields, { cwd: folder });
  const read = (name) => duckdb(`select * from '${join(folder, name)}'`);
  return { ...context, correct, train, reproduce, read };
}

test("a receipt alone rebuilds a file after corrections, new SQL and a removal have changed spine and features", async () => {
  const { store, folder, correct, train, reproduce, read } = await trainingStore();
  const features = ["v", "v_LAG_2D as earlier"];
  const { receipt, receiptFile } = await train({ features, out: "train.parquet" });
  expect(JSON.parse(readFileSync(receiptFile, "utf8"))).toEqual(receipt);
  expect(receipt).toMatchObject({
    features: [
      { column: "v", feature: "p.v" },
      { column: "earlier", feature: "p.v", offset: "LAG_2D" },
    ],
    processes: [{ name: "p", version: 1, sql: "select k, v from facts where ts = $at" }],
    spine: { rowCount: 3 },
  });
  const original = await read("train.parquet");
  rmSync(join(folder, "train.parquet"));

  await correct();
  expect((await train({ features })).receipt.result.checksum).not.toBe(receipt.result.checksum);
  await store.process.define({ name: "p", entity: ["k"], sql: "select k, 'x' as v from facts where ts = $at" });
  await store.process.run({ at: mar(1) });
  await store.process.remove({ name: "p", confirm: true });

  const again = await reproduce({ receipt: "train.parquet.receipt.json", out: "train.parquet" });
  expect(again).toMatchObject({ reproduced: true, receipt: { result: receipt.result, knowledge: receipt.knowledge } });
  expect(await read("train.parquet")).toEqual(original);
  expect(await reproduce({ receipt: "train.parquet" })).toMatchObject({
    reproduced: true,
    rows: [],
    kept: { state: "intact" },
  });
});

test("a file, a table and returned rows have one checksum, and a table reproduces from its own spine", async () => {
  const { correct, train, reproduce, rows } = await trainingStore();
  const results = [];
  for (const place of [{ out: "t.parquet" }, { out: "t.csv" }, { into: "train" }, {}]) results.push(await train(place));
  expect(new Set(results.map(({ receipt }) => receipt.result.checksum)).size).toBe(1);
  expect((await train({ limit: 2 })).receipt).toBeUndefined();
  await correct();
  await reproduce({ receipt: "train", into: "again" });
  expect(await rows(`select * from again ${asLoaded("k, ts")}`)).toEqual(results[3].rows);
  await refused(reproduce({ receipt: results[3].receipt }), "SPINE_CHANGED", "Its query gives 3 rows");
  expect(await reproduce({ receipt: results[3].receipt, spine: "train" })).toMatchObject({ reproduced: true });
});

test("the named file or table is checked apart from the store", async () => {
  const { store, folder, train, reproduce, outside } = await trainingStore();
  const stateOf = async (receipt) => (await reproduce({ receipt })).kept.state;
  const edit = (name, change) => writeFileSync(join(folder, name), change(readFileSync(join(folder, name), "utf8")));
  await train({ out: "t.csv" });
  await train({ into: "train" });
  edit("t.csv", (text) => text.replaceAll("\n", "\r\n"));
  await outside("update train set v = v where v = 1");
  expect([await stateOf("t.csv"), await stateOf("train")]).toEqual(["intact", "intact"]);
  edit("t.csv", (text) => text.replace(",3\r\n", ",4\r\n"));
  await outside("update train set v = 4 where v = 3");
  expect([await stateOf("t.csv"), await stateOf("train")]).toEqual(["differs", "differs"]);
  await store.dataset.spine({
    population: "p",
    label: "select k, v from facts",
    at: [mar(1)],
    horizon: "2 days",
    out: join(folder, "t.csv"),
  });
  expect(await stateOf("t.csv")).toBe("differs");
  rmSync(join(folder, "t.csv"));
  await outside("drop table train");
  expect([await stateOf("t.csv.receipt.json"), await stateOf("train")]).toEqual(["missing", "missing"]);

  // The reader takes this apostrophe for the one that guards a formula, and skips a row of only NULLs.
  await train({
    spine: `select * from ${valuesOf([`'''=a', ${SECOND}`, "null, null"])} as t (k, ts)`,
    out: "odd.csv",
  });
  expect(await stateOf("odd.csv")).toBe("intact");
  edit("odd.csv", (text) => text.replaceAll("\n", "\r\n"));
  expect(await stateOf("odd.csv")).toBe("not_checked");
});

test("a spine file is found where it was, in the training set, or where it has moved to", async () => {
  const { folder, write, correct, train, reproduce } = await trainingStore();
  const spine = (...keys) =>
    write(
      "labels.csv",
      csv(
        "k,ts,zip",
        keys.map((key) => [key, mar(2), "007"]),
      ),
    );
  await train({ spine: spine("a", "b"), out: "out/train.csv" });
  expect(readdirSync(join(folder, "out"))).toEqual(["train.csv", "train.csv.receipt.json"]);
  await correct();
  renameSync(join(folder, "labels.csv"), join(folder, "moved.csv"));
  spine("b", "a");
  expect((await reproduce({ receipt: "out/train.csv", limit: 9 })).rows.map(({ v }) => v)).toEqual([1, 2]);
  rmSync(join(folder, "out/train.csv"));
  await refused(
    reproduce({ receipt: "out/train.csv", out: "out/again.csv" }),
    "SPINE_CHANGED",
    "labels.csv gives 2 rows",
  );
  expect(readdirSync(join(folder, "out"))).toEqual(["train.csv.receipt.json"]);
  expect(await reproduce({ receipt: "out/train.csv", spine: "moved.csv" })).toMatchObject({ reproduced: true });
});

test("rows that cannot be the same are refused with the cause, and nothing is written", async () => {
  const { store, folder, train, reproduce, read } = await trainingStore();
  const { receipt, receiptFile } = await train({ out: "train.parquet" });
  const other = await trainingStore();
  await refused(other.reproduce({ receipt }), "NOT_REPRODUCED", "this store does not have");

  await store.entity.erase({ entity: "k", key: { k: "b" }, confirm: true });
  const again = { receipt: "train.parquet", out: "again.parquet" };
  await refused(reproduce(again), "NOT_REPRODUCED", "erased");
  expect(readdirSync(folder).filter((name) => name.startsWith("again"))).toEqual([]);
  expect(await reproduce({ ...again, allowDifferent: true })).toMatchObject({ reproduced: false });
  expect((await read("again.parquet")).map(({ v }) => v)).toEqual(isSorted ? [1, 3, null] : [1, null, 3]);

  await refused(reproduce({ receipt: "none.parquet" }), "FILE_NOT_FOUND", "none.parquet.receipt.json");
  await refused(reproduce({ receipt: "{ broken" }), "INVALID_FILE", "not JSON");
  await refused(reproduce({ receipt: { ...receipt, result: {} } }), "INVALID_FILE", "result.rowCount");
  await refused(reproduce({ receipt: { ...receipt, format: 2 } }), "FORMAT_TOO_NEW");
  await store.process.remove({ name: "p", purge: true, confirm: true });
  writeFileSync(receiptFile, `\uFEFF${JSON.stringify(receipt)}`);
  await refused(reproduce(again), "NOT_FOUND", "purged");
});

test("checksums are pinned, and tell apart order, NULL and zero, and values that swap rows", async () => {
  const { train } = await trainingStore();
  const sum = async (...pairs) => {
    const rows = pairs.map(
      ([k, x]) =>
        `'${k}', ${SECOND}, cast(${x} as double precision), 1.50, ${engine === "teradata" ? 1 : true}, date '${mar(1)}'`,
    );
    return (await train({ spine: `select * from ${valuesOf(rows)} as t (k, ts, x, d, b, "day")` })).receipt.result
      .checksum;
  };
  const sums = [
    await sum(["a", 0], ["b", 1]),
    await sum(["b", 1], ["a", 0]),
    await sum(["a", 1], ["b", 0]),
    await sum(["a", null], ["b", 1]),
  ];
  expect(new Set(sums).size).toBe(isSorted ? 3 : 4);
  // Only a real Teradata could say what HASHROW gives. Trino's is not pinned either.
  expect(sums[0]).toBe(
    byEngine({ duckdb: "8bacc91ea89756c0", postgres: "97e8ec689993ab74", teradata: sums[1], trino: sums[1] }),
  );
});

test("a join's SQL runs in another tool, with two entities and two versions of a feature side by side", async () => {
  const { store, train, outside } = await trainingStore();
  await store.process.define({ name: "q", entity: ["shop"], sql: "select 's' as shop, max(v) as v from facts" });
  await store.process.run({ names: ["q"], at: mar(1) });
  const spine = `select k, 's' as shop, ${SECOND} as ts from ${valuesOf(["'b'", "'z'"])} as t (k)`;
  const { sql, rows } = await train({ spine, features: ["p.v", "q.v"], sql: true });
  const expected = [
    { k: "b", p__v: 2, q__v: 2 },
    { k: "z", p__v: null, q__v: 2 },
  ];
  expect(rows).toMatchObject(expected);
  expect(await outside(sql)).toMatchObject(expected);
});
