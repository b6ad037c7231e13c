import { expect, test } from "vitest";
import { asLoaded, byEngine, engine, newStore, refused } from "../support/store.ts";

const HEADER = "id,at,amount,paid,note,later";
const line = (id) => `${id},2024-03-01 10:00:00,${id}.5,true,note ${id},`;
const lines = (count) => Array.from({ length: count }, (_, index) => line(index + 1));

/** The odd line stands past the rows that propose types, and before those that are searched for a footer. */
const fileWith = (odd) => [HEADER, ...lines(300), odd, ...lines(100), ""].join("\n");

test("a value that the first rows did not foretell gives what a short file gives", async () => {
  const { load, rows } = await newStore();
  const odd = [
    "007,2024-03-01 10:00:00,1.5,true,x,",
    "1.5,2024-03-01 10:00:00,1.5,true,x,",
    "0x1F,2024-03-01 10:00:00,1_0.5,t,x,",
    "9223372036854775808,2024-03-01 10:00:00,1.5,true,x,",
    "1,2024-03-01 10:00:00+02:00,1.5,true,x,",
    "1,2024-03-01 10:00:00,1234567890.12345678901,true,x,",
    "1,2024-03-01 10:00:00,1.5,true,x,42",
    "NA,2024-03-01T10:00:00Z,,TRUE,'=1,",
    ",,,,,",
    "  ",
  ];
  // Teradata's and Trino's rows have no position.
  const rowAt = (position) =>
    engine === "teradata" || engine === "trino"
      ? "where coalesce(note, '') not like 'note %'"
      : `limit 1 offset ${position}`;
  const outcome = async (csv, position) => {
    const { columns } = await load("t", csv, { ifExists: "replace", time: "at" });
    return { columns, row: await rows(`select * from t ${rowAt(position)}`) };
  };
  for (const text of odd) {
    expect(await outcome(fileWith(text), 300)).toEqual(
      await outcome([HEADER, ...lines(3), text, ...lines(3), ""].join("\n"), 3),
    );
  }
});

test("a fault far down is named by its place, and the old table stays", async () => {
  const { load, rows } = await newStore();
  await load("t", fileWith(line(1)), { time: "at" });
  const replace = (text) => load("t", fileWith(text), { ifExists: "replace", connections: 2, batchSize: 50 });
  await refused(replace("1,2024-02-30 10:00:00,1.5,true,x,"), "INVALID_VALUE", "line 302", "2024-02-30");
  await refused(replace("1,infinity,1.5,true,x,"), "INVALID_VALUE", "line 302");
  await refused(replace("1,,1.5,true,x,"), "NULL_TIME", "line 302");
  await refused(replace("1,2024-03-01 10:00:00,1.5"), "INVALID_FILE", "line 302", "fewer cells");
  await refused(replace(`${line(1)},more`), "INVALID_FILE", "line 302", "more cells");
  await refused(replace('1,2024-03-01 10:00:00,1.5,true,"x"y,'), "INVALID_FILE", "line 302", "quote");
  expect(await rows("select count(*) as n from t")).toEqual([{ n: 401 }]);
});

test("batches keep every row, its text and its place, and connections keep every row", async () => {
  const { store, rows } = await newStore();
  const notes = ["a\nb", "\r\n", "\t", "\\N", "\\.", "\\", "", '"', null, "é😀"];
  const given = Array.from({ length: 250 }, (_, id) => ({ id, note: notes[id % notes.length], tags: ["a\tb", "\\"] }));
  // Teradata has no lists, and keeps their JSON.
  const kept = given.map((row) => (engine === "teradata" ? { ...row, tags: JSON.stringify(row.tags) } : row));
  const load = (options) => store.source.load({ name: "t", rows: given, ifExists: "replace", ...options });
  await load({ batchSize: 7 });
  expect(await rows(`select * from t ${asLoaded("id")}`, { limit: 500 })).toEqual(kept);
  await load({ batchSize: 25, connections: 3 });
  expect(await rows("select * from t order by id", { limit: 500 })).toEqual(kept);
  expect(await load({ batchSize: 25, connections: 3, ifExists: "append" })).toMatchObject({ rowCount: 500 });
  await refused(load({ connections: 9 }), "INVALID_INPUT", "connections");
  await refused(load({ batchSize: 0 }), "INVALID_INPUT", "batchSize");
});

test("a primary index names columns of the rows, which may repeat", async () => {
  const { load, outside } = await newStore();
  const csv = "Shop,day\n1,2\n1,2\n";
  await refused(load("t", csv, { primaryIndex: ["shp"] }), "UNKNOWN_COLUMN", "Shop");
  await load("t", csv, { primaryIndex: ["shop", "day"] });
  await load("t", csv, { primaryIndex: ["shop", "day"], ifExists: "replace" });
  expect(await load("t", csv, { primaryIndex: ["day"], ifExists: "append" })).toMatchObject({ rowCount: 4 });
  const indexes = await outside(
    byEngine({
      duckdb: "select sql as made from duckdb_indexes()",
      postgres: "select substring(indexdef from '\\(.*') as made from pg_indexes where tablename = 't' order by 1",
      teradata: "select ColumnName as made from DBC.IndicesV where DatabaseName = database and TableName = 't'",
      trino: "select 1 as made where false",
    }),
  );
  expect(indexes.map(({ made }) => made).toSorted()).toEqual(
    byEngine({ duckdb: [], postgres: ['("Shop", day)', "(day)"], teradata: ["Shop", "day"], trino: [] }),
  );
});

test("a long load reports how far it is, and can be cancelled there", async () => {
  const { store, load, write, rows } = await newStore({ threads: 1 });
  await load("t", "id\n1\n");
  // Dates in words are slow to read, so that DuckDB is still at it when it is asked.
  const body = "1,3 March 2024 10:00 am\n".repeat(engine === "duckdb" ? 1_500_000 : 5000);
  const [stop, seen] = [new AbortController(), []];
  const onProgress = (progress) => {
    if (!/^(Sent|Loading the rows)/.test(progress.message)) return;
    seen.push(progress);
    stop.abort();
  };
  const input = { name: "t", files: [write("long.csv", `id,at\n${body}`)], ifExists: "replace", batchSize: 1000 };
  await refused(store.source.load({ ...input, connections: 2 }, { signal: stop.signal, onProgress }), "CANCELLED");
  expect(seen[0].message).toBe(byEngine({ duckdb: "Loading the rows", postgres: "Sent 1,000 rows" }));
  expect(seen[0].done).toBeLessThan(seen[0].total);
  expect(await rows("select * from t")).toEqual([{ id: 1 }]);
});
