import fc from "fast-check";
import { expect, test } from "vitest";
import { csv, mar } from "../support/facts.ts";
import { DAYS, DEFAULT, KEYS, periodsOf, SEGMENTS, standingAfter, valueAt } from "../support/model.ts";
import { newStore } from "../support/store.ts";

const RULES = {
  "each run gives the whole truth": {},
  "values expire": { ttl: 2 },
  "the absent are kept": { keep: true },
  "the absent are kept until they expire": { keep: true, ttl: 2 },
  "it is computed in segments": { segmented: true },
  "segments keep the absent until they expire": { segmented: true, keep: true, ttl: 1 },
  "rows carry their own times": { validTime: true },
  "segments give rows with their own times, which expire": { validTime: true, segmented: true, ttl: 2 },
};

/** Runs, late and repeated ones among them, and undos of any run so far. Few values, so that neighbours must merge. */
function scripts({ segmented, validTime }) {
  const day = fc.constantFrom(...DAYS);
  const row = fc.record({
    k: fc.constantFrom(...KEYS),
    day,
    x: fc.constantFrom(1, 2, null),
    y: fc.constantFrom("u", "u", "u", null),
  });
  const rows = fc.uniqueArray(row, {
    maxLength: 6,
    size: "max",
    selector: ({ k, day: stamp }) => (validTime ? `${k}${stamp}` : k),
  });
  const run = fc.record({ day, segment: fc.constantFrom(...(segmented ? SEGMENTS : [""])), rows });
  const step = fc.oneof({ arbitrary: run, weight: 4 }, { arbitrary: fc.record({ undo: fc.nat() }), weight: 1 });
  return fc.noBias(fc.tuple(run, fc.array(step, { minLength: 5, maxLength: 10, size: "max" })));
}

async function agreesWithModel({ store, load, outside, rows, write }, rules, name, [opening, steps]) {
  // Each state has a mark of its own, so that a repeat is computed again and never skipped.
  const state = (made, mark) =>
    load(
      `${name}_facts`,
      csv("k,x,y,stamp,part,mark", [
        ...made.rows.map(({ k, x, y, day }) => [k, x, y, mar(day), made.segment, mark]),
        [null, null, null, mar(1), null, mark],
      ]),
      {
        ifExists: "replace",
        types: { k: "VARCHAR", x: "INTEGER", y: "VARCHAR", part: "VARCHAR" },
      },
    );
  await state(opening, 0);
  await store.process.define({
    name,
    entity: ["k"],
    sql: `select k, x, y ${rules.validTime ? ", stamp" : ""} from ${name}_facts f ${rules.segmented ? "join parts s on s.part = f.part" : ""} where k is not null`,
    allowEmpty: true,
    defaults: { x: DEFAULT },
    validTime: rules.validTime ? "stamp" : undefined,
    absent: rules.keep ? "keep" : undefined,
    ttl: rules.ttl && `${rules.ttl} days`,
  });

  const log = [];
  for (const step of [opening, ...steps]) {
    const live = log.filter(({ rows: own, id }) => own && !log.some(({ undoes }) => undoes === id));
    if (step.undo === undefined) {
      await state(step, log.length);
      const segment = rules.segmented ? { part: step.segment } : undefined;
      const [{ id }] = (await store.process.run({ names: [name], at: mar(step.day), segment })).runs;
      log.push({ ...step, id, time: new Date() });
    } else if (live.length > 0) {
      const undoes = live[step.undo % live.length].id;
      log.push({ id: (await store.run.undo({ id: undoes })).runs[0].id, undoes, time: new Date() });
    }
  }

  // On each instant, and a microsecond before it.
  const moments = [...DAYS, 7, 8, 9].flatMap((day) => [
    { day, ts: mar(day) },
    { day: day - 0.5, ts: `${mar(day - 1)} 23:59:59.999999` },
  ]);
  const grid = moments.flatMap((moment) => KEYS.map((key) => ({ ...moment, key })));
  const join = async (points, knownAt) => {
    const spine = write(
      "spine.csv",
      csv(
        "k,ts",
        points.map(({ key, ts }) => [key, ts]),
      ),
    );
    const result = await store.dataset.join({ spine, time: "ts", features: [name], knownAt, limit: 1000 });
    return result.rows.map(({ x, y }) => ({ x, y }));
  };
  const expected = (count, key, day) => valueAt(rules, standingAfter(log.slice(0, count)), key, day);
  const everywhere = (count) => grid.map(({ key, day }) => expected(count, key, day));
  expect(await join(grid)).toEqual(everywhere(log.length));
  for (const [index, { id, time }] of log.entries()) {
    expect(await join(grid, index % 2 === 0 ? id : time)).toEqual(everywhere(index + 1));
  }
  const lived = log.flatMap(({ time }, index) =>
    KEYS.map((key) => ({ key, ts: time.toISOString().slice(0, -1), index })),
  );
  expect(await join(lived, "spine")).toEqual(lived.map(({ key, index }) => expected(index + 1, key, 999)));

  const day = opening.day + 1;
  const got = await store.feature.get({ features: [name], keys: KEYS.map((k) => ({ k })), asOf: mar(day) });
  const truth = KEYS.map((k) => ({ k, ...expected(log.length, k, day) }));
  expect(got.rows).toEqual(truth);
  await store.dataset.snapshot({ name: `${name}_view`, features: [name, "everyone"], at: mar(day) });
  expect(await rows(`select k, x, y from ${name}_view order by k`)).toEqual(truth);

  const [{ id }] = await outside(
    `select cast(object_id as int) as id from almanac_catalog.definitions where name = '${name}'`,
  );
  const [{ n }] = await outside(
    `select cast(count(*) as int) as n from almanac_catalog.values_${id} where retired is null`,
  );
  expect(n).toBe(periodsOf(rules, standingAfter(log)));
}

test.for(Object.keys(RULES))(
  "random runs and undos agree with a naive model at every instant and every knownAt, when %s",
  { timeout: 900_000 },
  async (title) => {
    const context = await newStore();
    const { store, load } = context;
    await store.segments.define({ name: "parts", rows: SEGMENTS.map((part) => ({ part })) });
    // A process that has every key, so that a snapshot shows the absent ones too.
    await load(
      "all_keys",
      csv(
        "k,everyone",
        KEYS.map((key) => [key, 1]),
      ),
    );
    await store.process.define({ name: "base", entity: ["k"], sql: "select * from all_keys" });
    await store.process.run({ at: mar(1) });
    let cases = 0;
    await fc.assert(
      fc.asyncProperty(scripts(RULES[title]), (script) =>
        agreesWithModel(context, RULES[title], `p${++cases}`, script),
      ),
      {
        seed: Number(process.env.ALMANAC_TEST_SEED ?? 20250301) + title.length,
        numRuns: Number(process.env.ALMANAC_TEST_CASES ?? 1),
        endOnFailure: true,
      },
    );
  },
);
