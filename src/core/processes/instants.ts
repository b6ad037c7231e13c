import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { AlmanacError } from "../../kernel/errors.ts";
import { byName } from "../../kernel/record.ts";
import { sameName } from "../../kernel/text.ts";
import {
  compareInstants,
  END_OF_TIME,
  formatBriefly,
  type Instant,
  parseDuration,
  START_OF_TIME,
} from "../../kernel/time.ts";
import { checkRange, instantsBetween, parseInZone, zoneOf } from "../../kernel/zones.ts";
import { CALENDAR, type Calendar, instantsOf } from "../calendars/calendar.ts";
import type { Definitions } from "../catalog/definitions.ts";
import type { Session } from "../engines/engine.ts";
import { publishedRuns } from "../history/runs.ts";
import { Timeline } from "../history/timeline.ts";
import { columnName, durationText, instantText, objectName, type Scalar, scalar } from "../schemas.ts";
import { matchSegments } from "../segments/match.ts";
import { SEGMENTS, type Segment } from "../segments/segments.ts";
import { Increments } from "./increments.ts";
import { segmentsFor, tasksAt } from "./lanes.ts";
import type { Process } from "./process.ts";
import type { Task } from "./runner.ts";

const segmentField = byName(columnName, scalar).optional().describe("Only the segments with these values");

export const instantFields = {
  at: instantText
    .optional()
    .describe("The instant; when left out, the cursor of the domain's default calendar, or now"),
  calendar: objectName.optional().describe("A calendar, whose cursor is the instant"),
  segment: segmentField,
};

export const rangeFields = {
  from: instantText.optional().describe("The first instant"),
  to: instantText.optional().describe("The last instant"),
  every: durationText
    .optional()
    .describe('The step, such as "6 hours" or "1 month"; the process\'s cadence or 1 day when left out'),
  timeZone: z.string().max(100).optional().describe("The zone of from and to, whose wall clock the steps follow"),
  calendar: objectName.optional().describe("In place of steps, take the instants of this calendar"),
  existing: z.boolean().default(false).describe("In place of steps, take the instants that have runs"),
  segment: segmentField,
};

type InstantFields = z.output<z.ZodObject<typeof instantFields>>;
export type RangeFields = z.output<z.ZodObject<typeof rangeFields>>;

function calendarFor(definitions: Definitions, within: string, named: string | undefined): Calendar | undefined {
  if (named !== undefined) return definitions.find(CALENDAR, named);
  return definitions.all(CALENDAR).find(({ domain, spec }) => spec.isDefault && sameName(domain, within));
}

export function sortedOnce(instants: Iterable<Instant>): Instant[] {
  return [...new Set(instants)].toSorted(compareInstants);
}

/** The instants that dated segments name; `undefined` for any others. */
export function datesOf(segments: readonly Segment[] | undefined): Instant[] | undefined {
  return segments?.[0]?.at === undefined ? undefined : sortedOnce(segments.flatMap(({ at }) => at ?? []));
}

async function chosenSegments(
  db: Session,
  definitions: Definitions,
  process: Process,
  wanted: Readonly<Record<string, Scalar>> = {},
): Promise<Segment[] | undefined> {
  const all = await segmentsFor(db, definitions, process);
  if (!all || Object.keys(wanted).length === 0) return all;
  return matchSegments(definitions.byId(SEGMENTS, process.spec.segments ?? 0), all, wanted);
}

/** The tasks of `process.run`. */
export async function tasksOfRun(
  db: Session,
  definitions: Definitions,
  process: Process,
  fields: InstantFields,
  now: Instant,
): Promise<Task[]> {
  if (fields.at !== undefined && fields.calendar !== undefined) {
    throw new AlmanacError("INVALID_INPUT", `Give the instant with "at" or with "calendar", not both.`);
  }
  const segments = await chosenSegments(db, definitions, process, fields.segment);
  const dates = datesOf(segments);
  if (dates && fields.at === undefined && fields.calendar === undefined) return tasksAt(dates, segments, false);
  const calendar = fields.at === undefined ? calendarFor(definitions, process.domain, fields.calendar) : undefined;
  const present = process.spec.incremental ? new Increments(process.spec).atOrBefore(now) : now;
  const given = fields.at === undefined ? present : parseInZone(fields.at, zoneOf(process.spec.timeZone));
  const at = calendar ? ((await instantsOf(db, calendar))[calendar.spec.cursor - 1] ?? now) : given;
  const tasks = tasksAt([at], segments, false);
  if (tasks.length > 0) return tasks;
  throw new AlmanacError(
    "NOT_FOUND",
    `No segment of "${definitions.label(process)}" is dated ${formatBriefly(at)}. Name one of their dates, or leave "at" out to run them all.`,
  );
}

/** The bounds of a range, both included; open where they are not given. */
export function boundsOf({ from, to, timeZone }: Pick<RangeFields, "from" | "to" | "timeZone">): [Instant, Instant] {
  const zone = zoneOf(timeZone);
  const bounds: [Instant, Instant] = [
    from === undefined ? START_OF_TIME : parseInZone(from, zone),
    to === undefined ? END_OF_TIME : parseInZone(to, zone),
  ];
  checkRange(...bounds);
  return bounds;
}

/** A process's own zone holds for its backfills too, so that they fall on the instants that refresh would choose. */
export function inZoneOf({ spec }: Process, fields: RangeFields): RangeFields {
  return { ...fields, timeZone: fields.timeZone ?? spec.timeZone };
}

/** The tasks of `process.backfill`. */
export async function tasksOfBackfill(
  db: Session,
  definitions: Definitions,
  process: Process,
  given: RangeFields,
): Promise<Task[]> {
  const fields = inZoneOf(process, given);
  const { every, calendar: named, existing } = fields;
  if ([every !== undefined, named !== undefined, existing].filter(Boolean).length > 1) {
    throw new AlmanacError("INVALID_INPUT", `Choose the instants with only one of "every", "calendar" and "existing".`);
  }
  if (!process.spec.temporal) {
    throw new AlmanacError(
      "NOT_TEMPORAL",
      `"${definitions.label(process)}" uses no $at and reads no source with a time column, so a backfill would copy today's values into the past. Give its source a time column, or run it once and leave it out of the backfill.`,
    );
  }
  const [from, to] = boundsOf(fields);
  const segments = await chosenSegments(db, definitions, process, fields.segment);
  const inRange = (tasks: Task[]): Task[] => tasks.filter(({ at }) => from <= at && at <= to);
  if (existing) return inRange(existingTasks(new Timeline(process, await publishedRuns(db, [process.id])), segments));

  const dates = every === undefined && named === undefined ? datesOf(segments) : undefined;
  if (dates) return inRange(tasksAt(dates, segments, true));
  if (process.spec.incremental && named === undefined) {
    return tasksAt(incrementsIn(definitions.label(process), process, fields), segments, true);
  }
  const steps = { ...fields, every: every ?? process.spec.every };
  return tasksAt((await instantsOfRange(db, definitions, process.domain, steps)).instants, segments, true);
}

/** Any other step than its own would leave rows unread. */
function incrementsIn(label: string, { spec }: Process, fields: RangeFields): Instant[] {
  const [given, own] = [fields.every ?? spec.every, spec.every].map((every) => parseDuration(every ?? ""));
  const bounded = fields.from !== undefined && fields.to !== undefined;
  const instants = bounded && isDeepStrictEqual(given, own) ? new Increments(spec).between(...boundsOf(fields)) : [];
  if (instants.length > 0) return instants;
  throw new AlmanacError(
    "INVALID_INPUT",
    `"${label}" is incremental, so it runs at each instant of its own cadence (${spec.every}). Give "from" and "to" around at least one of those, and leave "every" out.`,
  );
}

/** The named calendar's instants, or else steps of `every`, or else the domain's default calendar's, or else days. */
export async function instantsOfRange(
  db: Session,
  definitions: Definitions,
  domain: string,
  fields: Pick<RangeFields, "from" | "to" | "every" | "timeZone" | "calendar">,
): Promise<{ instants: Instant[]; calendar?: Calendar }> {
  const { every, calendar: named } = fields;
  const [from, to] = boundsOf(fields);
  const calendar = named !== undefined || every === undefined ? calendarFor(definitions, domain, named) : undefined;
  if (calendar) {
    const instants = (await instantsOf(db, calendar)).filter((at) => from <= at && at <= to);
    if (instants.length > 0) return { instants, calendar };
    throw new AlmanacError(
      "NOT_FOUND",
      `The ${named === undefined ? "default " : ""}calendar "${definitions.label(calendar)}" has no instant in that range. Widen the range, or give a step with "every".`,
    );
  }
  if (fields.from === undefined || fields.to === undefined) {
    throw new AlmanacError("INVALID_INPUT", `A range needs "from" and "to", or a calendar to take its instants from.`);
  }
  return { instants: instantsBetween(from, to, parseDuration(every ?? "1 day"), zoneOf(fields.timeZone)) };
}

/** A task for each standing run, but those of segments that are no longer listed. */
export function existingTasks(timeline: Timeline, segments: readonly Segment[] | undefined): Task[] {
  const byKey = new Map(segments?.map((segment) => [segment.key, segment]));
  return timeline.spans.flatMap(({ run }) =>
    segments && !byKey.has(run.segment) ? [] : [{ at: run.at, segment: byKey.get(run.segment), mayBeEmpty: true }],
  );
}
