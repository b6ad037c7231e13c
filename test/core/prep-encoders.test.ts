import { expect, test } from "vitest";
import { byEngine, engine, MOD, newStore, refused, series } from "../support/store.ts";

const quoted = (text) => `'${text.replaceAll("'", "''")}'`;
const TEXT = byEngine({ duckdb: "varchar", postgres: "varchar", teradata: "varchar(200)" });
const FLOAT = byEngine({ duckdb: "double", postgres: "double precision", teradata: "float" });
const [YES, NO] = engine === "teradata" ? [1, 0] : [true, false];

/** A query of `id` and `x`, with these values of a type. */
function column(values, type = TEXT) {
  const cell = (value) => (value === null ? "null" : typeof value === "string" ? quoted(value) : value);
  const row = (value, at) =>
    `select cast(${at} as integer) as id, cast(${cell(value)} as ${type}) as x from (select 1 as one) as o`;
  return values.map(row).join(" union all ");
}

async function bench() {
  const { store, ...rest } = await newStore();
  const fit = (from, ...apply) => store.prep.fit({ name: "p", from, steps: [{ columns: ["x"], apply }] });
  /** Through the pipeline's own text, by `id`. */
  const rows = async (from, more = {}) => {
    const { sql } = await store.prep.sql({ name: "p", from, ...more });
    return (await store.sql.query({ sql, limit: 5000 })).rows.toSorted((a, b) => a.id - b.id);
  };
  const cells = async (from) => (await rows(from)).map((row) => Object.values(row).slice(1));
  const values = async (from, more) => (await rows(from, more)).map(({ x }) => x);
  const encode = async (from, ...apply) => (await fit(from, ...apply)) && values(from);
  return { ...rest, store, fit, rows, cells, values, encode };
}

const AWKWARD = [
  "T'ang",
  "a",
  "A",
  "a ",
  "",
  "50%_",
  String.raw`back\slash`,
  '"quoted", too',
  "日本",
  "é",
  "x".repeat(60),
];

/** The hash as the docs state it. */
function bucket(text, buckets) {
  const sum = Array.from(text).reduce(
    (total, one, at) => total + BigInt(one.codePointAt(0)) * 950706376n ** BigInt(at + 1),
    0n,
  );
  return Number((sum % (2n ** 31n - 1n)) % BigInt(buckets));
}

test("one-hot, label and hashing keep awkward values apart", async () => {
  const { fit, cells, values, encode } = await bench();
  const [train, fresh] = [column([...AWKWARD, "é", null]), column([...AWKWARD, "unseen", null])];
  const sorted = AWKWARD.toSorted((a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b)));
  const order = ["é", ...sorted.filter((one) => one !== "é")];
  const { outputs } = await fit(train, { kind: "one_hot" });
  expect(outputs).toEqual(expect.arrayContaining(["x__OHE_1_é", "x__OHE_6_T'ang", "x__OHE_0_otherwise"]));
  const flags = (value) => [...order.map((one) => Number(one === value)), Number(!order.includes(value))];
  expect(await cells(fresh)).toEqual([...AWKWARD, "unseen", null].map(flags));

  await fit(train, { kind: "label" });
  expect(await values(fresh)).toEqual([...AWKWARD.map((one) => sorted.indexOf(one)), -1, null]);
  await fit(train, { kind: "label", top: 1 });
  expect(await values(column(["é", "a", "unseen", null]))).toEqual([1, 0, 0, 0]);
  // So many are looked up in another way.
  const many = [...Array.from({ length: 600 }, (_, at) => `c${at}`), ...AWKWARD];
  await fit(train, { kind: "label", categories: many, unknown: null });
  expect(await values(fresh)).toEqual([...AWKWARD.map((one) => many.indexOf(one)), null, null]);

  const index = { kind: "hashing", buckets: 1_000_000, output: "index" };
  expect(await encode(fresh, index)).toEqual([...[...AWKWARD, "unseen"].map((one) => bucket(one, 1_000_000)), null]);
  expect(await encode(column([-42], "integer"), index)).toEqual([bucket("-42", 1_000_000)]);
  await fit(train, { kind: "hashing", buckets: 3 });
  expect(await cells(column(["a", null]))).toEqual([[0, 1, 2].map((at) => Number(at === bucket("a", 3))), [0, 0, 0]]);
  await refused(fit(column(["x".repeat(65)]), index), "LIMIT_EXCEEDED", '"characters"');
});

test("one-hot takes other kinds of column, limits, and columns with one value or none", async () => {
  const { fit, cells } = await bench();
  const names = async (...given) => (await fit(...given)).outputs.map((name) => name.replace("x__OHE_", ""));
  const kind = "one_hot";
  const days = column(["2024-02-29", "2023-01-01", "2024-02-29"], "date");
  expect(await names(days, { kind, minFrequency: 0.5 })).toEqual(["1_2024-02-29", "0_otherwise"]);
  expect(await cells(days)).toEqual([
    [1, 0],
    [0, 1],
    [1, 0],
  ]);
  const large = column(["9007199254740993", "9007199254740992", "9007199254740993"], "bigint");
  expect(await names(large, { kind, maxCategories: 1 })).toEqual(["1_9007199254740993", "0_otherwise"]);
  expect(await cells(large)).toEqual([
    [1, 0],
    [0, 1],
    [1, 0],
  ]);
  await fit(column(["no", "no"]), { kind: "cast", to: "boolean" }, { kind });
  expect(await cells(column(["no", "yes"]))).toEqual([
    [1, 0],
    [0, 1],
  ]);

  const empty = column([null]);
  expect(await names(empty, { kind, categories: ["b", "a"] })).toEqual(["1_b", "2_a", "0_otherwise"]);
  expect(await cells(`select * from (${empty}) as e where id < 0`)).toEqual([]);
  for (const one of [kind, "label", "multi_label"])
    await refused(fit(empty, { kind: one }), "INVALID_VALUE", `${one} of "x"`, "no value");
  await refused(fit(days, { kind, categories: ["2023-02-29"] }), "INVALID_INPUT", "is no date");
  await refused(fit(empty, { kind, categories: ["1", 1] }), "INVALID_INPUT", "twice");
  await refused(fit(`select n as x from ${series(1001)}`, { kind }), "LIMIT_EXCEEDED", "1000", "maxCategories");
});

test("multi-label counts each label once in a row, whatever the blanks", async () => {
  const { fit, cells } = await bench();
  const train = column(["b, T'ang", " b ,b,b,,", "T'ang,B", "T'ang , 5%_", "", null]);
  const { outputs } = await fit(train, { kind: "multi_label" });
  expect(outputs).toEqual(["x__MLB_1_T'ang", "x__MLB_2_b", "x__MLB_3_5%_", "x__MLB_4_B"]);
  expect(await cells(column(["B , T'ang", "bb,5xy,unseen", " b", null]))).toEqual([
    [1, 0, 0, 1],
    [0, 0, 0, 0],
    [0, 1, 0, 0],
    [0, 0, 0, 0],
  ]);
  for (const delimiter of ["|", "\\", " "]) {
    const from = column([`a,b${delimiter} c`, "c"]);
    expect((await fit(from, { kind: "multi_label", delimiter })).outputs).toEqual(["x__MLB_1_c", "x__MLB_2_a,b"]);
    expect(await cells(from)).toEqual([
      [1, 1],
      [1, 0],
    ]);
  }
  await refused(fit(train, { kind: "multi_label", categories: ["a,b"] }), "INVALID_INPUT", "delimiter");
});

const CASTS = [
  [
    TEXT,
    "integer",
    [
      [" 17 ", 17],
      ["+17.0", 17],
      ["17.5", null],
      ["", null],
      ["1e3", null],
      ["1_000", null],
      ["9".repeat(20), null],
    ],
  ],
  [
    TEXT,
    "float",
    [
      ["-1.5e3", -1500],
      [".5", 0.5],
      ["1e300", 1e300],
      ["1e999", null],
      ["NaN", null],
      ["1,000", null],
    ],
  ],
  [
    TEXT,
    "decimal(4,2)",
    [
      ["1.239", "1.24"],
      ["99.999", null],
      ["x", null],
    ],
  ],
  [
    TEXT,
    "boolean",
    [
      ["Yes", YES],
      ["0", NO],
      ["maybe", null],
    ],
  ],
  [
    TEXT,
    "date",
    [
      ["2000-02-29", "2000-02-29"],
      ["1900-02-29", null],
      ["2024-04-31", null],
      ["today", null],
      ["2024-01-31T23:30:00-02:00", "2024-02-01"],
    ],
  ],
  [
    TEXT,
    "timestamp",
    [
      ["2024-01-31 09:30", "2024-01-31T09:30:00Z"],
      ["2024-01-31T09:30:00+0130", "2024-01-31T08:00:00Z"],
      ["2024-01-31 24:00", null],
    ],
  ],
  [
    FLOAT,
    "integer",
    [
      [2.7, 2],
      [-2.7, -2],
      ["1e30", null],
      [null, null],
    ],
  ],
  [
    FLOAT,
    "decimal(4,2)",
    [
      [1.239, "1.24"],
      [99.999, null],
    ],
  ],
  [
    FLOAT,
    "text",
    [
      [2, "2"],
      [0.25, "0.25"],
    ],
  ],
  [
    "decimal(6,2)",
    "text",
    [
      [100, "100"],
      [0.5, "0.5"],
      [10.05, "10.05"],
    ],
  ],
  ["timestamp", "text", [["2024-01-31 09:30:00", "2024-01-31 09:30:00.000000"]]],
];

test("casts follow one set of rules", async () => {
  const { fit, values, encode } = await bench();
  for (const [type, to, pairs] of CASTS) {
    const from = column(
      pairs.map(([given]) => given),
      type,
    );
    expect
      .soft(await encode(from, { kind: "try_cast", to }), `${type} to ${to}`)
      .toEqual(pairs.map(([, wanted]) => wanted));
  }
  const cast = { kind: "cast", to: "integer" };
  await refused(fit(column(["1", "one"]), cast), "INVALID_VALUE", "1 value", '"one"', "try_cast");
  expect(await encode(column(["1", null]), cast)).toEqual([1, null]);
  await refused(values(column(["1", "one"])), "QUERY_FAILED", ...(engine === "teradata" ? [] : ["The value is: one"]));
  await refused(fit(column(["2024-01-01"], "date"), cast), "INVALID_INPUT", "no cast from date");
  await refused(fit(column(["1"]), { kind: "cast", to: "int); drop table t" }), "INVALID_INPUT", "decimal(p,s)");
});

test("an SQL step is one expression of one row", async () => {
  const { fit, rows, encode } = await bench();
  const from = column([4, 9], "integer");
  const kind = "sql";
  await fit(from, { kind, sql: "$column * 2 + id -- $column", reads: ["id"], name: "y", keep: true });
  expect(await rows(from)).toEqual([
    { id: 0, x: 4, y: 8 },
    { id: 1, x: 9, y: 19 },
  ]);
  const own = { kind, sql: "0", sqlFor: { [engine]: "case when x > 5 then '$column' end" } };
  expect(await encode(from, { kind, sql: "$column - 1" }, { kind, sql: "-$column * -1" }, own)).toEqual([
    null,
    "$column",
  ]);

  const elsewhere = byEngine({
    duckdb: "current_setting('threads')",
    postgres: "pg_sleep(0)",
    teradata: "user",
    trino: "current_user",
  });
  const unsteady = byEngine({ duckdb: "random()", postgres: "random()", teradata: "random(1, 9)" });
  for (const sql of [
    "(select 1)",
    "sum($column)",
    "rank() over (order by x)",
    "current_date",
    unsteady,
    elsewhere,
    "x from t",
    "x, x",
    "x as y",
  ]) {
    await refused(fit(from, { kind, sql }), "SQL_NOT_ALLOWED", 'sql of "x"');
  }
  for (const sql of ["1; select 2", "1) + (2", "1 /*"])
    await expect(fit(from, { kind, sql })).rejects.toMatchObject({ code: expect.stringMatching(/SQL/) });
  if (engine !== "teradata")
    await refused(
      fit(from, { kind, sql: engine === "trino" ? "merge(approx_set(x))" : "bit_or(x) + 1" }),
      "SQL_NOT_ALLOWED",
    );
  await refused(fit(from, { kind, sql: "id" }), "UNKNOWN_COLUMN", '"reads"');
});

function correlation(xs, ys) {
  const centered = (all) => all.map((one) => one - all.reduce((a, b) => a + b) / all.length);
  const dot = (as, bs) => as.reduce((sum, a, at) => sum + a * bs[at], 0);
  const [a, b] = [centered(xs), centered(ys)];
  return dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b));
}

test("target encoding keeps a row's own target from it", async () => {
  const { store, load, fit, rows, values } = await bench();
  let seed = 7;
  const draw = (count) => (seed = (seed * 48271) % 2147483647) % count;
  const noise = Array.from({ length: 600 }, (_, id) => [id, `c${draw(300)}`, draw(2)]);
  await load("noise", `id,x,y\n${noise.join("\n")}`);
  const targets = noise.map(([, , y]) => y);
  const target = { kind: "target", target: "y", keys: ["id"] };

  await fit("noise", target);
  const encoded = await values("noise");
  expect(Math.abs(correlation(encoded, targets))).toBeLessThan(0.15);
  const whole = await values("noise", { wholeFit: true });
  expect(correlation(whole, targets)).toBeGreaterThan(0.5);
  // The same value wherever the row comes from, and without its target.
  expect(await values("select id, x from noise where id = 17")).toEqual([encoded[17]]);
  const [unseen] = await values(column(["unseen"]), { wholeFit: true });
  expect(unseen).toBeCloseTo(targets.reduce((a, b) => a + b) / 600, 12);
  await fit("select id, x, case when id = 17 then 1 - y else y end as y from noise", target);
  expect((await values("noise"))[17]).toBe(encoded[17]);

  // A later step is fitted on what the rows get.
  await fit("noise", target, { kind: "scale" });
  expect((await values("noise")).reduce((sum, x) => sum + x * x, 0)).toBeCloseTo(600, 6);
  await fit(`select id, cast(null as ${TEXT}) as x, 7 as y from noise`, target);
  expect(await values(column(["a", null]))).toEqual([7, 7]);
  const classes = `select id, x, id ${MOD} 3 as y from noise where id < 30`;
  expect((await fit(classes, target)).outputs).toEqual(["x__TE_1_0", "x__TE_2_1", "x__TE_3_2"]);
  for (const row of await rows(classes)) expect(row.x__TE_1_0 + row.x__TE_2_1 + row.x__TE_3_2).toBeGreaterThan(0);

  await refused(fit("noise", { kind: "target", target: "y" }), "INVALID_INPUT", '"keys"');
  await refused(fit("select 1 as id, x, y from noise", target), "INVALID_VALUE", "one fold");
  await refused(fit("select id, x, cast(null as integer) as y from noise", target), "INVALID_VALUE", "has no value");
  await refused(
    store.prep.fit({ name: "p", from: "noise", steps: [{ columns: ["y"], apply: [target] }] }),
    "INVALID_INPUT",
    "target itself",
  );
});
