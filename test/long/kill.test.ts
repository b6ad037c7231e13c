import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { backfillArguments, countingStore, expectWholeRuns } from "../support/backfill.ts";
import { almanac, startAlmanac } from "../support/cli.ts";

const DAYS = 80;

test("kill -9 at 40 random points of a backfill never leaves half a run", async () => {
  let context = await countingStore();
  let [kills, kept] = [0, 0];
  for (const delay of fc.sample(fc.noBias(fc.integer({ min: 100, max: 1200 })), { seed: 9, numRuns: 400 })) {
    const { child, done } = startAlmanac(backfillArguments(context, DAYS));
    await sleep(delay);
    child.kill("SIGKILL");
    const { signal } = await done;
    const whole = await expectWholeRuns(context, DAYS);
    expect(whole).toBeGreaterThanOrEqual(kept);
    if (signal === "SIGKILL" && whole > kept && ++kills === 40) break;
    [context, kept] = whole === DAYS ? [await countingStore(), 0] : [context, whole];
  }
  expect(kills).toBe(40);
  expect((await almanac(backfillArguments(context, DAYS))).code).toBe(0);
  expect(await expectWholeRuns(context, DAYS)).toBe(DAYS);
});
