import { AlmanacError } from "./errors.ts";

/** Microseconds since 1970 in UTC. A `Date` would drop the last three digits. */
export type Instant = bigint;

/** Months stay apart from the rest because their length varies. */
export interface Duration {
  readonly months: number;
  readonly micros: bigint;
}

export const SECOND = 1_000_000n;
export const DAY: bigint = 86_400n * SECOND;
/** Where a period that is still open ends: 9999-12-31, which every engine can store. */
export const END_OF_TIME: Instant = 253_402_214_400n * SECOND;
export const START_OF_TIME: Instant = -62_135_596_800n * SECOND;

const YEAR_FIRST =
  /^(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[T ]+(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?)? *(?:Z|UTC|([+-])(\d\d)(?::?(\d\d))?)?$/i;
const YEAR_LAST = /^\d\d?[-/.]\d\d?[-/.]\d{2,4}\b/;

export function now(): Instant {
  return BigInt(Date.now()) * 1000n;
}

/**
 * Reads a date or time that starts with its year, or `now`. Without a zone it is UTC.
 *
 * @throws {AlmanacError} `AMBIGUOUS_DATE` for `03/04/2024`, `INVALID_TIME` for anything else.
 */
export function parseInstant(text: string): Instant {
  const trimmed = text.trim();
  if (trimmed.toLowerCase() === "now") return now();
  const match = YEAR_FIRST.exec(trimmed);
  const instant = match ? instantOf(match) : undefined;
  if (instant !== undefined && instant >= START_OF_TIME && instant < END_OF_TIME) return instant;
  const shown = JSON.stringify(trimmed.slice(0, 60));
  if (YEAR_LAST.test(trimmed)) {
    throw new AlmanacError(
      "AMBIGUOUS_DATE",
      `The date ${shown} is ambiguous: dates that end with the year are day first in some places and month first in others. Write it as year-month-day, such as 2024-04-03.`,
    );
  }
  throw new AlmanacError(
    "INVALID_TIME",
    `${shown} is not a valid time. Write it in ISO 8601, such as 2024-04-03 or 2024-04-03T09:30:00Z, before 9999-12-31.`,
  );
}

function instantOf(match: RegExpExecArray): Instant | undefined {
  const field = (index: number): number => Number(match[index] ?? 0);
  const date = new Date(0);
  date.setUTCFullYear(field(1), field(2) - 1, field(3));
  const dateExists = date.getUTCMonth() === field(2) - 1 && date.getUTCDate() === field(3);
  if (!dateExists || field(4) > 23 || field(5) > 59 || field(6) > 59 || field(9) > 18 || field(10) > 59) {
    return undefined;
  }
  const offset = (match[8] === "-" ? -60 : 60) * (field(9) * 60 + field(10));
  const seconds = date.getTime() / 1000 + field(4) * 3600 + field(5) * 60 + field(6) - offset;
  return BigInt(seconds) * SECOND + BigInt((match[7] ?? "").padEnd(6, "0").slice(0, 6));
}

/** ISO 8601 in UTC, with three or six decimals only where they are needed. */
export function formatInstant(instant: Instant): string {
  const whole = floorTo(instant, SECOND);
  const fraction = `.${String(instant - whole).padStart(6, "0")}`.replace(/\.0{6}$|000$/, "");
  return `${new Date(Number(whole / 1000n)).toISOString().slice(0, -5)}${fraction}Z`;
}

/** The UTC day that holds the instant, as `2024-04-03`. */
export function formatDay(instant: Instant): string {
  return formatInstant(floorTo(instant, DAY)).slice(0, -10);
}

/** As a person would type it: the day alone at midnight. */
export function formatBriefly(instant: Instant): string {
  return instant % DAY === 0n ? formatDay(instant) : formatInstant(instant);
}

export function floorTo(instant: Instant, unit: bigint): Instant {
  return instant - (((instant % unit) + unit) % unit);
}

export function compareInstants(a: Instant, b: Instant): number {
  return a < b ? -1 : Number(a > b);
}

const UNITS: readonly (readonly [RegExp, months: number, micros: bigint])[] = [
  [/^(ms|milliseconds?)$/, 0, 1000n],
  [/^(s|secs?|seconds?)$/, 0, SECOND],
  [/^(mins?|minutes?)$/, 0, 60n * SECOND],
  [/^(h|hrs?|hours?|hourly)$/, 0, 3600n * SECOND],
  [/^(d|days?|daily)$/, 0, DAY],
  [/^(w|weeks?|weekly)$/, 0, 7n * DAY],
  [/^(mo|months?|monthly)$/, 1, 0n],
  [/^(quarters?|quarterly)$/, 3, 0n],
  [/^(y|years?|yearly)$/, 12, 0n],
];

/** Reads `30 days`, `1 month`, `6h`, `daily` or `1 day 12 hours`. A bare `m` is refused: minute or month. */
export function parseDuration(text: string): Duration {
  const invalid = (): AlmanacError =>
    new AlmanacError(
      "INVALID_TIME",
      `${JSON.stringify(text.slice(0, 60))} is not a duration. Write a whole number and a unit, such as "30 days", "6 hours", "15 minutes" or "1 month".`,
    );
  const spelled = text.trim().toLowerCase();
  if (spelled.length > 100 || !/^(\d{1,6} *)?[a-z]+( *\d{1,6} *[a-z]+)*$/.test(spelled)) throw invalid();
  const total = { months: 0, micros: 0n };
  for (const [, count, word = ""] of spelled.matchAll(/(\d+)? *([a-z]+)/g)) {
    const unit = UNITS.find(([pattern]) => pattern.test(word));
    if (!unit) throw invalid();
    total.months += Number(count ?? 1) * unit[1];
    total.micros += BigInt(count ?? 1) * unit[2];
  }
  return total;
}

/** Adds `times` durations. A day that the month lacks becomes its last; results stop at the ends of time. */
export function shift(instant: Instant, duration: Duration, times = 1): Instant {
  const months = Math.max(-120_000, Math.min(120_000, duration.months * times));
  const shifted = (months === 0 ? instant : addMonths(instant, months)) + duration.micros * BigInt(times);
  if (shifted < START_OF_TIME) return START_OF_TIME;
  return shifted > END_OF_TIME ? END_OF_TIME : shifted;
}

function addMonths(instant: Instant, months: number): Instant {
  const day = floorTo(instant, DAY);
  const date = new Date(Number(day / 1000n));
  const dayOfMonth = date.getUTCDate();
  date.setUTCMonth(date.getUTCMonth() + months + 1, 0);
  date.setUTCDate(Math.min(dayOfMonth, date.getUTCDate()));
  return BigInt(date.getTime()) * 1000n + (instant - day);
}

export function earliest(first: Instant, ...others: Instant[]): Instant {
  return others.reduce((best, other) => (other < best ? other : best), first);
}

export function latest(first: Instant, ...others: Instant[]): Instant {
  return others.reduce((best, other) => (other > best ? other : best), first);
}
