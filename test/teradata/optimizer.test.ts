import { expect, test } from "vitest";
import { rewritableStore } from "../support/rewrites.ts";
import { refused } from "../support/store.ts";

const THREE_SCANS = `select c.k,
  (select sum(s.amount) from sales s where s.k = c.k) as total,
  (select max(s.amount) from sales s where s.k = c.k) as most
from (select distinct k from sales) c`;

test("a rewrite is chosen by plan costs, applied as no new definition, and reverted", async () => {
  const { store, rewrite, run, join, redone } = await rewritableStore(THREE_SCANS);
  const { verdict, summary, recommended } = await store.sql.optimize({ process: "p", apply: true });
  expect({ verdict, summary }).toMatchObject({ verdict: "recommended" });
  expect(recommended.trial).toMatchObject({
    realData: false,
    timing: { basis: "plan_cost", outcome: "faster", pairs: 0 },
    comparison: { evidence: { realData: [] } },
  });
  expect(summary).toContain("neither was timed");

  const applied = await store.sql.optimize({ process: "p", apply: true, confirm: true });
  expect(applied.rewrite).toMatchObject({ applied: true, version: 2 });
  expect(await redone()).toEqual([]);
  await run(4);
  expect((await join()).warnings).toEqual([]);
  await refused(rewrite(THREE_SCANS), "REWRITE_REFUSED", "dearer");
  expect(await store.process.revert({ name: "p", confirm: true })).toMatchObject({ sql: THREE_SCANS, outdatedRuns: 1 });
});
