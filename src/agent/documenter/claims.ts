import { fold } from "../../kernel/text.ts";
import { CODE_WORD, WORD, wordsOf } from "../code-words.ts";

/** What a text about one thing may mention. */
export interface Grounds {
  /** Tables, columns and the other words of its SQL. */
  readonly names: readonly string[];
  /** Texts whose durations are true of it, such as "30 days" or its SQL. */
  readonly windows: readonly string[];
}

const NUMBERS = "one two three four five six seven eight nine ten eleven twelve".split(" ");
const LARGER = { fourteen: 14, fifteen: 15, twenty: 20, thirty: 30, forty: 40, sixty: 60, ninety: 90 };
const COUNTS = new Map([...NUMBERS.map((word, index) => [word, index + 1] as const), ...Object.entries(LARGER)]);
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
  String.raw`(?<![a-z\d.])(\d+(?:\.\d+)?|${[...COUNTS.keys()].join("|")})[\s'-]*(?:calendar |full |whole )?${UNIT}`,
  "g",
);
const SINGLE = new RegExp(
  String.raw`\b(?:last|past|previous|preceding|prior|trailing|next|following|rolling) ()(?:calendar |full )?${UNIT}`,
  "g",
);

/** Each duration that a text states, by its length. */
function durationsIn(text: string): Map<string, string> {
  const found = [COUNTED, SINGLE].flatMap((pattern) => [...fold(text).matchAll(pattern)]);
  return new Map(
    found.map(([written, count = "", unit = ""]) => {
      const [size, base] = (UNITS.get(unit) ?? "").split(" ");
      return [`${(COUNTS.get(count) ?? Number(count || 1)) * Number(size)} ${base}`, written];
    }),
  );
}

const SORT = "(?:column|field|table|view)s?";
const CODE = new RegExp(String.raw`\x60([^\x60]+)\x60|${CODE_WORD}`, "gu");
const CALLED = new RegExp(
  String.raw`\b(?:the|a|an|its) ["']?(${WORD})["']? ${SORT}\b|\b${SORT} (?:["']([^"']+)["']|(?:named|called) (${WORD}))`,
  "giu",
);
/** As in "the source table" and "a numeric column". */
const GENERIC = new Set(
  `source underlying upstream downstream base raw input output result resulting same other single separate whole entire full main first second left right
  key primary foreign time timestamp date text string numeric number integer boolean flag decimal id identifier unique entity feature label target
  derived computed calculated joined filtered grouped grouping filter join lookup fact dimension snapshot history temporary hash large small smaller larger
  sql database data stored virtual required needed relevant selected corresponding original`.split(/\s+/),
);

/** The names and windows that a text states without grounds, as it wrote them. */
export function groundlessClaims(text: string, { names, windows }: Grounds): string[] {
  const words = new Set(names.flatMap(wordsOf));
  const parts = new Set([...words].flatMap((word) => word.split("_")));
  const quoted = [...text.matchAll(CODE)].map(([, span, word]) => span ?? word ?? "");
  const called = [...text.matchAll(CALLED)].map(([, before, ...after]) => before ?? after.find(Boolean) ?? "");
  // "The customer column" is fair for customer_id, and "the order table" for orders.
  const isFair = (word: string): boolean =>
    words.has(word) || GENERIC.has(word) || [word, `${word}s`, word.replace(/s$/, "")].some((form) => parts.has(form));
  const lengths = new Set(windows.flatMap((window) => [...durationsIn(window).keys()]));
  // The name spend_30d states no window of its own.
  const prose = text.replaceAll(CODE, (span) =>
    wordsOf(span).every((word) => words.has(word)) && span.includes("_") ? " " : span,
  );
  return [
    ...new Set([
      ...quoted.filter((span) => !wordsOf(span).every((word) => words.has(word))),
      ...called.filter((name) => !wordsOf(name).every(isFair)),
      ...[...durationsIn(prose)].flatMap(([length, written]) => (lengths.has(length) ? [] : [written])),
    ]),
  ];
}
