import { memoized } from "../../../../kernel/collections.ts";
import { AlmanacError } from "../../../../kernel/errors.ts";
import { doubleQuoted } from "../../../../kernel/text.ts";
import { isAggregate } from "../../../sql/outline.ts";
import {
  aliasOf,
  everyPhrase,
  isPhrase,
  lastNameOf,
  namesOf,
  type Phrase,
  partOf,
  phrasesOf,
  says,
  spanOf,
  spell,
  tokensOf,
} from "../../../sql/phrases/phrase.ts";
import { fit } from "./fit.ts";
import { FUNCTION_DATABASES } from "./names.ts";
import { type Reading, readSelect } from "./read.ts";

export interface StandardText {
  readonly text: string;
  /** Whether it means the same. If not, it still reads the same columns of the same tables. */
  readonly exact: boolean;
}

const WITH_ZERO = new Map(Object.entries({ zeroifnull: "coalesce", nullifzero: "nullif" }));
const TRUNC_UNITS = new Map<string, string>(
  Object.entries({ day: "dd", week: "iw", month: "mm mon month", quarter: "q", year: "y yyyy year" }).flatMap(
    ([unit, formats]) => formats.split(" ").map((format) => [`'${format}'`, unit] as const),
  ),
);
const PLAIN_TYPES = /^(?!period|interval|long|year|month|day|hour|minute|second)/;
const PERIOD_OPERATORS = /^(contains|meets|precedes|succeeds|equals|p_intersect|ldiff|rdiff|p_normalize)$/;
const ODD_WORDS = /^(until_changed|until_closed|source|using|reset|unique|new|returns|uescape|asc|desc)$/;

/** The query without the forms that `@polyglot-sql/sdk` refuses or misreads. It is only for reading, and never runs. */
export function toStandard(reading: Reading): StandardText {
  const looksAhead = [...reading.definitions].some(([use, definition]) => spanOf(use)[0] < spanOf(definition)[0]);
  let exact = true;
  const roughly = (text: string): string => {
    exact = false;
    return text;
  };
  const all = (phrases: readonly Phrase[], separator = ""): string => phrases.map(write).join(separator);
  const valuesIn = (phrase: Phrase): Phrase[] =>
    phrasesOf(phrase).flatMap((part) => {
      if (part.kind === "window") return valuesIn(part);
      return ["path", "alias", "names", "type", "attribute"].includes(part.kind) ? [] : [part];
    });
  const reads = (phrase: Phrase): string => roughly(` coalesce(${all(valuesIn(phrase), ",") || "null"})`);
  const isOdd = (phrase: Phrase): boolean => tokensOf(phrase).some(({ key }) => ODD_WORDS.test(key));

  function converted(phrase: Phrase): string {
    const [value, ...zone] = valuesIn(phrase).map(write);
    const type = partOf(phrase, "type");
    const attributes = phrasesOf(phrase, "attribute");
    const format = attributes.filter((one) => tokensOf(one)[0]?.key === "format");
    const changesValue = attributes.some((one) => !["format", "title", "named", "set"].some((key) => says(one, key)));
    const isPlain = type && PLAIN_TYPES.test(tokensOf(type)[0]?.key ?? "");
    if (zone.length > 0 || changesValue || says(phrase, "at") || (!isPlain && (type || format.length > 0))) {
      return reads(phrase);
    }
    const cast = says(phrase, "trycast") ? "try_cast" : "cast";
    return type ? ` ${cast}(${value} as ${spell(type)} ${all(format)})` : ` ${value}`;
  }

  function select(phrase: Phrase): string {
    const expansions = phrasesOf(phrase, "expand").map(
      (expand) =>
        `, unnest(${all(valuesIn(expand).slice(0, 1))}) as expanded (${doubleQuoted(aliasOf(expand) ?? "period")})`,
    );
    const head = phrase.parts.filter(
      (part) => !isPhrase(part) || ["distinct", "top", "item", "from"].includes(part.kind),
    );
    const filters = (key: string): Phrase[] => phrasesOf(phrase, "filter").filter((filter) => says(filter, key));
    const clauses = [...filters("where"), ...phrasesOf(phrase, "groups"), ...filters("having"), ...filters("qualify")];
    if (partOf(phrase, "sample", "expand")) exact = false;
    const top = partOf(phrase, "top");
    const limit = tokensOf(top).length === 2 ? ` limit ${tokensOf(top)[1]?.text}` : "";
    const list = head.slice(1).map((part) => (limit && part === top ? "" : spell(part, respell)));
    return ` select ${list.join("")}${expansions.join("")} ${all([...clauses, ...phrasesOf(phrase, "order")], " ")}${limit}`;
  }

  function called(call: Phrase): string | undefined {
    const [name, window] = [lastNameOf(call), partOf(call, "window")];
    const standard = WITH_ZERO.get(name);
    if (standard) return ` ${standard}(${all(valuesIn(call))}, 0)`;
    if (name === "add_months") return shiftedByMonths(valuesIn(call).map(write));
    if (name === "trunc") return truncatedTime(valuesIn(call).map(write));
    if (!says(window, "order") || says(window, "rows") || says(window, "range")) return undefined;
    // Without ROWS, an ordered aggregate covers its whole partition, where the standard's stops at the current row.
    const end = /^(first|last)_value$/.test(name) ? "current row" : isAggregate(name) && "unbounded following";
    const text = call.parts.map((part) => spell(part, respell)).join("");
    return end ? `${text.slice(0, -1)} rows between unbounded preceding and ${end})` : text;
  }

  /** A phrase may be written out, found wanting and written again, which would double the work at each level. */
  const respell = memoized(standardOf);

  function standardOf(phrase: Phrase): string | undefined {
    const keys = tokensOf(phrase).map(({ key }) => key);
    switch (phrase.kind) {
      case "select":
        return select(phrase);
      case "alias":
        return aliasesWithoutAs.has(phrase) ? ` as ${spell(phrase)}` : undefined;
      case "temporal":
        return roughly(" ");
      case "distinct":
        return says(phrase, "normalize") ? roughly(" distinct") : undefined;
      case "item": {
        const name = nameGivenTo(phrase);
        const [value] = phrasesOf(phrase);
        return value && `${write(value)}${name === undefined ? "" : ` as ${doubleQuoted(name)}`}`;
      }
      case "cast":
      case "conversion":
        return converted(phrase);
      case "keyword":
        if (keys[0] === "null") return undefined;
        if (keys[0] === "date" || keys[0] === "time") return ` current_${keys[0]}`;
        return keys[0]?.startsWith("current_") ? undefined : roughly(" null");
      case "literal": {
        const isCoded = tokensOf(phrase).some(({ text }) => /^(period$|_|\w&?')|'x\w*$/i.test(text));
        const isSized = says(phrase, "(") || tokensOf(phrase).filter(({ kind }) => kind === "string").length > 1;
        return isCoded || isSized ? roughly(" null") : undefined;
      }
      case "path": {
        const [database = "", name] = namesOf(phrase);
        return name !== undefined && calls.has(phrase) && FUNCTION_DATABASES.test(database) ? ` ${name}` : undefined;
      }
      case "operation":
        return keys.some((key) => PERIOD_OPERATORS.test(key)) ? reads(phrase) : undefined;
      case "call": {
        const isSorted = says(phrase, "order") && !says(phrase, "using");
        return (isOdd(phrase) && !isSorted) || says(partOf(phrase, "window"), "reset") ? reads(phrase) : called(phrase);
      }
      case "other":
      case "parentheses":
        return isOdd(phrase) ? reads(phrase) : undefined;
      case "input":
        return ` (select * from ${all(phrasesOf(phrase, "table", "derived"))})`;
      case "operator":
        return roughly(` ${calledIn(phrase)}(${all(phrasesOf(phrase, "input", "nested"), ",")})${aliasIn(phrase)}`);
      case "function":
        return roughly(` ${calledIn(phrase)}(${all(valuesIn(phrase), ",")})${aliasIn(phrase)}`);
      default:
        return undefined;
    }
  }

  function write(phrase: Phrase): string {
    return spell(phrase, respell);
  }

  const { root } = looksAhead ? fit(reading, "alone") : reading;
  const calls = new Set(everyPhrase(root, "call").flatMap((call) => phrasesOf(call, "path")));
  const pivotAliases = everyPhrase(root, "pivot").flatMap((pivot) => phrasesOf(pivot, "alias"));
  const aliasesWithoutAs = new Set(pivotAliases.filter((alias) => !says(alias, "as")));
  return { text: write(root), exact };
}

/** `undefined` unless there is standard SQL that means just the same. */
export function exactStandard(text: string): string | undefined {
  try {
    const standard = toStandard(readSelect(text));
    return standard.exact ? standard.text : undefined;
  } catch (error) {
    if (error instanceof AlmanacError) return undefined;
    throw error;
  }
}

/** By AS, or by `(NAMED x)` at its end. */
export function nameGivenTo(item: Phrase): string | undefined {
  const named = (phrase: Phrase | undefined): string | undefined => {
    if (phrase?.kind === "operation") return named(phrasesOf(phrase).at(-1));
    if (phrase?.kind !== "conversion" && phrase?.kind !== "parentheses") return undefined;
    return namesOf(phrasesOf(phrase, "attribute").find((one) => says(one, "named")))[1] ?? named(partOf(phrase));
  };
  return aliasOf(item) ?? named(partOf(item));
}

/** As the standard spells it, so that a window of months is read as one. */
function shiftedByMonths([time, months = ""]: readonly string[]): string | undefined {
  const [, sign, count] = /^\s*([+-]?)\s*(\d+)\s*$/.exec(months) ?? [];
  return count && ` (${time} ${sign || "+"} interval '${count}' month)`;
}

/** TRUNC of a time gives a date. */
function truncatedTime([time, format = ""]: readonly string[]): string | undefined {
  const unit = TRUNC_UNITS.get(format.trim().toLowerCase());
  return unit && ` cast(date_trunc('${unit}', ${time}) as date)`;
}

const calledIn = (phrase: Phrase): string => namesOf(partOf(phrase, "path")).at(-1) ?? "";

/** With the columns of RETURNS, unless it lists its own. */
function aliasIn(phrase: Phrase): string {
  const alias = partOf(phrase, "alias");
  const returned = partOf(alias, "names") ? [] : phrasesOf(phrase, "names").map((name) => spell(name));
  return alias ? ` ${spell(alias)}${returned.length > 0 ? `(${returned.join(",")})` : ""}` : "";
}
