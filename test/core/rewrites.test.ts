import { join as pathOf } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { engineOpener } from "../../src/app.ts";
import { timeQueries } from "../../src/core/optimizer/timing/measure.ts";
import { raw } from "../../src/core/sql/fragment.ts";
import { loadSettings } from "../../src/kernel/settings.ts";
import { mar } from "../support/facts.ts";
import { ORIGINAL, REWRITE, rewritableStore } from "../support/rewrites.ts";
import { newStore, refused, series } from "../support/store.ts";

test("a rewrite is a new version and no new definition, until it is reverted", async () => {
  const { store, folder, define, rewrite, run, join, redone } = await rewritableStore();
  await store.docs.set({ target: "p.total", description: "All that was spent" });
  await join({ out: pathOf(folder, "train.csv") });

  expect(await rewrite(REWRITE, { rules: ["flatten"] })).toMatchObject({ applied: true, version: 2 });
  await refused(rewrite(ORIGINAL, { version: 1 }), "VERSION_CHANGED", "version 2");
  expect(await redone()).toEqual([]);
  await run(4);
  expect(await join()).toMatchObject({ rows: [{ total: 1 }, { total: 111 }], warnings: [] });
  await store.dataset.reproduce({ receipt: pathOf(folder, "train.csv.receipt.json") });
  const shown = await store.process.show({ name: "p" });
  expect(shown).toMatchObject({ sql: REWRITE, version: 2, features: [{ provenance: { stale: false } }] });
  expect(shown.versions[1].madeBy).toMatchObject({ kind: "rewrite", rules: ["flatten"], timing: {} });
  expect((await store.log({ name: "p", action: "define" })).changes[0].detail).toMatch(/^a rewrite by flatten/);
  expect(await define(REWRITE)).toMatchObject({ status: "unchanged" });

  expect(await store.process.revert({ name: "p" })).toMatchObject({ applied: false, outdatedRuns: 1, sql: ORIGINAL });
  expect((await join()).warnings).toEqual([]);
  const [{ time: beforeRevert }] = (await store.log({ runs: true })).changes;
  expect(await store.process.revert({ name: "p", confirm: true })).toMatchObject({ version: 3, outdatedRuns: 1 });
  await refused(join(), "MIXED_VERSIONS");
  expect((await join({ mixedVersions: true })).warnings.join()).toContain("reverted");
  expect((await join({ knownAt: beforeRevert })).warnings).toEqual([]);
  expect(await redone()).toEqual([mar(4)]);
  expect((await join()).warnings).toEqual([]);
  expect((await define(REWRITE)).changes).toEqual(['redefines "total"']);
  await refused(store.process.revert({ name: "p", to: 4 }), "NOT_FOUND", "earlier");
});

test("a candidate that is wrong, leaks time or reads something new is not recommended, nor applied", async () => {
  const { store, load, rewrite } = await rewritableStore();
  await load("other", "k\na\n");
  const tried = (candidate) => store.sql.try({ process: "p", candidate });
  const wrong = REWRITE.replace("> 0", "> 1");
  expect(await tried(wrong)).toMatchObject({ verdict: "different", comparison: { counterexample: {} } });
  expect(await tried(REWRITE.replace("> 0", "> 0 and ts < current_timestamp"))).toMatchObject({
    verdict: "fails",
    error: { code: "TIME_LEAK" },
  });
  expect((await tried(REWRITE.replace("> 0", "> 0 and k in (select k from other)"))).reason).toContain('"other"');
  expect(await tried(REWRITE.replace("amount >", "amuont >"))).toMatchObject({ error: { code: "UNKNOWN_COLUMN" } });
  await refused(store.sql.try({ sql: "select amuont from sales", candidate: REWRITE }), "UNKNOWN_COLUMN");
  await refused(rewrite(wrong), "REWRITE_REFUSED", "Nothing was changed");
  expect((await store.process.show({ name: "p" })).version).toBe(1);
});

test("a query that would run for hours is cut off, and the session goes on", async () => {
  const { path } = await newStore();
  const engine = await engineOpener(loadSettings({ given: {} }))(path);
  onTestFinished(() => engine.close());
  await engine.session({ mode: "read" }, async (db) => {
    await db.stage("numbers", raw(`select n from ${series(1000)}`));
    const quick = raw("select n from numbers");
    const endless = raw("select a.n + b.n + c.n + d.n as n from numbers a, numbers b, numbers c, numbers d");
    await refused(db.queryWithin(raw(`select max(n) as n from (${endless.render(db.dialect)}) as e`), 30), "TIMEOUT");
    // Were the column not computed, this would not fail.
    const failing = raw("select n, cast('x' || cast(n as varchar(9)) as integer) as unused from numbers");
    await expect(timeQueries(db, quick, failing, { runMs: 60_000, totalMs: 60_000 })).rejects.toThrow(/x|character/);
    expect((await db.query(quick)).rows).toHaveLength(1000);
  });
});
