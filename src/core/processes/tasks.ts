import { plural } from "../../kernel/text.ts";
import { formatBriefly, type Instant } from "../../kernel/time.ts";
import type { Definitions } from "../catalog/definitions.ts";
import type { Session } from "../engines/engine.ts";
import type { StoreContext } from "../store-access.ts";
import { PROCESS } from "./process.ts";
import { Runner, type RunResult } from "./runner.ts";

/** A job keeps the store at least this long before it lets waiters in, so that it always gets somewhere. */
const TURN_MS = 250;

export interface Task {
  readonly processId: number;
  readonly at: Instant;
}

/** Lists the runs to make, in order. It is called once, before anything is written. */
export type TaskPlan = (db: Session, definitions: Definitions) => Promise<Task[]>;

interface TaskOptions {
  readonly force: boolean;
  readonly backfill: boolean;
  readonly domain: string | undefined;
}

/** Makes the runs in order. Between two, it gives way to others who wait for the store, then reads it afresh. */
export async function runTasks(plan: TaskPlan, options: TaskOptions, context: StoreContext): Promise<RunResult[]> {
  const { store, startedAt, progress, log } = context;
  const policy = { backfill: options.backfill, redoBefore: options.force ? startedAt : undefined };
  const runs: RunResult[] = [];
  let tasks: Task[] | undefined;
  do {
    await store.write(options, async (db, stored) => {
      tasks ??= await plan(db, stored);
      const turnEnds = performance.now() + TURN_MS;
      let runner: Runner | undefined;
      for (const { processId, at } of tasks.slice(runs.length)) {
        const definitions = runner?.definitions ?? stored;
        if (runner?.process.id !== processId)
          runner = await Runner.open(db, definitions, definitions.byId(PROCESS, processId));
        const run = await runner.runAt(at, policy);
        const message = `${run.process} at ${formatBriefly(at)}`;
        log(`${message}: ${run.status}, ${plural(run.rows, "row")}`);
        progress({ done: runs.push(run), total: tasks.length, message });
        if (performance.now() > turnEnds && (await db.contended())) break;
      }
    });
  } while (runs.length < (tasks?.length ?? 0));
  return runs;
}
