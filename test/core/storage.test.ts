import { expect, test } from "vitest";
import { factStore, mar } from "../support/facts.ts";
import { byEngine, engine, refused } from "../support/store.ts";

const FACTS = [
  ["a", 1, mar(1)],
  ["b", 7, mar(1)],
  ["a", 2, mar(2)],
  ["b", 7, mar(2)],
];
const [VALUES, STATED, RUNS] = ["values_2", "stated_2", "runs"].map((name) => `almanac_catalog.${name}`);
const at = (day) => `timestamp '${mar(day)} 00:00:00'`;

async function checkedStore(define = {}) {
  const context = await factStore(FACTS, { define });
  const problems = async (input) =>
    (await context.store.storage.check(input)).findings.map(({ problem, name }) => `${problem} ${name}`);
  return { ...context, problems };
}

test("a sound store has its rows counted by state, and no findings", async () => {
  const { store, state, runAt } = await checkedStore({ absent: "keep" });
  await state(FACTS.with(2, ["a", 5, mar(2)]));
  await runAt(mar(2));
  const { ok, tables, findings } = await store.storage.check({}, { access: "read" });
  expect([ok, findings]).toEqual([true, []]);
  expect(tables).toMatchObject([
    {
      kind: "source",
      name: "facts",
      rows: 4,
      statistics: byEngine({ duckdb: "automatic", postgres: "current", trino: "automatic" }),
    },
    { kind: "process", name: "p", rows: 4, current: 2, closed: 1, retired: 1, statements: 6 },
  ]);
  for (const { bytes } of tables) expect(bytes).toBeGreaterThan(0);
  expect((await store.storage.check({ names: ["facts"] })).tables).toHaveLength(1);
  await refused(store.storage.check({ names: ["q"] }), "NOT_FOUND");
  await refused(store.storage.check({ fix: true }, { access: "read" }), "ACCESS_DENIED");
});

test("overlapping periods are a fault", async () => {
  const { store, outside } = await checkedStore();
  await outside(`update ${VALUES} set valid_to = ${at(5)} where k1 = 'a' and f1 = 1`);
  expect(await store.storage.check({ fix: true })).toMatchObject({
    ok: false,
    fixed: [],
    findings: [
      { problem: "overlap", severity: "fault", name: "p", rows: 1, remedy: expect.stringContaining("backup") },
    ],
  });
});

test("equal neighbours are noticed, and the remedy merges them", async () => {
  const { store, outside, problems, state } = await checkedStore();
  await outside(`update ${VALUES} set f1 = 1 where k1 = 'a'`);
  await state(FACTS.with(2, ["a", 1, mar(2)]));
  expect(await problems()).toEqual(["unmerged p"]);
  await store.run.undo({ process: "p" });
  await store.process.backfill({ from: mar(1), to: mar(2) });
  expect(await problems()).toEqual([]);
});

test("what an unpublished run left is noticed, and fix clears it", async () => {
  const { store, outside, problems, get } = await checkedStore({ absent: "keep" });
  await outside(`insert into ${RUNS} (run_id, process_id, version, run_at, segment) values (3, 2, 1, ${at(3)}, '');
    insert into ${VALUES} (k1, valid_from, valid_to, written, f1) select k1, ${at(3)}, valid_to, 3, 9 from ${VALUES} where k1 = 'b';
    update ${VALUES} set valid_to = ${at(3)}, closed = 3 where k1 = 'b' and written = 1;
    insert into ${STATED} (k1, stated_at, run_id, f1) values ('b', ${at(3)}, 3, 9)`);
  expect(await store.storage.check()).toMatchObject({ ok: true, findings: [{ problem: "unpublished", rows: 3 }] });
  expect(await store.storage.check({ fix: true })).toMatchObject({ findings: [], fixed: [{ problem: "unpublished" }] });
  expect([await problems(), await get("b", mar(4))]).toEqual([[], 7]);
});

test("a missing table or view is a fault, and its remedy works", async () => {
  const { store, outside, problems, state } = await checkedStore();
  const snapshot = () => store.dataset.snapshot({ name: "wide", features: ["v"] });
  await snapshot();
  await outside("drop view wide; drop table facts");
  expect(await problems()).toEqual(["missing facts", "missing wide"]);
  await snapshot();
  await state(FACTS);
  expect(await problems()).toEqual([]);

  await outside(`drop table ${VALUES} cascade`);
  expect(await problems()).toEqual(["missing p", "missing wide"]);
  await store.process.remove({ name: "p", purge: true, cascade: true, confirm: true });
  expect(await problems()).toEqual([]);
});

test("what removals keep is noticed until it is purged", async () => {
  const { store, problems } = await checkedStore({ sql: "select k, v, 1 as w from facts where ts = $at" });
  await store.feature.remove({ name: "v", confirm: true });
  expect((await store.storage.check()).findings).toMatchObject([
    { problem: "kept", kind: "feature", rows: 3, remedy: expect.stringContaining("feature remove p.v --purge") },
  ]);
  // The periods of "a" differed only in this feature.
  await store.feature.remove({ name: "p.v", purge: true, confirm: true });
  expect(await problems()).toEqual([]);

  await store.source.remove({ name: "facts", cascade: true, confirm: true });
  expect((await problems()).toSorted()).toEqual(["kept facts", "kept p"]);
  expect((await store.storage.check()).tables).toMatchObject([{ name: "p", removed: true, rows: 3 }]);
  await store.domain.remove({ name: "default", purge: true, confirm: true });
  expect(await store.storage.check()).toMatchObject({ tables: [], findings: [] });
});

test.runIf(engine === "postgres")("stale and missing statistics are noticed, and fix takes them again", async () => {
  const { store, outside } = await checkedStore();
  await outside(`alter table facts set (autovacuum_enabled = false); alter table ${VALUES} set (autovacuum_enabled = false);
    insert into facts select 'k' || n, n, ${at(1)} from generate_series(1, 2000) n`);
  expect(await store.storage.check()).toMatchObject({
    tables: [{ statistics: "stale" }, { statistics: "missing" }],
    findings: [{ problem: "statistics", name: "facts" }],
  });
  expect(await store.storage.check({ fix: true })).toMatchObject({
    tables: [{ statistics: "current" }, { statistics: "current" }],
    findings: [],
  });
});
