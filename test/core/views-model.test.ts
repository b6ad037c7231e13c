import fc from "fast-check";
import { expect, test } from "vitest";
import { csv } from "../support/facts.ts";
import { newStore } from "../support/store.ts";

const HOUR = 3_600_000;
const DAY = 24 * HOUR;
const KEYS = ["a", "b", "c"];
// Around the ends of months of three lengths, where a shift by months is neither one-to-one nor in order.
const RUN_TIMES = [
  "01-29",
  "01-31T12",
  "02-01",
  "02-28",
  "02-28T12",
  "03-01",
  "03-29T12",
  "03-31",
  "04-30T12",
  "05-02",
].map((text) => Date.parse(`2025-${text.padEnd(8, "T00")}:00:00Z`));
const PROBES = Array.from({ length: 180 * 4 }, (_, step) => Date.UTC(2024, 11, 20) + step * 6 * HOUR);
const iso = (time) => new Date(time).toISOString();
// A lead that lands on the last run is known for one microsecond, which a Date would round away.
const bound = (text) => Date.parse(text) + (text.includes(".") ? 0.001 : 0);

function plusMonths(time, months) {
  const date = new Date(time);
  const [year, month] = [date.getUTCFullYear(), date.getUTCMonth() + months];
  const last = new Date(Date.UTC(year, month + 1, 0)).getUTCDate();
  return Date.UTC(year, month, Math.min(date.getUTCDate(), last)) + (time % DAY);
}

const OFFSETS = {
  "": (time) => time,
  _LAG_1D: (time) => time - DAY,
  _LEAD_2D: (time) => time + 2 * DAY,
  _LAG_1MO: (time) => plusMonths(time, -1),
  _LEAD_1MO: (time) => plusMonths(time, 1),
};

/** What one column should show, and whether the entity is there. */
function expected({ runs, ttl, fallback }, offset, key, time) {
  const at = OFFSETS[offset](time);
  const run = runs.findLast((made) => made.at <= at);
  if (!run || (offset.includes("LEAD") && at > runs.at(-1).at)) return { value: null };
  const row = ttl && at >= run.at + ttl * DAY ? undefined : run.rows.find(({ k }) => k === key);
  return row ? { value: row.v, present: true } : { value: fallback ?? null };
}

const row = fc.record({ k: fc.constantFrom(...KEYS), v: fc.constantFrom(1, 2, null) });
const run = fc.record({ at: fc.constantFrom(...RUN_TIMES), rows: fc.uniqueArray(row, { selector: ({ k }) => k }) });
const madeProcess = fc.record({
  runs: fc
    .uniqueArray(run, { selector: ({ at }) => at, minLength: 3, maxLength: 6 })
    .map((runs) => runs.toSorted((a, b) => a.at - b.at)),
  ttl: fc.constantFrom(undefined, undefined, 10),
  fallback: fc.constantFrom(undefined, -1),
  offsets: fc.subarray(Object.keys(OFFSETS), { minLength: 1, maxLength: 3 }),
});
const cases = fc.record({
  processes: fc.tuple(madeProcess, madeProcess),
  join: fc.constantFrom("outer", "outer", "inner"),
  moments: fc.array(fc.constantFrom(...PROBES), { minLength: 2, maxLength: 2 }),
});

async function compute({ store, load }, name, { runs, ttl, fallback }) {
  const facts = runs.flatMap(({ at, rows }) => rows.map(({ k, v }) => [k, v, iso(at)]));
  await load(`${name}_facts`, csv("k,v,ts", [...facts, ["unread", 0, iso(0)]]), {
    types: { v: "INTEGER", ts: "TIMESTAMP" },
  });
  await store.process.define({
    name: `${name}_process`,
    entity: ["k"],
    sql: `select k, v as ${name} from ${name}_facts where ts = $at`,
    allowEmpty: true,
    ttl: ttl && `${ttl} days`,
    defaults: fallback && { [name]: fallback },
  });
  for (const { at } of runs) await store.process.run({ names: [`${name}_process`], at: iso(at) });
}

test("a history, a snapshot, a look-up and a spine join all equal the model, lags and leads included", async () => {
  const context = await newStore();
  const { store, write, rows } = context;
  const grid = PROBES.flatMap((time) => KEYS.map((key) => ({ key, time })));
  const spine = write(
    "spine.csv",
    csv(
      "k,ts",
      grid.map(({ key, time }) => [key, iso(time)]),
    ),
  );
  let count = 0;

  const agrees = async ({ processes, join, moments }) => {
    const name = `case${count++}`;
    for (const [index, made] of processes.entries()) await compute(context, `${name}_${index}`, made);
    const columns = processes.flatMap((made, index) =>
      made.offsets.map((offset) => ({ made, offset, name: `${name}_${index}${offset}` })),
    );
    const features = columns.map((column) => column.name);
    const shown = (found) => found && features.map((feature) => found[feature]);
    const cells = (key, time) => columns.map(({ made, offset }) => expected(made, offset, key, time));
    const values = (key, time) => cells(key, time).map(({ value }) => value);
    const inView = (key, time) =>
      cells(key, time)[join === "inner" ? "every" : "some"](({ present }) => present) ? [values(key, time)] : [];

    const joined = await store.dataset.join({ spine, time: "ts", features, limit: grid.length });
    expect(joined.rows.map(shown)).toEqual(grid.map(({ key, time }) => values(key, time)));

    await store.dataset.history({ name, features, join, start: iso(PROBES[0]), end: "2026-01-01" });
    const periods = await rows(`select * from ${name} order by k, valid_from`, { limit: 10_000 });
    const holding = (key, time) =>
      periods.filter((p) => p.k === key && bound(p.valid_from) <= time && time < bound(p.valid_to));
    expect(grid.map(({ key, time }) => [key, iso(time), holding(key, time).map(shown)])).toEqual(
      grid.map(({ key, time }) => [key, iso(time), inView(key, time)]),
    );
    const spelled = (p, edge) => JSON.stringify([p.k, p[edge], shown(p)]);
    expect(
      periods.filter((p, index) => index > 0 && spelled(p, "valid_from") === spelled(periods[index - 1], "valid_to")),
    ).toEqual([]);

    for (const time of moments) {
      await store.dataset.rebuild({ name, at: iso(time) });
      expect((await rows(`select * from ${name} order by k`)).map(shown)).toEqual(
        KEYS.flatMap((key) => inView(key, time)),
      );
      const got = await store.feature.get({ features, keys: KEYS.map((k) => ({ k })), asOf: iso(time) });
      expect(got.rows.map(shown)).toEqual(KEYS.map((key) => values(key, time)));
    }
  };
  await fc.assert(fc.asyncProperty(fc.noBias(cases), agrees), {
    numRuns: Number(process.env.ALMANAC_TEST_CASES ?? 3),
    seed: Number(process.env.ALMANAC_TEST_SEED ?? 11),
    endOnFailure: true,
  });
});
