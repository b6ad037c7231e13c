import { createReadStream } from "node:fs";
import { expect, test } from "vitest";
import { engine, newStore, refused } from "../support/store.ts";

const day = (number, ...amounts) =>
  ["k,amount,at", ...amounts.map((amount) => `a,${amount},2024-03-0${number} 12:00:00`), ""].join("\n");

/** Such a file is read from a copy, and its rows must still count as its own. */
const utf16 = (text) => Buffer.from(`\uFEFF${text}`, "utf16le");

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
  const amounts = async () =>
    (await made.rows("select amount from sales order by 1 nulls last")).map(({ amount }) => amount);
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
  const { append, amounts, outside } = await folderStore({ a: day(1, 1, 2), b: utf16(day(1, 3, 4)) });
  await outside("delete from sales where amount = 2");
  expect(await append({ a: day(1, 1.5) }, { confirm: true })).toMatchObject({ rowsRemoved: 1, rowCount: 3 });
  await outside("update sales set amount = 30 where amount = 3");
  await refused(append({ b: day(1, 5) }, { confirm: true }), "INVALID_INPUT", "1 row that another program edited");
  expect(await amounts()).toEqual([1.5, 4, 30]);
});

test("duplicates are dropped on request and counted, and stay while any file has them", async () => {
  const drop = { duplicates: "drop", confirm: true };
  const { rows, append, amounts } = await folderStore(
    { a: day(1, 3, 1, 3, ""), b: day(1, 1, 2, "") },
    { time: "at", ...drop },
  );
  // Teradata's and Trino's tables have no order.
  const stored = async () => (await rows("select amount from sales")).map(({ amount }) => amount);
  const [read, expected] =
    engine === "teradata" || engine === "trino" ? [amounts, [1, 2, 3, null]] : [stored, [3, 1, null, 2]];
  expect(await read()).toEqual(expected);
  expect(await append({ c: day(1, 2, 4, 4) }, drop)).toMatchObject({ rowsRead: 3, rowsLoaded: 1, rowsSetAside: 2 });
  expect(await append({ a: day(1, 5) }, drop)).toMatchObject({ rowsRemoved: 1, rowsLoaded: 1 });
  expect(await amounts()).toEqual([1, 2, 4, 5, null]);
  await append({ b: day(1) }, drop);
  expect(await amounts()).toEqual([2, 4, 5]);
});

test("rows load exactly, from arrays, iterables and streams, and no job keeps them", async () => {
  const { store, rows, write } = await newStore();
  const at = new Date("2024-03-01T10:00:00.123Z");
  const price = { toJSON: () => "12345678901234567.89" };
  const [ratio, encoded] = engine === "teradata" ? [0.1, 0.1] : [Number.NaN, "NaN"];
  const first = { id: 2n ** 63n - 1n, price, zip: "0042", ratio, day: "2024-03-01", at, note: 'se"cret\n' };
  const types = { price: "DECIMAL(20,2)" };
  expect(await store.source.load({ name: "t", rows: [first], time: "at", types })).toMatchObject({ files: 0 });
  expect(await rows("select * from t")).toEqual([
    {
      ...first,
      id: "9223372036854775807",
      price: price.toJSON(),
      ratio: encoded,
      at: expect.stringContaining("10:00:00.123"),
    },
  ]);

  const append = (given, options) => store.source.load({ name: "t", rows: given, ifExists: "append" }, options);
  async function* many() {
    for (let id = 0; id < 3000; id++) yield { ...first, id, ratio: undefined };
  }
  const messages = [];
  const loaded = await append(many(), { onProgress: ({ message }) => messages.push(message) });
  expect(loaded).toMatchObject({ rowsLoaded: 3000, rowCount: 3001 });
  expect(messages).toContainEqual(expect.stringMatching(/^Received .* rows/));
  expect(await append([])).toMatchObject({ rowsLoaded: 0 });
  const file = write("more", "id,price,zip,ratio,day,at,note\n1,2.50,007,1,2024-03-02,2024-03-02 10:00,x\n");
  expect(await append(createReadStream(file))).toMatchObject({ rowCount: 3002 });
  expect(await append(new Blob([JSON.stringify({ ...first, id: 5 })]).stream())).toMatchObject({ rowCount: 3003 });

  const { jobs } = await store.job.list({});
  const records = JSON.stringify(await Promise.all(jobs.map(({ id }) => store.job.show({ id }))));
  expect(records).toContain("not kept");
  expect(records).not.toContain("cret");
});

test("bad, failing or cancelled rows load nothing", async () => {
  const { store, rows } = await newStore();
  await store.source.load({ name: "t", rows: [{ n: 1 }] });
  const replace = (given, fields, options) =>
    store.source.load({ name: "t", rows: given, ifExists: "replace", ...fields }, options);
  await refused(replace([{ n: 1 }, [2]]), "INVALID_INPUT", "Row 2 is not an object");
  await refused(replace([{ n: 2 ** 60 }]), "INVALID_VALUE", 'Row 1 has in "n"', "bigint");
  await refused(replace([{ n: new Date("never") }]), "INVALID_VALUE", "invalid Date");
  await refused(replace([{ n: new Map() }]), "INVALID_VALUE", "a Map");
  await refused(replace([{ n: 1 }, { n: "x" }], { types: { n: "BIGINT" } }), "INVALID_VALUE", '"rows", row 2');
  await refused(replace([]), "INVALID_INPUT", "is empty");
  await refused(replace([{ n: 1 }], { files: ["a.csv"] }), "INVALID_INPUT", "either");
  async function* after(pause) {
    yield { n: 2 };
    await pause();
  }
  await refused(replace(after(() => Promise.reject(new Error("the feed broke")))), "INVALID_INPUT", "the feed broke");
  const stop = new AbortController();
  const forever = () => new Promise(() => stop.abort());
  await refused(replace(after(forever), {}, { signal: stop.signal }), "CANCELLED");
  expect(await rows("select * from t")).toEqual([{ n: 1 }]);
  expect(await replace([{ n: 2 ** 60 }], { types: { n: "DOUBLE" } })).toMatchObject({ rowsLoaded: 1 });
});
