import { groupBy, uniqueBy } from "../../kernel/collections.ts";
import { required } from "../../kernel/errors.ts";
import { compareInstants, earliest, type Instant } from "../../kernel/time.ts";
import { zoneOf } from "../../kernel/zones.ts";
import type { Definitions } from "../catalog/definitions.ts";
import type { Session } from "../engines/engine.ts";
import { failuresOf, type Place, publishedRuns } from "../history/runs.ts";
import { Timeline } from "../history/timeline.ts";
import { recalling } from "../sql/recall.ts";
import { unmendedFailures } from "./inputs.ts";
import { datesOf, sortedOnce } from "./instants.ts";
import { segmentsFor, tasksAt } from "./lanes.ts";
import { mayRunAt, type Process } from "./process.ts";
import { planRefresh, type Waiting } from "./refresh.ts";
import { usualStep, withSkipped } from "./rhythm.ts";
import { placeOf, Runner } from "./runner.ts";
import { dueInstants, scheduleOf } from "./schedule.ts";

export const PLACE_STATES = ["succeeded", "outdated", "failed", "undone", "missing"] as const;

export interface PlaceState extends Place {
  readonly state: (typeof PLACE_STATES)[number];
  /** The run that stands there, or else failed or was taken back there. */
  readonly run: number | undefined;
  /** Whether a run belongs there, and none has been made or tried. */
  readonly isOwed: boolean;
}

export interface Survey {
  /** In order of instant. */
  readonly places: PlaceState[];
  /** The cadence, or else the step that its runs mostly follow. Dated segments have none. */
  readonly every: string | undefined;
  readonly waiting: Waiting | undefined;
  /** Why refresh cannot plan it. No run is then judged out of date. */
  readonly error: string | undefined;
}

const keyOf = ({ at, segment }: Place): string => `${at} ${segment}`;

/** What became of every place at which a process has run, or should have by `now`. */
export function surveyPlaces(db: Session, definitions: Definitions, process: Process, now: Instant): Promise<Survey> {
  return recalling(db, [], () => survey(db, definitions, process, now));
}

async function survey(db: Session, definitions: Definitions, process: Process, now: Instant): Promise<Survey> {
  const { lanes, waiting } = await planRefresh(db, definitions, [definitions.label(process)], now);
  const { tasks, error, compiled } = required(lanes[0], "a lane");
  const timeline = new Timeline(process, await publishedRuns(db, [process.id]));
  const failures = await failuresOf(db, process.id);
  const segments = await segmentsFor(db, definitions, process);

  const attempts = [...timeline.published.filter(({ undoes }) => undoes === undefined), ...failures];
  const known = sortedOnce([...timeline.live, ...failures].map(({ at }) => at));
  const [schedule, zone] = [scheduleOf(process.spec), zoneOf(process.spec.timeZone)];
  const isStepped = process.spec.temporal && !datesOf(segments);
  const every = isStepped ? (process.spec.every ?? usualStep(known, zone)) : undefined;
  // Refresh plans nothing beyond an instant that waits, but a hole among the runs is one all the same.
  const last = earliest(known.at(-1) ?? now, now);
  const onCadence = schedule && !error && known.length > 0 ? dueInstants(schedule, last, known[0]) : [];
  const stepped = every === undefined ? [] : schedule ? onCadence : withSkipped(known, every, zone);
  const expected = tasksAt(
    stepped.filter((at) => mayRunAt(process, at)),
    segments,
    true,
  );
  const owed = new Set([...tasks, ...expected].map((task) => keyOf(placeOf(task))));

  const runner = compiled && (await Runner.open(db, definitions.with(compiled.process), compiled));
  const outdated = new Set(
    tasks.filter((task) => runner?.stateOf(task) === "outdated").map((task) => keyOf(placeOf(task))),
  );
  const [failuresAt, attemptsAt] = [groupBy(failures, keyOf), groupBy(attempts, keyOf)];
  const stateOf = (place: Place): Pick<PlaceState, "state" | "run"> => {
    const key = keyOf(place);
    const failed = unmendedFailures(timeline, failuresAt.get(key) ?? []);
    if (failed.length > 0) return { state: "failed", run: Math.max(...failed.map(({ id }) => id)) };
    const { here } = timeline.around(place);
    if (here) return { state: outdated.has(key) ? "outdated" : "succeeded", run: here.id };
    const run = attemptsAt.get(key)?.at(-1)?.id;
    return { state: run === undefined ? "missing" : "undone", run };
  };
  const places = uniqueBy([...attempts, ...[...tasks, ...expected].map(placeOf)], keyOf)
    .map((place) => {
      const { state, run } = stateOf(place);
      const isOwed = owed.has(keyOf(place)) && (state === "missing" || state === "undone");
      return { at: place.at, segment: place.segment, state, run, isOwed };
    })
    .toSorted((a, b) => compareInstants(a.at, b.at) || (a.segment < b.segment ? -1 : 1));
  return { places, every, waiting: waiting[0], error: error?.message };
}
