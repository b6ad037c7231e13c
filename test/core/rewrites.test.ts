import { join as pathOf } from "node:path";
import { expect, test } from "vitest";
import { mar } from "../support/facts.ts";
import { ORIGINAL, REWRITE, rewritableStore } from "../support/rewrites.ts";
import { byEngine, refused } from "../support/store.ts";

test("a rewrite is a new version and no new definition, until it is reverted", async () => {
  const { store, folder, define, rewrite, run, join, redone } = await rewritableStore();
  await store.docs.set({ target: "p.total", description: "All that was spent" });
  await join({ out: pathOf(folder, "train.csv") });

  const timing = { basis: byEngine({ duckdb: "execution", postgres: "execution", teradata: "plan_cost" }) };
  expect(await rewrite(REWRITE, { rules: ["flatten"] })).toMatchObject({
    applied: true,
    version: 2,
    trial: { timing },
  });
  await refused(rewrite(ORIGINAL, { version: 1 }), "VERSION_CHANGED", "version 2");
  expect(await redone()).toEqual([]);
  await run(4);
  expect(await join()).toMatchObject({ rows: [{ total: 1 }, { total: 111 }], warnings: [] });
  await store.dataset.reproduce({ receipt: pathOf(folder, "train.csv.receipt.json") });
  await join({ out: pathOf(folder, "during.csv") });
  const shown = await store.process.show({ name: "p" });
  expect(shown).toMatchObject({ sql: REWRITE, version: 2, features: [{ provenance: { stale: false } }] });
  expect(shown.versions[1].madeBy).toMatchObject({ kind: "rewrite", rules: ["flatten"], timing });
  expect((await store.log({ name: "p", action: "define" })).changes[0].detail).toMatch(/^a rewrite by flatten/);
  expect(await define(REWRITE)).toMatchObject({ status: "unchanged" });

  expect(await store.process.revert({ name: "p" })).toMatchObject({ applied: false, outdatedRuns: 1, sql: ORIGINAL });
  expect((await join()).warnings).toEqual([]);
  const [{ time: beforeRevert }] = (await store.log({ runs: true })).changes;
  expect(await store.process.revert({ name: "p", confirm: true })).toMatchObject({ version: 3, outdatedRuns: 1 });
  await refused(join(), "MIXED_VERSIONS", "version 2 is a rewrite that was reverted");
  expect((await join({ mixedVersions: true })).warnings.join()).toContain("reverted");
  expect((await join({ knownAt: beforeRevert })).warnings).toEqual([]);
  await store.dataset.reproduce({ receipt: pathOf(folder, "during.csv.receipt.json") });
  expect(await redone()).toEqual([mar(4)]);
  expect((await join()).warnings).toEqual([]);
  expect((await define(REWRITE)).changes).toEqual(['redefines "total"']);
  await refused(store.process.revert({ name: "p", to: 4 }), "NOT_FOUND", "earlier");
});
