import fc from "fast-check";
import { expect, test } from "vitest";
import { operations } from "../../src/app.ts";
import { csv, factStore, mar } from "../support/facts.ts";
import { DAYS, DEFAULT, SEGMENTS, standingAfter } from "../support/model.ts";
import { byEngine, engine, MOD, newStore, refused, valuesOf } from "../support/store.ts";

const time = (day) => `${mar(day)}T00:00:00Z`;
const shown = (name, output) => JSON.stringify(operations.find((own) => own.name === name).present(output));

/** Teradata's FLOAT is always finite, and it has neither booleans nor arrays. */
const onTeradata = engine === "teradata";
const [NAN, HUGE] = onTeradata ? [0.5, 1.7e308] : ["NaN", "Infinity"];

const CASES = Number(process.env.ALMANAC_TEST_CASES ?? 1);
const KEYS = ["a", "none"];
const RULES = {
  whole: {},
  expiring: { ttl: "2 days" },
  kept: { absent: "keep", ttl: "2 days" },
  segmented: { segmented: true },
  stamped: { validTime: "stamp", ttl: "3 days" },
};

function scripts({ segmented, validTime }) {
  const day = fc.constantFrom(...DAYS);
  const row = fc.record({ k: fc.constantFrom(...KEYS), day, x: fc.constantFrom(1, 1, 2, null), y: fc.nat(9) });
  const selector = ({ k, day: stamp }) => (validTime ? `${k}${stamp}` : k);
  const rows = fc.uniqueArray(row, { maxLength: validTime ? 4 : 2, size: "max", selector });
  const run = fc.record({ day, segment: fc.constantFrom(...(segmented ? SEGMENTS : [""])), rows });
  const step = fc.oneof({ arbitrary: run, weight: 4 }, { arbitrary: fc.record({ undo: fc.nat() }), weight: 1 });
  return fc.noBias(fc.tuple(run, fc.array(step, { minLength: 4, maxLength: CASES > 1 ? 9 : 4, size: "max" })));
}

/** Plays runs and undos on a new process, and gives their log. The key "none" is stored through nullKeys. */
async function play({ store, load }, name, { segmented, ...rules }, steps) {
  const log = [];
  for (const [mark, step] of steps.entries()) {
    const live = log.filter(({ rows, id }) => rows && !log.some(({ undoes }) => undoes === id));
    if (step.undo !== undefined) {
      const undoes = live[step.undo % live.length]?.id;
      if (undoes) log.push({ id: (await store.run.undo({ id: undoes })).runs[0].id, undoes });
      continue;
    }
    const facts = step.rows.map(({ k, x, y, day }) => [k === "none" ? null : k, x, y, mar(day), step.segment, mark]);
    await load(`${name}_facts`, csv("k,x,y,stamp,part,mark", [...facts, [null, null, null, mar(1), null, mark]]), {
      ifExists: "replace",
      types: { k: "VARCHAR", x: "INTEGER", y: "INTEGER", part: "VARCHAR" },
    });
    if (mark === 0) {
      const sql = `select k, x, y ${rules.validTime ? ", stamp" : ""} from ${name}_facts ${segmented ? `join parts on parts.part = ${name}_facts.part` : ""} where y is not null`;
      const fields = { allowEmpty: true, defaults: { x: DEFAULT }, nullKeys: { k: "none" }, ...rules };
      await store.process.define({ name, entity: ["k"], sql, ...fields });
    }
    const segment = segmented ? { part: step.segment } : undefined;
    const [{ id }] = (await store.process.run({ names: [name], at: mar(step.day), segment })).runs;
    log.push({ ...step, id });
  }
  // Its inputs are as the last run left them, so that run must audit clean, unless it was undone.
  const last = log.findLast(({ rows }) => rows);
  for (const { id, day, segment } of standingAfter(log).filter((run) => run === last)) {
    const audit = await store.process.audit({ name, at: mar(day), segment: segmented && { part: segment } });
    expect(audit).toMatchObject({ drifted: false, runs: [{ id }] });
  }
  return log;
}

async function checkExplanation(store, feature, log, { k, day, known }) {
  const key = { k: k === "none" ? null : k };
  const knownAt = known < log.length ? log[known - 1].id : undefined;
  const get = async (asOf, at = knownAt) =>
    (await store.feature.get({ features: [feature], keys: [key], asOf, knownAt: at })).rows[0].x;
  const explain = (asOf) => store.feature.explain({ feature, key, asOf, knownAt });
  const told = await explain(mar(day));
  const { value, status, period, previous, run, takenBack } = told;
  expect(value).toEqual(await get(mar(day)));

  const days = Array.from({ length: 11 }, (_, index) => time(index));
  const spine = `select cast(${key.k && `'${k}'`} as varchar(9)) as k, ts from ${valuesOf(days.map((at) => `timestamp '${at.slice(0, 10)} 00:00:00'`))} t (ts)`;
  const { rows } = await store.dataset.join({ spine, time: "ts", features: [feature], knownAt, limit: 100 });
  const during = ({ from, to }) => rows.filter(({ ts }) => ts >= (from ?? "") && ts < (to ?? "9")).map(({ x }) => x);
  expect(new Set(during(period))).toEqual(new Set([value]));
  expect(previous?.period.to ?? null).toBe(period.from);
  expect(new Set(previous ? during(previous.period) : [])).toEqual(new Set(previous ? [previous.value] : []));
  // The period is as long as it can be.
  expect([previous?.value, previous?.status]).not.toEqual([value, status]);
  const next = rows.find(({ ts }) => ts === period.to);
  expect(next?.x === value && (await explain(period.to)).status).not.toBe(status);

  const author = standingAfter(log.slice(0, known)).find(({ id }) => id === run?.id);
  const startOf = (row) => time(feature.startsWith("stamped") ? row.day : author.day);
  const stated = author?.rows.find((row) => row.k === k && startOf(row) === period.from);
  const truth = { stored: stated?.x, absent: DEFAULT, expired: DEFAULT, before_first_run: null };
  expect(value).toBe(truth[status]);

  const answers = [];
  for (const { id } of log.slice(0, known)) answers.push(await get(mar(day), id));
  for (const belief of takenBack) {
    const index = log.findIndex(({ id }) => id === belief.knownAt);
    expect([belief.value, belief.by.id]).toEqual([answers[index], log[index + 1].id]);
  }
  const revisions = log.slice(0, known).filter((step, index) => {
    const standing = standingAfter(log.slice(0, index));
    const goesBack = step.undoes || standing.some((own) => own.segment === step.segment && own.day >= step.day);
    // A NULL may be from before the first run, which is no belief.
    return goesBack && answers[index - 1] !== answers[index] && answers[index - 1] !== null;
  });
  expect(takenBack.map(({ by }) => by.id)).toEqual(expect.arrayContaining(revisions.map(({ id }) => id)));
}

test("an explanation agrees with feature.get, after random runs and undos under each rule", async () => {
  const context = await newStore();
  await context.store.segments.define({ name: "parts", rows: SEGMENTS.map((part) => ({ part })) });
  let cases = 0;
  const probe = fc.record({ k: fc.constantFrom(...KEYS), day: fc.integer({ min: 1, max: 8 }), back: fc.nat(1) });
  for (const [title, rules] of Object.entries(RULES)) {
    const probes = fc.noBias(fc.array(probe, { minLength: 1, maxLength: Math.min(CASES, 4), size: "max" }));
    await fc.assert(
      fc.asyncProperty(scripts(rules), probes, async ([opening, steps], points) => {
        const name = `${title}${++cases}`;
        const log = await play(context, name, rules, [opening, ...steps]);
        for (const { back, ...point } of points) {
          await checkExplanation(context.store, `${name}.x`, log, { ...point, known: log.length - back });
        }
      }),
      {
        seed: Number(process.env.ALMANAC_TEST_SEED ?? 20250301) + cases,
        numRuns: CASES,
        endOnFailure: true,
      },
    );
  }
});

test("an explanation names the run, the SQL, what came before and what was taken back", async () => {
  const facts = (third) => [
    ["a", 1, mar(1)],
    ["b", 7, mar(1)],
    ["a", third, mar(3)],
    ["a", 2, mar(5)],
  ];
  const sql = "select k, v, $at as sibling from facts where ts = $at";
  const { store, state, runAt } = await factStore(facts(9), { define: { sql, defaults: { v: 0 }, ttl: "5 days" } });
  const explain = (k, day, fields) => store.feature.explain({ feature: "v", key: { k }, asOf: mar(day), ...fields });
  await state(facts(2));
  const fix = await runAt(mar(3));

  const told = await explain("a", 6);
  expect(told).toMatchObject({
    value: 2,
    status: "stored",
    period: { from: time(3), to: time(10) },
    run: { id: fix.id, version: 1, sql },
    confirmedBy: { id: 3 },
    previous: { value: 1, period: { from: time(1), to: time(3) }, run: { id: 1 } },
    takenBack: [],
  });
  expect((await store.feature.history({ feature: "v", key: { k: "a" } })).periods).toEqual([
    { from: time(10), to: null, value: 0, status: "expired" },
    { from: time(3), to: time(10), value: 2, status: "stored" },
    { from: time(1), to: time(3), value: 1, status: "stored" },
    { from: null, to: time(1), value: null, status: "before_first_run" },
  ]);
  // The 9 that was corrected does not count.
  expect((await store.feature.examples({ feature: "v" })).entities).toEqual([
    { key: { k: "a" }, values: 2 },
    { key: { k: "b" }, values: 1 },
  ]);
  expect((await explain("a", 6, { rows: 1 })).inputs).toMatchObject([
    { name: "facts", matchedOn: [{ column: "k", key: "k" }], total: 2, rows: [{ k: "a", v: 2, ts: mar(3) }] },
  ]);
  expect(shown("feature.explain", told)).toContain("from 2025-03-03 until 2025-03-10");
  expect((await explain("a", 4)).takenBack).toMatchObject([{ value: 9, kind: "correction", knownAt: 3 }]);
  expect(await explain("a", 4, { knownAt: 3 })).toMatchObject({ value: 9, run: { id: 2 }, takenBack: [] });
  await store.run.undo({ id: fix.id });
  expect(await explain("a", 4)).toMatchObject({
    value: 9,
    run: { id: 2 },
    takenBack: [
      { value: 2, kind: "undo" },
      { value: 9, kind: "correction" },
    ],
  });

  expect(await explain("b", 4)).toMatchObject({ value: 0, isDefault: true, status: "absent", run: { id: 2 } });
  expect(await explain("a", 10)).toMatchObject({ value: 0, status: "expired", confirmedBy: { id: 3 } });
  expect(await explain("a", 0)).toMatchObject({ value: null, status: "before_first_run", period: { from: null } });
  expect(await explain("a", 4, { knownAt: "spine" })).toMatchObject({ value: null, status: "before_first_run" });
  expect(await explain(null, 4)).toMatchObject({ value: null, status: "null_key", period: { from: null, to: null } });
  await store.process.define({ name: "p", entity: ["k"], sql: "select k, v, 1 as w from facts where ts = $at" });
  expect(await explain("a", 4, { feature: "w" })).toMatchObject({ value: null, status: "not_computed" });

  await refused(explain("a", 4, { feature: "p" }), "AMBIGUOUS_NAME", "p.v");
  await refused(explain("a", 4, { feature: "v_LAG_1D" }), "INVALID_INPUT", "asOf");
  await refused(explain("a", 4, { key: { id: 1 } }), "UNKNOWN_COLUMN");
});

test("with validTime, a restated row and a late one each take a belief back", async () => {
  const define = { sql: "select k, v, ts from facts", validTime: "ts" };
  const { store, state, runAt } = await factStore([["a", 1, mar(1)]], { define });
  await state([["a", 2, mar(1)]]);
  await runAt(mar(5));
  await state([["a", 3, mar(2)]], "append");
  await runAt(mar(6));
  expect(await store.feature.explain({ feature: "v", key: { k: "a" }, asOf: mar(3) })).toMatchObject({
    value: 3,
    period: { from: time(2), to: null },
    takenBack: [
      { value: 2, kind: "late_run" },
      { value: 1, kind: "correction" },
    ],
  });
  const spread = await store.feature.profile({ features: ["v"], spread: 2 });
  expect(spread).toMatchObject({ asOf: time(2), features: [{ mean: 3, drift: [{ asOf: time(1), mean: 2 }] }] });
  const { examples } = await store.process.audit({ name: "p", at: mar(5) });
  expect(examples).toEqual([{ change: "added", run: 2, key: { k: "a", ts: time(2) } }]);
});

test("an audit finds drift and its cause, with the SQL that ran then, and writes nothing", async () => {
  const { store, load, outside } = await newStore();
  const types = { k: "VARCHAR", v: byEngine({ duckdb: "DOUBLE", postgres: "DOUBLE PRECISION" }) };
  const state = (rows) =>
    load(
      "facts",
      csv(
        "k,v,ts",
        rows.map((row) => [...row, mar(1)]),
      ),
      { time: "ts", types, ifExists: "replace" },
    );
  const audit = (name, fields) => store.process.audit({ name, ...fields }, { access: "read" });
  const causesOf = async (name) => (await audit(name)).causes.map(({ kind, input }) => [kind, input].join(" ").trim());
  const define = async (name, sql, fields) => {
    await store.process.define({ name, entity: ["k"], sql, ...fields });
    await store.process.run({ names: [name], at: mar(3) });
  };
  await state([
    ["a", 1],
    ["b", 2],
    ["c", 0.3],
    ["d", 4],
    ["n", NAN],
    ["i", HUGE],
  ]);
  await define("p", "select k, v, 1 as one from facts", { ttl: "1 day" });
  expect(await audit("p")).toMatchObject({ drifted: false, causes: [], untimed: [], runs: [{ rows: 6 }] });

  await store.process.define({ name: "p", entity: ["k"], sql: "select k, v * 100 as v from facts" });
  await state([
    ["a", 1],
    ["b", 5],
    ["c", 0.30000000000000004],
    ["e", 4],
    ["n", NAN],
    ["i", 1e308],
  ]);
  const before = await store.log({});
  const found = await audit("p", { at: mar(20) });
  expect(found).toMatchObject({
    added: 1,
    missing: 1,
    changed: 2,
    runs: [{ version: 1, at: time(3) }],
    features: [
      { name: "v", changed: 2 },
      { name: "one", changed: 0 },
    ],
    examples: [
      { change: "added", key: { k: "e" } },
      { change: "missing", key: { k: "d" } },
      { key: { k: "b" }, feature: "v", stored: 2, recomputed: 5 },
      { key: { k: "i" }, stored: HUGE, recomputed: 1e308 },
    ],
    causes: [{ kind: "input_changed", input: "facts" }],
    warnings: [expect.stringContaining("Version 2")],
  });
  expect(shown("process.audit", found)).toContain("1 added, 1 missing, 2 changed");
  expect((await audit("p", { tolerance: 0 })).changed).toBe(3);
  expect(await store.log({})).toEqual(before);

  await outside("create table rates as select 2 as rate; create view doubled as select k, 2 as f from facts");
  await define("rated", "select k, rate from facts cross join rates");
  await define("viewed", "select k, f from doubled");
  await define("noisy", `select k, random(${onTeradata ? "1, 1000000000" : ""}) as r from facts`);
  await define("copied", "select k, v as copy from facts where k = 'a'", { absent: "keep" });
  expect((await audit("rated")).untimed).toEqual([{ kind: "table", name: "rates" }]);
  await outside("update rates set rate = 3; drop view doubled; create view doubled as select k, 2.5 as f from facts");
  expect(await causesOf("rated")).toEqual(["untimed_input rates"]);
  expect(await causesOf("viewed")).toEqual(["sql_changed"]);
  expect(await causesOf("noisy")).toEqual(["nondeterministic_sql"]);
  await outside("update facts set v = 8 where k = 'a'");
  expect(await causesOf("copied")).toEqual(["input_changed facts"]);

  await store.segments.define({ name: "parts", rows: [{ k: "a" }, { k: "b" }] });
  await define("parted", "select facts.k, v as part from facts join parts on parts.k = facts.k");
  await state([
    ["a", 8],
    ["b", 6],
  ]);
  expect((await audit("parted")).runs).toMatchObject([
    { segment: { k: "a" }, changed: 0 },
    { segment: { k: "b" }, changed: 1 },
  ]);
  expect((await audit("parted", { segment: { k: "a" } })).drifted).toBe(false);

  await refused(audit("p", { at: mar(2) }), "NOT_FOUND", "no run at or before 2025-03-02");
  await refused(audit("p", { segment: { k: "a" } }), "INVALID_INPUT", "not computed in segments");
  await state([
    ["a", 1],
    ["a", 2],
  ]);
  await refused(audit("p"), "DUPLICATE_KEY", "succeeded then");
});

test("a profile is exact for every type, and measures drift", async () => {
  const { store, load } = await newStore();
  const ids = Array.from({ length: 100 }, (_, index) => index + 1);
  const rows = [...ids.map((k) => [k, k, mar(1)]), ...ids.slice(0, 80).map((k) => [k, k > 40 ? k + 100 : k, mar(2)])];
  await load("facts", csv("k,v,ts", rows), { time: "ts", inclusive: true });
  const float = (value) => `cast(${value} as double precision)`;
  const due = engine === "trino" ? "date_add('day', k, date '2025-01-01')" : "date '2025-01-01' + cast(k as integer)";
  const unusual = onTeradata ? "" : `when 1 then ${float("'NaN'")} when 2 then ${float("'Infinity'")}`;
  await store.process.define({
    name: "p",
    entity: ["k"],
    sql: `select k, v, case k ${unusual} when 3 then null else k end as odd,
        cast(k / 4.00 as decimal(10, 2)) as price, 9007199254740992 + k as big, ${float("'1e308'")} as huge,
        cast(k as real) as single, case when v > 100 then 'new' when k ${MOD} 2 = 0 then 'a' else 'B' end as word,
        cast(null as integer) as blank, ${due} as due
        ${onTeradata ? "" : ", k > 25 as flag, array[k % 2] as pair"}
      from facts where ts = $at`,
  });
  await store.process.backfill({ from: mar(1), to: mar(2), every: "1 day" });
  const profile = await store.feature.profile({
    features: ["p"],
    asOf: mar(1),
    compare: [mar(2), mar(1), mar(0)],
    spread: 5,
    bars: 4,
  });
  const of = Object.fromEntries(profile.features.map((own) => [own.name.slice(2), own]));

  const quantiles = { p1: 1, p5: 5, p25: 25, p50: 50, p75: 75, p95: 95, p99: 99 };
  expect(of.v).toMatchObject({ rows: 100, nullRate: 0, distinct: 100, min: 1, max: 100, mean: 50.5, quantiles });
  const counts = ({ histogram }) => histogram.map(({ count }) => count);
  expect(of.v.histogram.map(({ from }) => from)).toEqual([null, 0, 50, 100, 150]);
  expect([of.v, ...of.v.drift].map(counts)).toEqual([
    [0, 49, 50, 1, 0],
    [0, 40, 0, 9, 31],
    [0, 49, 50, 1, 0],
    [0, 0, 0, 0, 0],
  ]);
  expect(counts(of.odd)).toEqual([0, onTeradata ? 48 : 46, 50, 1, 0]);
  expect([of.word.histogram, of.blank.histogram]).toEqual([undefined, undefined]);
  expect(of.single).toMatchObject({ mean: 50.5, quantiles });
  expect(of.price).toMatchObject({ min: "0.25", max: "25.00", mean: 12.625, quantiles: { p50: "12.50" } });
  expect(of.big).toMatchObject({ distinct: 100, min: "9007199254740993", quantiles: { p25: "9007199254741017" } });
  expect(of.huge.mean / 1e308).toBeCloseTo(1, 12);
  expect(of.blank).toMatchObject({
    nullRate: 1,
    distinct: 0,
    min: null,
    mean: null,
    quantiles: { p50: null },
    top: [],
  });
  expect(of.due).toMatchObject({ min: "2025-01-02", quantiles: { p25: "2025-01-26" } });
  expect(of.word.top).toEqual([
    { value: "B", count: 50 },
    { value: "a", count: 50 },
  ]);
  const finite = { odd: { nulls: 1, distinct: 99, min: 1, max: 100, quantiles: { p50: 51 } } };
  const exotic = {
    odd: {
      nulls: 1,
      nans: 1,
      infinities: 1,
      distinct: 99,
      min: 4,
      max: "Infinity",
      mean: 52,
      quantiles: { p50: 52, p99: 100 },
    },
    flag: {
      top: [
        { value: true, count: 75 },
        { value: false, count: 25 },
      ],
    },
    pair: {
      top: [
        { value: [0], count: 50 },
        { value: [1], count: 50 },
      ],
    },
  };
  expect(of).toMatchObject(onTeradata ? finite : exotic);

  const term = (was, is) => (is - was) * Math.log(is / was);
  expect(of.v.drift[0]).toMatchObject({ rows: 80, bins: "deciles", common: 80, changedShare: 0.5, meanChange: 40 });
  expect(of.v.drift[0].psi).toBeCloseTo(4 * term(0.1, 0.125) + 5 * term(0.1, 1e-4) + term(0.1, 0.5), 10);
  expect(of.word.drift[0].psi).toBeCloseTo(2 * term(0.5, 0.25) + term(1e-4, 0.5), 10);
  expect(of.odd.drift[0].nullRateChange).toBeCloseTo(1 / 80 - 1 / 100, 10);
  for (const { drift } of profile.features) {
    expect(drift[1]).toMatchObject({ psi: 0, changedShare: 0, nullRateChange: 0 });
    expect(drift[2]).toMatchObject({ rows: 0, nullRate: null, distinct: 0, psi: null, changedShare: null });
  }
  expect(profile.warnings).toEqual([expect.stringContaining("no run at or before 2025-02-28")]);
  expect(shown("feature.profile", profile)).toContain("major");

  const first = async (fields) => (await store.feature.profile({ features: ["v"], ...fields })).features[0];
  expect(await first({})).toMatchObject({ rows: 80, drift: [] });
  expect(await first({ knownAt: 1 })).toMatchObject({ rows: 100 });
  expect(await first({ asOf: mar(0), compare: [mar(1)] })).toMatchObject({
    rows: 0,
    drift: [{ rows: 100, psi: null }],
  });
});
