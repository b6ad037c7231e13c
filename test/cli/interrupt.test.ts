import { expect, test } from "vitest";
import { interruptible } from "../../src/cli/interrupt.ts";
import { startAlmanac } from "../support/cli.ts";
import { shop } from "./support.ts";

test.each(["SIGINT", "SIGTERM"])("%s cancels a backfill, whose finished runs are kept", async (signal) => {
  const { cwd, json } = await shop();
  const args = "process backfill --from 2011-01-02 --to 2200-01-01 --json --log-level info".split(" ");
  const { child, output, done } = startAlmanac(args, { cwd });
  await expect.poll(() => output.stderr, { timeout: 60_000 }).toContain("succeeded");
  child.kill(signal);
  const { code, stdout } = await done;
  expect([code, JSON.parse(stdout).error.code]).toEqual([130, "CANCELLED"]);
  expect((await json(["job", "list"])).jobs[0].status).toBe("cancelled");
  expect((await json(["info"])).runs).toBeGreaterThan(0);
});

test("after the first signal none is caught, so a second ends the program", async () => {
  const listeners = () => ["SIGINT", "SIGTERM"].map((name) => process.listenerCount(name));
  const before = listeners();
  await interruptible(async (signal) => {
    expect(listeners()).toEqual(before.map((count) => count + 1));
    process.listeners("SIGINT").at(-1)("SIGINT");
    expect([signal.aborted, listeners()]).toEqual([true, before]);
  });
});
