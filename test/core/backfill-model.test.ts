import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { factStore, mar } from "../support/facts.ts";
import { DEFAULT, KEYS, valueAt } from "../support/model.ts";

const DAYS = Array.from({ length: 14 }, (_, index) => index + 1);

const timed = (days) => ({
  validTime: "ts",
  sql: `select k, v, ts from facts where ts > $at - interval '${days}' day`,
});

/** A run is made `every` so many days, and gives the facts of the last `reach`. */
const CASES = {
  "each run gives the whole truth": { rules: {}, numRuns: 2 },
  "the absent are kept": { rules: { keep: true }, define: { absent: "keep" } },
  "rows carry their own times": { rules: { validTime: true }, define: timed(2), every: 2, reach: 2 },
  "runs state the same times again": { rules: { validTime: true }, define: timed(5), every: 4, reach: 5 },
};

// A backfill writes its runs in batches, which must be just as if they had come one by one.
test.for(Object.keys(CASES))("a backfill agrees with a naive model after each of its runs, when %s", async (title) => {
  const { rules, define, every = 1, reach = 1, numRuns = 1 } = CASES[title];
  // Batches are sized by the clock. With that stopped they are large, however busy the machine.
  vi.useFakeTimers({ toFake: ["performance"] });
  onTestFinished(() => vi.useRealTimers());
  const days = fc.array(fc.array(fc.constantFrom(1, 1, 2, null, "absent"), { minLength: 4, maxLength: 4 }), {
    minLength: 14,
    maxLength: 14,
  });
  const agrees = async (values) => {
    const facts = DAYS.flatMap((day, index) =>
      KEYS.map((k, position) => ({ k, x: values[index][position], y: null, day })).filter(({ x }) => x !== "absent"),
    );
    const runs = DAYS.filter((day) => (14 - day) % every === 0).map((day) => ({
      day,
      segment: "",
      rows: facts.filter((fact) => fact.day <= day && fact.day > day - reach),
    }));
    const { store, joined } = await factStore(
      facts.map(({ k, x, day }) => [k, x, mar(day)]),
      { run: false, define: { defaults: { v: DEFAULT }, ...define } },
    );
    const made = (await store.process.backfill({ from: mar(runs[0].day), to: mar(14), every: `${every} days` })).runs;
    const grid = [0, ...DAYS, 15].flatMap((day) => KEYS.map((key) => [key, day]));
    const spine = grid.map(([key, day]) => [key, mar(day)]);
    const expected = (known) => grid.map(([key, day]) => valueAt(rules, known, key, day).x);
    const closes = !rules.keep && !rules.validTime;
    const entities = (known) =>
      new Set(known.slice(closes ? -1 : 0).flatMap(({ rows }) => rows.map(({ k }) => k))).size;
    expect(made).toHaveLength(runs.length);
    for (const [index, { id, appeared, vanished }] of made.entries()) {
      const known = runs.slice(0, index + 1);
      expect(appeared - vanished).toBe(entities(known) - entities(known.slice(0, -1)));
      if (!closes && index % 3 !== 0) continue;
      expect(await joined(spine, { knownAt: id })).toEqual(expected(known));
    }
    // An undo rests on what the batch recorded of each run.
    await store.run.undo({ id: made[2].id });
    expect(await joined(spine)).toEqual(expected(runs.toSpliced(2, 1)));
  };
  await fc.assert(fc.asyncProperty(fc.noBias(days), agrees), { seed: 7, numRuns, endOnFailure: true });
});
