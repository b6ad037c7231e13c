import type { Instant } from "../../kernel/time.ts";
import type { Timeline } from "../history/timeline.ts";
import type { Segment } from "../segments/segments.ts";
import { datesOf } from "./instants.ts";
import { tasksAt } from "./lanes.ts";
import { mayRunAt, type Process } from "./process.ts";
import { placeOf, type Task } from "./runner.ts";
import { dueInstants, scheduleOf } from "./schedule.ts";

/** The runs that a cadence, or dated segments, call for by `now`, and that do not stand. In order of instant. */
export function missedTasks(
  process: Process,
  timeline: Timeline,
  segments: readonly Segment[] | undefined,
  now: Instant,
): Task[] {
  const schedule = scheduleOf(process.spec);
  const due = schedule ? dueInstants(schedule, now, timeline.spans[0]?.run.at) : [];
  // Without a time of its own, a process would copy today's rows into the past: only its newest instant is run.
  const instants = datesOf(segments)?.filter((at) => at <= now) ?? (process.spec.temporal ? due : due.slice(-1));
  return tasksAt(instants, segments, false).filter(
    (task) => mayRunAt(process, task.at) && !timeline.around(placeOf(task)).here,
  );
}
