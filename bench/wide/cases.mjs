import { COLUMNS, FIRST, generate, historyOf, LAST } from "../workload.mjs";
import { Bench, count, inMemory, printCosts } from "./bench.mjs";

const MONTHLY = { from: FIRST, to: LAST, every: "1 month" };
const YEAR_SECONDS = 365 * 86_400;
const BY_HAND = "hand-written SQL";

const rangeJoin = (keys = ["id"], table = "history", as = "h") =>
  `left join ${table} ${as} on ${keys.map((key) => `${as}.${key} = s.${key}`).join(" and ")}
    and s.ts >= ${as}.valid_from and s.ts < ${as}.valid_to`;
const ASOF_JOIN = "asof left join history h on h.id = s.id and s.ts >= h.valid_from";
const number = (...seeds) => `(hash(${seeds.join()}) % 1000000000) / 1e6`;
const numbers = (names, ...seeds) => names.map((name) => `${number(...seeds, `'${name}'`)} as ${name}`).join();

/** Rows at random times of a year, whose entity is an expression of `i`. */
const makeSpine = (bench, rows, entity) =>
  inMemory(`copy (select (${entity})::bigint as id,
      timestamp '${FIRST}' + to_seconds((hash(hash(i) // 3) % ${YEAR_SECONDS})::int) as ts
    from range(${rows}) t (i)) to '${bench.at("spine.parquet")}'`);

/** Loads a file of snapshots on both sides, and defines `w` over it. */
async function load(bench, file, process) {
  await bench.hand(`create table snapshots as from '${bench.at(file)}'`);
  await bench.almanac(
    ["source.load", { name: "snapshots", files: [bench.at(file)], time: "ts", inclusive: true }],
    ["process.define", { name: "w", entity: ["id"], ...process }],
  );
}

/** Backfills and joins W, with other keys if they are given as expressions of `id`. */
async function onW(bench, entities, keys) {
  const [spine, entity] = [`spine-${entities * 10}.parquet`, keys ? Object.keys(keys) : ["id"]];
  await generate(bench.folder, entities, [entities * 10]);
  for (const file of keys ? ["snapshots.parquet", spine] : []) {
    const columns = Object.entries(keys).map(([name, value]) => `${value} as ${name}`);
    await inMemory(`copy (select ${columns.join()}, * exclude (id) from '${bench.at(file)}') to '${bench.at(file)}'`);
  }
  await load(bench, "snapshots.parquet", {
    entity,
    sql: `select ${entity.join()}, ${COLUMNS} from snapshots where ts = $at`,
  });
  const backfill = await bench.backfill(MONTHLY, historyOf(entity.join()));
  return { backfill, join: await bench.join(spine, ["w"], COLUMNS, rangeJoin(entity)) };
}

async function tenTimes(options) {
  const costs = [];
  for (const entities of [options.entities * 10, options.entities]) {
    const bench = new Bench(options, `w-${entities}`);
    const onStore = await onW(bench, entities);
    const keys = (call) =>
      Array.from({ length: 100 }, (_, index) => ({ id: ((call * 100 + index) * 7919) % entities }));
    const calls = Array.from({ length: 20 }, (_, call) => ["feature.get", { features: ["w"], keys: keys(call) }]);
    costs.push({ ...onStore, lookUps: await bench.race([() => bench.almanac(...calls)]) });
  }
  const [large, small] = costs;
  const jobs = { backfill: "backfill", join: "spine join", lookUps: "first 20 look-ups of 100 keys" };
  for (const [name, job] of Object.entries(jobs)) {
    printCosts(`W x 10: ${job}`, [large[name][0], small[name][0]], "the same on W", 10);
    if (large[name][1]) printCosts(`W x 10: ${job}`, large[name], BY_HAND, name === "join" ? 1.5 : 2);
  }
}

async function otherKeys(options) {
  const kinds = {
    "text keys of 32 characters": { customer: "md5(id::varchar)" },
    "keys of two columns": { shop: "'shop ' || id % 100", item: "id // 100" },
  };
  for (const [kind, keys] of Object.entries(kinds)) {
    const { backfill, join } = await onW(new Bench(options, Object.keys(keys)[0]), options.entities, keys);
    printCosts(`${kind}: backfill`, backfill, BY_HAND, 2);
    printCosts(`${kind}: spine join`, join, BY_HAND, 1.5);
  }
}

/** Every entity changes every day, which is the worst for a range join. */
async function yearOfDays(options) {
  const [bench, entities] = [new Bench(options, "year"), options.entities / 10];
  const names = COLUMNS.split(",").slice(0, 5);
  const day = `timestamp '${FIRST}' + to_days(d::int)`;
  await bench.hand(`create table history as select id, ${day} as valid_from, ${day} + interval 1 day as valid_to,
    ${numbers(names, "id", day)} from range(365) a (d), range(${entities}) b (id)`);
  await bench.almanac(
    [
      "process.define",
      { name: "w", entity: ["id"], sql: `select id, ${numbers(names, "id", "$at")} from range(${entities}) t (id)` },
    ],
    ["process.backfill", { from: FIRST, to: "2024-12-30", every: "1 day" }],
  );
  for (const rows of [options.entities, options.entities * 10]) {
    await makeSpine(bench, rows, `hash(i) % ${entities}`);
    const costs = await bench.join("spine.parquet", ["w"], names.join(), ASOF_JOIN);
    printCosts(`365 daily runs: spine join, ${count(rows)} rows`, costs, "ASOF join", 1.5);
  }
}

/** One entity has a third of the spine and a third of all periods. */
async function skewed(options) {
  const [bench, { entities }] = [new Bench(options, "skewed"), options];
  const [events, names] = [entities * 3, COLUMNS.split(",").slice(0, 5)];
  const entity = `case when i % 3 = 0 then 0 else hash(i) % ${entities} end`;
  await inMemory(`copy (select (${entity})::bigint as id, ${numbers(names, "i")},
      timestamp '${FIRST}' + to_seconds((i * ${YEAR_SECONDS} // ${events})::int) as ts
    from range(${events}) t (i)) to '${bench.at("events.parquet")}'`);
  await load(bench, "events.parquet", { sql: `select id, ts, ${names.join()} from snapshots`, validTime: "ts" });
  await bench.almanac(["process.run", { at: "2025-01-01" }]);
  await bench.hand("create table history as select *, ts as valid_from from snapshots");
  await makeSpine(bench, entities * 10, entity);
  const costs = await bench.join("spine.parquet", ["w"], names.join(), ASOF_JOIN);
  printCosts("one entity with a third of the spine and of the periods: spine join", costs, "ASOF join", 1.5);
}

/** A tenth of W's entities, in two runs. */
async function manyFeatures(options) {
  const entities = options.entities / 10;
  const joined = async (processes, each) => {
    const bench = new Bench(options, `features-${processes}-${each}`);
    const all = Array.from({ length: processes }, (_, process) => ({
      name: `p${process}`,
      features: Array.from({ length: each }, (_none, feature) => `f${process * each + feature}`),
    }));
    const select = (features, at) => `select id, ${numbers(features, "id", at)} from range(${entities}) t (id)`;
    await bench.almanac(
      ...all.map(({ name, features }) => ["process.define", { name, entity: ["id"], sql: select(features, "$at") }]),
      ["process.backfill", { from: FIRST, to: "2024-07-01", every: "6 months" }],
    );
    const period = (features, from, to) =>
      `select *, timestamp '${from}' as valid_from, timestamp '${to}' as valid_to from (${select(features, `timestamp '${from}'`)})`;
    const tables = all.map(
      ({ name, features }) => `create table ${name} as ${period(features, FIRST, "2024-07-01")}
        union all ${period(features, "2024-07-01", "9999-12-31")}`,
    );
    await bench.hand(tables.join(";"));
    await makeSpine(bench, entities, `hash(i) % ${entities}`);
    const joins = all.map(({ name }) => rangeJoin(["id"], name, name)).join(" ");
    const names = all.map(({ name }) => name);
    return bench.join("spine.parquet", names, all.flatMap(({ features }) => features).join(), joins);
  };
  const [tenth] = await joined(10, 20);
  for (const [processes, spread] of [
    [100, "100 processes"],
    [1, "one process"],
  ]) {
    const costs = await joined(processes, 2000 / processes);
    printCosts(`2,000 features of ${spread}: spine join`, [costs[0], tenth], "200 features of 10 processes", 10);
    printCosts(`2,000 features of ${spread}: spine join`, costs, BY_HAND, 1.5);
  }
}

/** An entity's values last until it is next stated, and each statement is recorded, as an undo needs. */
const KEPT_HISTORY = `create table stated as select id, ts from snapshots;
  create table history as
  select id, ts as valid_from, coalesce(lead(ts) over (partition by id order by ts), timestamp '9999-12-31') as valid_to, ${COLUMNS}
  from (from snapshots qualify (${COLUMNS}) is distinct from lag((${COLUMNS})) over (partition by id order by ts))`;

async function statements(options) {
  const kinds = {
    "absent: keep": { absent: "keep", sql: `select id, ${COLUMNS} from snapshots where ts = $at` },
    validTime: { validTime: "ts", sql: `select id, ts, ${COLUMNS} from snapshots where ts > $at - interval 1 month` },
  };
  for (const [kind, process] of Object.entries(kinds)) {
    const bench = new Bench(options, Object.keys(process)[0]);
    await generate(bench.folder, options.entities, [options.entities]);
    await load(bench, "snapshots.parquet", process);
    printCosts(`backfill of W with \`${kind}\``, await bench.backfill(MONTHLY, KEPT_HISTORY), BY_HAND, 2);
    await bench.join(`spine-${options.entities}.parquet`, ["w"], COLUMNS, rangeJoin());
  }
}

export const WIDE_CASES = {
  "wide-tenfold": tenTimes,
  "wide-keys": otherKeys,
  "wide-year": yearOfDays,
  "wide-skew": skewed,
  "wide-features": manyFeatures,
  "wide-kept": statements,
};
