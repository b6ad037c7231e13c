import { AlmanacError } from "../../kernel/errors.ts";
import { type Definitions, isDraft } from "../catalog/definitions.ts";
import type { Session } from "../engines/engine.ts";
import { publishedRuns } from "../history/runs.ts";
import { Timeline } from "../history/timeline.ts";
import { gapWarnings } from "./increments.ts";
import type { Lane } from "./lanes.ts";
import { placeOf, Runner } from "./runner.ts";

interface Sorted {
  /** The lanes that may have something to compute. */
  readonly open: Lane[];
  /** How many tasks the others have. */
  readonly upToDate: number;
  readonly warnings: string[];
}

/** Sets aside each lane that is up to date and reads no lane that may change, since it needs no turn at writing. */
export async function withoutSettled(db: Session, definitions: Definitions, lanes: readonly Lane[]): Promise<Sorted> {
  const open = new Map<number, Lane>();
  const warnings: string[] = [];
  let upToDate = 0;
  for (const lane of lanes) {
    const { process, name, tasks, upstream } = lane;
    const timeline = new Timeline(process, await publishedRuns(db, [process.id]));
    const hasRun = !upstream.some((id) => open.has(id)) && tasks.every((task) => timeline.around(placeOf(task)).here);
    if (!hasRun || !(await isUpToDate(db, definitions, lane))) {
      open.set(process.id, lane);
      continue;
    }
    upToDate += tasks.length;
    const ran = timeline.live.map(({ at }) => at);
    warnings.push(...gapWarnings(name, process, ran));
  }
  return { open: [...open.values()], upToDate, warnings };
}

async function isUpToDate(db: Session, definitions: Definitions, { compiled, tasks }: Lane): Promise<boolean> {
  if (!compiled) return false;
  if (tasks.length === 0) return true;
  if (isDraft(compiled.process)) return false;
  try {
    const runner = await Runner.open(db, definitions, compiled);
    return tasks.every((task) => typeof runner.stateOf(task) !== "string");
  } catch (error) {
    // Its turn will meet the same failure, and the failure policy then decides.
    if (error instanceof AlmanacError && error.kind !== "cancelled" && error.kind !== "unavailable") return false;
    throw error;
  }
}
