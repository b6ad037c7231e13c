import { describe, expect, test } from "vitest";
import { openStore } from "../../src/index.ts";
import { csv, mar } from "../support/facts.ts";
import { engine, newStore, refused, valuesOf } from "../support/store.ts";

const SALES = [
  [17850, 10, "UK", `${mar(1)} 12:00`],
  [12583, 20, "FR", `${mar(1)} 13:00`],
  [17850, 5, "UK", `${mar(2)} 12:00`],
];
const HEADER = "k,amount,country,ts";
const SPEND = "select k, sum(amount) as total, count(*) as orders from sales group by k";
const SPINE = `select k, timestamp '${mar(3)} 00:00:00' as ts from ${valuesOf([17850, 12583])} t (k)`;
const CATALOG_TABLES =
  engine === "teradata"
    ? "select substr(TableName, 9) as table_name from DBC.TablesV where DatabaseName = database and TableName like 'almanac%'"
    : "select table_name from information_schema.tables where table_schema = 'almanac_catalog'";
const sure = { confirm: true };

async function shop(settings = {}) {
  const context = await newStore({ access: "admin" });
  const { store, load, outside } = context;
  await load("sales", csv(HEADER, SALES), { time: "ts", description: "Till rows" });
  const define = (name, sql, more = {}) => store.process.define({ name, entity: ["k"], sql, ...more });
  await define("spend", SPEND, { description: "What was bought", ...settings });
  const backfill = (more = {}) => store.process.backfill({ from: mar(2), to: mar(3), ...more });
  const lastRun = (await backfill()).runs.at(-1).id;
  const get = async (feature, more = {}, k = 17850) => {
    const { rows, columns } = await store.feature.get({ features: [feature], keys: [{ k }], asOf: mar(3), ...more });
    const value = rows[0][columns[1].name];
    return value === null ? null : Number(value);
  };
  const inner = async () =>
    (await outside(CATALOG_TABLES)).map((row) => row.table_name).filter((name) => /_\d+$/.test(name));
  const count = async (from) => Number((await outside(`select count(*) as n from ${from}`))[0].n);
  return { ...context, define, backfill, lastRun, get, inner, count };
}

const steps = ({ plan }) => plan.map(({ action, kind, name }) => `${action} ${kind} ${name}`);
const names = (items) => items.map(({ name }) => name);

describe("removing a process", () => {
  test("previews for a reader, and acts only for an admin who confirms", async () => {
    const { store, get } = await shop();
    const preview = await store.process.remove({ name: "spend", purge: true }, { access: "read" });
    expect([preview.applied, steps(preview)]).toEqual([false, ["purge process spend"]]);
    await refused(store.process.remove({ name: "spend", ...sure }, { access: "write" }), "ACCESS_DENIED", "admin");
    await refused(store.process.remove({ name: "spent" }), "NOT_FOUND", '"spend"');
    expect(await get("total")).toBe(15);
  });

  test("hides it everywhere but from knownAt, and the same name continues its history", async () => {
    const { store, rows, get, define, backfill, lastRun } = await shop();
    expect((await store.search({ query: "orders", kind: "feature" })).hits).toHaveLength(1);
    await store.process.remove({ name: "spend", ...sure });
    expect((await store.process.list()).processes).toEqual([]);
    expect((await store.run.list()).runs).toEqual([]);
    expect((await store.search({ query: "orders", kind: "feature" })).hits).toEqual([]);
    await refused(rows("select * from spend"), "NOT_FOUND");
    await refused(get("total"), "NOT_FOUND", "was removed");
    expect(await get("total", { knownAt: lastRun })).toBe(15);
    expect(steps(await store.process.remove({ name: "spend", ...sure }))).toEqual(["none process spend"]);

    await refused(
      define("spend", "select country, count(*) as n from sales group by 1", { entity: ["country"] }),
      "KEYS_CHANGED",
      "--purge",
    );
    await refused(define("spend", SPEND, { absent: "keep" }), "RULES_CHANGED", "--purge");
    expect(await define("spend", SPEND)).toMatchObject({ version: 2, status: "created" });
    expect(await get("total")).toBe(15);
    expect(await backfill()).toMatchObject({ computed: 0, skipped: 2 });
    expect((await store.process.show({ name: "spend" })).description).toBe("What was bought");
  });

  test("is refused while in use, in the order to remove in; cascade spares training sets", async () => {
    const { store, define, rows, outside } = await shop();
    await define("twice", "select k, 2 * total as twice from spend");
    await store.dataset.snapshot({ name: "wide", features: ["twice", "orders"] });
    await store.dataset.join({ spine: SPINE, time: "ts", features: ["total"], into: "train" });
    const error = await refused(store.process.remove({ name: "spend", ...sure }), "IN_USE", "cascade");
    expect(names(error.details.dependents)).toEqual(["wide", "twice"]);

    const done = await store.process.remove({ name: "spend", cascade: true, purge: true, ...sure });
    expect(steps(done)).toEqual(["purge dataset wide", "purge process twice", "purge process spend"]);
    await expect(outside("select * from wide")).rejects.toThrow(/wide/);
    expect(await rows("select k from train")).toHaveLength(2);
    expect((await store.dataset.show({ name: "train" })).columns.at(-1).feature).toBe("spend.total");
  });

  test.each([false, true])("purge deletes it all, and reuses no run id (removed first: %s)", async (first) => {
    const { store, get, define, backfill, lastRun, inner, count } = await shop({ absent: "keep" });
    await store.docs.set({ target: "k", kind: "entity", description: "A buyer" });
    if (first) await store.process.remove({ name: "spend", ...sure });
    expect(await inner()).toHaveLength(2);
    await store.process.remove({ name: "spend", purge: true, ...sure });
    expect(await inner()).toEqual([]);
    expect(
      await count("almanac_catalog.docs where cast(description as varchar(1000)) in ('What was bought', 'A buyer')"),
    ).toBe(0);
    expect((await store.info()).runs).toBe(0);
    await refused(store.run.show({ id: lastRun }), "NOT_FOUND");
    await refused(store.process.remove({ name: "spend", purge: true }), "NOT_FOUND");

    expect((await define("spend", SPEND)).version).toBe(1);
    expect((await backfill()).runs[0].id).toBeGreaterThan(lastRun);
    await refused(get("total", { knownAt: lastRun }), "NOT_FOUND", "purged");
    expect((await store.process.show({ name: "spend" })).description).toBeUndefined();
  });

  test("a removal that fails halfway changes nothing", async () => {
    const { store, define, get, inner } = await shop();
    await define("twice", "select k, 2 * total as twice from spend");
    const stop = new AbortController();
    const options = { signal: stop.signal, onProgress: () => stop.abort() };
    await refused(store.process.remove({ name: "spend", cascade: true, purge: true, ...sure }, options), "CANCELLED");
    expect(names((await store.process.list()).processes)).toEqual(["spend", "twice"]);
    expect([await get("total"), (await inner()).length]).toEqual([15, 2]);
  });
});

describe("removing a feature", () => {
  test("excludes the column in a new version, unless something uses it", async () => {
    const { store, define, get, lastRun, rows } = await shop({ defaults: { orders: 0 } });
    await define("twice", "select k, 2 * total as twice from spend");
    await define("copy", "select * from spend");
    await store.dataset.snapshot({ name: "counts", features: ["spend.orders"] });
    await store.dataset.snapshot({ name: "totals", features: ["spend.total"] });
    const error = await refused(store.feature.remove({ name: "spend.orders" }), "IN_USE");
    expect(names(error.details.dependents).toSorted()).toEqual(["copy", "counts"]);

    await store.feature.remove({ name: "spend.orders", cascade: true, ...sure });
    expect(await store.process.show({ name: "spend" })).toMatchObject({ version: 2, exclude: ["orders"] });
    expect(await rows("select * from totals")).toHaveLength(2);
    await refused(get("orders"), "NOT_FOUND", "was removed");
    expect(await get("spend.orders", { knownAt: lastRun })).toBe(2);
    await refused(store.feature.remove({ name: "total", cascade: true }), "INVALID_INPUT", "process remove spend");
  });

  test.each([false, true])(
    "purge empties its columns, and its name starts afresh (removed first: %s)",
    async (first) => {
      const { store, define, get, lastRun, backfill, count } = await shop({
        absent: "keep",
        descriptions: { orders: "Visits" },
      });
      if (first) await store.feature.remove({ name: "orders", ...sure });
      await store.feature.remove({ name: "orders", purge: true, ...sure });
      for (const table of ["values_2", "stated_2"])
        expect(await count(`almanac_catalog.${table} where f2 is not null`)).toBe(0);
      await refused(get("orders", { knownAt: lastRun }), "NOT_FOUND", '"spend.orders" have been purged');
      expect(await get("total", { knownAt: lastRun })).toBe(15);

      await define("spend", SPEND, { absent: "keep" });
      expect(await backfill()).toMatchObject({ computed: 2 });
      expect(await get("orders")).toBe(2);
      expect((await store.feature.show({ name: "orders" })).description).toBeUndefined();
      await refused(get("orders", { knownAt: lastRun }), "NOT_FOUND", "purged");
    },
  );
});

describe("removing sources and datasets", () => {
  test("loaded rows are set aside out of SQL's reach, and can be restored", async () => {
    const { store, define, rows, backfill, cluster } = await shop();
    await store.source.define({ name: "twin", table: "sales", time: "ts" });
    const error = await refused(store.source.remove({ name: "sales" }), "IN_USE");
    expect(names(error.details.dependents)).toEqual(["spend", "twin"]);
    await store.source.remove({ name: "sales", cascade: true, ...sure });
    await refused(define("spend", SPEND), "NOT_FOUND", "sales");
    await refused(rows(`select * from ${cluster?.schema ?? "almanac"}_catalog.kept_1_1`), "SQL_NOT_ALLOWED");

    expect(await store.source.restore({ name: "sales" })).toMatchObject({ rowCount: 3 });
    expect(await store.source.show({ name: "sales" })).toMatchObject({ time: "ts", description: "Till rows" });
    await define("spend", SPEND);
    expect(await backfill()).toMatchObject({ computed: 0, skipped: 2 });
    await refused(store.source.restore({ name: "sales" }), "ALREADY_EXISTS");
  });

  test("the name can be loaded again, with no description, and the old rows purged apart", async () => {
    const { store, load, rows, inner } = await shop();
    await store.source.remove({ name: "sales", cascade: true, ...sure });
    await load("sales", "x\n1\n");
    const fresh = await store.source.show({ name: "sales" });
    expect([fresh.description, fresh.time]).toEqual([undefined, undefined]);
    expect(await inner()).toContain("kept_1_1");
    await refused(store.source.remove({ name: "sales", keptOnly: true }), "INVALID_INPUT", "purge");
    await store.source.remove({ name: "sales", purge: true, keptOnly: true, ...sure });
    expect(await inner()).not.toContain("kept_1_1");
    expect(await rows("select x from sales")).toEqual([{ x: 1 }]);

    await store.source.remove({ name: "sales", purge: true, ...sure });
    await refused(store.source.restore({ name: "sales" }), "NOT_FOUND");
    expect((await load("sales", "y\n1\n2\n")).rowCount).toBe(2);
  });

  test("a table that Almanac did not make is never dropped, nor opened to processes untimed", async () => {
    const { store, define, outside, count } = await shop();
    await outside("create table visits as select 1 as k, timestamp '2025-03-01 00:00:00' as ts");
    await store.source.define({ name: "visits", time: "ts" });
    await store.source.remove({ name: "visits", ...sure });
    await refused(define("seen", "select k, count(*) as n from visits group by k"), "TIME_LEAK", "source define");
    await store.source.define({ name: "visits", time: "ts" });
    await store.source.remove({ name: "visits", purge: true, ...sure });
    expect(await count("visits")).toBe(1);

    await store.source.remove({ name: "sales", cascade: true, ...sure });
    await outside("create table sales as select 1 as mine");
    await refused(store.source.restore({ name: "sales" }), "ALREADY_EXISTS");
    await store.source.remove({ name: "sales", purge: true, ...sure });
    expect(await count("sales")).toBe(1);
  });

  test("a training set's rows go only with purge", async () => {
    const { store, rows, inner } = await shop();
    const build = () => store.dataset.join({ spine: SPINE, time: "ts", features: ["total"], into: "train" });
    await build();
    await store.dataset.remove({ name: "train", ...sure });
    await refused(rows("select * from train"), "NOT_FOUND");
    expect(await store.dataset.restore({ name: "train" })).toMatchObject({ rowCount: 2 });
    await store.dataset.remove({ name: "train", ...sure });
    await build();
    await store.dataset.remove({ name: "train", purge: true, ...sure });
    expect(await inner()).toEqual(["values_2"]);
    expect((await build()).rowCount).toBe(2);
  });
});

test("calendars and segments are removed with their views, and a process comes back only to like segments", async () => {
  const { store, define, backfill, outside, inner } = await shop();
  await store.calendar.define({ name: "days", from: mar(2), to: mar(3) });
  const slice = (column) => store.segments.define({ name: "slices", sql: `select country as ${column} from sales` });
  const sliced = (column) =>
    define("sliced", `select k, count(*) as n from sales join slices on slices.${column} = sales.country group by k`);
  await slice("country");
  await sliced("country");
  await backfill();
  await refused(store.segments.remove({ name: "slices" }), "IN_USE", '"sliced"');
  await store.segments.remove({ name: "slices", cascade: true, ...sure });
  await store.calendar.remove({ name: "days", purge: true, ...sure });
  for (const view of ["days", "slices"]) await expect(outside(`select * from ${view}`)).rejects.toThrow(view);
  expect((await inner()).filter((name) => name.startsWith("calendar"))).toEqual([]);

  await slice("land");
  await refused(sliced("land"), "RULES_CHANGED");
  await slice("country");
  await sliced("country");
  expect((await backfill()).computed).toBe(0);
});

test("an entity or a domain goes as a whole, with its description, and the log tells of it", async () => {
  const { store, define } = await shop();
  await define("twice", "select k, 2 * total as twice from spend");
  await define("lab.half", "select k, total / 2 as half from spend");
  await define("lab.quarter", "select k, half / 2 as quarter from half");
  await store.docs.set({ target: "lab", description: "Trials" });
  const error = await refused(store.entity.remove({ name: "k" }), "IN_USE");
  expect(names(error.details.dependents)).toEqual(["lab.quarter", "lab.half"]);

  expect(steps(await store.domain.remove({ name: "lab", ...sure }))).toEqual([
    "remove process lab.quarter",
    "remove process lab.half",
  ]);
  expect(names((await store.domain.list()).domains)).toEqual(["default"]);
  expect(steps(await store.entity.remove({ name: "k", ...sure }))).toEqual([
    "remove process twice",
    "remove process spend",
  ]);
  expect((await store.domain.remove({ name: "lab", purge: true, ...sure })).plan).toHaveLength(2);
  await define("lab.other", SPEND);
  expect((await store.domain.show({ name: "lab" })).description).toBeUndefined();
  expect((await store.log({ action: "remove", limit: 1 })).changes).toMatchObject([
    { kind: "process", name: "spend", detail: 'goes with the entity "k"; its history of 2 runs is kept' },
  ]);
});

describe("erasing a key", () => {
  const erase = (store, k, more = {}) => store.entity.erase({ entity: "k", key: { k }, ...sure, ...more });
  const counts = ({ tables }) =>
    Object.fromEntries(tables.flatMap(({ kind, name, rows }) => (rows > 0 ? [[`${kind} ${name}`, rows]] : [])));

  test("takes it from all history, leaves other keys, and outdates no run", async () => {
    const { store, define, get, backfill, lastRun, load, rows, count } = await shop({ absent: "keep" });
    await define("lab.local", "select country, k, count(*) as n from sales group by 1, 2", {
      entity: ["country", "k"],
    });
    await backfill({ names: ["lab.local"] });
    await load("sales", csv(HEADER, [[17850, 1, "UK", `${mar(2)} 15:00`]]), { ifExists: "append" });
    await backfill();
    for (const into of ["train", "old"])
      await store.dataset.join({ spine: SPINE, time: "ts", features: ["total"], into });
    await store.dataset.remove({ name: "old", ...sure });
    await store.process.remove({ name: "lab.local", ...sure });

    const preview = await store.entity.erase({ entity: "k", key: { K: "17850" } }, { access: "read" });
    const expected = {
      "values spend": 3,
      "statements spend": 3,
      "values lab.local": 2,
      "dataset train": 1,
      "dataset old": 1,
    };
    expect(counts(preview)).toMatchObject(expected);
    expect(preview.notReached.join()).toMatch(/Source rows.*exported.*free pages/);
    expect(await get("total")).toBe(16);
    expect(counts(await erase(store, 17850, { confirm: false, domain: "lab" }))).toEqual({ "values local": 2 });

    expect(counts(await erase(store, 17850))).toMatchObject(expected);
    expect([await get("total"), await get("total", { knownAt: lastRun }), await get("total", {}, 12583)]).toEqual([
      null,
      null,
      20,
    ]);
    for (const table of ["values_2 where k1", "stated_2 where k1", "values_3 where k2"])
      expect(await count(`almanac_catalog.${table} = 17850`)).toBe(0);
    await store.dataset.restore({ name: "old" });
    expect(await rows("select k from train union select k from old")).toEqual([{ k: 12583 }]);
    expect(await backfill()).toMatchObject({ computed: 0, skipped: 2 });
    expect((await store.log({ action: "erase" })).changes).toMatchObject([
      { kind: "entity", name: "k", detail: expect.stringContaining("spend (values): 3 rows") },
    ]);
    expect(JSON.stringify(await store.log({ runs: true }))).not.toMatch(/\b17850\b/);
  });

  test("converts keys exactly", async () => {
    const { store, get } = await shop();
    expect(counts(await erase(store, 17849.6))).toEqual({});
    await refused(erase(store, "seventeen"), "INVALID_VALUE");
    await refused(erase(store, 2 ** 60), "INVALID_VALUE", "as text");
    await refused(store.entity.erase({ entity: "k", key: { id: 1 } }), "UNKNOWN_COLUMN", '"k"');
    await refused(store.entity.erase({ entity: "id", key: { id: 1 } }), "NOT_FOUND");
    expect(await get("total")).toBe(15);
    expect(counts(await erase(store, "17850.0"))).toEqual({ "values spend": 2 });
  });

  test("reaches a training set that has the key under another name", async () => {
    const { store, rows } = await shop();
    const spine = `select k as buyer, ts from (${SPINE}) s`;
    await store.dataset.join({ spine, time: "ts", features: ["total"], keys: { k: "buyer" }, into: "train" });
    await store.process.remove({ name: "spend", purge: true, ...sure });
    expect(counts(await erase(store, 17850))).toMatchObject({ "dataset train": 1 });
    expect(await rows("select buyer from train")).toEqual([{ buyer: 12583 }]);
  });

  test("takes it out of the run log's errors and segments, and out of job records", async () => {
    const { store, define, backfill, options } = await shop();
    await define("clash", "select k, amount from sales");
    await refused(store.process.run({ names: ["clash"], at: mar(3) }), "DUPLICATE_KEY", "17850");
    await store.segments.define({ name: "buyers", sql: "select k from sales" });
    await define("each", "select sales.k, count(*) as n from sales join buyers on buyers.k = sales.k group by 1");
    await backfill({ names: ["each"] });
    const records = async (reader) => {
      const jobs = [];
      for (const { id } of (await reader.job.list()).jobs) jobs.push(await reader.job.show({ id }));
      return [JSON.stringify(await reader.run.list()), JSON.stringify(jobs.map(({ pid: _pid, ...job }) => job))];
    };
    for (const text of await records(store)) expect(text).toMatch(/\b17850\b/);

    const erased = await erase(store, 17850);
    expect(counts(erased)).toMatchObject({ "runs run log": 3, "jobs job records": 2 });
    expect(erased.notReached[0]).toContain('"buyers"');
    const other = await openStore(options);
    for (const text of await records(other).finally(() => other.close())) expect(text).not.toMatch(/\b17850\b/);
    await store.segments.prune({ name: "buyers", segment: { k: 17850 }, ...sure });
    expect(await store.refresh({ names: ["each"] })).toMatchObject({ computed: 0 });
  });
});

describe("a change that would break a reader", () => {
  test("is refused for a query source, and for one further down", async () => {
    const { store } = await shop();
    const redefine = (columns) => store.source.define({ name: "a", sql: `select ${columns} from sales` });
    await redefine("k, amount, country, ts");
    await store.source.define({ name: "b", sql: "select amount from a" });
    await store.source.define({ name: "c", sql: "select * from a", time: "ts" });
    await store.source.define({ name: "d", sql: "select country from c" });
    await refused(redefine("k, country, ts"), "IN_USE", 'source "b"', "amount");
    await refused(redefine("k, amount, country"), "IN_USE", 'source "c"', "ts");
    await refused(redefine("k, amount, ts"), "IN_USE", 'source "d"', "country");
    expect((await redefine("amount, country, ts")).status).toBe("updated");
  });

  test("is refused when select * passes the loss on to a process or a snapshot", async () => {
    const { store, define } = await shop();
    await define("copy", "select * from spend");
    await define("twice", "select k, 2 * total as twice from copy");
    await store.dataset.snapshot({ name: "counts", features: ["copy.orders"] });
    await refused(define("spend", "select k, count(*) as orders from sales group by k"), "IN_USE", 'process "twice"');
    await refused(
      define("spend", "select k, sum(amount) as total from sales group by k"),
      "IN_USE",
      'dataset "counts"',
    );
  });
});
