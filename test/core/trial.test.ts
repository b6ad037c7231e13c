import { expect, onTestFinished, test } from "vitest";
import { engineOpener } from "../../src/app.ts";
import { timeQueries } from "../../src/core/optimizer/timing/measure.ts";
import { id, raw, sql } from "../../src/core/sql/fragment.ts";
import { loadSettings } from "../../src/kernel/settings.ts";
import { REWRITE, rewritableStore } from "../support/rewrites.ts";
import { newStore, refused, series } from "../support/store.ts";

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
    const numbers = id("numbers");
    const quick = sql`select n from ${numbers}`;
    const endless = sql`select a.n + b.n + c.n + d.n as n from ${numbers} a, ${numbers} b, ${numbers} c, ${numbers} d`;
    await refused(db.queryWithin(sql`select max(n) as n from (${endless}) as e`, 30), "TIMEOUT");
    // Were the column not computed, this would not fail.
    const failing = sql`select n, cast('x' || cast(n as varchar(9)) as integer) as unused from ${numbers}`;
    await expect(timeQueries(db, quick, failing, { runMs: 60_000, totalMs: 60_000 })).rejects.toThrow(/x|character/);
    expect((await db.query(quick)).rows).toHaveLength(1000);
  });
});
