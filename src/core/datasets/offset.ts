import { AlmanacError } from "../../kernel/errors.ts";
import { spellList } from "../../kernel/text.ts";
import { DAY, type Duration, parseDuration } from "../../kernel/time.ts";
import type { Dialect } from "../engines/dialect.ts";
import { cast, type Sql } from "../sql/fragment.ts";

/** Reads a feature earlier (a lag) or later (a lead) than its row's time. */
export interface Offset {
  /** As it ends a column's name: `LAG_1D`, `LEAD_1MO`. */
  readonly label: string;
  /** Negative for a lag. */
  readonly by: Duration;
  readonly isLead: boolean;
  /** In words: `1 month`. */
  readonly length: string;
}

const UNITS: Readonly<Record<string, string>> = {
  Y: "year",
  MO: "month",
  W: "week",
  D: "day",
  H: "hour",
  MIN: "minute",
  S: "second",
};
const SUFFIX = /_((LAG|LEAD)_(\d{1,6})(Y|MO|W|D|H|MIN|S))$/i;

export function reversed({ months, micros }: Duration): Duration {
  return { months: -months, micros: -micros };
}

/** Splits `amount_LAG_1D` into the name before the offset, and the offset. */
export function splitOffset(written: string): { name: string; offset: Offset } | undefined {
  const [suffix, label = "", direction = "", count, unit = ""] = SUFFIX.exec(written) ?? [];
  if (suffix === undefined) return undefined;
  const [length, isLead] = [parseDuration(`${count} ${unit}`), direction.toUpperCase() === "LEAD"];
  if (Number(count) === 0 || length.months > 1200 || length.micros > 36_600n * DAY) {
    throw new AlmanacError("INVALID_TIME", `The offset of "${written}" must be above zero and at most 100 years.`);
  }
  const offset = {
    label: label.toUpperCase(),
    by: isLead ? length : reversed(length),
    isLead,
    length: `${count} ${UNITS[unit.toUpperCase()]}${Number(count) === 1 ? "" : "s"}`,
  };
  return { name: written.slice(0, -suffix.length), offset };
}

/** @throws {AlmanacError} `INVALID_TIME` for a feature's name followed by what was meant as an offset and is none. */
export function refuseMalformedOffset(written: string, exists: (name: string) => boolean): void {
  const [, name] = /^(.+)_(?:LAG|LEAD)(?:_?[\d.-].*|_[a-z]*)?$/i.exec(written) ?? [];
  if (name === undefined || !exists(name)) return;
  const units = Object.entries(UNITS).map(([unit, word]) => `${unit} (${word}s)`);
  throw new AlmanacError(
    "INVALID_TIME",
    `The offset of "${written}" must be a whole number and one of the units ${spellList(units, "or")}, as in ${name}_LAG_1MO.`,
  );
}

/** The times at which a read with this offset may cross `boundary`. More are given than needed, which does no harm. */
export function crossings(dialect: Dialect, boundary: Sql, offset: Offset | undefined): Sql[] {
  if (!offset) return [boundary];
  const time = dialect.shift(boundary, reversed(offset.by));
  if (offset.by.months === 0) return [time];
  // The last days of a long month all land on the last day of a short one, so that day is crossed up to four times.
  const midnight = cast(cast(time, dialect.types.date), dialect.types.timestamp);
  const later = (from: Sql, days: bigint): Sql => dialect.shift(from, { months: 0, micros: days * DAY });
  return [0n, 1n, 2n, 3n].flatMap((days) => [later(time, days), later(midnight, days + 1n)]);
}
