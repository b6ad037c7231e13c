import { expect, test } from "vitest";
import { csv, factStore, mar } from "../support/facts.ts";
import { asLoaded, byEngine, duckdb, engine, keepsOrder, newStore, refused } from "../support/store.ts";

test("a value shows from its own instant, and never before", async () => {
  const { joined } = await factStore([
    ["a", 1, mar(1)],
    ["a", 2, mar(5)],
  ]);
  expect(
    await joined([
      ["a", mar(4)],
      ["a", mar(5)],
      ["a", mar(0)],
    ]),
  ).toEqual([1, 2, null]);
});

test("repeated spine rows are neither merged, multiplied nor reordered", async () => {
  const { store, write } = await factStore([
    ["a", 1, mar(1)],
    ["b", 2, mar(1)],
  ]);
  const labels = [
    ["b", mar(2), "won"],
    ["a", mar(2), "lost"],
    ["b", mar(2), "lost"],
    ["b", mar(2), "lost"],
  ];
  const { rows } = await store.dataset.join({
    spine: write("s.csv", csv("k,ts,label", labels)),
    time: "ts",
    features: ["v"],
  });
  expect(rows.map(({ v, label }) => [v, label])).toEqual([
    [2, "won"],
    [1, "lost"],
    [2, "lost"],
    [2, "lost"],
  ]);
});

test("spine order holds across many threads and row groups, in a file and in a table", async () => {
  const { store, folder, rows } = await factStore([
    ["k0", 0, mar(1)],
    ["k1", 1, mar(1)],
    ["k1", 2, mar(3)],
  ]);
  // Teradata has no row groups, and sends 5,000 rows at a time. Trino is sent about 1 MB at a time.
  const n = byEngine({ duckdb: 300_000, postgres: 300_000, teradata: 11_000, trino: 60_000 });
  const spine = `${folder}/spine.parquet`;
  await duckdb(
    `copy (select 'k' || hash(i) % 3 as k, date '${mar(1)}' + (i % 4)::int as ts, i from range(${n}) t(i)) to '${spine}'`,
  );
  const toFile = await store.dataset.join({ spine, time: "ts", features: ["v"], out: `${folder}/out.parquet` });
  const toTable = await store.dataset.join({ spine, time: "ts", features: ["v"], into: "train" });
  const [{ matched }] = await rows("select count(v) as matched from train");
  expect([toFile.processes, toTable.processes]).toMatchObject([[{ matched }], [{ matched }]]);
  const misplaced = (from) =>
    `select count(*)::int as n, sum(case when i = p then 0 else 1 end)::int as wrong from (select i, row_number() over () - 1 as p from ${from}) t`;
  expect(await duckdb(misplaced(`'${folder}/out.parquet'`))).toEqual([{ n, wrong: 0 }]);
  if (!keepsOrder) return;
  expect(await rows(misplaced("train"))).toEqual([{ n, wrong: 0 }]);
});

test("of two statements for one instant the later wins, and two in one run are refused", async () => {
  const { state, runAt, joined } = await factStore([["a", 4, mar(1)]]);
  await state([
    ["a", 6, mar(1)],
    ["a", 6, mar(1)],
  ]);
  expect(await runAt(mar(1))).toMatchObject({ status: "succeeded", rows: 1, changed: 1 });
  await state([
    ["a", 4, mar(1)],
    ["a", 6, mar(1)],
  ]);
  await refused(runAt(mar(1)), "DUPLICATE_KEY", '2 rows for (k = "a")', mar(1));
  expect(await joined([["a", mar(2)]])).toEqual([6]);
});

test.for([1, 100])("a latest value of NULL is not skipped, with %i copies of the spine", async (copies) => {
  const { joined } = await factStore(
    [
      ["a", 8, mar(1)],
      ["a", null, mar(3)],
    ],
    { define: { defaults: { v: 0 } } },
  );
  const times = (items) => Array.from({ length: copies }, () => items).flat();
  expect(
    await joined(
      times([
        ["a", mar(2)],
        ["a", mar(4)],
      ]),
    ),
  ).toEqual(times([8, null]));
});

test("a feature with no values gives NULLs, and an empty spine keeps every column and type", async () => {
  const { join, joined } = await factStore([["a", 1, mar(1)]], { run: false });
  expect(
    await joined([
      ["a", mar(1)],
      ["b", mar(1)],
    ]),
  ).toEqual([null, null]);
  expect(await join([])).toMatchObject({
    rows: [],
    rowCount: 0,
    columns: [
      { name: "k", type: engine === "teradata" ? "VARCHAR(1000)" : "VARCHAR" },
      {
        name: "ts",
        type: expect.stringMatching(["teradata", "trino"].includes(engine) ? /^TIMESTAMP\(6\)/ : /^TIMESTAMP$/),
      },
      { name: "v", type: "INTEGER" },
    ],
  });
});

test("an entity that has gone has no value, and no older one comes back", async () => {
  const { joined, get } = await factStore([
    ["a", 1, mar(1)],
    ["a", 2, mar(3)],
    ["b", 9, mar(4)],
  ]);
  expect(
    await joined([
      ["a", mar(3)],
      ["a", mar(4)],
      ["a", mar(9)],
    ]),
  ).toEqual([2, null, null]);
  expect(await get("a")).toBe(null);
});

test("a NULL key matches nothing, takes no default, and is refused on write", async () => {
  const { joined, state, runAt } = await factStore([["a", 1, mar(1)]], { define: { defaults: { v: 0 } } });
  expect(
    await joined([
      [null, mar(2)],
      ["a", mar(2)],
    ]),
  ).toEqual([null, 1]);
  expect(
    await joined([
      [null, mar(2)],
      [null, mar(3)],
    ]),
  ).toEqual([null, null]);
  await state([
    ["a", 2, mar(2)],
    [null, 3, mar(2)],
    [null, 4, mar(2)],
  ]);
  const error = await refused(runAt(mar(2)), "NULL_KEY", "2 rows", "v = 3", "nullKeys");
  expect(error.details.count).toBe(2);
  expect(await joined([["a", mar(3)]])).toEqual([1]);
});

test("nullKeys gives NULL a stand-in, in runs and in reads", async () => {
  const { joined, get } = await factStore([[null, 5, mar(1)]], { define: { nullKeys: { k: "unknown" } } });
  expect(
    await joined([
      [null, mar(2)],
      ["unknown", mar(2)],
    ]),
  ).toEqual([5, 5]);
  expect(await get(null)).toBe(5);
});

test("a load with a NULL time is refused whole, and a spine row with one gets NULL", async () => {
  const { state, joined, rows } = await factStore([["a", 1, mar(1)]]);
  await refused(
    state([
      ["a", 1, mar(1)],
      ["a", 2, null],
    ]),
    "NULL_TIME",
    "line 3",
  );
  expect(await rows("select count(*) as n from facts")).toEqual([{ n: 1 }]);
  expect(
    await joined([
      ["a", null],
      ["a", mar(2)],
    ]),
  ).toEqual([null, 1]);
});

test("clashing names get predictable columns, whatever their order or length", async () => {
  const { store, load, write } = await newStore();
  await load("t", "k\na\n");
  const [long1, long2] = ["x", "y"].map((last) => `${"n".repeat(69)}${last}`);
  await store.process.define({ name: "shop", entity: ["k"], sql: "select k, 1 as score from t" });
  await store.process.define({ name: "buyer", entity: ["k"], sql: "select k, 2 as score from t" });
  await store.process.run({ at: mar(1) });
  const join = (header, features) =>
    store.dataset.join({ spine: write("s.csv", `${header}\na,${mar(2)},0,0\n`), time: "ts", features });
  const { rows } = await join("k,ts,score,other", ["buyer.score", "shop.score"]);
  expect(rows).toEqual([{ k: "a", ts: mar(2), score: 0, other: 0, buyer__score: 2, shop__score: 1 }]);
  await refused(join("k,ts,score,other", ["score"]), "AMBIGUOUS_NAME", '"buyer.score" or "shop.score"');
  expect((await join("k,ts,score,shop__score", ["shop.score"])).rows[0].default__shop__score).toBe(1);

  const wide = (names) =>
    store.process.define({ name: "wide", entity: ["k"], sql: `select k, 1 as ${names[0]}, 2 as ${names[1]} from t` });
  // PostgreSQL would cut both to the same 63 bytes.
  if (engine === "postgres") await refused(wide([long1, long2]), "LIMIT_EXCEEDED", "63 bytes");
  const [a, b] = engine === "postgres" ? [long1.slice(-63), long2.slice(-63)] : [long1, long2];
  await wide([a, b]);
  await store.process.run({ at: mar(1) });
  expect((await join("k,ts,a,b", [a, b])).rows[0]).toMatchObject({ [a]: 1, [b]: 2 });
  expect((await join(`k,ts,${a},${b}`, [a, b])).rows[0]).toMatchObject({ [`wide__${a}`]: 1, [`wide__${b}`]: 2 });
});

test("names keep their letter case, spaces and keywords, and are found in any case", async () => {
  const { store, load, write } = await newStore();
  await load("Shop Sales", "ShopId,Order,Net Sales\ns1,3,9.5\n");
  await store.process.define({ name: "Select", entity: ["shopid"], sql: 'select * from "shop sales"' });
  await store.process.run({ names: ["SELECT"], at: mar(1) });
  const spine = write("s.csv", `SHOPID,When\ns1,${mar(2)}\n`);
  const { rows } = await store.dataset.join({ spine, time: "when", features: ["order", "select.net sales"] });
  expect(rows).toEqual([{ SHOPID: "s1", When: mar(2), Order: 3, "Net Sales": 9.5 }]);
  await refused(load("twins", "ShopId,shopid\n1,2\n"), "COLUMN_CLASH");
  const twins = 'select "ShopId", 1 as "X", 2 as x from "Shop Sales"';
  await refused(store.process.define({ name: "q", entity: ["ShopId"], sql: twins }), "COLUMN_CLASH", '"X" and "x"');
});

test("no column name is assumed, and the spine's own valid_from passes through", async () => {
  const { store, load, write } = await newStore();
  await load("seen", `k,written,seen_on\na,3,${mar(1)}\n`, { time: "seen_on", inclusive: true });
  await store.process.define({ name: "p", entity: ["k"], sql: "select k, written, written as k1 from seen" });
  await store.process.run({ at: mar(1) });
  const spine = write("s.csv", `who,asked_at,valid_from,position\na,${mar(2)},2025-01-01,7\n`);
  const { rows } = await store.dataset.join({ spine, time: "asked_at", features: ["p"], keys: { k: "who" } });
  expect(rows).toEqual([{ who: "a", asked_at: mar(2), valid_from: "2025-01-01", position: 7, written: 3, k1: 3 }]);
});

test("a late run slots in between its neighbours, and a row in 2099 stalls nothing", async () => {
  const { state, runAt, joined, get } = await factStore([
    ["a", 1, mar(1)],
    ["a", 3, mar(5)],
    ["a", 7, "2099-01-01"],
  ]);
  await state([["a", 2, mar(3)]], "append");
  expect((await runAt(mar(3))).status).toBe("succeeded");
  expect(await joined([1, 2, 3, 4, 5, 6].map((day) => ["a", mar(day)]))).toEqual([1, 1, 2, 2, 3, 3]);
  expect(await get("a")).toBe(3);
  expect((await runAt(mar(3))).status).toBe("skipped");
});

test("a correction is today's knowledge, and knownAt gives the earlier answer every time", async () => {
  const { state, runAt, join, joined, get, store } = await factStore([["a", 10, mar(1)]], { run: false });
  const beforeAll = new Date();
  const first = await runAt(mar(1));
  const between = new Date();
  await state([["a", 99, mar(1)]]);
  await runAt(mar(1));
  const spine = [["a", mar(4)]];
  expect(await join(spine)).toMatchObject({ rows: [{ v: 99 }], knownAt: "now" });
  expect(await join(spine, { knownAt: first.id })).toMatchObject({ rows: [{ v: 10 }], knownAt: String(first.id) });
  expect(await get("a", mar(4), { knownAt: between })).toBe(10);
  const moments = [beforeAll, between, new Date()].map((moment) => ["a", moment.toISOString()]);
  expect(await joined(moments, { knownAt: "spine" })).toEqual([null, 10, 99]);
  await refused(store.feature.get({ features: ["v"], keys: [], knownAt: 77 }), "NOT_FOUND", "almanac run list");
});

test("composite keys are compared column by column", async () => {
  const { store, load, write } = await newStore();
  const keys = [
    ["4", "56"],
    ["45", "6"],
    ["x-", "y"],
    ["x", "-y"],
  ];
  const state = (values) =>
    load(
      "t",
      csv(
        "a,b,v",
        keys.map((key, index) => [...key, values[index]]),
      ),
      { ifExists: "replace" },
    );
  await state([1, 2, 3, 4]);
  await store.process.define({ name: "p", entity: ["a", "b"], sql: "select * from t" });
  await store.process.run({ at: mar(1) });
  await state([9, 2, 3, 4]);
  expect((await store.process.run({ at: mar(3) })).runs[0]).toMatchObject({ appeared: 0, changed: 1, vanished: 0 });
  const spine = write(
    "s.csv",
    csv(
      "a,b,ts",
      [2, 4].flatMap((day) => keys.map((key) => [...key, mar(day)])),
    ),
  );
  const { rows } = await store.dataset.join({ spine, time: "ts", features: ["v"] });
  expect(rows.map(({ v }) => v)).toEqual([1, 2, 3, 4, 9, 2, 3, 4]);
});

test("a default fills in for absent entities on every read, but never before the first run", async () => {
  const { store, join, get, rows, load } = await factStore(
    [
      ["a", 1, mar(2)],
      ["b", 2, mar(4)],
    ],
    { define: { defaults: { v: 0 } } },
  );
  const result = await join([
    ["b", mar(1)],
    ["b", mar(2)],
    ["b", mar(4)],
    ["a", mar(9)],
    ["a", null],
  ]);
  expect(result.rows.map(({ v }) => v)).toEqual([null, 0, 2, 0, null]);
  expect(result.processes).toMatchObject([{ process: "p", matched: 1, absent: 3, beforeFirstRun: 1, afterLastRun: 1 }]);
  expect([await get("z", mar(1)), await get("z", mar(3))]).toEqual([null, 0]);

  await load("people", "k,age\na,30\n");
  await store.process.define({ name: "q", entity: ["k"], sql: "select * from people" });
  await store.process.run({ names: ["q"], at: mar(1) });
  await store.dataset.snapshot({ name: "early", features: ["v", "age"], at: mar(1) });
  await store.dataset.snapshot({ name: "late", features: ["v", "age"] });
  expect(await rows("select * from early")).toEqual([{ k: "a", v: null, age: 30 }]);
  expect(await rows("select * from late order by k")).toEqual([
    { k: "a", v: 0, age: 30 },
    { k: "b", v: 2, age: null },
  ]);
});

test("the spine can be a table or a query, and the result a table", async () => {
  const { store, load, rows } = await factStore([
    ["a", 1, mar(1)],
    ["a", 2, mar(3)],
  ]);
  await load(
    "labels",
    csv("k,ts", [
      ["a", mar(4)],
      ["a", mar(2)],
    ]),
  );
  const join = (spine, fields = {}) => store.dataset.join({ spine, time: "ts", features: ["v"], ...fields });
  // Where tables have no order, such a spine is sorted by its columns.
  expect((await join("labels")).rows.map(({ v }) => v)).toEqual(keepsOrder ? [2, 1] : [1, 2]);
  await join("-- oldest first\nselect k, cast(ts as varchar(40)) as ts from labels order by 2;", { into: "train" });
  expect((await rows(`select v from train ${asLoaded("ts")}`)).map(({ v }) => v)).toEqual([1, 2]);
  await refused(join("labels", { into: "train" }), "ALREADY_EXISTS", "replace");
  await refused(join("labels", { into: "labels", ifExists: "replace" }), "ALREADY_EXISTS", "source");
  await join("select k, ts from train where v = 2", { into: "train", ifExists: "replace" });
  expect(await rows("select v from train")).toEqual([{ v: 2 }]);
  await refused(join("select 'a' as k, '03/04/2025' as ts"), "INVALID_VALUE", "03/04/2025");
  await refused(join("select 'a' as k, '03-04-25' as ts"), "INVALID_VALUE", "03-04-25");
  await refused(join("select 'a' as id, ts from labels"), "UNKNOWN_COLUMN", '"k"', '"keys"');
  await refused(join("lables"), "NOT_FOUND", 'Did you mean "labels"');
});

test.for([
  ["is stored as NULL", null, {}],
  ["has a default", 1, { defaults: { v: 0 } }],
])("a large training set counts its matches rightly when a value %s", async ([, value, define]) => {
  const { store, folder, load } = await factStore([["k0", value, mar(1)]], { define });
  await load(
    "numbers",
    csv(
      "k,i",
      Array.from({ length: 300 }, (_, i) => [`k${i % 3}`, i]),
    ),
  );
  const spine = `select a.k, date '${mar(2)}' as ts from numbers a cross join numbers b where b.i < 200`;
  const { processes } = await store.dataset.join({ spine, time: "ts", features: ["v"], out: `${folder}/out.parquet` });
  expect(processes).toMatchObject([{ matched: 20_000, absent: 40_000 }]);
});
