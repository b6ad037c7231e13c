import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { libraryEntry, startNode } from "../support/cli.ts";
import { csv, factStore, mar } from "../support/facts.ts";
import { byEngine, duckdb, engine, newStore, refused } from "../support/store.ts";

test("NULLs change no type, in results or in files", async () => {
  const { store, folder, write } = await factStore(
    [
      ["a", 3, mar(1)],
      ["b", null, mar(1)],
      ["c", 5, mar(1)],
    ],
    {
      define: {
        sql: "select k, sum(v) as v, cast(max(case when v > 9 then ts end) as timestamp) as seen from facts group by k",
      },
    },
  );
  const spine = write(
    "s.csv",
    csv(
      "k,ts",
      ["a", "b", "c"].map((k) => [k, mar(2)]),
    ),
  );
  const join = (out) => store.dataset.join({ spine, time: "ts", features: ["p"], out: `${folder}/${out}` });
  await join("out.parquet");
  await join("out.csv");
  const types = await duckdb(`select typeof(v) as v, typeof(seen) as seen from '${folder}/out.parquet' limit 1`);
  expect(types).toEqual([
    { v: byEngine({ duckdb: "BIGINT", postgres: "BIGINT", teradata: "INTEGER" }), seen: "TIMESTAMP" },
  ]);
  expect(readFileSync(`${folder}/out.csv`, "utf8")).toBe(
    `k,ts,v,seen\na,${mar(2)},3,\nb,${mar(2)},,\nc,${mar(2)},5,\n`,
  );
});

test("64-bit integers keep every digit, in and out", async () => {
  const [low, high] = ["9007199254741000", "9007199254741001"];
  const { store, rows, joined } = await factStore(
    [
      [low, 1, mar(1)],
      [high, 2, mar(1)],
    ],
    { types: {} },
  );
  const found = await store.feature.get({ features: ["v"], keys: [{ k: high }, { k: BigInt(low) }] });
  expect(found.rows).toEqual([
    { k: high, v: 2 },
    { k: low, v: 1 },
  ]);
  expect(found.columns[0]).toEqual({ name: "k", type: "BIGINT" });
  expect(await rows("select count(*) as n from p")).toEqual([{ n: 2 }]);
  expect(await joined([[high, mar(2)]])).toEqual([2]);
  await refused(store.feature.get({ features: ["v"], keys: [{ k: Number(high) }] }), "INVALID_VALUE", "as text");
});

test("decimals are exact strings", async () => {
  const values = ["123456789012345678.9012", "0.1000"];
  const { joined, get } = await factStore(
    [
      ["a", values[0], mar(1)],
      ["b", values[1], mar(1)],
    ],
    { types: { v: "DECIMAL(22,4)" } },
  );
  expect(
    await joined([
      ["a", mar(1)],
      ["b", mar(1)],
    ]),
  ).toEqual(values);
  expect(await get("a")).toBe(values[0]);
});

// Teradata's FLOAT holds neither.
test.skipIf(engine === "teradata")("NaN and the infinities are values, equal to themselves", async () => {
  const values = [1.5, "NaN", "Infinity", "-Infinity", null];
  const facts = [1, 2].flatMap((day) => values.map((value, index) => [`k${index}`, value, mar(day)]));
  const { store, joined } = await factStore(facts, { types: {} });
  expect(await joined(values.map((_, index) => [`k${index}`, mar(3)]))).toEqual(values);
  expect((await store.run.list()).runs[0]).toMatchObject({ rows: 5, changed: 0 });
});

test("text keys keep their leading zeros, also when the spine's look like numbers", async () => {
  const plain = Array.from({ length: 50_000 }, (_, index) => [1000 + index, 0, mar(1)]);
  const { joined, get } = await factStore([...plain, ["0042", 1, mar(1)], ["42", 2, mar(1)]], { types: {} });
  expect(await joined([["42", mar(2)]])).toEqual([2]);
  expect([await get("0042"), await get(42)]).toEqual([1, 2]);
});

test("a key is matched exactly or not at all, never rounded", async () => {
  const { store, get } = await factStore([[18, 1, mar(1)]], { types: { k: "INTEGER" } });
  expect([await get("18"), await get("18.0"), await get(17.5), await get(1e12)]).toEqual([1, 1, null, null]);
  const spine = `select cast(x as double precision) as k, date '${mar(2)}' as ts from
    (select 18.0 as x from facts union all select 17.5 from facts) t`;
  expect((await store.dataset.join({ spine, time: "ts", features: ["v"] })).rows).toEqual(
    expect.arrayContaining([
      { k: 18, ts: mar(2), v: 1 },
      { k: 17.5, ts: mar(2), v: null },
    ]),
  );
  await refused(get("eighteen"), "INVALID_VALUE", "eighteen");
  await refused(store.feature.get({ features: ["v"], keys: [{ id: 18 }] }), "UNKNOWN_COLUMN", '"k"');
});

test("instants hold microseconds", async () => {
  const at = (micros) => `${mar(1)} 09:00:00.000${micros}`;
  const { joined, get, store } = await factStore([
    ["a", 1, at(200)],
    ["a", 2, at(700)],
  ]);
  expect(await joined([100, 500, 700].map((micros) => ["a", at(micros)]))).toEqual([null, 1, 2]);
  expect([await get("a", at(699)), await get("a", at(700))]).toEqual([1, 2]);
  expect((await store.run.list()).runs[0].at).toBe("2025-03-01T09:00:00.000700Z");
});

test("times do not follow the machine's zone", async () => {
  const { write, options } = await factStore([["a", 5, `${mar(1)} 12:00`]]);
  const spine = write(
    "s.csv",
    csv("k,ts", [
      ["a", `${mar(1)}T13:00+02:00`],
      ["a", `${mar(1)}T07:00-05:00`],
    ]),
  );
  const script = `
    const store = await (await import(${JSON.stringify(libraryEntry)})).openStore(${JSON.stringify(options)});
    const joined = await store.dataset.join({ spine: ${JSON.stringify(spine)}, time: "ts", features: ["v"] });
    const got = await store.feature.get({ features: ["v"], keys: [{ k: "a" }], asOf: "2025-03-01 12:00" });
    const { rows } = await store.sql.query({ sql: "select date '2025-03-01' as d, timestamp '2025-03-01 00:30:00' as t, cast(timestamp '2025-03-01 00:30:00' as timestamp with time zone) as z" });
    console.log(JSON.stringify([joined.rows.map((row) => row.v), got.rows[0].v, rows[0]]));
    await store.close();`;
  const { stdout, stderr } = await startNode(["--input-type=module", "-e", script], { env: { TZ: "Asia/Tokyo" } }).done;
  expect(stderr).toBe("");
  expect(JSON.parse(stdout)).toEqual([
    [null, 5],
    5,
    { d: "2025-03-01", t: "2025-03-01T00:30:00Z", z: "2025-03-01T00:30:00Z" },
  ]);
});

// Teradata has no arrays without a type of their own, and no infinite times.
test.skipIf(engine === "teradata")("nested and unusual values use the same encoding", async () => {
  const { rows } = await newStore();
  // Trino has no infinite times.
  const [time, date] = engine === "trino" ? ["varchar", "varchar"] : ["timestamp", "date"];
  const select = `select array[9007199254740993, null] as list, cast('infinity' as ${time}) as never, cast('-infinity' as ${date}) as always,
    timestamp '1969-12-31 23:59:59.5' as early, 1 as twice, 2 as twice, 'a' as "__proto__"`;
  expect(JSON.stringify(await rows(select))).toBe(
    '[{"list":["9007199254740993",null],"never":"infinity","always":"-infinity","early":"1969-12-31T23:59:59.500Z","twice":1,"twice_2":2,"__proto__":"a"}]',
  );
});

test("an ambiguous or impossible time is refused, and other spellings agree", async () => {
  const { get, runAt, store } = await factStore([["a", 1, `${mar(4)} 12:00`]]);
  await refused(runAt("03/04/2024"), "AMBIGUOUS_DATE", "year-month-day");
  await refused(get("a", "2025-02-30"), "INVALID_TIME");
  await refused(store.process.backfill({ from: mar(1), to: mar(2), every: "1 m" }), "INVALID_TIME", "1 month");
  await refused(store.process.backfill({ from: mar(2), to: mar(1) }), "INVALID_TIME", "Swap");
  await refused(store.process.backfill({ from: mar(1), to: mar(9), every: "1 second" }), "LIMIT_EXCEEDED");
  const spellings = [
    "2025/3/4 12:00",
    "2025-03-04T14:00+02",
    "2025-03-04 07:00:00 -0500",
    new Date("2025-03-04T12:00Z"),
  ];
  for (const asOf of spellings) {
    expect((await store.feature.get({ features: ["v"], keys: [], asOf })).asOf).toBe("2025-03-04T12:00:00Z");
  }
});

test("a failed export leaves the earlier file whole, and an input is never overwritten", async () => {
  const { store, write, folder, join } = await factStore([["a", 1, mar(1)]]);
  const out = write("out/train.csv", "earlier");
  await refused(store.dataset.join({ spine: "select 1 as other", time: "ts", features: ["v"], out }), "UNKNOWN_COLUMN");
  expect([readdirSync(`${folder}/out`), readFileSync(out, "utf8")]).toEqual([["train.csv"], "earlier"]);
  await refused(join([["a", mar(1)]], { out: `${folder}/spine.csv` }), "PATH_DENIED");
  await refused(join([["a", mar(1)]], { out: `${folder}/train.xlsx` }), "INVALID_INPUT", ".parquet or .csv");
});

test.runIf(engine === "duckdb")("a time in nanoseconds is never rounded up into the next value", async () => {
  const { store } = await factStore([
    ["a", 1, mar(1)],
    ["a", 2, mar(2)],
  ]);
  for (const type of ["timestamp_ns", "timestamptz_ns", "varchar"]) {
    const spine = `select 'a' as k, cast('${mar(1)} 23:59:59.999999999' as ${type}) as ts`;
    const { rows } = await store.dataset.join({ spine, time: "ts", features: ["v"] });
    expect(rows).toMatchObject([{ v: 1, ts: expect.stringMatching(/59\.999999(Z|999)$/) }]);
  }
});

test("a file that a source was loaded from is never overwritten, and appending it again adds nothing", async () => {
  const { join, folder, store } = await factStore([["a", 1, mar(1)]]);
  await refused(join([["a", mar(1)]], { out: `${folder}/facts.csv` }), "PATH_DENIED", "A source was loaded");
  const again = await store.source.load({ name: "facts", files: [`${folder}/facts.csv`], ifExists: "append" });
  expect(again).toMatchObject({ filesSkipped: 1, rowsLoaded: 0, rowCount: 1 });
});
