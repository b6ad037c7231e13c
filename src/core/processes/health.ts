import { z } from "zod";
import { hasCode } from "../../kernel/errors.ts";
import { earliest, formatInstant, type Instant, shift } from "../../kernel/time.ts";
import { shiftIn } from "../../kernel/zones.ts";
import type { Definitions } from "../catalog/definitions.ts";
import type { Session } from "../engines/engine.ts";
import { type Failure, failuresOf, publishedRuns, RUNS } from "../history/runs.ts";
import { Timeline } from "../history/timeline.ts";
import type { Segment } from "../segments/segments.ts";
import { sql } from "../sql/fragment.ts";
import { recalling } from "../sql/recall.ts";
import { selectRows } from "../sql/rows.ts";
import { unmendedFailures } from "./inputs.ts";
import { segmentsFor } from "./lanes.ts";
import { outdatedSpans } from "./outdated.ts";
import { missedTasks } from "./owed.ts";
import { computationOf, type Process } from "./process.ts";
import { scheduleOf } from "./schedule.ts";

export const Health = z.object({
  health: z
    .enum(["failing", "new", "outdated", "behind", "current"])
    .describe(
      "The first that holds: a failed run is not mended; it has no run; a run's SQL or inputs have changed; a run that is due is missing; none of these",
    ),
  failure: z
    .object({ run: z.number(), at: z.string(), error: z.string() })
    .optional()
    .describe("The newest failed run that is not mended"),
});
export type Health = z.infer<typeof Health>;

function isBehind(process: Process, timeline: Timeline, segments: Segment[] | undefined, now: Instant): boolean {
  const schedule = scheduleOf(process.spec);
  const last = timeline.spans.at(-1)?.run.at ?? now;
  // Of a process that stopped long ago, the first steps after its last run tell as much as all of them.
  const soon = schedule ? shift(shiftIn(schedule.zone, last, schedule.every, 2), schedule.delay) : now;
  try {
    return [...new Set([earliest(soon, now), now])].some(
      (by) => missedTasks(process, timeline, segments, by).length > 0,
    );
  } catch (error) {
    // More instants are due than a refresh takes, so none will keep it up.
    if (hasCode(error, "LIMIT_EXCEEDED")) return true;
    throw error;
  }
}

function ranOtherSql(definitions: Definitions, process: Process, { spans }: Timeline): boolean {
  const versions = definitions.versions(process);
  return [...new Set(spans.map(({ run }) => run.version))].some(
    (version) => computationOf(versions[version - 1] ?? process) !== computationOf(process),
  );
}

async function errorsOf(db: Session, failures: readonly Failure[]): Promise<Map<number, string>> {
  if (failures.length === 0) return new Map();
  const rows = await selectRows<{ id: number; error: string }>(
    db,
    sql`select run_id as id, error_message as "error" from ${RUNS} where run_id in (${failures.map(({ id }) => id)})`,
  );
  return new Map(rows.map(({ id, error }) => [id, error]));
}

/** By process id. From the catalog alone and without a query for each, so it sees no change in a table that was not loaded. */
export function healthOf(
  db: Session,
  definitions: Definitions,
  processes: readonly Process[],
  now: Instant,
): Promise<Map<number, Health>> {
  const ids = processes.map(({ id }) => id);
  return recalling(db, ids, async () => {
    const outdated = await outdatedSpans(db, definitions, processes);
    const stateOf = async (process: Process, timeline: Timeline): Promise<Health["health"]> => {
      if (timeline.lastRuns.length === 0) return "new";
      if (outdated.get(process.id)?.length || ranOtherSql(definitions, process, timeline)) return "outdated";
      return isBehind(process, timeline, await segmentsFor(db, definitions, process), now) ? "behind" : "current";
    };
    const [health, failures] = [new Map<number, Health>(), new Map<number, Failure>()];
    for (const process of processes) {
      const timeline = new Timeline(process, await publishedRuns(db, [process.id]));
      const [newest] = unmendedFailures(timeline, await failuresOf(db, process.id)).toSorted((a, b) => b.id - a.id);
      if (newest) failures.set(process.id, newest);
      else health.set(process.id, { health: await stateOf(process, timeline) });
    }
    const errors = await errorsOf(db, [...failures.values()]);
    for (const [processId, { id, at }] of failures) {
      const failure = { run: id, at: formatInstant(at), error: errors.get(id) ?? "" };
      health.set(processId, { health: "failing", failure });
    }
    return health;
  });
}
