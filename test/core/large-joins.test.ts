import { expect, test } from "vitest";
import { csv } from "../support/facts.ts";
import { newStore } from "../support/store.ts";

const MINUTE = 60_000;
const minute = (count) => new Date(Date.UTC(2025, 2, 1) + count * MINUTE).toISOString();
const upTo = (length) => Array.from({ length }, (_, index) => index);

test("an entity with thousands of periods and spine rows gets the same values by sorting", async () => {
  const { store, load, write } = await newStore();
  // Every tenth gap is longer than the ttl.
  const first = upTo(2500).map((n) => ({ k: n % 50 === 0 ? "cold" : "hot", v: n, t: n * 2 + Math.floor(n / 10) * 5 }));
  const corrected = first.filter(({ v }) => v % 7 === 0).map((fact) => ({ ...fact, v: -1, t: fact.t + (fact.v % 2) }));
  const runWith = async (facts, at) => {
    const rows = facts.map(({ k, v, t }) => [k, v, minute(t)]);
    await load("facts", csv("k,v,ts", rows), { ifExists: "replace" });
    await store.process.define({
      name: "p",
      entity: ["k"],
      sql: "select * from facts",
      validTime: "ts",
      ttl: "4 minutes",
    });
    return (await store.process.run({ at })).runs[0].id;
  };
  const before = await runWith(first, "2025-04-01");
  await runWith(corrected, "2025-04-02");

  const points = upTo(2000).map((n) => ({
    k: ["hot", "hot", "hot", "cold", "none", null][n % 6],
    t: ((n * 37) % 6400) - 20,
  }));
  const spine = write("spine.csv", csv("k,ts", [...points.map(({ k, t }) => [k, minute(t)]), ["hot", null]]));
  for (const [knownAt, facts] of [
    [before, first],
    [undefined, [...first, ...corrected].toSorted((a, b) => a.t - b.t)],
  ]) {
    const valueAt = (k, t) => {
      const last = facts.findLast((fact) => fact.k === k && fact.t <= t);
      return last && t < last.t + 4 ? last.v : null;
    };
    const features = ["v", "v_LAG_1H as earlier"];
    const { rows, sql, processes } = await store.dataset.join({
      spine,
      time: "ts",
      features,
      knownAt,
      limit: 9999,
      sql: true,
    });
    const expected = [...points.map(({ k, t }) => [valueAt(k, t), valueAt(k, t - 60)]), [null, null]];
    expect(sql).toContain("_start");
    expect(rows.map(({ v, earlier }) => [v, earlier])).toEqual(expected);
    expect(processes[0].matched).toBe(expected.filter(([v]) => v !== null).length);
  }
});

test("hundreds of features of many joins keep their order, values and defaults", async () => {
  const { store, load, write } = await newStore();
  await load(
    "facts",
    csv(
      "k,v,ts",
      upTo(14).map((day) => ["a", day * 100, minute(day * 1440)]),
    ),
  );
  const names = upTo(20).map((n) => `f${n}`);
  const columns = names.map((name, n) => `v + ${n} as ${name}`);
  await store.process.define({
    name: "p",
    entity: ["k"],
    sql: `select k, ts, ${columns.join()} from facts`,
    validTime: "ts",
    defaults: { f3: -1 },
  });
  await store.process.run({ at: "2025-04-01" });
  const asked = names.flatMap((name, n) =>
    upTo(13).map((lag) => ({ column: `${name}_LAG_${lag + 1}D`, v: (12 - lag) * 100 + n })),
  );
  const spine = write(
    "spine.csv",
    csv(
      "k,ts",
      ["b", "a", null].map((k) => [k, minute(13 * 1440)]),
    ),
  );
  const { rows, sql } = await store.dataset.join({
    spine,
    time: "ts",
    features: asked.map(({ column }) => column),
    sql: true,
  });
  expect(sql).toContain(" as nth");
  expect(rows.map((row) => Object.values(row).slice(2))).toEqual([
    asked.map(({ column }) => (column.startsWith("f3_") ? -1 : null)),
    asked.map(({ v }) => v),
    asked.map(() => null),
  ]);
});
