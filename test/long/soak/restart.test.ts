import { assert, expect, test } from "vitest";
import { seededRandom } from "../../../src/workflows/demo/random.ts";
import { groundOn, SEED, somewhereIn } from "./ground.ts";
import { casesOf } from "./writes.ts";

const ground = groundOn("postgres");
const trials = casesOf("process.run", "process.backfill", "source.load", "ingestion.run", "migrate", "entity.erase");

test.for(trials.map((one, n) => [one.title, n, one]))(
  "the server stops at once during %s, and the same program goes on when it is back",
  async ([, n, one]) => {
    const random = seededRandom(SEED * 1000 + n);
    const { writes } = await ground.undisturbed(one);
    const input = await ground.prepare(one);
    const program = ground.pid;
    const { error } = await ground.attemptWhileServerStops(one.name, input, somewhereIn(writes, random));
    if (error) assert.match(error, /^(STORE_UNREACHABLE|OUTCOME_UNKNOWN): .*(connection to|connect to) postgres:/s);

    await ground.server.start();
    await ground.expectRecovery(one, input, { acknowledged: !error });
    expect(ground.pid).toBe(program);
  },
);
