import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { backfillArguments, countingStore, expectWholeRuns } from "../support/backfill.ts";
import { almanac, startAlmanac } from "../support/cli.ts";

const DAYS = 80;

test("kill -9 at 40 random points of a backfill never leaves half a run", async () => {
  // Delays are shares of a whole backfill, so that they fall inside one on a fast machine and on a busy one.
  const measured = backfillArguments(await countingStore(), DAYS);
  const started = performance.now();
  await almanac(measured);
  const whole = performance.now() - started;

  let context = await countingStore();
  let [kills, midway, kept] = [0, 0, 0];
  for (const percent of fc.sample(fc.noBias(fc.integer({ min: 15, max: 95 })), { seed: 9, numRuns: 200 })) {
    const { child, done } = startAlmanac(backfillArguments(context, DAYS));
    await sleep((whole * percent) / 100);
    child.kill("SIGKILL");
    const { signal } = await done;
    const landed = await expectWholeRuns(context, DAYS);
    expect(landed).toBeGreaterThanOrEqual(kept);
    if (landed > kept && landed < DAYS) midway += 1;
    if (signal === "SIGKILL" && ++kills === 40) break;
    [context, kept] = landed === DAYS ? [await countingStore(), 0] : [context, landed];
  }
  expect(kills).toBe(40);
  expect(midway).toBeGreaterThan(10);
  expect((await almanac(backfillArguments(context, DAYS))).code).toBe(0);
  expect(await expectWholeRuns(context, DAYS)).toBe(DAYS);
});
