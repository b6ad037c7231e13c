import { z } from "zod";
import { groupBy } from "../../kernel/collections.ts";
import { type Instant, parseInstant, shift } from "../../kernel/time.ts";
import { shiftIn } from "../../kernel/zones.ts";
import type { Definitions } from "../catalog/definitions.ts";
import type { Session } from "../engines/engine.ts";
import { RUNS, STANDING_RUNS, UNDONE } from "../history/runs.ts";
import { sql } from "../sql/fragment.ts";
import { selectRows } from "../sql/rows.ts";
import { outdatedSpans } from "./outdated.ts";
import { computationOf, type Process } from "./process.ts";
import { scheduleOf } from "./schedule.ts";

export const Health = z
  .enum(["failing", "new", "outdated", "behind", "current"])
  .describe(
    "The first that holds: a failed run is not mended; it has no run; a run's SQL or inputs have changed; its cadence is due; none of these",
  );
export type Health = z.infer<typeof Health>;

function isDue({ spec }: Process, lastRunAt: Instant, now: Instant): boolean {
  const schedule = scheduleOf(spec);
  return schedule !== undefined && shift(shiftIn(schedule.zone, lastRunAt, schedule.every), schedule.delay) <= now;
}

/** From the catalog alone and without a query for each process, so it sees no change in a table that was not loaded. */
export async function healthOf(
  db: Session,
  definitions: Definitions,
  processes: readonly Process[],
  now: Instant,
): Promise<(process: Process) => Health> {
  const failed = await selectRows<{ id: number }>(
    db,
    sql`select distinct f.process_id as id from ${RUNS} f
      left join ${STANDING_RUNS} as m
        on m.process_id = f.process_id and m.segment = f.segment and m.run_at = f.run_at and m.run_id > f.run_id
      where f.error_code <> 'CANCELLED' and f.run_id not in (${UNDONE}) and m.run_id is null`,
  );
  const ran = await selectRows<{ id: number; version: number; lastRunAt: string }>(
    db,
    sql`select r.process_id as id, r.version, max(r.run_at) as "lastRunAt"
      from ${STANDING_RUNS} as r group by r.process_id, r.version`,
  );
  const [failing, byProcess] = [new Set(failed.map(({ id }) => id)), groupBy(ran, ({ id }) => id)];
  const outdated = await outdatedSpans(db, definitions, processes);
  return (process) => {
    const own = byProcess.get(process.id);
    if (failing.has(process.id)) return "failing";
    if (!own) return "new";
    const versions = definitions.versions(process);
    const ranOtherSql = own.some(
      ({ version }) => computationOf(versions[version - 1] ?? process) !== computationOf(process),
    );
    if (ranOtherSql || outdated.get(process.id)?.length) return "outdated";
    return own.every(({ lastRunAt }) => isDue(process, parseInstant(lastRunAt), now)) ? "behind" : "current";
  };
}
