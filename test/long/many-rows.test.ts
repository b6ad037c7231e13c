import { expect, test } from "vitest";
import { newStore } from "../support/store.ts";

const ENTITIES = 5000;

/** `late` and `odd` hold plain numbers and NULLs until the last entities, whose values results spell as text. */
async function filledStore() {
  const made = await newStore();
  await made.store.process.define({
    name: "p",
    entity: ["k"],
    sql: `select k, k + day($at) as whole, nullif(k % 3, 0) / 2 as sparse,
        case when k = ${ENTITIES - 1} then 9007199254740993 else nullif(k, 1) end as late,
        case when k = ${ENTITIES - 2} then 'NaN'::double else nullif(k, 1) end as odd
      from range(${ENTITIES}) t (k) where k % 10 <> day($at) + 1`,
  });
  await made.store.process.backfill({ from: "2024-01-01", to: "2024-01-03" });
  return made;
}

test("a table and a Parquet file of several row groups have the checksum and the coverage of their rows", async () => {
  const { store, folder } = await filledStore();
  const spine = `select (i * 7919) % ${ENTITIES + 100} as k, timestamp '2023-12-31' + to_hours(i % 97) as ts
    from range(300000) t (i) order by i`;
  const train = async (place) => {
    const { receipt, processes } = await store.dataset.join({ spine, time: "ts", features: ["p"], ...place });
    return { result: receipt.result, processes };
  };
  // A CSV file is not read back, so its figures come from the join itself.
  const computed = await train({ out: `${folder}/t.csv` });
  expect(computed.processes[0].absent).toBeGreaterThan(0);
  expect(await train({ out: `${folder}/t.parquet` })).toEqual(computed);
  expect(await train({ into: "train" })).toEqual(computed);
  expect(await store.dataset.reproduce({ receipt: "train" })).toMatchObject({ kept: { state: "intact" } });
});

test("memory serves what SQL does when a column's numbers are followed by text", async () => {
  const { store } = await filledStore();
  const input = { features: ["p"], keys: Array.from({ length: ENTITIES + 1 }, (_, k) => ({ k })) };
  const { rows } = await store.feature.get(input);
  expect(rows[ENTITIES - 1].late).toBe("9007199254740993");
  expect(rows[ENTITIES - 2].odd).toBe("NaN");
  for (let call = 0; call < 4; call++) expect((await store.feature.get(input)).rows).toEqual(rows);
});
