import { join } from "node:path";
import { expect, test } from "vitest";
import { duckdb, newStore } from "../support/store.ts";

// One run is 100 MB, the history 170 MB and the training set 280 MB.
const [ENTITIES, SPINE] = [600_000, 800_000];
const COUNTS = [
  [ENTITIES, 0],
  [0, (ENTITIES / 3) * 2],
];
const FEATURES = Array.from({ length: 20 }, (_, n) => n);

const value = (n, at) => `cast(id * ${n + 1} + month(${at}) * (id % 3) as double)`;

async function backfilled(rules) {
  const { store, folder } = await newStore({ memoryLimit: "100MB", threads: 2 });
  const columns = FEATURES.map((n) => `${value(n, "$at")} as f${n}`);
  const sql = `select id, ${columns.join()} from range(${ENTITIES}) as t (id)`;
  await store.process.define({ name: "p", entity: ["id"], sql, ...rules });
  const { runs } = await store.process.backfill({ from: "2024-01-01", to: "2024-02-01", every: "1 month" });
  return { store, folder, counts: runs.map(({ appeared, changed }) => [appeared, changed]) };
}

test("a backfill larger than memoryLimit finishes where the absent are kept", async () => {
  expect((await backfilled({ absent: "keep" })).counts).toEqual(COUNTS);
});

test("a backfill and a join larger than memoryLimit finish", async () => {
  const { store, folder, counts } = await backfilled({});
  expect(counts).toEqual(COUNTS);
  const out = join(folder, "train.parquet");
  const spine = `select i, i * 7919 % ${ENTITIES} as id, timestamp '2024-01-15' + to_months(cast(i % 2 as int)) as ts
    from range(${SPINE}) as t (i)`;
  await store.dataset.join({ spine, time: "ts", features: ["p", "p_LAG_1D"], out });
  const right = ["i = file_row_number", "f1_LAG_1D = f1", ...FEATURES.map((n) => `f${n} = ${value(n, "ts")}`)].join(
    " and ",
  );
  const found = await duckdb(
    `select count(*)::int as n from read_parquet('${out}', file_row_number = true) where ${right}`,
  );
  expect(found).toEqual([{ n: SPINE }]);
});
