import { expect } from "vitest";
import { byEngine, daysBetween, engine, MOD, newStore, plusDays } from "./store.ts";

export const ENTITIES = 3000;
export const day = (index) => new Date(Date.UTC(2024, 0, 1 + index)).toISOString().slice(0, 10);

/** The numbers from one to another as a table. Teradata has no function for that, so they are loaded. */
const series = (from, to, alias, column) =>
  `${byEngine({
    duckdb: `generate_series(${from}, ${to})`,
    postgres: `generate_series(${from}, ${to})`,
    teradata: `(select n from numbers where n between ${from} and ${to})`,
    trino: `unnest(sequence(${from}, ${to}))`,
  })} as ${alias} (${column})`;

/** A store whose process `p` gives every entity the number of its run's day: a torn run would show two numbers. */
export async function countingStore(options) {
  const context = await newStore(options);
  if (engine === "teradata") await context.load("numbers", ["n", ...Array(ENTITIES + 1).keys()].join("\n"));
  const sql = `select k, ${daysBetween(`date '${day(0)}'`, "cast($at as date)")} as v from ${series(1, ENTITIES, "t", "k")}`;
  await context.store.process.define({ name: "p", entity: ["k"], sql });
  return context;
}

export const backfillArguments = ({ path }, days) => [
  "process",
  "backfill",
  "p",
  "--from",
  day(0),
  "--to",
  day(days - 1),
  "--store",
  path,
];

/** Asserts that the runs of the first so many days are there whole, and no others; gives that number. */
export async function expectWholeRuns({ store, rows }, days) {
  const done = (await store.run.list({ status: "succeeded" })).total;
  // Every entity where a torn run would show, and some on every other day.
  const spine = `select k, ${plusDays(`date '${day(0)}'`, "d")} as ts, d
    from ${series(1, ENTITIES, "a", "k")}, ${series(0, days - 1, "b", "d")}
    where d in (${done - 1}, ${done}, ${days - 1}) or k ${MOD} 100 = d ${MOD} 100`;
  await store.dataset.join({ spine, time: "ts", features: ["v"], into: "everything", ifExists: "replace" });
  const wrong = done === 0 ? "v is not null" : `v is null or v <> least(d, ${done - 1})`;
  expect(await rows(`select count(*) as wrong from everything where ${wrong}`)).toEqual([{ wrong: 0 }]);
  return done;
}
