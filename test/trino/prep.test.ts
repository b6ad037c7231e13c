// Trino plans a long expression very slowly, and compiles it into one Java method of limited size.
import { expect, test } from "vitest";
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
