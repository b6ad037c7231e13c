import { join as pathOf } from "node:path";
import { expect, test } from "vitest";
import { mar } from "../support/facts.ts";
import { ORIGINAL, REWRITE, rewritableStore } from "../support/rewrites.ts";
import { newStore, refused } from "../support/store.ts";

const SECOND_REWRITE = REWRITE.replace("amount > 0", "0 < amount");

test("later edits and files keep the definition that a rewrite stands for", async () => {
  const { store, folder, write, define, rewrite, run, join, redone } = await rewritableStore();
  await rewrite(REWRITE);
  await rewrite(SECOND_REWRITE);
  await run(4);
  const apply = (sql) => {
    write("definitions/p.sql", `---\nentity: k\n---\n${sql}`);
    return store.apply({ dir: pathOf(folder, "definitions"), confirm: true });
  };
  expect(await apply(SECOND_REWRITE)).toMatchObject({ plan: [{ action: "none" }], warnings: [] });
  for (const sql of [REWRITE, ORIGINAL]) {
    const { plan, warnings } = await apply(sql);
    expect(plan).toMatchObject([{ action: "update", detail: "no feature is computed differently" }]);
    expect(warnings.join()).toContain("goes back to SQL that a rewrite had replaced");
    expect(await redone()).toEqual([]);
  }
  expect((await define(SECOND_REWRITE.replace(" from", ", count(*) as n from"))).changes).toEqual(['adds "n"']);
  expect((await join()).warnings).toEqual([]);
  expect((await store.process.show({ name: "p" })).versions.at(-1).madeBy).toBeUndefined();
  expect((await define(SECOND_REWRITE.replace("0 <", "5 <"))).changes).toContain('redefines "total"');
});

test("reverting a chain of rewrites outdates only the runs of those that it takes back", async () => {
  const { store, rewrite, run, redone } = await rewritableStore();
  await rewrite(REWRITE);
  await run(4);
  await rewrite(SECOND_REWRITE);
  await run(5);
  await store.process.revert({ name: "p", confirm: true });
  expect(await redone()).toEqual([mar(5)]);
  await store.process.revert({ name: "p", to: 1, confirm: true });
  expect(await redone()).toEqual([mar(4), mar(5)]);
  await rewrite(REWRITE);
  await run(6);
  expect(await redone()).toEqual([]);
});

test("a rewrite that drops an input keeps the runs, and lineage follows it", async () => {
  const joined = REWRITE.replace("sales", "sales left join (select distinct d from days) as j on j.d = amount");
  const { store, load, rewrite, redone } = await rewritableStore(joined, (made) => made.load("days", "d\n1\n"));
  const readsDays = async () => JSON.stringify(await store.lineage.show({ name: "p" })).includes("days");
  expect(await readsDays()).toBe(true);
  await rewrite(REWRITE);
  expect([await redone(), await readsDays()]).toEqual([[], false]);
  await load("sales", `k,amount,ts\na,7,${mar(2)} 13:00\n`, { time: "ts", ifExists: "append" });
  expect(await redone()).toEqual([mar(3)]);
});

test("a migration carries a rewrite, and a revert", async () => {
  const origin = await rewritableStore();
  const migrated = async () => {
    const { store } = await newStore();
    await store.migrate({ from: origin.path, confirm: true });
    return store;
  };
  const redone = async (store) => (await store.refresh({})).runs.map(({ at }) => at.slice(0, 10));
  await origin.rewrite(REWRITE);
  await origin.run(4);
  const rewritten = await migrated();
  expect((await rewritten.process.show({ name: "p" })).versions[1].madeBy.kind).toBe("rewrite");
  expect(await redone(rewritten)).toEqual([]);
  await rewritten.process.revert({ name: "p", confirm: true });
  expect(await redone(rewritten)).toEqual([mar(4)]);

  await origin.store.process.revert({ name: "p", confirm: true });
  expect(await redone(await migrated())).toEqual([mar(4)]);
});

test("a preview changes nothing, and a revert of an ordinary edit restores its settings", async () => {
  const { store, rewrite, redone } = await rewritableStore();
  expect(await rewrite(REWRITE, { confirm: false })).toMatchObject({ applied: false, version: 2 });
  await refused(store.process.revert({ name: "p" }), "NOT_FOUND", "only one version");
  await refused(rewrite(ORIGINAL), "INVALID_INPUT", "already");
  await store.process.define({ name: "p", entity: ["k"], sql: ORIGINAL, lookback: "1 day" });
  expect((await store.process.revert({ name: "p", confirm: true })).plan[0].detail).toContain("loses lookback");
  expect(await redone()).toEqual([]);
});
