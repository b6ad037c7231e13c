import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { cast, sql } from "../../src/core/sql/fragment.ts";
import { factStore, mar } from "../support/facts.ts";
import { engineAt } from "../support/postgres-engine.ts";
import { duckdb, newStore } from "../support/store.ts";

test("PostgreSQL's own types use the one encoding", async () => {
  const { store } = await newStore();
  const cases = [
    ["sum(9007199254740993)", "NUMERIC", "9007199254740993"],
    ["sum(7::bigint)", "NUMERIC", 7],
    ["avg(7)", "NUMERIC", "7.0000000000000000"],
    ["7::numeric(5,0)", "NUMERIC(5,0)", "7"],
    ["'NaN'::numeric", "NUMERIC", "NaN"],
    [
      "array[[1.5, 'Infinity'], [null, 0.1]]::float8[]",
      "DOUBLE PRECISION[]",
      [
        [1.5, "Infinity"],
        [null, 0.1],
      ],
    ],
    [`array['a,"b', 'NULL', null]`, "TEXT[]", ['a,"b', "NULL", null]],
    [
      "array[timestamptz '2025-03-01 02:00:00.000001+02']",
      "TIMESTAMP WITH TIME ZONE[]",
      ["2025-03-01T00:00:00.000001Z"],
    ],
    ["date '0044-03-15 BC'", "DATE", "-000043-03-15"],
    [`'{"n": 9007199254740993}'::jsonb`, "JSONB", '{"n": 9007199254740993}'],
  ];
  const { columns, rows } = await store.sql.query({
    sql: `select ${cases.map(([value], index) => `${String(value)} as c${index}`).join()}`,
  });
  expect(columns.map(({ name, type }, index) => [cases[index][0], type, rows[0][name]])).toEqual(cases);
});

test("converting changes no value, and fails on none", async () => {
  const { path } = await newStore();
  const [double, zoned, id] = ["DOUBLE PRECISION", "TIMESTAMP WITH TIME ZONE", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"];
  const cases = [
    [
      "VARCHAR",
      "INTEGER",
      { " +18.00 ": 18, 17.5: null, 2147483648: null, "1e3": null, "": null, x: null, ["9".repeat(999)]: null },
    ],
    ["VARCHAR", "BIGINT", { "-9223372036854775808": "-9223372036854775808", "9223372036854775808": null }],
    ["VARCHAR", "NUMERIC(4,2)", { ".5": "0.50", 0.125: null, 100: null }],
    ["VARCHAR", double, { 0.1: 0.1, "1e3": 1000, NaN: "NaN", "1e999": null, x: null }],
    ["VARCHAR", "DATE", { "2025/3/1": mar(1), "2025-02-30": null, "2025-03-01 09:00": null, today: null }],
    [
      "VARCHAR",
      "TIMESTAMP",
      { "2025-03-01T02:00+02": `${mar(1)}T00:00:00Z`, "03/04/2025": null, "2025-03-01 09:00 Mars/Base": null },
    ],
    ["VARCHAR", "BOOLEAN", { true: true, maybe: null }],
    ["VARCHAR", "UUID", { [id.toUpperCase()]: id, x: null }],
    [double, "BIGINT", { 18: 18, 17.5: null, "9223372036854775808": null, NaN: null, "-Infinity": null }],
    [double, "NUMERIC(20,17)", { "0.30000000000000004": "0.30000000000000004", "1e-18": null, Infinity: null }],
    [double, "REAL", { 0.5: 0.5, 0.123456789: null, "1e300": null, "1e-300": null }],
    [double, "VARCHAR", { "42.0": "42" }],
    ["BIGINT", double, { "9007199254740993": null, 7: 7 }],
    ["BIGINT", "SMALLINT", { 32767: 32767, 32768: null }],
    ["NUMERIC", double, { "0.10": 0.1, "0.10000000000000000001": null, "1e400": null }],
    ["NUMERIC(5,2)", "VARCHAR", { 42: "42", 0.5: "0.50" }],
    [zoned, "DATE", { [mar(1)]: mar(1), [`${mar(1)} 00:00:01`]: null }],
    ["DATE", "INTEGER", { [mar(1)]: null }],
  ];
  await engineAt(path).session({ mode: "read" }, async (db) => {
    for (const [from, to, values] of cases) {
      const texts = Object.keys(values);
      // Constants are converted while planning, and columns while running.
      const constants = texts.map((text) => db.dialect.convert(cast(text, from), from, to));
      await db.stage(
        "almanac_given",
        sql`select ${cast(sql`v`, from)} as v from (${db.dialect.textRows(
          texts.map((text) => [text]),
          ["v"],
        )}) as t`,
      );
      const planned = (await db.query(sql`select ${constants}`)).rows[0];
      const run = (await db.query(sql`select ${db.dialect.convert(sql`v`, from, to)} from almanac_given`)).rows.flat();
      expect([from, to, planned, run]).toEqual([from, to, Object.values(values), Object.values(values)]);
    }
  });
});

test("values go from Parquet to the server and back unchanged", async () => {
  const { store, folder } = await factStore([["a", 1, mar(1)]]);
  const columns = {
    k: "'a'",
    ts: "timestamp '2025-03-02 00:00:00.000001'",
    big: "9007199254740993",
    amount: "123456789012345678.9012::decimal(22,4)",
    ratio: "0.1::double + 0.2::double",
    small: "0.1::float",
    odd: "'nan'::double",
    flag: "true",
    lines: `e'a,"b"\\r\\n\\\\.\\n'`,
    empty: "''",
    missing: "null::varchar",
    day: "date '2025-03-01'",
    zoned: "timestamptz '2025-03-01 00:00:00+02'",
    id: "uuid 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'",
    bytes: String.raw`'\x00\xFF'::blob`,
    words: String.raw`['a"b\', null, 'NULL', '']`,
    numbers: "[0.5::double, 'inf'::double, null]",
    nothing: "[]::int[]",
    absent: "null::int[]",
    [`${"n".repeat(70)}`]: "1",
  };
  const [spine, out] = [`${folder}/spine.parquet`, `${folder}/out.parquet`];
  await duckdb(
    `copy (select ${Object.entries(columns)
      .map(([name, value]) => `${value} as "${name}"`)
      .join()}) to '${spine}'`,
  );
  await store.dataset.join({ spine, time: "ts", features: ["v"], out });
  for (const look of ["", "describe"]) {
    expect(await duckdb(`${look} select * exclude (v) from '${out}'`)).toEqual(
      await duckdb(`${look} select * from '${spine}'`),
    );
  }
});

test("what PostgreSQL has no type for loads as the nearest that loses nothing", async () => {
  const { store, folder, rows } = await newStore();
  const file = `${folder}/t.parquet`;
  await duckdb(`copy (select 18446744073709551615::ubigint as u, {a: [1, 2]} as s, [[1], [2, 3]] as l) to '${file}'`);
  const { columns } = await store.source.load({ name: "t", files: [file] });
  expect(columns.map(({ type }) => type)).toEqual(["NUMERIC(39,0)", "JSONB", "JSONB"]);
  expect(await rows("select * from t")).toEqual([
    { u: "18446744073709551615", s: '{"a": [1, 2]}', l: "[[1], [2, 3]]" },
  ]);
});

test("a NUMERIC with no stated digits gets in a file those that its values need", async () => {
  const { store, folder } = await factStore([["a", 1, mar(1)]]);
  const spine = `select 'a' as k, date '${mar(2)}' as ts, * from (values (7::numeric, 0.5, 1e30, 1e-40), (-8, -12.125, 1, 1)) t (a, b, c, d)`;
  const join = async (name) =>
    (await store.dataset.join({ spine, time: "ts", features: ["v"], out: `${folder}/${name}` })).out;
  const types = await duckdb(`describe select a, b, c, d from '${await join("out.parquet")}'`);
  expect(types.map(({ column_type }) => column_type)).toEqual(["BIGINT", "DECIMAL(38,3)", "DECIMAL(38,0)", "DOUBLE"]);
  expect(readFileSync(await join("out.csv"), "utf8")).toContain(`\na,${mar(2)},-8,-12.125,1,1.0,1\n`);
});

test("rows of uneven width keep their order through a load, a spine and a replaced table", async () => {
  const { store, load, rows } = await factStore([["a", 1, mar(1)]]);
  const lines = Array.from({ length: 3000 }, (_, i) => `a,${mar(2)},${i},${"x".repeat(i % 7 === 0 ? 1500 : 1)}`);
  await load("labels", ["k,ts,i,pad", ...lines].join("\n"));
  for (const ifExists of ["fail", "replace"]) {
    await store.dataset.join({ spine: "labels", time: "ts", features: ["v"], into: "train", ifExists });
    expect((await rows("select i from train")).map(({ i }) => i)).toEqual(lines.map((_, i) => i));
  }
});
