import { copyFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { Definitions } from "../../src/core/catalog/definitions.ts";
import { HeldValues } from "../../src/core/serving/held-values.ts";
import { openStore } from "../../src/index.ts";
import { almanac, startNode } from "../support/cli.ts";
import { engine, MOD, newStore, refused } from "../support/store.ts";

function spy(owner, method) {
  const spied = vi.spyOn(owner, method);
  onTestFinished(() => spied.mockRestore());
  return spied;
}

function setClock(time) {
  vi.useFakeTimers({ toFake: ["Date"], now: new Date(time) });
  onTestFinished(() => void vi.useRealTimers());
}

/** A store, a second view of it that has no cache, and ways to tell where an answer came from. */
async function serving(options = {}) {
  const made = await newStore(options);
  const plain = await openStore({ ...made.options, cacheSize: "0MB" });
  onTestFinished(() => plain.close());
  const [sessions, loads] = [spy(Definitions, "load"), spy(HeldValues, "load")];
  const ask = async (input) => {
    const before = sessions.mock.calls.length;
    const result = await made.store.feature.get(input);
    return { result, inMemory: sessions.mock.calls.length === before };
  };
  /** Repeats a call until memory answers it. */
  const warm = async (input) => {
    for (let attempt = 0; attempt < 8; attempt++) {
      const { result, inMemory } = await ask(input);
      if (inMemory) return result;
      await sleep(10);
    }
    throw new Error("The look-up is never served from memory");
  };
  const define = async (name, sql, fields = {}) => {
    await made.store.process.define({ name, entity: ["k"], sql, ...fields });
    await made.store.process.run({ names: [name], at: "2024-01-01" });
  };
  return { ...made, plain, ask, warm, define, loaded: () => loads.mock.calls.map(([, reader]) => reader.process.name) };
}

/** Teradata has no VALUES lists, arrays, booleans or NaN. */
const onTeradata = engine === "teradata";
const TEXT = onTeradata ? "varchar(100)" : "varchar";
/** Teradata refuses a key that ends in a blank. */
const ACCENTED = onTeradata ? "é x" : "é ";
const listOf = (rows) => `(${rows.map((row) => `select ${row} from (select 1 as one) as o`).join(" union all ")})`;
const arrayOf = (a, b) => (onTeradata ? `${a} + ${b}` : `array[${a}, ${b}]`);

const MONTH = `select k, cast(extract(month from $at) as integer) as v from ${listOf([1, 2])} as t (k)`;
const ONE = { features: ["p.v"], keys: [{ k: 1 }] };
const valueOf = ({ rows }) => rows[0].v;

/** For each type: three stored keys as SQL; those and an absent one in plain spellings; and odd spellings. */
const KEY_TYPES = [
  [
    "bigint",
    ["18", "-3", "9007199254741001"],
    [18, "18.0", "-3", "9007199254741001", "9007199254741000"],
    [" 18", 18.5, "99999999999999999999"],
  ],
  [TEXT, ["'18'", `'${ACCENTED}'`, "''"], [18, ACCENTED, "", "18.0", "é"], ["\uFEFF18"]],
  [
    "date",
    ["'2024-02-29'", "'2024-03-01'", "'1999-12-31'"],
    ["2024-02-29", new Date("2024-03-01"), "2024-03-02"],
    onTeradata ? [] : ["2024/3/1"],
  ],
  ["decimal(6,2)", ["18", "0.5", "-1.25"], [18, "0.50", -1.25, 7], ["18.001", "0.500"]],
  ["double precision", ["18", "0.1", "-2.5"], ["18.0", 0.1, "-2.50", 3], ["1.8e1"]],
  [
    "timestamp",
    ["'2024-03-01 00:00:00'", "'2024-03-01 09:00:00.0002'", "'2020-01-01 00:00:00'"],
    ["2024-03-01", "2024-03-01T09:00:00.000200Z", "2024-03-01 09:00:00"],
    ["2024-03-01T01:00:00+01:00"],
  ],
] as const;

const scenario = fc.record({
  ttl: fc.constantFrom(undefined, "36 hours", "3 days"),
  absent: fc.constantFrom("close", "keep"),
  defaults: fc.constantFrom(undefined, { n: 0, label: "none" }),
  nullKeys: fc.constantFrom(undefined, { g: 1 }),
  salt: fc.nat(20),
  days: fc.uniqueArray(fc.integer({ min: 2, max: 8 }), { minLength: 2, maxLength: 2 }),
});
const scenarios = fc.sample(scenario, { seed: Number(process.env.ALMANAC_TEST_SEED ?? 7), numRuns: KEY_TYPES.length });

test.for(KEY_TYPES.map((row, index) => [...row, scenarios[index]] as const))(
  "memory, SQL and a training set agree on %s keys",
  async ([type, stored, plainly, oddly, { salt, days, ...settings }]) => {
    const { store, plain, warm, rows } = await serving();
    const listed = stored.map(
      (key, index) => `cast(${key} as ${type === "timestamp" ? "timestamp(6)" : type}), ${index}`,
    );
    const sql = `select k, 1 as g, n, case when n ${MOD} 3 > 0 then 'x' || cast(n as ${TEXT}) end as label, cast(n / 8.0 as decimal(22,4)) as exact,
        cast(case when n ${MOD} 2 = 0 then '${onTeradata ? 0.1 : "NaN"}' else '1.5' end as double precision) as ratio, ${arrayOf("n", "i")} as list, $at as seen
      from (select k, i, cast(extract(day from $at) as integer) + i + ${salt} as n from ${listOf(listed)} as t (k, i)) as u
      where n ${MOD} 4 > 0`;
    await store.process.define({ name: "p", entity: ["k", "g"], sql, ...settings });
    for (const day of days) await store.process.run({ at: `2024-01-0${day}` });

    const keys = [
      ...plainly.map((k) => ({ K: k, g: 1 })),
      { k: plainly[0], g: null },
      { k: null, g: 1 },
      { k: plainly[0], g: 2 },
    ];
    const input = { features: ["p"], keys };
    const quoted = (value) => `cast(${value === null ? null : `'${value.toISOString?.() ?? value}'`} as ${TEXT})`;
    const spineRows = keys.map((key, index) => `${index}, ${quoted(key.K ?? key.k)}, ${quoted(key.g)}`);
    const moments = [`2024-01-0${days[0] - 1}`, `2024-01-0${days[1] + 1}T13:00:00Z`].toSorted();
    const times = moments.map(
      (moment) => `timestamp '${new Date(moment).toISOString().slice(0, 19).replace("T", " ")}'`,
    );
    const spine = `select * from ${listOf(spineRows)} as s (i, k, g), ${listOf(times)} as m (ts)`;
    await store.dataset.join({ spine, time: "ts", features: ["p"], into: "train" });
    const training = await rows("select n, label, exact, ratio, list, seen from train order by ts, i");

    for (const [index, moment] of moments.entries()) {
      setClock(moment);
      const served = await warm(input);
      expect(served).toEqual(await plain.feature.get(input));
      const features = served.rows.map(({ k: _k, g: _g, ...values }) => values);
      expect(features).toEqual(training.slice(index * keys.length, (index + 1) * keys.length));
    }
    for (const k of oddly) {
      const odd = { features: ["p"], keys: [{ k, g: 1 }] };
      expect(await store.feature.get(odd)).toEqual(await plain.feature.get(odd));
    }
  },
);

test("one call loads nothing, and a warm store gives the same errors and fresh results", async () => {
  const { store, define, warm, loaded } = await serving();
  await define("p", `select 1 as k, 5 as v, ${arrayOf(1, 2)} as list`);
  const input = { features: ["p"], keys: [{ k: 1 }] };
  const first = await store.feature.get(input);
  expect(loaded()).toEqual([]);

  const spoiled = await warm(input);
  if (!onTeradata) spoiled.rows[0].list.push(3);
  spoiled.rows[0].v = 6;
  spoiled.columns[0].name = "other";
  spoiled.warnings.push("spoiled");
  expect(await warm(input)).toEqual({ ...first, asOf: expect.any(String) });
  // By then its input is checked by a compiled schema.
  for (let call = 0; call < 30; call++) await store.feature.get(input);
  expect((await store.feature.get({ ...input, keys: [{ k: 1n }] })).rows).toEqual(first.rows);
  await refused(store.feature.get({ ...input, asof: "now" }), "INVALID_INPUT", 'Did you mean "asOf"');
  await refused(store.feature.get({ ...input, keys: [{ k: Number.NaN }] }), "INVALID_INPUT", "keys.0.k");
  await refused(store.feature.get({ ...input, keys: [{ k: 1 }, { k: "abc" }] }), "INVALID_VALUE", "Row 2");
  await refused(store.feature.get({ ...input, keys: [{ k: 1 }, { j: 1 }] }), "UNKNOWN_COLUMN", "Key 2");
  await refused(store.feature.get({ ...input, keys: [{ k: 2 ** 60 }] }), "INVALID_VALUE", "too large");
  await refused(store.feature.get({ ...input, keys: [{ k: {} }] }), "INVALID_INPUT", "keys.0.k");
  await refused(store.feature.get(input, { signal: AbortSignal.abort() }), "CANCELLED");
  await store.close();
  await refused(store.feature.get(input), "STORE_CLOSED");
});

test("another program's run shows at once, as do an undo, an erasure and a removal", async () => {
  const { store, plain, path, define, warm } = await serving();
  await define("p", MONTH);
  expect(valueOf(await warm(ONE))).toBe(1);
  expect(await almanac(["process", "run", "p", "--at", "2024-02-01", "--store", path])).toMatchObject({ code: 0 });
  expect(valueOf(await store.feature.get(ONE))).toBe(2);

  await warm(ONE);
  await plain.run.undo({ process: "p", from: "2024-02-01" });
  expect(valueOf(await store.feature.get(ONE))).toBe(1);
  await warm(ONE);
  await plain.entity.erase({ entity: "k", key: { k: 1 }, confirm: true });
  expect([valueOf(await store.feature.get(ONE)), valueOf(await warm(ONE))]).toEqual([null, null]);
  await plain.process.define({ name: "p", entity: ["k"], sql: MONTH, defaults: { v: 9 } });
  expect([valueOf(await store.feature.get(ONE)), valueOf(await warm(ONE))]).toEqual([9, 9]);
  await plain.invoke("process.remove", { name: "p", confirm: true });
  await refused(store.feature.get(ONE), "NOT_FOUND");
});

test("values expire at a future run and at their ttl, and serve any instant in between", async () => {
  const { store, define, warm, ask } = await serving();
  await define("p", MONTH, { ttl: "40 days" });
  await store.process.run({ at: "2024-02-01" });
  setClock("2024-01-31T23:59:59Z");
  expect(valueOf(await warm(ONE))).toBe(1);
  expect(await ask({ ...ONE, asOf: "2024-01-15" })).toMatchObject({ inMemory: true, result: { rows: [{ v: 1 }] } });
  expect(await ask({ ...ONE, asOf: "2023-12-31" })).toMatchObject({ inMemory: false, result: { rows: [{ v: null }] } });
  setClock("2024-02-01");
  expect([valueOf(await store.feature.get(ONE)), valueOf(await warm(ONE))]).toEqual([2, 2]);
  setClock("2024-03-11T23:59:59.999Z");
  expect(valueOf(await warm(ONE))).toBe(2);
  setClock("2024-03-12");
  expect(valueOf(await store.feature.get(ONE))).toBeNull();
});

test("aliases and several processes are served from memory, and lags are not", async () => {
  const { store, plain, define, warm } = await serving();
  await define("p", MONTH);
  const [yes, no] = onTeradata ? [1, "0"] : [true, "false"];
  await define("q", `select 2 as k, ${yes} as j, 'b' as v`, { entity: ["j", "k"] });
  await store.process.run({ names: ["p"], at: "2024-02-01" });
  setClock("2024-02-10");
  const input = {
    features: ["p.v as month", "q.v"],
    keys: [
      { k: 2, j: yes },
      { k: 1, j: no },
    ],
  };
  expect(await warm(input)).toEqual(await plain.feature.get(input));
  const lagged = { features: ["p.v_LAG_1MO as v"], keys: [{ k: 1 }] };
  for (let call = 0; call < 3; call++) expect(valueOf(await store.feature.get(lagged))).toBe(1);
});

test("the least recently used process is evicted, one too large is never loaded, and other writes reload nothing", async () => {
  const { store, define, warm, load, loaded } = await serving({ cacheSize: "20KB" });
  const sized = (count) => `select cast(k as integer) as k, cast(k as integer) as v from numbers where k <= ${count}`;
  await load("numbers", ["k", ...Array.from({ length: 1000 }, (_, index) => index + 1)].join("\n"));
  for (const name of ["a", "b", "c"]) await define(name, sized(100));
  const of = (name) => ({ features: [name], keys: [{ k: 7 }] });
  for (const name of ["a", "b", "a", "c", "a"]) await warm(of(name));
  await define("large", sized(1000));
  for (let call = 0; call < 3; call++) expect(valueOf(await store.feature.get(of("large")))).toBe(7);
  for (const name of ["c", "a", "b"]) await warm(of(name));
  expect(loaded()).toEqual(["a", "b", "c", "b"]);
});

test.runIf(engine === "duckdb")(
  "a replaced file shows at once, and so does what a killed writer left in the log",
  async () => {
    const { store, path, define, warm } = await serving();
    const other = await newStore();
    await define("p", MONTH);
    await other.store.process.define({ name: "p", entity: ["k"], sql: MONTH });
    await other.store.process.run({ at: "2024-05-01" });
    await warm(ONE);
    copyFileSync(other.path, path);
    expect([valueOf(await store.feature.get(ONE)), valueOf(await warm(ONE))]).toEqual([5, 5]);

    const script = `const { DuckDBInstance } = await import("@duckdb/node-api");
    const connection = await (await DuckDBInstance.create(${JSON.stringify(path)})).connect();
    await connection.run("delete from almanac_catalog.steps where run_id is not null");
    process.kill(process.pid, "SIGKILL");`;
    expect(await startNode(["--input-type=module", "-e", script]).done).toMatchObject({ signal: "SIGKILL" });
    expect(valueOf(await store.feature.get(ONE))).toBeNull();
  },
);

test("a long list of wrong keys is refused at the first of them", async () => {
  const { store } = await newStore();
  const keys = Array.from({ length: 5000 }, (_, k) => ({ k: k < 2000 ? k : [k] }));
  const { details } = await refused(store.feature.get({ features: ["a"], keys }), "INVALID_INPUT");
  expect(details.fields).toEqual(["keys.2000.k"]);
});
