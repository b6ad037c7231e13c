import { assert, expect, test } from "vitest";
import { seededRandom } from "../../../src/workflows/demo/random.ts";
import { groundOn, SEED, somewhereIn } from "./ground.ts";
import { CASES } from "./writes.ts";

const KILLS = 100;
/** These have many steps or files, and get the kills that are left when every case has had one. */
const LONGER = ["process.backfill", "dataset.join", "backup", "migrate", "ingestion.run", "apply", "refresh"];

export function killEveryWrite(engine) {
  const ground = groundOn(engine);
  const longer = CASES.filter(({ name }) => LONGER.includes(name));
  const extra = Array.from({ length: Math.max(0, KILLS - CASES.length) }, (_, n) => longer[n % longer.length]);
  const trials = CASES.flatMap((one) => [one, ...extra.filter((other) => other === one)]);
  const outcomes = [];

  test.for(trials.map((one, n) => [one.title, n, one]))("kill -9 during %s, trial %i", async ([, n, one]) => {
    const random = seededRandom(SEED * 1000 + n + (engine === "duckdb" ? 0 : 500));
    let { writes } = await ground.undisturbed(one);
    for (let tries = 0; tries < 5; tries++) {
      const input = await ground.prepare(one);
      const answer = await ground.attempt(one.name, input, { ...somewhereIn(writes, random), signal: "SIGKILL" });
      // Runs are batched by the clock, so a call can end with fewer writes than it took before.
      if (answer.writes) ({ writes } = answer);
      else {
        assert.equal(answer.signal, "SIGKILL", answer.error);
        await ground.untilDisconnected();
        outcomes.push(await ground.expectRecovery(one, input));
        return;
      }
    }
    expect.fail("The call was never killed while it wrote.");
  });

  test("every kill came after a call's first write and before its answer, on both sides of a commit", async ({
    annotate,
  }) => {
    const counts = ["before", "between", "after"].map((reached) => outcomes.filter((one) => one === reached).length);
    await annotate(`${engine}: ${counts.join(", ")} kills left the state before, between steps, and after`);
    expect(outcomes.length).toBeGreaterThanOrEqual(KILLS);
    expect(Math.min(...counts)).toBeGreaterThan(0);
  });
}
