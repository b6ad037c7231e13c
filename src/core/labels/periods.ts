import { AlmanacError } from "../../kernel/errors.ts";
import { compareInstants, formatBriefly, type Instant, parseDuration } from "../../kernel/time.ts";
import { parseInZone, shiftIn, type Zone, zoneOf } from "../../kernel/zones.ts";
import type { Definitions } from "../catalog/definitions.ts";
import type { Session } from "../engines/engine.ts";
import { instantsOfRange, sortedOnce } from "../processes/instants.ts";
import { MOST_INSTANTS, type SpineInput } from "./input.ts";

interface Split {
  readonly name: string;
  readonly from: Instant;
}

/** One instant of a spine, and the end of its horizon. */
export interface Period {
  readonly at: Instant;
  readonly end: Instant;
  readonly split: Split | undefined;
  /** Its labels would tell of the time that the next split is tested on. */
  readonly crossesSplit: boolean;
}

export interface Periods {
  /** In order of time, as are the splits. */
  readonly periods: readonly Period[];
  readonly splits: readonly Split[];
  readonly zone: Zone;
  readonly timeZone: string | undefined;
}

export async function periodsOf(db: Session, definitions: Definitions, input: SpineInput): Promise<Periods> {
  const horizon = parseDuration(input.horizon);
  if (horizon.months === 0 && horizon.micros === 0n) {
    throw new AlmanacError("INVALID_TIME", `"horizon" must be longer than zero, such as "30 days".`);
  }
  const { instants, timeZone } = await chosenInstants(db, definitions, input);
  const zone = zoneOf(timeZone);
  if (instants.length > MOST_INSTANTS) {
    throw new AlmanacError(
      "LIMIT_EXCEEDED",
      `A spine can have ${MOST_INSTANTS.toLocaleString("en-US")} instants. Use a longer step or a shorter range.`,
    );
  }
  const splits = splitsOf(input, zone);
  const periods = instants.map((at): Period => {
    const end = shiftIn(zone, at, horizon);
    const [split, next] = [splits.findLast(({ from }) => from <= at), splits.find(({ from }) => from > at)];
    if (next && !split) {
      throw new AlmanacError(
        "INVALID_INPUT",
        `The instant ${formatBriefly(at)} is before the first split, "${next.name}". Start that split earlier, or the instants later.`,
      );
    }
    return { at, end, split, crossesSplit: next !== undefined && end > next.from };
  });
  return { periods, splits, zone, timeZone };
}

async function chosenInstants(
  db: Session,
  definitions: Definitions,
  input: SpineInput,
): Promise<{ instants: Instant[]; timeZone: string | undefined }> {
  const { at, from, to, every, calendar: named, timeZone } = input;
  if (at ? (from ?? to ?? every ?? named) !== undefined : every !== undefined && named !== undefined) {
    throw new AlmanacError(
      "INVALID_INPUT",
      `Choose the instants in one way: a list in "at", a range with "every", or a "calendar".`,
    );
  }
  if (at) {
    const zone = zoneOf(timeZone);
    return { instants: sortedOnce(at.map((text) => parseInZone(text, zone))), timeZone };
  }
  const { instants, calendar } = await instantsOfRange(db, definitions, definitions.domain, input);
  // A month from a calendar's midnight must end at another of its midnights.
  return { instants, timeZone: timeZone ?? calendar?.spec.timeZone };
}

function splitsOf({ splits: given = {} }: SpineInput, zone: Zone): Split[] {
  const splits = Object.entries(given)
    .map(([name, start]) => ({ name, from: parseInZone(start, zone) }))
    .toSorted((a, b) => compareInstants(a.from, b.from));
  for (const [index, { name, from }] of splits.entries()) {
    const next = splits[index + 1];
    if (next?.from !== from) continue;
    throw new AlmanacError(
      "INVALID_INPUT",
      `The splits "${name}" and "${next.name}" both start at ${formatBriefly(from)}. Give each its own first instant.`,
    );
  }
  return splits;
}
