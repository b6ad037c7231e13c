import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { factStore, mar } from "../support/facts.ts";

const FACTS = [
  ["b", 7, mar(1)],
  ["a", 1, mar(1)],
  ["a", 2, mar(5)],
];

test("an export gives the rows of the view that it does not define, in order of key", async () => {
  const { store, folder } = await factStore(FACTS);
  const features = ["v", "v_LAG_3D"];
  await store.dataset.snapshot({ name: "s", features, at: mar(6) });
  await store.dataset.history({ name: "h", features, end: mar(20) });
  for (const { name, time, order } of [
    { name: "s", time: { at: mar(6) }, order: "k" },
    { name: "h", time: { end: mar(20) }, order: "k, valid_from" },
  ]) {
    const { rows } = await store.sql.query({ sql: `select * from ${name} order by ${order}` });
    expect(await store.dataset.export({ features, ...time })).toMatchObject({ rows, rowCount: rows.length });
    expect((await store.dataset.export({ name })).rows).toEqual(expect.arrayContaining(rows));
  }
  const out = join(folder, "s.csv");
  const { processes, warnings } = await store.dataset.export({ features, at: mar(6), out });
  expect(readFileSync(out, "utf8")).toBe("k,v,v_LAG_3D\na,2,1\nb,,7\n");
  expect(processes.map(({ withValues }) => withValues)).toEqual([1, 2]);
  expect(warnings).toEqual([expect.stringContaining("those of its last run")]);
  expect((await store.dataset.export({ features: ["v"], at: "2001-01-01" })).warnings[0]).toContain("No row has");
  for (const wrong of [{}, { name: "s", at: mar(1) }, { features, at: mar(1), history: true }]) {
    await expect(store.dataset.export(wrong)).rejects.toMatchObject({ code: "INVALID_INPUT" });
  }
});

test("an exported history has a view's defaults, expiry and versions, also before any run", async () => {
  const define = { defaults: { v: 0 }, ttl: "3 days" };
  const { store, runAt } = await factStore(FACTS, { define, run: false });
  const asked = { features: ["v", "v_LAG_1D"], end: mar(20), processVersions: true };
  expect(await store.dataset.export(asked)).toMatchObject({ rows: [], warnings: [expect.stringContaining("no runs")] });
  await runAt(mar(1));
  await store.process.define({
    name: "p",
    entity: ["k"],
    sql: "select k, v + 1 as v from facts where ts = $at",
    ...define,
  });
  await runAt(mar(5));
  await store.dataset.history({ name: "h", ...asked });
  const { rows } = await store.sql.query({ sql: "select * from h order by k, valid_from" });
  expect(rows.map((row) => row.p__version)).toEqual(expect.arrayContaining([1, 2]));
  expect((await store.dataset.export(asked)).rows).toEqual(rows);
});

test("under knownAt an export does not see later runs", async () => {
  const { store } = await factStore(FACTS);
  const knownAt = Math.min(...(await store.run.list({})).runs.map(({ id }) => id));
  for (const time of [{ at: mar(6) }, { history: true }]) {
    const { rows } = await store.dataset.export({ features: ["v"], knownAt, ...time });
    expect(rows.map(({ v }) => v)).toEqual([1, 7]);
  }
});

test("a peek shows a file or a table, with its times marked", async () => {
  const { store, folder } = await factStore(FACTS);
  for (const spine of [join(folder, "facts.csv"), "facts"]) {
    const { columns, rows } = await store.dataset.peek({ spine, limit: 2 });
    expect(columns.filter(({ isTime }) => isTime).map(({ name }) => name)).toEqual(["ts"]);
    expect(rows).toHaveLength(2);
  }
});
