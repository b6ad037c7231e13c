import fc from "fast-check";
import { expect, test } from "vitest";
import { csv, mar } from "../support/facts.ts";
import { newStore } from "../support/store.ts";

const KEYS = ["a", "b", "c", "d"];
const DAYS = [1, 2, 3, 4, 5, 6];
const DEFAULT = -1;

// Few values, so that neighbours are often equal and must merge.
const values = fc.record({ x: fc.constantFrom(1, 2, null), y: fc.constantFrom("u", "u", "u", null) });
const run = fc.record({
  day: fc.constantFrom(...DAYS),
  rows: fc.dictionary(fc.constantFrom(...KEYS), values, { noNullPrototype: true }),
});

/** The rule in its plainest form: the last run made for the latest instant at or before `day` says everything. */
function modelValue(runs, key, day) {
  const inForce = runs
    .filter((made) => made.day <= day)
    .reduce((best, made) => (made.day >= (best?.day ?? 0) ? made : best), undefined);
  if (!inForce) return { x: null, y: null };
  return inForce.rows[key] ?? { x: DEFAULT, y: null };
}

/** The fewest rows that can hold the history: one for each stretch in which an entity keeps the same values. */
function modelPeriods(runs) {
  const stretches = KEYS.flatMap((key) =>
    DAYS.filter((day) => {
      const [now, before] = [day, day - 1].map((at) => JSON.stringify(modelValue(runs, key, at)));
      const present = (at) => runs.some((made) => made.day <= at) && modelValue(runs, key, at).x !== DEFAULT;
      return present(day) && (!present(day - 1) || now !== before);
    }),
  );
  return stretches.length;
}

test("random runs agree with a naive model at every instant and every knownAt", async () => {
  const { store, load, outside, rows } = await newStore();
  let cases = 0;
  const agrees = async (runs) => {
    const name = `p${++cases}`;
    const facts = (made) =>
      csv(
        "k,x,y",
        Object.entries(made?.rows ?? {}).map(([k, { x, y }]) => [k, x, y]),
      );
    const state = (made) =>
      load(`${name}_facts`, facts(made), { ifExists: "replace", types: { k: "VARCHAR", x: "INTEGER", y: "VARCHAR" } });
    await state();
    await store.process.define({
      name,
      entity: ["k"],
      sql: `select * from ${name}_facts`,
      allowEmpty: true,
      defaults: { x: DEFAULT },
    });
    const knowledge = [];
    for (const made of runs) {
      await state(made);
      const [{ id }] = (await store.process.run({ names: [name], at: mar(made.day) })).runs;
      knowledge.push({ id, time: new Date() });
    }

    // On each instant, and a microsecond before it.
    const moments = [...DAYS, 7].flatMap((day) => [
      { day, ts: mar(day) },
      { day: day - 1, ts: `${mar(day - 1)} 23:59:59.999999` },
    ]);
    const grid = moments.flatMap((moment) => KEYS.map((key) => ({ ...moment, key })));
    const join = async (points, knownAt) => {
      const spine = `select * from (values ${points.map(({ key, ts }) => `('${key}', timestamp '${ts}')`).join()}) t (k, ts)`;
      const result = await store.dataset.join({ spine, time: "ts", features: [name], knownAt, limit: 1000 });
      return result.rows.map(({ x, y }) => ({ x, y }));
    };
    const expected = (known) => grid.map(({ key, day }) => modelValue(known, key, day));
    expect(await join(grid)).toEqual(expected(runs));
    for (const [index, { id, time }] of knowledge.entries()) {
      // A repeat that was skipped gives the id of the run that stands, which knew less.
      const knownAt = knowledge.findIndex((other) => other.id === id) === index && index % 2 === 0 ? id : time;
      expect(await join(grid, knownAt)).toEqual(expected(runs.slice(0, index + 1)));
    }
    const lived = knowledge.flatMap(({ time }, index) =>
      KEYS.map((key) => ({ key, ts: time.toISOString().slice(0, -1), index })),
    );
    expect(await join(lived, "spine")).toEqual(
      lived.map(({ key, index }) => modelValue(runs.slice(0, index + 1), key, 9)),
    );

    const { day } = runs[0];
    const got = await store.feature.get({ features: [name], keys: KEYS.map((k) => ({ k })), asOf: mar(day) });
    const truth = KEYS.map((k) => ({ k, ...modelValue(runs, k, day) }));
    expect(got.rows).toEqual(truth);
    await store.dataset.snapshot({ name: `${name}_view`, features: [name], at: mar(day) });
    expect(await rows(`select * from ${name}_view order by k`)).toEqual(truth.filter(({ x }) => x !== DEFAULT));

    const [{ id }] = await outside(
      `select object_id::int as id from almanac_catalog.definitions where name = '${name}'`,
    );
    const [{ n }] = await outside(`select count(*)::int as n from almanac_catalog.values_${id} where retired is null`);
    expect(n).toBe(modelPeriods(runs));
  };
  await fc.assert(fc.asyncProperty(fc.array(run, { minLength: 4, maxLength: 12, size: "max" }), agrees), {
    seed: Number(process.env.ALMANAC_TEST_SEED ?? 20250301),
    numRuns: Number(process.env.ALMANAC_TEST_CASES ?? 12),
    endOnFailure: true,
  });
}, 900_000);
