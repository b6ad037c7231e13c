import fc from "fast-check";
import { expect, test } from "vitest";
import { factStore, mar } from "../support/facts.ts";
import { DEFAULT, KEYS, valueAt } from "../support/model.ts";

const DAYS = Array.from({ length: 14 }, (_, index) => index + 1);

// A backfill writes its runs in batches, which must be just as if they had come one by one.
test("a backfill agrees with a naive model after each of its runs", async () => {
  const days = fc.array(fc.array(fc.constantFrom(1, 1, 2, null, "absent"), { minLength: 4, maxLength: 4 }), {
    minLength: 14,
    maxLength: 14,
  });
  const agrees = async (values) => {
    const runs = DAYS.map((day, index) => ({
      day,
      segment: "",
      rows: KEYS.flatMap((k, position) =>
        values[index][position] === "absent" ? [] : [{ k, x: values[index][position], y: null }],
      ),
    }));
    const facts = runs.flatMap(({ day, rows }) => rows.map(({ k, x }) => [k, x, mar(day)]));
    const { store, joined } = await factStore(facts, { run: false, define: { defaults: { v: DEFAULT } } });
    const made = (await store.process.backfill({ from: mar(1), to: mar(14) })).runs;
    const grid = [0, ...DAYS, 15].flatMap((day) => KEYS.map((key) => [key, day]));
    for (const [index, { id, appeared, vanished }] of made.entries()) {
      const known = runs.slice(0, index + 1);
      expect(
        await joined(
          grid.map(([key, day]) => [key, mar(day)]),
          { knownAt: id },
        ),
      ).toEqual(grid.map(([key, day]) => valueAt({}, known, key, day).x));
      expect(appeared - vanished).toBe(runs[index].rows.length - (runs[index - 1]?.rows.length ?? 0));
    }
  };
  await fc.assert(fc.asyncProperty(fc.noBias(days), agrees), { seed: 7, numRuns: 2, endOnFailure: true });
});
