import { fold } from "../../kernel/text.ts";
import { CODE_WORD, WORD, wordsOf } from "../code-words.ts";

/** What a text about one thing may mention. */
export interface Grounds {
  /** Tables, columns and the other words of its SQL. */
  readonly names: readonly string[];
  /** Texts whose durations are true of it, such as "30 days" or its SQL. */
  readonly windows: readonly string[];
}

const NUMBERS =
  `one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen
  eighteen nineteen`.split(/\s+/);
const TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split(" ");
const COUNTS = new Map([
  ...NUMBERS.map((word, index) => [word, index + 1] as const),
  ...TENS.map((word, index) => [word, 10 * (index + 2)] as const),
]);
const COUNT = String.raw`\d+(?:,\d{3})*(?:\.\d+)?|(?:(?:${TENS.join("|")})[ -])?(?:${[...COUNTS.keys()].join("|")})`;
/** In seconds or in months: 7 days is a week, but 30 days is no month. */
const UNITS = new Map(
  Object.entries({
    "second sec": "1 s",
    "minute min": "60 s",
    "hour hr h": "3600 s",
    "day d": "86400 s",
    "week wk w": "604800 s",
    fortnight: "1209600 s",
    "month mon mo": "1 mo",
    quarter: "3 mo",
    "year yr y": "12 mo",
  }).flatMap(([words, size]) => words.split(" ").map((word) => [word, size] as const)),
);
const UNIT = `(${[...UNITS.keys()].join("|")})s?(?![a-z])`;
const COUNTED = new RegExp(
  String.raw`(?<![a-z\d.])(${COUNT})[\s'-]*(?:(?:calendar|full|whole|business|working|consecutive|trailing|rolling)[ -])?${UNIT}`,
  "g",
);
const SINGLE = new RegExp(
  String.raw`\b(?:last|past|previous|preceding|prior|trailing|next|following|rolling|(?:over|within) an?) ()(?:calendar |full )?${UNIT}`,
  "g",
);
const PERIODS = ["week", "month", "quarter", "year"];
const TO_DATE = new RegExp(String.raw`\b(?:(?:${PERIODS.join("|")})[ -]to[ -]date|[wmqy]td)\b`, "g");

const countOf = (written: string): number =>
  written.split(/[ -]/).reduce((sum, part) => sum + (COUNTS.get(part) ?? Number(part.replaceAll(",", "") || 1)), 0);

/** Models set their prose with the dashes, spaces and quotes of print. */
const inPlainType = (text: string): string =>
  text
    .replaceAll(/\p{Pd}/gu, "-")
    .replaceAll(/\p{Zs}/gu, " ")
    .replaceAll(/[“”]/g, '"')
    .replaceAll(/[‘’]/g, "'")
    .replaceAll("**", "");

/** Each duration that a text states, by its length. */
function durationsIn(text: string): Map<string, string> {
  const found = [COUNTED, SINGLE].flatMap((pattern) => [...fold(text).matchAll(pattern)]);
  return new Map(
    found.map(([written, count = "", unit = ""]) => {
      const [size, base] = (UNITS.get(unit) ?? "").split(" ");
      return [`${countOf(count) * Number(size)} ${base}`, written];
    }),
  );
}

const SORT = "(?:column|field|table|view)s?";
const NAME = String.raw`["'\x60]?${WORD}["'\x60]?`;
const CODE = new RegExp(String.raw`\x60([^\x60]+)\x60|${CODE_WORD}`, "gu");
const CALLED = new RegExp(
  [
    String.raw`\b(?:the|a|an|its) (${NAME}) ${SORT}\b`,
    String.raw`\bthe (${NAME}(?:, ${NAME})*,? (?:and|or) ${NAME}) ${SORT}\b`,
    String.raw`\b${SORT} (?:["']([^"']+)["']|(?:named|called) (${WORD}))`,
    String.raw`\b(?:from|uses|reads|joins) (?:column|table) (${WORD})`,
  ].join("|"),
  "giu",
);
/** As in "the source table" and "a numeric column". */
const GENERIC = new Set(
  `source underlying upstream downstream base raw input output result resulting same other single separate whole entire full main first second left right
  key primary foreign time timestamp date text string numeric number integer boolean flag decimal id identifier unique entity feature label target
  derived computed calculated joined filtered grouped grouping filter join lookup fact dimension snapshot history temporary hash large small smaller larger
  sql database data stored virtual required needed relevant selected corresponding original
  the a an its their this that each one another to names values rows`.split(/\s+/),
);

/** The names and windows that a text states without grounds, as it wrote them. */
export function groundlessClaims(printed: string, { names, windows }: Grounds): string[] {
  const text = inPlainType(printed);
  const words = new Set(names.flatMap(wordsOf));
  const parts = new Set([...words].flatMap((word) => word.split("_")));
  const quoted = [...text.matchAll(CODE)].map(([, span, word]) => span ?? word ?? "");
  const called = [...text.matchAll(CALLED)].flatMap(([, ...groups]) =>
    (groups.find(Boolean) ?? "").replaceAll(/["'`]/g, "").split(/,? (?:and|or) |, /),
  );
  // "The customer column" is fair for customer_id, and "the order table" for orders.
  const isFair = (word: string): boolean =>
    words.has(word) || GENERIC.has(word) || [word, `${word}s`, word.replace(/s$/, "")].some((form) => parts.has(form));
  const lengths = new Set(windows.flatMap((window) => [...durationsIn(window).keys()]));
  // The name spend_30d states no window of its own.
  const prose = text.replaceAll(CODE, (span) =>
    wordsOf(span).every((word) => words.has(word)) && span.includes("_") ? " " : span,
  );
  const periods = [...fold(prose).matchAll(TO_DATE)].filter(([written]) => {
    const unit = PERIODS.find((period) => written.startsWith(period.charAt(0))) ?? "";
    return !windows.some((window) => fold(window).includes(unit) || fold(window).includes(`${unit.charAt(0)}td`));
  });
  return [
    ...new Set([
      ...quoted.filter((span) => !wordsOf(span).every((word) => words.has(word))),
      ...called.filter((name) => !wordsOf(name).every(isFair)),
      ...[...durationsIn(prose)].flatMap(([length, written]) => (lengths.has(length) ? [] : [written])),
      ...periods.map(([written]) => written),
    ]),
  ];
}
