import { AlmanacError } from "../../../../kernel/errors.ts";
import {
  DAY,
  floorTo,
  formatDay,
  formatInstant,
  type Instant,
  parseInstant,
  SECOND,
  shift,
} from "../../../../kernel/time.ts";
import { lastNameOf, type Phrase, partOf, phrasesOf, tokensOf } from "../../../sql/phrases/phrase.ts";
import { argumentsOf, bare, wordsOf } from "../../../sql/phrases/terms.ts";
import { integerIn, stringIn } from "../know/literals.ts";
import type { Query } from "../query.ts";

const UNITS = ["second", "minute", "hour", "day", "week", "month", "quarter", "year"] as const;
export type Unit = (typeof UNITS)[number];

const LENGTHS: Record<Unit, { months: number; micros: bigint }> = {
  second: { months: 0, micros: SECOND },
  minute: { months: 0, micros: 60n * SECOND },
  hour: { months: 0, micros: 3600n * SECOND },
  day: { months: 0, micros: DAY },
  week: { months: 0, micros: 7n * DAY },
  month: { months: 1, micros: 0n },
  quarter: { months: 3, micros: 0n },
  year: { months: 12, micros: 0n },
};
/** 1970 began on a Thursday. */
const FIRST_MONDAY = 4n * DAY;

export function unitNamed(name: string | undefined): Unit | undefined {
  return UNITS.find((unit) => [unit, `${unit}s`].includes(name?.toLowerCase() ?? ""));
}

export const hasFixedLength = (unit: Unit): boolean => LENGTHS[unit].months === 0;

/** Whether every start of `coarse` is one of `unit`. */
export function startsAlso(coarse: Unit | undefined, unit: Unit): boolean {
  return coarse !== undefined && (unit === "week" ? coarse === unit : UNITS.indexOf(coarse) >= UNITS.indexOf(unit));
}

export function startOf(at: Instant, unit: Unit): Instant {
  const { months, micros } = LENGTHS[unit];
  if (months === 0) return floorTo(at - FIRST_MONDAY, micros) + FIRST_MONDAY;
  const [year, month] = formatDay(at).split("-");
  return parseInstant(`${year}-${String(Number(month) - ((Number(month) - 1) % months)).padStart(2, "0")}-01`);
}

export const after = (at: Instant, unit: Unit, count: number): Instant => shift(at, LENGTHS[unit], count);

/** What adds so many units to a time, on any engine. */
export function plus(count: number, unit: Unit): string {
  if (unit === "week" || unit === "quarter") return unit === "week" ? plus(count * 7, "day") : plus(count * 3, "month");
  return count === 0 ? "" : ` ${count < 0 ? "-" : "+"} interval '${Math.abs(count)}' ${unit}`;
}

/** It names no zone, so it is read in the same one as the function that it replaces would use. */
export function timeLiteral(at: Instant, isDate: boolean): string {
  if (isDate && at === floorTo(at, DAY)) return `date '${formatDay(at)}'`;
  return `timestamp '${formatInstant(at).replace("T", " ").slice(0, -1)}'`;
}

/** A time without a zone, far enough from the ends of the calendar for its year to have four digits. */
export function instantIn(text: string | undefined): Instant | undefined {
  if (!text || !/^[1-8]\d{3}-\d\d-\d\d( \d\d:\d\d:\d\d(\.\d{1,6})?)?$/.test(text)) return undefined;
  try {
    return parseInstant(text.replace(" ", "T"));
  } catch (error) {
    if (error instanceof AlmanacError) return undefined;
    throw error;
  }
}

/** An interval of one unit that is written out, in any spelling. */
export function intervalIn(phrase: Phrase | undefined): { count: number; unit: Unit } | undefined {
  const value = phrase && bare(phrase);
  const isCast = value && /cast|conversion/.test(value.kind) && wordsOf(partOf(value, "type")) === "interval";
  const literal = value?.kind === "literal" ? tokensOf(value).map(({ text }) => text.replaceAll("'", "")) : [];
  const written = isCast ? `interval ${stringIn(partOf(value))}` : literal.join(" ");
  const [, count, name] = /^interval +(-?\d{1,6}) *([a-z]+)$/i.exec(written) ?? [];
  const unit = unitNamed(name);
  return unit && { count: Number(count), unit };
}

/** What a cast or `date()` makes a date of. */
export function castToDate(phrase: Phrase): Phrase | undefined {
  if (phrase.kind === "call")
    return lastNameOf(phrase) === "date" && argumentsOf(phrase).length === 1 ? argumentsOf(phrase)[0] : undefined;
  const isPlain = /^(cast \( as \)|::|\( \))$/.test(wordsOf(phrase)) && phrasesOf(phrase).length === 2;
  return isPlain && wordsOf(partOf(phrase, "type")) === "date" ? partOf(phrase) : undefined;
}

export function truncation(phrase: Phrase): { unit: Unit; of: Phrase } | undefined {
  const [name, of, ...more] =
    phrase.kind === "call" && /^date_?trunc$/.test(lastNameOf(phrase)) ? argumentsOf(phrase) : [];
  const unit = unitNamed(stringIn(name));
  return unit && of && more.length === 0 ? { unit, of } : undefined;
}

/** A date or a time that is the same for all rows. */
export interface Moment {
  /** Fit to stand in front of a `+`. */
  readonly text: string;
  /** Where it is written out. */
  readonly at?: Instant | undefined;
  /** A unit of which it is sure to be the start. */
  readonly grain?: Unit | undefined;
  readonly isDate?: boolean;
}

export function writtenMoment(at: Instant, isDate: boolean): Moment {
  return {
    text: timeLiteral(at, isDate),
    at,
    isDate,
    grain: UNITS.findLast((unit) => unit !== "week" && startOf(at, unit) === at),
  };
}

/** A bare string is none, since its type depends on what it meets. */
export function momentIn(query: Query, phrase: Phrase | undefined): Moment | undefined {
  if (!phrase) return undefined;
  const value = bare(phrase);
  const [text, words] = [query.textOf(value), wordsOf(value)];
  if (value.kind === "parameter") return { text };
  if (value.kind === "keyword") return words === "current_date" ? { text, grain: "day", isDate: true } : undefined;
  const type = value.kind === "literal" ? words.trim() : wordsOf(partOf(value, "type"));
  const at = instantIn(value.kind === "literal" ? tokensOf(value)[1]?.text.slice(1, -1) : stringIn(partOf(value)));
  if (at !== undefined && /^(date|timestamp)$/.test(type) && !partOf(value, "attribute")) {
    return writtenMoment(type === "date" ? floorTo(at, DAY) : at, type === "date");
  }
  const day = momentIn(query, castToDate(value));
  if (day) return { text, grain: startsAlso(day.grain, "day") ? day.grain : "day", isDate: true };
  const truncated = truncation(value);
  if (truncated) return momentIn(query, truncated.of) && { text, grain: truncated.unit };
  if (value.kind !== "operation" || !/^[-+ ]+$/.test(words)) return undefined;
  const [start, ...steps] = phrasesOf(value);
  const first = momentIn(query, start);
  const sum = steps.reduce(stepped, first && { ...first, text, at: undefined });
  // Only on Teradata and Trino is a date plus an interval a date.
  return sum && first?.isDate && /^(teradata|trino)$/.test(query.dialect.name)
    ? { ...sum, isDate: startsAlso(sum.grain, "day") }
    : sum;
}

function stepped(moment: Moment | undefined, step: Phrase): Moment | undefined {
  const isDays = moment?.isDate === true && integerIn(step) !== undefined;
  const unit = isDays ? "day" : intervalIn(step)?.unit;
  if (!moment || !unit) return undefined;
  const { grain } = moment;
  // Weeks and months have only their days' starts in common.
  const [a, b] = grain === unit ? [grain, unit] : [grain === "week" ? "day" : grain, unit === "week" ? "day" : unit];
  return { text: moment.text, isDate: isDays, grain: UNITS.find((one) => a !== undefined && (one === a || one === b)) };
}
