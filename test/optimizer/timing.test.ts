import { expect, test } from "vitest";
import { compareCosts } from "../../src/core/optimizer/timing/measure.ts";
import { race } from "../../src/core/optimizer/timing/race.ts";
import { spellTiming } from "../../src/core/optimizer/timing/spell.ts";
import { judgePairs } from "../../src/core/optimizer/timing/statistics.ts";
import { isNoSlower } from "../../src/core/optimizer/timing/timing.ts";

const LIMITS = { runMs: 10_000, totalMs: 60_000 };

/** Log-normal noise with a stall in one run of twenty, from a seed. */
function noise(seed, spread) {
  let state = seed;
  const uniform = () => (state = (state * 48_271) % 2_147_483_647) / 2_147_483_647;
  const normal = () => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());
  return () => Math.exp(spread * normal()) * (uniform() < 0.05 ? 2 : 1);
}

/** A race on a clock of its own. `order` has a letter for each run. */
async function simulated(originalMs, candidateMs, jitter = () => 1, limits = LIMITS) {
  let order = "";
  const contender = (letter, ms) => async (limit) => {
    order += letter;
    const taken = ms * jitter();
    return taken > limit ? undefined : taken;
  };
  const timing = await race({ original: contender("o", originalMs), candidate: contender("c", candidateMs) }, limits);
  return { ...timing, order };
}

async function share(count, one, passes) {
  let passed = 0;
  for (let index = 0; index < count; index++) passed += Number(passes(await one()));
  return passed / count;
}

test.each([
  [3, 22.327],
  [10, 4.297],
])("the interval of %i pairs has the width in Student's table", (count, t) => {
  const logs = Array.from({ length: count }, (_, index) => [0.1, -0.1][index] ?? 0);
  const { interval } = judgePairs(logs.map((log) => ({ original: 100 * Math.exp(log), candidate: 100 })));
  expect(Math.log(interval.high) / Math.sqrt(0.02 / (count - 1) / count)).toBeCloseTo(t, 2);
});

test.each([0.05, 0.4])("equal queries are almost never a gain, at a noise of %f", async (spread) => {
  const jitter = noise(7, spread);
  const isGain = ({ outcome }) => outcome === "faster";
  expect(await share(300, () => simulated(100, 100, jitter), isGain)).toBeLessThan(0.01);
});

test("a real gain is found, and a large one in few runs", async () => {
  const jitter = noise(11, 0.1);
  const within =
    (most) =>
    ({ outcome, pairs }) =>
      outcome === "faster" && pairs <= most;
  expect(await share(100, () => simulated(150, 100, jitter), within(24))).toBeGreaterThan(0.9);
  expect(await share(100, () => simulated(5000, 100, jitter), within(4))).toBeGreaterThan(0.9);
  expect((await simulated(5000, 100)).order).toBe("oc" + "co" + "oc" + "co");
});

test("a gain that is too small, as a ratio or in milliseconds, is none", async () => {
  expect(await simulated(105, 100)).toMatchObject({ outcome: "no_gain", pairs: 3 });
  expect(await simulated(1.5, 0.5)).toMatchObject({ outcome: "no_gain", pairs: 3 });
});

test("an original that hits the limit twice is not run again, and gives a lower bound", async () => {
  const timing = await simulated(1e9, 100);
  expect(timing).toMatchObject({ outcome: "faster", bound: "at_least", order: "occocc" });
  expect(spellTiming(timing)).toContain("at least 100x as fast");
  expect(await simulated(1e9, 9900)).toMatchObject({ outcome: "unknown" });
});

test("a far slower candidate is cut off", async () => {
  expect(await simulated(100, 1e9)).toMatchObject({ outcome: "slower", bound: "at_most", candidateMs: 1000, pairs: 1 });
  expect(await simulated(100, 200)).toMatchObject({ outcome: "slower" });
});

test("nothing is concluded when both are stopped, or time runs out", async () => {
  expect(await simulated(1e9, 1e9)).toMatchObject({ outcome: "unknown" });
  expect(await simulated(900, 10, undefined, { runMs: 1000, totalMs: 1500 })).toMatchObject({ outcome: "unknown" });
});

test("no slower asks more than that a loss be unproven", async () => {
  expect(isNoSlower(await simulated(100, 103))).toBe(true);
  expect(isNoSlower(await simulated(0.5, 1))).toBe(true);
  const noisy = await simulated(100, 135, noise(3, 0.4));
  expect([noisy.outcome, isNoSlower(noisy)]).toEqual(["no_gain", false]);
});

test("plan costs must differ by half", () => {
  const outcomes = [20, 12, 5, undefined].map((cost) => compareCosts(cost, 10).outcome);
  expect(outcomes).toEqual(["faster", "no_gain", "slower", "unknown"]);
});
