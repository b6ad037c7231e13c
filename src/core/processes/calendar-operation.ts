import { z } from "zod";
import { groupBy } from "../../kernel/collections.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { show } from "../../kernel/presentation.ts";
import { DAY, floorTo, formatDay, formatInstant, parseInstant } from "../../kernel/time.ts";
import { zoneOf } from "../../kernel/zones.ts";
import { domainInput, instantText, objectName } from "../schemas.ts";
import { inSegments } from "../segments/match.ts";
import type { StoreContext } from "../store-access.ts";
import { instantFields, sortedOnce } from "./instants.ts";
import { PLACE_STATES, type PlaceState, surveyPlaces } from "./places.ts";
import { PROCESS, type Process } from "./process.ts";
import { untilField, Waiting } from "./refresh.ts";
import { inStretches } from "./rhythm.ts";
import { RunResult, segmentOutput, spellSegment } from "./run-result.ts";

const Counts = z.object({
  succeeded: z.number().describe("And still up to date"),
  outdated: z.number(),
  failed: z.number(),
  undone: z.number(),
  missing: z.number(),
});

const Gap = z.object({
  from: z.string(),
  to: z.string(),
  every: z.string().describe("With from and to, what process.backfill takes to fill it"),
  instants: z.number(),
});

function countsOf(places: readonly PlaceState[]): z.infer<typeof Counts> {
  const counts = { succeeded: 0, outdated: 0, failed: 0, undone: 0, missing: 0 };
  for (const { state } of places) counts[state] += 1;
  return counts;
}

function gapsOf({ spec }: Process, places: readonly PlaceState[], every = "1 day"): z.infer<typeof Gap>[] {
  // A process with no time of its own cannot be backfilled.
  if (!spec.temporal) return [];
  const owed = sortedOnce(places.filter(({ isOwed }) => isOwed).map(({ at }) => at));
  return inStretches(owed, every, zoneOf(spec.timeZone)).map((stretch) => ({
    from: formatInstant(stretch[0]),
    to: formatInstant(stretch.at(-1) ?? stretch[0]),
    every,
    instants: stretch.length,
  }));
}

export const processCalendar = defineOperation({
  name: "process.calendar",
  summary: "Show a process's runs by day, and the gaps among them",
  description:
    "Each instant counts once for each segment, and days are in UTC. A run is missing where the cadence calls for one " +
    "or, without a cadence, where the step that most runs follow skips one.",
  effect: "read",
  positional: ["name"],
  input: z.strictObject({
    name: objectName.describe("The process"),
    segment: instantFields.segment,
    day: instantText.optional().describe("Also list each instant of this day"),
    ...untilField,
    ...domainInput,
  }),
  output: z.object({
    process: z.string(),
    every: z.string().optional().describe("Its cadence, or else the step that most of its runs follow"),
    counts: Counts,
    days: z.array(Counts.extend({ day: z.string() })).describe("Those that have or lack a run, oldest first"),
    gaps: z.array(Gap),
    segments: z.array(RunResult.shape.segment.unwrap()).describe("All that have or lack a run"),
    instants: z
      .array(
        z.object({
          at: z.string(),
          segment: RunResult.shape.segment,
          state: z.enum(PLACE_STATES),
          run: z.number().optional().describe("The id of the run that stands there, failed or was undone"),
        }),
      )
      .optional(),
    waiting: Waiting.optional(),
    error: z.string().optional().describe("Why refresh cannot plan it"),
  }),
  examples: [{ name: "spend" }, { name: "spend", day: "2011-01-16" }],
  run: (input, { store, startedAt }: StoreContext) =>
    store.read(input, async (db, definitions) => {
      const process = definitions.find(PROCESS, input.name);
      const now = input.until === undefined ? startedAt : parseInstant(input.until);
      const { places: all, every, waiting, error } = await surveyPlaces(db, definitions, process, now);
      const places = inSegments(all, ({ segment }) => segmentOutput(segment), input.segment);
      const byDay = groupBy(places, ({ at }) => floorTo(at, DAY));
      const ofDay = input.day === undefined ? undefined : (byDay.get(floorTo(parseInstant(input.day), DAY)) ?? []);
      return {
        process: definitions.label(process),
        every,
        counts: countsOf(places),
        days: [...byDay].map(([day, own]) => ({ day: formatDay(day), ...countsOf(own) })),
        gaps: gapsOf(process, places, every),
        segments: [...new Set(all.map(({ segment }) => segment))]
          .toSorted()
          .map(segmentOutput)
          .filter((one) => one !== undefined),
        instants: ofDay?.map(({ at, segment, state, run }) => ({
          at: formatInstant(at),
          segment: segmentOutput(segment),
          state,
          run,
        })),
        waiting,
        error,
      };
    }),
  present: ({ process, every, counts, gaps, instants, waiting, error }) => [
    show.fields({ process, every, ...counts }),
    show.table(gaps, ["from", "to", "every", "instants"], "No gaps."),
    ...(instants
      ? [
          show.table(
            instants.map((one) => ({ ...one, segment: spellSegment(one.segment) })),
            ["at", ...(instants.some(({ segment }) => segment) ? (["segment"] as const) : []), "state", "run"],
            "No run on that day.",
          ),
        ]
      : []),
    ...show.warnings([
      ...(waiting ? [`It waits from ${waiting.at}: ${waiting.reason}.`] : []),
      ...(error ? [error] : []),
    ]),
  ],
});
