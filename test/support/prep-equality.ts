import fc from "fast-check";
import { expect } from "vitest";
import { csv, mar } from "./facts.ts";
import { engine, newStore, refused } from "./store.ts";

export const KEYS = {
  INTEGER: (n) => n,
  VARCHAR: (n) => ["T'ang", "t'ang", "0042", "é%", "a_b", "x\\y", "none"][n],
  "DECIMAL(8,2)": (n) => `${n}.50`,
  DATE: (n) => mar(n + 1),
  TIMESTAMP: (n) => `${mar(n + 1)} 01:02:03.456789`,
};
const seed = Number(process.env.ALMANAC_TEST_SEED ?? 10);
const maybe = (values) => fc.option(values, { freq: 5 });
const number = maybe(fc.integer({ min: -1e9, max: 1e9 }).map((n) => n / 7001));
const fact = fc.tuple(
  number,
  maybe(fc.integer({ min: -1e6, max: 1e6 })),
  maybe(fc.integer({ min: 0, max: 99_999 }).map((n) => (n / 100).toFixed(2))),
  maybe(fc.constantFrom("a", "A", "T'ang", "é")),
  maybe(fc.constantFrom("true", "false")),
);

/** On seeded random facts with keys of this type, before and after a correction. */
export async function expectServedAsTrained(type, encoder = { kind: "label" }) {
  const { store, load, write } = await newStore();
  const [keyOf, real] = [KEYS[type], engine === "teradata" ? "FLOAT" : "REAL"];
  const types = { k: type, x: "DOUBLE PRECISION", n: "INTEGER", d: "DECIMAL(8,2)", c: "VARCHAR", b: "BOOLEAN" };
  const sample = (arbitrary, count, salt) => fc.sample(arbitrary, { seed: seed + salt, numRuns: count });
  // Entities come and go, and key 6 never has a row.
  const facts = (salt) =>
    sample(fact, 18, salt).flatMap((values, n) =>
      n % 5 === 1 ? [] : [[keyOf(n % 6), ...values, mar(1 + Math.floor(n / 6))]],
    );
  const state = async (salt) => {
    await load("facts", csv("k,x,n,d,c,b,ts", facts(salt)), {
      time: "ts",
      inclusive: true,
      types,
      ifExists: "replace",
    });
    const sql = "select k, x, n, d, c, b from facts where ts = $at";
    await store.process.define({ name: "f", entity: ["k"], sql, defaults: { n: 7, c: "a" } });
    return (await store.process.backfill({ from: mar(1), to: mar(3) })).runs.at(-1).id;
  };
  const first = await state(0);
  await state(1);

  const days = [0, 2, 3];
  const keys = sample(number, 7, 2).map((w, n) => ({ k: keyOf(n), w }));
  const rows = days.flatMap((day) => keys.map(({ k, w }, n) => [k, w, mar(day), n % 2]));
  await store.source.load({
    name: "asked",
    files: [write("asked.csv", csv("k,w,ts,y", rows))],
    types: { k: type, w: real },
  });
  const asked = { spine: "asked", time: "ts" };
  await store.dataset.join({ ...asked, features: ["f", "x_LAG_1D as before"], into: "plain" });
  await store.prep.fit({
    name: "p",
    from: "plain",
    steps: [
      {
        columns: ["x", "w"],
        apply: [
          { kind: "impute", strategy: "mean" },
          { kind: "scale", method: "zscore" },
        ],
      },
      { columns: ["n", "d", "before", "b"], apply: [{ kind: "scale", method: "minmax" }] },
      { columns: ["c"], apply: [encoder] },
    ],
  });

  for (const knownAt of [undefined, first]) {
    const trained = (await store.dataset.join({ ...asked, prep: "p", knownAt })).rows;
    for (const day of days) {
      const served = (await store.feature.get({ prep: "p", keys, asOf: mar(day), knownAt })).rows;
      // The label is never served, and the time only where the encoder reads it.
      const wanted = trained
        .filter(({ ts }) => ts.startsWith(mar(day)))
        .map(({ y: _y, ts, ...row }) => (encoder.keys ? { ts, ...row } : row));
      expect(served).toHaveLength(7);
      expect(served).toEqual(served.map(({ k }) => wanted.find((row) => row.k === k)));
    }
  }
  const get = (given) => store.feature.get({ prep: "p", keys: given });
  const [{ k }] = keys;
  expect(
    (
      await get([
        { k: null, w: 1 },
        { k, w: 1 },
      ])
    ).rows.map((row) => row.n === null),
  ).toEqual([true, false]);
  expect((await get([])).rows).toEqual([]);
  await refused(get([{ k }]), "UNKNOWN_COLUMN", '"w"');
  await refused(get([{ k, w: "heavy" }]), "INVALID_VALUE", '"heavy" for "w"');
}
