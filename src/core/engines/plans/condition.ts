import { uniqueBy } from "../../../kernel/collections.ts";

interface ColumnName {
  readonly table?: string | undefined;
  readonly name: string;
}

/** What a function keeps of a column: a time's year or day, its distance from another time, or a text's start. */
export type Truncation = "period" | "distance" | "prefix";
type Truncated = ColumnName & { readonly to: Truncation };

/** What is left of a condition without its values. */
export interface Condition {
  readonly columns: readonly ColumnName[];
  /** Those that it reads through a function, where a range of the bare column would do. */
  readonly truncated: readonly Truncated[];
  /** Whether it needs two values that are no constants to be equal, so that rows could be matched by a key. */
  readonly keyed: boolean;
}

const NAME = String.raw`(?:"[^"]{1,256}"|[\p{L}_#$][\p{L}\p{N}_#$]*)`;
/** A text that never closes takes all the rest. */
const TOKEN = new RegExp(String.raw`'[^']*'?|\d[\w.]*|${NAME}(?:\.${NAME}){0,3}|::|[<>=!^]+|[()]`, "gu");
const NAMES = new RegExp(NAME, "gu");
const KEYWORD =
  /^(and|or|not|is|in|null|true|false|as|from|distinct|like|between|case|when|then|else|end|any|all|date|time|timestamp|interval|with|without|zone|year|month|day|optional|for|subquery|subplan|initplan|hashed)$/;
const TRUNCATES: ReadonlyMap<string, Truncation> = new Map([
  ...["year", "date", "date_trunc", "datetrunc"].map((name) => [name, "period"] as const),
  ...["date_diff", "datediff", "age"].map((name) => [name, "distance"] as const),
  ["left", "prefix"],
]);
/** These give a text's start when their first number is 1. */
const CUTS = /^substr(ing)?$/;
/** An equality that is only a value inside one of these, or is negated, matches no rows by a key. */
const HIDES_KEY = /^(not|coalesce|if|ifnull|nullif)$/;
/** These do so only when they are asked for the year, or for a text that begins with it. */
const MAY_TRUNCATE = /^(extract|date_?part|strftime|to_char)$/;
const YEAR_FIRST = /^(year$|'(year'|%y|yyyy))/;

/** A pair of parentheses that is open. */
interface Group {
  readonly called: string;
  /** How many columns came before it. */
  readonly start: number;
  truncates: Truncation | undefined;
  hasNumber: boolean;
  keyed: boolean;
  hasOr: boolean;
}

const groupOf = (called: string, start: number): Group => ({
  called,
  start,
  truncates: TRUNCATES.get(called),
  hasNumber: false,
  keyed: false,
  hasOr: false,
});

export function namesIn(path: string): string[] {
  return (path.match(NAMES) ?? []).map((name) => name.replaceAll('"', ""));
}

/** Reads a condition as any of the engines prints it, or as a user writes it. It takes any text. */
export function readCondition(text: string): Condition {
  const tokens = text.match(TOKEN) ?? [];
  const keys = tokens.map((token) => token.toLowerCase().replaceAll('"', ""));
  const key = (at: number): string => keys[at] ?? "";
  const isConstant = (at: number): boolean =>
    /^['\d]/.test(key(at)) || (KEYWORD.test(key(at)) && key(at + 1).startsWith("'"));
  const columns: ColumnName[] = [];
  const truncated: Truncated[] = [];
  const truncate = (column: ColumnName | undefined, to: Truncation | undefined): void => {
    if (column && to) truncated.push({ ...column, to });
  };
  let openCases = 0;
  const outer: Group[] = [];
  let group = groupOf("", 0);
  for (const [at, token] of tokens.entries()) {
    const castsToDate = key(at + 1) === "::" && key(at + 2) === "date";
    if (token === "(") {
      outer.push(group);
      group = groupOf(key(at - 1), columns.length);
    } else if (token === ")") {
      const closed = group;
      truncate(columns[closed.start], closed.truncates ?? (castsToDate ? "period" : undefined));
      group = outer.pop() ?? group;
      group.keyed ||= closed.keyed && !closed.hasOr && !HIDES_KEY.test(closed.called);
    } else if (/^case$/i.test(token)) openCases += 1;
    else if (/^end$/i.test(token)) openCases = Math.max(0, openCases - 1);
    else if (/^\d/.test(token)) {
      if (token === "1" && !group.hasNumber && CUTS.test(group.called)) group.truncates = "prefix";
      group.hasNumber = true;
    } else if (key(at) === "or") group.hasOr ||= openCases === 0;
    else if (token === "=") group.keyed ||= openCases === 0 && !isConstant(at - 1) && !isConstant(at + 1);
    else if (key(at) === "distinct") group.keyed ||= openCases === 0 && key(at - 1) === "not";
    else if (key(at - 1) === "as") group.truncates ??= key(at) === "date" ? "period" : undefined;
    else if (MAY_TRUNCATE.test(group.called) && YEAR_FIRST.test(key(at))) group.truncates = "period";
    else if (/^["\p{L}_]/u.test(token) && !KEYWORD.test(token.toLowerCase()) && key(at - 1) !== "::") {
      // Teradata prints a cast as a type in parentheses after its value.
      const isCast = key(at + 1) === "(" && key(at + 2) === "date" && key(at + 3) === ")";
      if (key(at + 1) === "(" && !isCast) continue;
      const [name = "", table] = namesIn(token).toReversed();
      columns.push({ table, name });
      if (castsToDate || isCast) truncate(columns.at(-1), "period");
    }
  }
  return { columns: distinct(columns), truncated: distinct(truncated), keyed: group.keyed && !group.hasOr };
}

function distinct<T extends ColumnName>(columns: readonly T[]): T[] {
  return uniqueBy(columns, ({ table, name }) => `${table}.${name}`);
}
