// Trino plans a long expression very slowly, and compiles it into one Java method of limited size.
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { openStore } from "../../src/index.ts";
import { prepared } from "../support/prep.ts";
import { newStore, series } from "../support/store.ts";

test("the largest expressions that preprocessors make stay short, and run", async () => {
  const { store } = await newStore();
  const from = `select n as id, n * 1e0 as ranked, n * 1e0 as binned, n / 4e0 as labelled, 'k' || cast(n as varchar) as hashed
    from ${series(1000)}`;
  const { name, rows } = await prepared(
    store,
    [
      { columns: "ranked", apply: { kind: "quantile", quantiles: 1000 } },
      { columns: "binned", apply: { kind: "bins", strategy: "uniform", count: 999 } },
      { columns: "labelled", apply: { kind: "label" } },
      { columns: "hashed", apply: { kind: "hashing", buckets: 1000, output: "index", characters: 512 } },
    ],
    from,
  );
  const { sql } = await store.prep.sql({ name, from });
  expect(sql.replaceAll(/'[^']*'/g, "").length).toBeLessThan(3000);
  expect(rows[333]).toMatchObject({ ranked: expect.closeTo(1 / 3, 9), binned: 333, labelled: 333 });
  expect(new Set(rows.map(({ hashed }) => hashed)).size).toBeGreaterThan(300);
});

test("searching arrays gives what DuckDB's CASE does, at ties, edges and ends", async () => {
  const { store, folder } = await newStore();
  const local = await openStore({ path: join(folder, "local.duckdb"), create: true });
  onTestFinished(() => local.close());
  const row = (x, id) => ({
    id,
    ranked: x,
    binned: x,
    cut: x,
    y: (id >> 2) % 3,
    hashed: x === null ? null : "é😀k".repeat(id),
  });
  const train = Array.from({ length: 60 }, (_, id) => row(id % 7 === 0 ? 20 : id - 9, id));
  const probes = [null, ...Array.from({ length: 280 }, (_, at) => at / 4 - 14)].map(row);
  const steps = [
    { columns: "ranked", apply: { kind: "quantile", quantiles: 30 } },
    { columns: "binned", apply: { kind: "bins", edges: [-8, -1, 0, 2, 3.5, 7, 11, 20, 21, 50] } },
    { columns: "cut", apply: { kind: "bins", target: "y", count: 14 } },
    { columns: "hashed", apply: { kind: "hashing", buckets: 1000, output: "index", characters: 100 } },
  ];
  const results = [];
  for (const one of [store, local]) {
    for (const [name, rows] of Object.entries({ train, probes })) await one.source.load({ name, rows });
    results.push((await prepared(one, steps, "train", "probes")).rows);
  }
  expect(new Set(results[0].map(({ cut }) => cut)).size).toBeGreaterThan(10);
  const [ours, theirs] = results.map((rows) => rows.map((one) => ({ ...one, ranked: one.ranked?.toFixed(12) })));
  expect(ours).toEqual(theirs);
});
