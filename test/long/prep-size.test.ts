import { join } from "node:path";
import { expect, test } from "vitest";
import { prepared } from "../support/prep.ts";
import { duckdb, engine, newStore, refused } from "../support/store.ts";

test("a pipeline of 500 columns is fitted in two passes, and runs", async () => {
  const { store, outside } = await newStore();
  const numbers = Array.from({ length: 450 }, (_, at) => `nullif((id + ${at}) % 5, 2) * ${at + 1} as n${at}`);
  const texts = Array.from(
    { length: 50 },
    (_, at) => `case when id % 5 < 3 then 'a' when id % 5 = 3 then 'b' end as t${at}`,
  );
  await store.source.load({ name: "ids", rows: Array.from({ length: 50 }, (_, id) => ({ id })) });
  await outside(`create table wide as select id, ${numbers.join()}, ${texts.join()} from ids`);
  const steps = [
    {
      columns: { prefix: "n" },
      apply: [
        { kind: "impute", strategy: "median" },
        { kind: "scale", method: "minmax" },
      ],
    },
    { columns: { types: ["text"] }, apply: [{ kind: "impute", strategy: "mode" }, { kind: "one_hot" }] },
  ];
  const { name, fit, names, column } = await prepared(store, steps, "wide");
  expect(fit).toMatchObject({ levels: 2, passes: 2, statements: engine === "duckdb" ? 4 : 11 });
  expect(names).toHaveLength(1 + 450 + 150);
  expect(column("n449").slice(0, 5)).toEqual([1, 0, 0.25, 0.5, 0.75]);
  expect(column("t49__OHE_1_a").slice(0, 5)).toEqual([1, 1, 1, 0, 1]);
  expect(
    (await store.sql.query(await store.prep.sql({ name, from: "wide" }).then(({ sql }) => ({ sql })))).rowCount,
  ).toBe(50);

  const categories = Array.from({ length: 250 }, (_, at) => `c${at}`);
  const tooWide = [{ columns: { types: ["text"] }, apply: { kind: "one_hot", categories } }];
  await refused(store.prep.fit({ name: "q", from: "wide", steps: tooWide }), "LIMIT_EXCEEDED", "columns");
});

test("a deep chain's query grows with its length, and not with the copies of each value", async () => {
  const { store, load } = await newStore();
  await load("points", "id,x\n1,0\n2,5\n3,20\n");
  const apply = Array.from({ length: 30 }, () => ({ kind: "scale", method: "minmax", range: [1, 3], clip: true }));
  const { name, column } = await prepared(store, [{ columns: "x", apply }], "points");
  expect(column("x")).toEqual([1, 1.5, 3]);
  expect((await store.prep.sql({ name, from: "points" })).sql.length).toBeLessThan(30 * 300);
});

test.runIf(engine === "duckdb")("rows keep their order where the engine makes a join of an expression", async () => {
  const { store, folder } = await newStore();
  const [from, out] = [join(folder, "in.parquet"), join(folder, "out.parquet")];
  await duckdb(`copy (select id, id % 97 as x from range(250000) t (id)) to '${from}'`);
  const apply = { kind: "sql", sql: "case when $column in (1, 5, 9, 20, 31, 47, 80) then 1 else 0 end" };
  await store.prep.fit({ name: "p", from, steps: [{ columns: "x", apply }] });
  await store.prep.transform({ name: "p", from, out });
  const moved = `select id from read_parquet('${out}', file_row_number = true) where id <> file_row_number limit 1`;
  expect(await duckdb(moved)).toEqual([]);
});

test.runIf(engine === "duckdb")("one thread writes wide rows in short row groups, in their order", async () => {
  const { store, folder } = await newStore({ threads: 1 });
  const [from, out] = [join(folder, "in.parquet"), join(folder, "out.parquet")];
  await duckdb(`copy (select id, id % 200 as x from range(40000) t (id)) to '${from}'`);
  await store.prep.fit({ name: "p", from, steps: [{ columns: "x", apply: { kind: "one_hot" } }] });
  await store.prep.transform({ name: "p", from, out });
  expect(await duckdb(`select distinct row_group_id from parquet_metadata('${out}')`)).toHaveLength(3);
  const kept = `select id from read_parquet('${out}', file_row_number = true) where id = file_row_number`;
  expect(await duckdb(kept)).toHaveLength(40_000);
});
