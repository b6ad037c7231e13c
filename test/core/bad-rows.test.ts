import { realpathSync, renameSync } from "node:fs";
import { Readable } from "node:stream";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { asLoaded, duckdb, newStore, refused } from "../support/store.ts";

const ASIDE = { badRows: "setAside" };
const lines = (...texts) => `${texts.join("\n")}\n`;

test("FastLoad's nine rows give 7 loaded, 1 bad timestamp and 1 duplicate, as CSV and as rows", async () => {
  const { store, write, rows } = await newStore();
  const nine = [
    [301, "2014-01-06 09:01:25"],
    [301, "2014-01-06 09:01:25"],
    [302, "2015-01-06 09:01:25.25.122200"],
    [303, "2017-01-06 09:01:25.11111"],
    [304, "2013-01-06 09:01:25"],
    [305, "2019-03-06 10:15:28"],
    [306, "2014-01-06 09:01:25.1098"],
    [307, "2014-03-06 10:01:02"],
    [308, "2014-03-06 10:01:20.0000"],
  ];
  const file = write("nine.csv", lines("C_ID,C_timestamp", ...nine));
  const objects = nine.map(([C_ID, C_timestamp]) => ({ C_ID, C_timestamp }));
  const how = { name: "target_db.t", types: { C_ID: "INTEGER", C_timestamp: "TIMESTAMP(6)" }, ifExists: "replace" };
  const tables = { errorTable: "stage_db.fld_errors", warningTable: "stage_db.fld_warnings" };
  for (const { given, place, line, spell } of [
    { given: { files: [file] }, place: "nine.csv, line 4", line: 4, spell: (index) => nine[index].join() },
    { given: { rows: objects }, place: '"rows", row 3', line: 3, spell: (index) => JSON.stringify(objects[index]) },
  ]) {
    await refused(store.source.load({ ...how, ...given }), "INVALID_VALUE", `${place}, column "C_timestamp"`);
    const result = await store.source.load({ ...how, ...given, ...ASIDE, ...tables, duplicates: "drop" });
    expect(result).toMatchObject({
      rowsRead: 9,
      rowsLoaded: 7,
      rowsSetAside: 2,
      rowsBad: 1,
      rowsDuplicate: 1,
      ...tables,
    });
    expect(result.examples).toMatchObject([{ line, column: "C_timestamp", value: nine[2][1] }, { line: line - 1 }]);
    const loaded = await rows(`select * from target_db.t ${asLoaded("C_ID")}`);
    expect(loaded.map(({ C_ID }) => C_ID)).toEqual([301, 303, 304, 305, 306, 307, 308]);
    expect(loaded[1].C_timestamp).toMatch(/^2017-01-06T09:01:25.11111/);
    expect(await rows("select * from stage_db.fld_errors")).toMatchObject([
      { file: given.files ? realpathSync(file) : null, line, code: "INVALID_VALUE", raw: spell(2) },
    ]);
    expect(await rows("select line, code, raw from stage_db.fld_warnings")).toEqual([
      { line: line - 1, code: "DUPLICATE_ROW", raw: spell(1) },
    ]);
  }
});

test("a bad row is known by its real line, whether it fails the load or is set aside", async () => {
  const { store, write, rows } = await newStore();
  const how = { name: "t", time: "at", types: { n: "INTEGER" }, ifExists: "replace" };
  const check = async (name, head, bad, tail, end) => {
    const file = (middle) => [write(name, [...head, ...middle, ...tail].join("\n").replaceAll("\n", end))];
    const first = head.join("\n").split("\n").length + 1;
    for (const [raw, code] of bad) {
      await refused(store.source.load({ ...how, files: file([raw]) }), code, `${name}, line ${first}`);
    }
    const files = file(bad.map(([raw]) => raw));
    const result = await store.source.load({ ...how, files, ...ASIDE, maxBadRows: bad.length });
    expect(result).toMatchObject({ rowsRead: 3 + bad.length, rowsLoaded: 3, rowsBad: bad.length });
    expect(await rows(`select line, raw, code from t_errors ${asLoaded("line")}`)).toEqual(
      bad.map(([raw, code], index) => ({ line: first + index, raw, code })),
    );
    expect(await rows(`select n, note from t ${asLoaded("n")}`)).toEqual([
      { n: 1, note: name.endsWith("csv") ? `two${end}lines` : "two" },
      { n: 2, note: "" },
      { n: 3, note: null },
    ]);
  };
  for (const end of ["\n", "\r\n"]) {
    await check(
      "a.csv",
      ["Sales report", "", "n,note,at", '1,"two\nlines",2024-01-01', "", ",,", '2,"",2024-01-02'],
      [
        ["1.5,a,2024-01-03", "INVALID_VALUE"],
        ["4,b,2024-02-30", "INVALID_VALUE"],
        ["5,c,", "NULL_TIME"],
        ["6,d", "INVALID_FILE"],
        ["7,e,2024-01-03,more", "INVALID_FILE"],
        ['8,"f"g,2024-01-03', "INVALID_FILE"],
        ['9,"open,2024-01-03', "INVALID_FILE"],
      ],
      ["3,,2024-01-04", "", "(3 rows)", ""],
      end,
    );
  }
  await check(
    "a.jsonl",
    ['{"n":1,"note":"two","at":"2024-01-01"}', "", '{"n":2,"note":"","at":"2024-01-02"}'],
    [
      ['{"n":"x","at":"2024-01-03"}', "INVALID_VALUE"],
      ['{"n":4}', "NULL_TIME"],
      ['{"n":5,"at":', "INVALID_FILE"],
      ["[6]", "INVALID_FILE"],
    ],
    ['{"n":3,"at":"2024-01-04"}'],
    "\n",
  );
  const array = write(
    "b.json",
    JSON.stringify(
      [1, "],", 3].map((n) => ({ n, at: "2024-01-01" })),
      null,
      2,
    ),
  );
  await refused(store.source.load({ ...how, files: [array] }), "INVALID_VALUE", "b.json, line 6");
  expect(await store.source.load({ ...how, files: [array], ...ASIDE })).toMatchObject({ examples: [{ line: 6 }] });
});

test("too many bad rows, a doubtful convention or a taken name leave everything as it was", async () => {
  const { load, rows, outside } = await newStore();
  await load("t", "n\n1\n2\nx\n", { ...ASIDE, types: { n: "INTEGER" } });
  const replace = (csv, more) => load("t", csv, { ...ASIDE, ifExists: "replace", ...more });
  await refused(replace("n\n1\n2x\n3x\n"), "INVALID_VALUE", "2 of 3 rows are bad", "line 3", "maxBadRows");
  await refused(replace("n\n1\n2\n3x\n", { maxBadRows: 0 }), "INVALID_VALUE", "maxBadRows");
  await refused(replace("n\n1x\n2x\n", { maxBadRows: 9 }), "INVALID_VALUE", "Every row is bad");
  const days = "n,at\n1,13/01/2024\n2,01/13/2024\n3,02/03/2024\n";
  await refused(replace(days, { time: "at" }), "AMBIGUOUS_DATE", "dateFormat");
  await outside("create table mine as select 1 as n");
  for (const errorTable of ["mine", "t"])
    await refused(replace("n\n5\n", { errorTable }), "ALREADY_EXISTS", "errorTable");
  await refused(load("u", "n\n5\n", { ...ASIDE, errorTable: "t_errors" }), "ALREADY_EXISTS");
  expect(await rows(`select n from t ${asLoaded("n")}`)).toEqual([{ n: 1 }, { n: 2 }]);
  expect(await rows("select raw from t_errors")).toEqual([{ raw: "x" }]);

  await outside("drop table t_errors; create table t_errors as select 7 as n");
  await refused(replace("n\n5\n"), "ALREADY_EXISTS", "t_errors");
  const settled = await replace(days, { time: "at", dateFormat: "day-first", errorTable: "bad" });
  expect(settled).toMatchObject({ rowsLoaded: 2, examples: [{ value: "01/13/2024" }] });
  expect(await rows("select * from t_errors")).toEqual([{ n: 7 }]);
});

test("appends add to the tables, and a corrected or moved file takes its entries along", async () => {
  const { store, folder, write, rows } = await newStore();
  const append = (more) =>
    store.source.load({
      name: "t",
      files: [`${folder}/in`],
      ifExists: "append",
      duplicates: "drop",
      ...ASIDE,
      ...more,
    });
  const entries = async (from) =>
    (await rows(`select file, line from ${from} order by 1, 2`)).map(
      ({ file, line }) => `${file.slice(-5)}:${Number(line)}`,
    );
  write("in/a.csv", "n,ok\n1,true\n1,true\n");
  expect(await append()).toMatchObject({ rowsLoaded: 1, rowsDuplicate: 1, rowsBad: 0, errorTable: "t_errors" });
  write("in/b.csv", "n,ok\n2.5,true\nx,true\n1,true\n");
  write("in/c.csv", "n,ok\n3,maybe\n4,false\n");
  expect(await append()).toMatchObject({ rowsRead: 5, rowsLoaded: 2, rowsBad: 2, rowsDuplicate: 1 });
  expect(await entries("t_warnings")).toEqual(["a.csv:3", "b.csv:4"]);

  renameSync(`${folder}/in/c.csv`, `${folder}/in/d.csv`);
  expect(await append()).toMatchObject({ files: 0, filesSkipped: 3, rowCount: 3 });
  expect(await entries("t_errors")).toEqual(["b.csv:3", "d.csv:2"]);
  write("in/d.csv", "n,ok\n3,true\n4,false\n");
  expect(await append({ confirm: true, errorTable: "audit.bad" })).toMatchObject({ rowsRemoved: 1, rowCount: 4 });
  expect(await entries("audit.bad")).toEqual(["b.csv:3"]);
  write("in/e.csv", "n,ok\n3,true\n4,false\n");
  expect(await append()).toMatchObject({
    errorTable: "audit.bad",
    warnings: [expect.stringContaining("same contents")],
  });
});

test("Parquet values and given rows that do not fit are set aside, and a stream may be packed", async () => {
  const { store, folder, rows } = await newStore();
  const how = { name: "t", ifExists: "append", ...ASIDE };
  const given = [{ n: 1 }, { n: 2 ** 60 }, 7, { n: 2 }, { n: 3 }];
  const { examples } = await store.source.load({ ...how, rows: given });
  expect(examples).toMatchObject([{ line: 2, column: "n" }, { line: 3 }]);
  const files = [`${folder}/a.parquet`];
  await duckdb(`copy (select unnest(['4', 'five', '6']) as n) to '${files[0]}'`);
  await refused(
    store.source.load({ ...how, files, badRows: "fail" }),
    "INVALID_VALUE",
    'a.parquet, row 2, column "n": "five"',
  );
  expect(await store.source.load({ ...how, files })).toMatchObject({ rowsLoaded: 2, examples: [{ line: 2 }] });
  expect(await rows(`select raw from t_errors where cast("value" as varchar(9)) = 'five'`)).toEqual([
    { raw: '{"n":"five"}' },
  ]);
  const packed = gzipSync('{"n":7}\n{"n":\n{"n":8}\n');
  await refused(store.source.load({ ...how, rows: Readable.from([packed.subarray(0, 20)]) }), "INVALID_FILE", "gzip");
  await store.source.load({ ...how, rows: Readable.from([packed.subarray(0, 1), packed.subarray(1)]) });
  expect((await rows(`select n from t ${asLoaded("n")}`)).map(({ n }) => n)).toEqual([1, 2, 3, 4, 6, 7, 8]);
});

test("the tables follow their source when it is removed, restored or purged, and lose an erased key", async () => {
  const { store, load, rows } = await newStore();
  const csv = lines("k,n", "ann,1", "ann,1", "bob,2", "bob,2", "ann,x", "anna,y", "bob");
  await load("t", `${csv}cy,3\n`, { ...ASIDE, duplicates: "drop", types: { n: "INTEGER" } });
  await store.process.define({ name: "p", entity: ["k"], sql: "select k, sum(n) as total from t group by k" });
  const raws = async () =>
    (await rows("select raw from t_errors union all select raw from t_warnings"))
      .map(({ raw }) => raw)
      .toSorted((a, b) => a.localeCompare(b));
  await store.entity.erase({ entity: "k", key: { k: "ann" }, confirm: true });
  expect(await raws()).toEqual(["anna,y", "bob", "bob,2"]);

  await store.source.remove({ name: "t", cascade: true, confirm: true });
  await expect(raws()).rejects.toThrow("t_errors");
  await store.entity.erase({ entity: "k", key: { k: "anna" }, confirm: true });
  await store.source.restore({ name: "t" });
  expect(await raws()).toEqual(["bob", "bob,2"]);
  await store.source.remove({ name: "t", purge: true, confirm: true });
  await expect(raws()).rejects.toThrow("t_errors");
});

test("calendars and segments pass on the reader's warnings", async () => {
  const { store, write } = await newStore();
  const file = write("fees.csv", "day,fee\n2024-01-01,$5\n");
  const warnings = [expect.stringContaining('"fee" was read as text')];
  expect(await store.calendar.define({ name: "days", file, time: "day" })).toMatchObject({ warnings });
  expect(await store.segments.define({ name: "fees", file })).toMatchObject({ warnings });
});

test("a last line that may be a short row is not skipped in silence, and JSON records need not keep to lines", async () => {
  const { store, load, write, rows } = await newStore();
  const csv = "name,n\nAnn Lee,1\nBo Li,2\nCy Young\n";
  expect((await load("a", csv)).warnings).toEqual([expect.stringContaining('"Cy Young"')]);
  expect(await load("b", csv, { ...ASIDE, footerRows: 0 })).toMatchObject({ rowsBad: 1, warnings: [] });
  await store.source.load({ name: "c", files: [write("c.json", '{"n":\n1}\n{"n":2} {"n":1}\n')], duplicates: "drop" });
  expect(await rows("select line, raw from c_warnings")).toEqual([{ line: 3, raw: '{"n":1}' }]);
});

test("a profile gives some rows, the rows by day, the files and what was set aside", async () => {
  const { store, write } = await newStore();
  const how = { name: "t", time: "at", types: { n: "INTEGER" }, ifExists: "append", ...ASIDE };
  const first = write("a.csv", lines("n,at", "1,2024-01-01 00:00", "2,2024-01-01 23:59", "x,2024-01-02 00:00"));
  const second = write("b.csv", lines("n,at", "3,2024-01-03 08:00"));
  for (const file of [first, second]) await store.source.load({ ...how, files: [file] });
  const profile = await store.source.profile({ name: "t", limit: 2 });
  expect(profile.rows.map(Object.keys)).toEqual([
    ["n", "at"],
    ["n", "at"],
  ]);
  expect(profile).toMatchObject({
    days: [
      { day: "2024-01-01", rowCount: 2 },
      { day: "2024-01-03", rowCount: 1 },
    ],
    files: [
      { path: realpathSync(second), rowCount: 1 },
      { path: realpathSync(first), rowCount: 2 },
    ],
    setAside: [{ role: "error", rowCount: 1, rows: [{ line: 4, column: "n", value: "x" }] }],
  });
  await store.source.define({ name: "untimed", sql: "select n from t where n = 3" });
  const untimed = await store.source.profile({ name: "untimed" });
  expect(untimed).toMatchObject({ rows: [{ n: 3 }], files: [], fileCount: 0, setAside: [] });
  expect(untimed.days).toBeUndefined();
});
