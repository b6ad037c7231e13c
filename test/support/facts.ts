import { newStore } from "./store.ts";

/** A day of March 2025, or of February for 0 and below. */
export const mar = (day) => new Date(Date.UTC(2025, 2, day)).toISOString().slice(0, 10);

export const csv = (header, rows) =>
  `${[header, ...rows.map((row) => row.map((cell) => cell ?? "").join(","))].join("\n")}\n`;

/**
 * A store with the process `p`, whose run at each instant gives the facts stamped with that instant.
 * A fact is [key, value, time].
 */
export async function factStore(facts, { types = { k: "VARCHAR", v: "INTEGER" }, define = {}, run = true } = {}) {
  const context = await newStore();
  const { store, write, load } = context;
  const state = (rows, ifExists = "replace") =>
    load("facts", csv("k,v,ts", rows), { time: "ts", inclusive: true, types, ifExists });
  const runAt = async (at, fields = {}) => (await store.process.run({ names: ["p"], at, ...fields })).runs[0];
  await state(facts);
  await store.process.define({
    name: "p",
    entity: ["k"],
    sql: "select k, v from facts where ts = $at",
    allowEmpty: true,
    ...define,
  });
  for (const at of run ? new Set(facts.map((fact) => fact[2])) : []) await runAt(at);

  const join = (spine, fields = {}) =>
    store.dataset.join({
      spine: write("spine.csv", csv("k,ts", spine)),
      time: "ts",
      features: ["v"],
      limit: 100_000,
      ...fields,
    });
  const joined = async (spine, fields = {}) => (await join(spine, fields)).rows.map((row) => row.v);
  const get = async (k, asOf, fields = {}) =>
    (await store.feature.get({ features: ["v"], keys: [{ k }], asOf, ...fields })).rows[0].v;
  return { ...context, state, runAt, join, joined, get };
}
