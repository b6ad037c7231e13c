import { lastNameOf, type Phrase, partOf, phrasesOf, tokensOf } from "../../../sql/phrases/phrase.ts";
import { argumentsOf, bare, type Comparison, wordsOf } from "../../../sql/phrases/terms.ts";
import { integerIn, stringIn } from "../know/literals.ts";
import type { Query } from "../query.ts";
import type { Bounds } from "./bounds.ts";
import {
  after,
  castToDate,
  instantIn,
  type Moment,
  momentIn,
  plus,
  startOf,
  startsAlso,
  timeLiteral,
  truncation,
  type Unit,
  unitNamed,
  writtenMoment,
} from "./moments.ts";

/** The units that a format keeps, with the length of its text. */
const FORMATS: readonly (readonly [Unit, number, ...string[]])[] = [
  ["year", 4, "%Y", "YYYY"],
  ["month", 7, "%Y-%m", "YYYY-MM"],
  ["month", 6, "%Y%m", "YYYYMM"],
  ["day", 10, "%Y-%m-%d", "YYYY-MM-DD"],
  ["day", 8, "%Y%m%d", "YYYYMMDD"],
];

/** The date or timestamp column that a phrase is. How Teradata takes a zoned time apart depends on a setting of the system. */
export function timeColumn(query: Query, phrase: Phrase | undefined): Phrase | undefined {
  const column = phrase && bare(phrase);
  if (column?.kind !== "column" || !/^(date|timestamp)$/.test(query.kindOf(column) ?? "")) return undefined;
  const isUnsure = query.dialect.name === "teradata" && query.typeOf(column)?.includes("ZONE");
  return isUnsure ? undefined : column;
}

/** `year(x)`, `extract(year from x)` or `date_part('year', x)`. */
export function fieldIn(phrase: Phrase): { unit: Unit; of: Phrase } | undefined {
  if (phrase.kind !== "call") return undefined;
  const [called, given] = [lastNameOf(phrase), argumentsOf(phrase)];
  const isPart = /^date_?part$/.test(called);
  const name =
    called === "extract" ? tokensOf(phrase)[1]?.text.replaceAll("'", "") : isPart ? stringIn(given[0]) : called;
  const [unit, of] = [unitNamed(name), given.at(-1)];
  return unit && of && given.length === (isPart ? 2 : 1) ? { unit, of: bare(of) } : undefined;
}

/** The start of a time as text: `substr(x, 1, n)` or `left(x, n)`. */
export function prefixIn(phrase: Phrase): { length: number; of: Phrase } | undefined {
  const called = phrase.kind === "call" ? lastNameOf(phrase) : "";
  const [of, ...numbers] = /^(left|substr(ing)?)$/.test(called) ? argumentsOf(phrase) : [];
  const [from, length] = [...(called === "left" ? [1] : []), ...numbers.map(integerIn)];
  return of && from === 1 && length !== undefined ? { length, of: bare(of) } : undefined;
}

function formatIn(query: Query, phrase: Phrase): { format: (typeof FORMATS)[number]; of: Phrase } | undefined {
  const prefix = query.dialect.name === "teradata" ? undefined : prefixIn(phrase);
  if (prefix) {
    const of = /^(varchar|text)$/.test(wordsOf(partOf(prefix.of, "type"))) ? partOf(prefix.of) : undefined;
    const format = FORMATS.find(
      ([unit, length, pattern]) => length === prefix.length && (unit === "year" || pattern?.includes("-")),
    );
    return of && format && { format, of };
  }
  const given = phrase.kind === "call" && /^(strftime|to_char)$/.test(lastNameOf(phrase)) ? argumentsOf(phrase) : [];
  const [of, pattern] = stringIn(given[0]) === undefined ? given : given.toReversed();
  const format = FORMATS.find((one) => one[lastNameOf(phrase) === "strftime" ? 2 : 3] === stringIn(pattern));
  return of && format && given.length === 2 ? { format, of } : undefined;
}

/** Where a function that gives a column's year, month or day meets a constant. */
export function periodBounds(query: Query, left: Phrase, right: Phrase): Bounds | undefined {
  const day = castToDate(left);
  const truncated = day ? (truncation(bare(day)) ?? { unit: "day" as const, of: day }) : truncation(left);
  if (truncated) {
    const unit = day && !startsAlso(truncated.unit, "day") ? "day" : truncated.unit;
    // Engines differ in whether a string's time of day counts against a date.
    const at = /^[\d-]+$/.test(stringIn(right) ?? "") ? instantIn(stringIn(right)) : undefined;
    return boundsOf(query, truncated.of, unit, at === undefined ? momentIn(query, right) : writtenMoment(at, true));
  }
  const field = fieldIn(left);
  if (field?.unit === "year") return yearBounds(query, field.of, right);
  const formatted = formatIn(query, left);
  if (!formatted) return undefined;
  const [unit, length, pattern = ""] = formatted.format;
  const other = formatIn(query, right);
  if (other?.format === formatted.format)
    return boundsOf(query, formatted.of, unit, truncate(query, momentIn(query, other.of), unit));
  const text = stringIn(right) ?? "";
  const [, year, month = "01", dayOfMonth = "01"] =
    (pattern.includes("-") ? /^(\d{4})-(\d\d)(?:-(\d\d))?$/ : /^(\d{4})(\d\d)?(\d\d)?$/).exec(text) ?? [];
  const at = text.length === length ? instantIn(`${year}-${month}-${dayOfMonth}`) : undefined;
  return at === undefined ? undefined : boundsOf(query, formatted.of, unit, writtenMoment(at, true));
}

/** Two columns that are written out in one format only to be compared. */
export function formattedAlike(query: Query, { left, operator, right }: Comparison): string | undefined {
  const [a, b] = [left, right].map((side) => {
    const found = formatIn(query, side);
    // `to_char` also takes numbers, but `strftime` only times.
    const isTime = lastNameOf(side) === "strftime" ? found?.of.kind === "column" : timeColumn(query, found?.of);
    return isTime ? found : undefined;
  });
  if (!a || a.format !== b?.format || query.dialect.name === "teradata") return undefined;
  const [unit] = a.format;
  const start = (of: Phrase): string =>
    unit === "day" ? `cast(${query.textOf(of)} as date)` : `date_trunc('${unit}', ${query.textOf(of)})`;
  return `${start(a.of)} ${operator} ${start(b.of)}`;
}

/** Against a number, or against the year of a constant, perhaps with a number added. */
function yearBounds(query: Query, column: Phrase, right: Phrase): Bounds | undefined {
  const at = instantIn(`${integerIn(right)}-01-01`);
  if (at !== undefined) return boundsOf(query, column, "year", writtenMoment(at, true));
  const sign = right.kind === "operation" ? ["-", "", "+"].indexOf(wordsOf(right)) - 1 : 0;
  const [base = right, step] = Math.abs(sign) === 1 ? phrasesOf(right).map(bare) : [];
  const [field, years] = [fieldIn(base), step ? integerIn(step) : 0];
  const start = field?.unit === "year" ? truncate(query, momentIn(query, field.of), "year") : undefined;
  return years === undefined ? undefined : boundsOf(query, column, "year", start, sign * years);
}

/** The start of the unit that a moment lies in. */
export function truncate(query: Query, moment: Moment | undefined, unit: Unit): Moment | undefined {
  if (!moment || startsAlso(moment.grain, unit)) return moment;
  if (moment.at !== undefined) return writtenMoment(startOf(moment.at, unit), true);
  if (unit === "day") return { text: `cast(${moment.text} as date)`, grain: unit, isDate: true };
  return query.dialect.name === "teradata" ? undefined : { text: `date_trunc('${unit}', ${moment.text})`, grain: unit };
}

/** Where the start of a column's unit meets a moment, after `offset` units are added to that. */
export function boundsOf(
  query: Query,
  of: Phrase,
  unit: Unit,
  moment: Moment | undefined,
  offset = 0,
): Bounds | undefined {
  const column = timeColumn(query, of);
  const start = truncate(query, moment, unit);
  if (!column || !moment || !start) return undefined;
  const isDate = query.kindOf(column) === "date";
  const isTeradata = query.dialect.name === "teradata";
  // Teradata compares a date with a timestamp as two dates.
  if (isTeradata && !moment.isDate) return undefined;
  if (moment.at !== undefined && start.at !== undefined) {
    const [first, isStart] = [start.at, start.at === moment.at];
    const bound = (count: number): string => timeLiteral(after(first, unit, offset + count), isDate);
    return { column, reaches: bound(isStart ? 0 : 1), passes: bound(1) };
  }
  const bound = (count: number): string => {
    const text = start.text + plus(offset + count, unit);
    return isTeradata && !isDate ? `cast(${text} as timestamp(6))` : text;
  };
  // Trino has no interval below a millisecond.
  if (start !== moment && query.dialect.name === "trino") return undefined;
  const roundedUp = `date_trunc('${unit}', ${moment.text} - interval '1 microsecond')${plus(offset + 1, unit)}`;
  return { column, reaches: start === moment ? bound(0) : roundedUp, passes: bound(1) };
}
