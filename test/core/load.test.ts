import { expect, test } from "vitest";
import { newStore, refused } from "../support/store.ts";

const day = (number, ...amounts) =>
  ["k,amount,at", ...amounts.map((amount) => `a,${amount},2024-03-0${number} 12:00:00`), ""].join("\n");

async function folderStore(files, fields = { time: "at" }) {
  const made = await newStore();
  const put = (changes) => Object.entries(changes).map(([name, text]) => made.write(`days/${name}.csv`, text));
  const given = { name: "sales", files: [`${made.folder}/days`] };
  put(files);
  await made.store.source.load({ ...given, ...fields });
  const append = (changes, more = {}) => {
    put(changes);
    return made.store.source.load({ ...given, ifExists: "append", ...more });
  };
  const amounts = async () => (await made.rows("select amount from sales order by 1")).map(({ amount }) => amount);
  return { ...made, append, amounts };
}

test("a changed file is previewed, then replaces its own rows, and only the runs that saw them are redone", async () => {
  const { store, rows, append, amounts } = await folderStore({ 1: day(1, 1), 2: day(2, 2, 3), 3: day(3, 4) });
  const sql = "select k, sum(amount) as total from sales group by k";
  await store.process.define({ name: "daily", entity: ["k"], sql, lookback: "1 day" });
  const backfill = () => store.process.backfill({ from: "2024-03-02", to: "2024-03-04", every: "1 day" });
  await backfill();

  const changed = [{ path: expect.stringMatching(/2\.csv$/), rowsBefore: 2, rowsAfter: 1 }];
  const preview = await append({ 2: day(2, 20), 5: day(5, 5) });
  expect(preview).toMatchObject({ applied: false, changed, files: 2, filesSkipped: 2, rowsLoaded: 0, rowCount: 4 });
  expect(preview.warnings).toEqual([expect.stringContaining("--confirm")]);
  await refused(append({ 5: day(5, "five") }, { confirm: true }), "INVALID_VALUE", "five");
  expect(await amounts()).toEqual([1, 2, 3, 4]);

  const done = await append({ 5: day(5, 5) }, { confirm: true });
  expect(done).toMatchObject({ applied: true, changed, rowsLoaded: 2, rowsRemoved: 2, rowCount: 4 });
  expect(done.warnings).toEqual([expect.stringContaining('1 run of "daily"')]);
  expect(await amounts()).toEqual([1, 4, 5, 20]);
  expect(Object.keys((await rows("select * from sales"))[0])).toEqual(["k", "amount", "at"]);
  await backfill();
  expect((await store.run.list({ process: "daily" })).runs).toHaveLength(4);
  const read = await store.feature.get({ features: ["total"], keys: [{ k: "a" }], asOf: "2024-03-03" });
  expect(Number(read.rows[0].total)).toBe(20);

  expect(await append({})).toMatchObject({ applied: true, files: 0, filesSkipped: 4 });
  await append({ 2: day(2, 2, 3), 5: day(5) }, { confirm: true });
  expect(await amounts()).toEqual([1, 2, 3, 4]);
});

test("equal rows of other files stay, through widening and with no time column", async () => {
  const { append, amounts } = await folderStore({ a: day(1, 7, 7, 1), b: day(1, 7, 2) }, {});
  await append({ c: day(1, 7, 0.5) });
  expect(await append({ a: day(1, 9) }, { confirm: true })).toMatchObject({ rowsRemoved: 3 });
  expect(await amounts()).toEqual([0.5, 2, 7, 7, 9]);
  await append({ b: day(1), c: day(1, 3) }, { confirm: true });
  expect(await amounts()).toEqual([3, 9]);
});

test("a correction may widen a column, and follow a deletion by another program, but not an edit", async () => {
  const { append, amounts, outside } = await folderStore({ a: day(1, 1, 2), b: day(1, 3, 4) });
  await outside("delete from sales where amount = 2");
  expect(await append({ a: day(1, 1.5) }, { confirm: true })).toMatchObject({ rowsRemoved: 1, rowCount: 3 });
  await outside("update sales set amount = 30 where amount = 3");
  await refused(append({ b: day(1, 5) }, { confirm: true }), "INVALID_INPUT", "1 row that another program edited");
  expect(await amounts()).toEqual([1.5, 4, 30]);
});
