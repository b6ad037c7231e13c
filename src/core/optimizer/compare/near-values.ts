import {
  DAY,
  type Duration,
  floorTo,
  formatDay,
  type Instant,
  parseDuration,
  parseInstant,
  SECOND,
  shift,
} from "../../../kernel/time.ts";
import { Clues } from "./clues.ts";
import { isNumber } from "./database.ts";

// Values at and beside those that two queries name, which is where they are most likely to differ.

const HOUR = 3600n * SECOND;
export const SOME_DAY = parseInstant("2020-01-15");

const range = (count: number): number[] => Array.from({ length: count }, (_, at) => at);
export const numbersIn = (literals: Iterable<string>): number[] => [
  ...new Set([...literals].filter(isNumber).map(Number)),
];

export function numbersAround(literals: readonly string[]): string[] {
  const numbers = numbersIn(literals);
  const few = numbers.slice(0, 5);
  return [
    ...literals,
    ...numbers.flatMap((n) => [n, n + 1, n - 1, n + 0.25, n - 0.25, n + 0.01, n - 0.01, -n, n / 2, n * 2]),
    ...few.flatMap((n) => few.flatMap((m) => (n === m ? [] : [n + m, n - m, n * m, n / m]))),
  ].map((value) => (typeof value === "number" ? String(Number(value.toPrecision(15))) : value));
}

export function textsAround(literals: readonly string[]): string[] {
  const texts = literals.flatMap((literal) => {
    const filled = (any: string): string =>
      literal
        .replaceAll(/%|\.[*+]/g, any)
        .replaceAll("_", "x")
        .replaceAll(/^\^|\$$/g, "");
    return [...new Set([literal, filled(""), filled("x")])];
  });
  const later = literals.map((literal) =>
    literal.replace(/[ -}]$/, (last) => String.fromCodePoint((last.codePointAt(0) ?? 0) + 1)),
  );
  const few = texts.filter((text) => !text.includes("%")).slice(0, 4);
  return [
    ...texts,
    ...texts.flatMap((text) => [
      text.toUpperCase(),
      text.toLowerCase(),
      `${text}x`,
      `x${text}`,
      `${text} `,
      text.replace(/.$/su, ""),
    ]),
    ...later.flatMap((text) => [text, `x${text}`]),
    ...few.flatMap((first) => few.map((second) => first + second)),
    ...numbersIn(literals)
      .filter((n) => n < 60)
      .flatMap((n) => [n - 1, n, n + 1].map((length) => "abcdefghij".repeat(6).slice(0, length))),
    ...numbersIn(literals)
      .filter((n) => n < 20)
      .flatMap((n) => few.map((text) => "x".repeat(Math.max(0, n - 1)) + text)),
  ];
}

/** Intervals as written, and each whole number in days and in any other unit that the queries name. */
export function durationsIn({ quantities, words, literals }: Clues, numbers: readonly number[]): Duration[] {
  const units = ["hour", "minute", "second", "week", "month", "year"].filter(
    (unit) => words.has(unit) || literals.has(unit),
  );
  if (words.has("epoch")) units.push("second");
  const texts = [...quantities, ...["day", ...units].flatMap((unit) => numbers.map((n) => `${n} ${unit}`))];
  const durations = new Map<string, Duration>();
  for (const text of texts.filter((quantity) => /^-?\d+ *[a-z]/i.test(quantity))) {
    try {
      const duration = parseDuration(text.replace("-", ""));
      durations.set(`${duration.months} ${duration.micros}`, duration);
    } catch {
      // A number before a word that is no unit.
    }
  }
  return [...durations.values()];
}

export function timesAround(
  written: readonly Instant[],
  durations: readonly Duration[],
  numbers: readonly number[],
  { words }: Clues,
): Instant[] {
  const years = numbers
    .filter((n) => Number.isInteger(n) && n > 1900 && n < 2200)
    .map((year) => parseInstant(`${year}-01-01`));
  const anchors = [...written, ...years];
  if (anchors.length === 0) anchors.push(SOME_DAY);
  const startsOf = (time: Instant): Instant[] => {
    const day = formatDay(time);
    const monday = floorTo(time - 4n * DAY, 7n * DAY) + 4n * DAY;
    return [parseInstant(`${day.slice(0, 8)}01`), parseInstant(`${day.slice(0, 5)}01-01`), monday];
  };
  const starts = [...words].some((word) => /trunc|last_day/.test(word)) ? anchors.flatMap(startsOf) : [];
  const edges = [...anchors, ...anchors.map((time) => floorTo(time, DAY)), ...starts].flatMap((time) => [
    time,
    ...durations.flatMap((duration) => [shift(time, duration, -1), shift(time, duration, 1)]),
  ]);
  // For conditions on the hour, the weekday, the day or the month.
  const calendar = anchors
    .slice(0, 2)
    .map((time) => floorTo(time, DAY))
    .flatMap((day) => [
      ...range(24).map((hour) => day - DAY + BigInt(hour) * HOUR),
      ...range(31).map((ago) => day - BigInt(ago) * DAY),
      ...range(25).map((month) => shift(day, { months: 1, micros: 0n }, month - 12)),
    ]);
  const distinct = [...new Set(edges)];
  const beside = (offsets: readonly bigint[]): Instant[] =>
    offsets.flatMap((offset) => distinct.map((edge) => edge + offset));
  return [...beside([0n, -1n, 1n]), ...calendar, ...beside([DAY, -DAY, SECOND, DAY / 2n])];
}
