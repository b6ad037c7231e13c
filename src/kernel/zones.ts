import { AlmanacError } from "./errors.ts";
import { DAY, type Duration, floorTo, formatBriefly, type Instant, parseInstant, SECOND, shift } from "./time.ts";

/** A time zone's wall clock. Its readings are instants too: what a clock in UTC would have to show. */
export interface Zone {
  wallOf(at: Instant): Instant;
  /** A reading that comes twice is its first; one that is skipped moves forward with the clock. */
  instantOf(wall: Instant): Instant;
}

const UTC: Zone = { wallOf: (at) => at, instantOf: (wall) => wall };

/** @param name - An IANA name, such as `Europe/Paris`. */
export function zoneOf(name: string | undefined): Zone {
  if (name === undefined || name.toUpperCase() === "UTC") return UTC;
  const format = formatFor(name);
  const offsetAt = (at: Instant): bigint => {
    const [, sign = "+", hours = 0, minutes = 0, seconds = 0] =
      /GMT([+-])(\d+):(\d+)(?::(\d+))?/.exec(format.format(Number(floorTo(at, SECOND) / 1000n))) ?? [];
    return BigInt(Number(`${sign}1`) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds))) * SECOND;
  };
  return {
    wallOf: (at) => at + offsetAt(at),
    instantOf(wall) {
      const [earlier, later] = [offsetAt(wall - DAY), offsetAt(wall + DAY)];
      return wall - (offsetAt(wall - earlier) !== earlier && offsetAt(wall - later) === later ? later : earlier);
    },
  };
}

function formatFor(timeZone: string): Intl.DateTimeFormat {
  try {
    return new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
  } catch {
    throw new AlmanacError("INVALID_TIME", `"${timeZone}" is not a time zone. Use an IANA name, such as Europe/Paris.`);
  }
}

/** Steps of whole days and months keep the time of day on the wall clock; shorter ones keep their length. */
export function shiftIn(zone: Zone, at: Instant, by: Duration, times = 1): Instant {
  if (times === 0 || by.micros % DAY !== 0n) return shift(at, by, times);
  return zone.instantOf(shift(zone.wallOf(at), by, times));
}

/** Both ends included. Each step counts from `from`, so 31 January leads to 28 February and then 31 March. */
export function instantsBetween(from: Instant, to: Instant, every: Duration, zone = UTC): Instant[] {
  checkStep(every);
  checkRange(from, to);
  if (shiftIn(zone, from, every, INSTANT_LIMIT) <= to) {
    throw new AlmanacError(
      "LIMIT_EXCEEDED",
      `That range has more than ${INSTANT_LIMIT.toLocaleString("en-US")} instants. Use a longer step or a shorter range.`,
    );
  }
  const instants: Instant[] = [];
  for (let at = from; at <= to; at = shiftIn(zone, from, every, instants.length)) instants.push(at);
  return [...new Set(instants)];
}

export const INSTANT_LIMIT = 100_000;

export function checkStep({ months, micros }: Duration): void {
  if (months === 0 && micros === 0n) {
    throw new AlmanacError("INVALID_TIME", `"every" must be longer than zero, such as "1 day".`);
  }
}

export function checkRange(from: Instant, to: Instant): void {
  if (to >= from) return;
  throw new AlmanacError(
    "INVALID_TIME",
    `"to" (${formatBriefly(to)}) is before "from" (${formatBriefly(from)}). Swap them.`,
  );
}

/** Reads a time as `parseInstant` does, but one that gives no offset is on the zone's wall clock. */
export function parseInZone(text: string, zone: Zone): Instant {
  const at = parseInstant(text);
  return /(now|z|utc|:\d\d([.,]\d+)? *[+-][\d:]+)$/i.test(text.trim()) ? at : zone.instantOf(at);
}
