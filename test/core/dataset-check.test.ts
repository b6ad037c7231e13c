import { expect, test } from "vitest";
import { binary, startNode } from "../support/cli.ts";
import { factStore, mar } from "../support/facts.ts";
import { refused } from "../support/store.ts";

const named = (findings) => findings.map(({ problem, name }) => `${problem} ${name}`);

async function checkedStore() {
  const context = await factStore([
    ["a", 1, mar(1)],
    ["a", 2, mar(2)],
  ]);
  const snapshots = async (...names) => {
    for (const name of names) await context.store.dataset.snapshot({ name, features: ["v"] });
  };
  return { ...context, snapshots, check: (fields = {}) => context.store.dataset.check(fields) };
}

test("views are made again, and what stood in their place is kept", async () => {
  const { store, outside, rows, state, snapshots, check } = await checkedStore();
  await snapshots("dropped", "edited", "swapped", "whole");
  await store.dataset.history({ name: "periods", features: ["v", "v_LAG_1MO"], duration: "99 years" });
  await store.dataset.snapshot({ name: "wider", features: ["v as latest"], onto: "facts" });
  await state([["a", 1, mar(1)]]);
  expect(await check()).toMatchObject({ ok: true, findings: [], plan: [] });

  await outside(`drop view dropped; drop view edited; drop view swapped;
    create view edited as select 'mine' as k, 7 as v; create table swapped as select 8 as n; create table swapped_displaced (n integer)`);
  const preview = await check();
  expect([preview.ok, named(preview.findings)]).toEqual([
    false,
    ["missing dropped", "altered edited", "replaced swapped"],
  ]);
  expect((await store.storage.check()).findings).toEqual(preview.findings);
  expect(named((await check({ names: ["dropped"], confirm: true })).fixed)).toEqual(["missing dropped"]);
  expect(await rows("select * from edited")).toEqual([{ k: "mine", v: 7 }]);

  expect(await check({ confirm: true })).toMatchObject({ ok: true, findings: [], fixed: preview.findings.slice(1) });
  for (const name of ["dropped", "edited", "swapped"])
    expect(await rows(`select * from ${name}`)).toEqual([{ k: "a", v: 2 }]);
  expect(await rows("select v, n from edited_displaced, swapped_displaced_2")).toEqual([{ v: 7, n: 8 }]);

  await outside("drop table facts cascade");
  expect(await check({ confirm: true })).toMatchObject({
    ok: false,
    plan: [],
    findings: [{ name: "wider", remedy: expect.stringContaining("Bring that back") }],
  });
});

test("a lost or changed table leaves the catalog, and what has its name stays", async () => {
  const { store, outside, rows, join, check } = await checkedStore();
  for (const into of ["lost", "narrowed", "swapped", "whole"]) await join([["a", mar(3)]], { into });
  await store.dataset.spine({
    population: "p",
    label: "select k, v from facts",
    at: [mar(1)],
    horizon: "1 day",
    into: "widened",
  });
  await outside(`drop table lost; alter table narrowed drop column v; alter table widened add column note varchar(9);
    drop table swapped; create view swapped as select 8 as n`);
  expect(named((await check()).findings)).toEqual(["missing lost", "altered narrowed", "replaced swapped"]);
  expect((await check()).plan[0].detail).toMatch(/receipt goes.*knownAt 20/);
  expect((await store.dataset.list()).datasets).toHaveLength(5);

  expect(await check({ confirm: true })).toMatchObject({ ok: true, findings: [] });
  expect((await store.dataset.list()).datasets).toMatchObject([{ name: "whole" }, { name: "widened" }]);
  expect(await rows("select narrowed.k, n, v from narrowed, swapped, widened")).toEqual([{ k: "a", n: 8, v: 2 }]);
  await join([["a", mar(3)]], { into: "lost" });
  expect((await store.storage.check()).findings).toEqual([]);
});

test("unlisted views are dropped only on request, and findings decide the exit code", async () => {
  const { store, path, outside, snapshots, check } = await checkedStore();
  const exitCode = async (...words) => (await startNode([binary, ...words, "--store", path]).done).code;
  await snapshots("wide");
  await outside(`alter view wide rename to renamed; create view quoting as select 'almanac_catalog.values_2' as t`);
  expect(await exitCode("storage", "check")).toBe(7);
  expect(await exitCode("dataset", "check", "--confirm", "--json")).toBe(8);

  await outside("create view mine as select * from wide");
  expect(named((await store.storage.check()).findings)).toEqual(["unlisted renamed"]);
  expect(await check({ domain: "other" })).toMatchObject({ findings: [] });
  expect(await check({ dropUnlisted: true })).toMatchObject({ ok: true, applied: false, plan: [{ name: "renamed" }] });
  await refused(check({ names: ["wide"], dropUnlisted: true }), "INVALID_INPUT");
  await refused(store.dataset.check({ confirm: true }, { access: "write" }), "ACCESS_DENIED");
  expect(await exitCode("dataset", "check", "--drop-unlisted", "--confirm")).toBe(0);
  await expect(outside("select * from renamed")).rejects.toThrow("does not exist");
  expect(await outside("select v from mine")).toHaveLength(1);
});
