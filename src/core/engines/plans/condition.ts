import { uniqueBy } from "../../../kernel/collections.ts";

export interface ColumnName {
  readonly table?: string | undefined;
  readonly name: string;
}

/** What is left of a condition without its values. */
export interface Condition {
  readonly columns: readonly ColumnName[];
  /** Those that it reads through a function, such as their year or their day, where a range of times would do. */
  readonly truncated: readonly ColumnName[];
  /** Whether it needs two values that are no constants to be equal, so that rows could be matched by a key. */
  readonly keyed: boolean;
}

const NAME = String.raw`(?:"[^"]{1,256}"|[\p{L}_#$][\p{L}\p{N}_#$]*)`;
/** A text that never closes takes all the rest. */
const TOKEN = new RegExp(String.raw`'[^']*'?|\d[\w.]*|${NAME}(?:\.${NAME}){0,3}|::|[<>=!^]+|[()]`, "gu");
const NAMES = new RegExp(NAME, "gu");
const KEYWORD =
  /^(and|or|not|is|in|null|true|false|as|from|distinct|like|between|case|when|then|else|end|any|all|date|time|timestamp|interval|with|without|zone|year|month|day|optional|subquery|subplan|initplan|hashed)$/;
const TRUNCATES = /^(year|date|date_?trunc)$/;
/** These do so only when they are asked for the year, or for a text that begins with it. */
const MAY_TRUNCATE = /^(extract|date_?part|strftime|to_char)$/;
const YEAR_FIRST = /^(year$|'(year'|%y|yyyy))/;

/** A pair of parentheses that is open. */
interface Group {
  readonly called: string;
  /** How many columns came before it. */
  readonly start: number;
  truncates: boolean;
  keyed: boolean;
  hasOr: boolean;
}

const groupOf = (called: string, start: number): Group => ({
  called,
  start,
  truncates: TRUNCATES.test(called),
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
  const truncated: (ColumnName | undefined)[] = [];
  const outer: Group[] = [];
  let group = groupOf("", 0);
  for (const [at, token] of tokens.entries()) {
    const castsToDate = key(at + 1) === "::" && key(at + 2) === "date";
    if (token === "(") {
      outer.push(group);
      group = groupOf(key(at - 1), columns.length);
    } else if (token === ")") {
      const closed = group;
      if (closed.truncates || castsToDate) truncated.push(columns[closed.start]);
      group = outer.pop() ?? group;
      group.keyed ||= closed.keyed && !closed.hasOr;
    } else if (key(at) === "or") group.hasOr = true;
    else if (token === "=") group.keyed ||= !isConstant(at - 1) && !isConstant(at + 1);
    else if (key(at) === "distinct") group.keyed ||= key(at - 1) === "not";
    else if (key(at - 1) === "as") group.truncates ||= key(at) === "date";
    else if (MAY_TRUNCATE.test(group.called) && YEAR_FIRST.test(key(at))) group.truncates = true;
    else if (/^["\p{L}_]/u.test(token) && !KEYWORD.test(token.toLowerCase()) && key(at - 1) !== "::") {
      // Teradata prints a cast as a type in parentheses after its value.
      const isCast = key(at + 1) === "(" && key(at + 2) === "date" && key(at + 3) === ")";
      if (key(at + 1) === "(" && !isCast) continue;
      const [name = "", table] = namesIn(token).toReversed();
      columns.push({ table, name });
      if (castsToDate || isCast) truncated.push(columns.at(-1));
    }
  }
  return { columns: distinct(columns), truncated: distinct(truncated), keyed: group.keyed && !group.hasOr };
}

function distinct(columns: readonly (ColumnName | undefined)[]): ColumnName[] {
  const found = columns.filter((column) => column !== undefined);
  return uniqueBy(found, ({ table, name }) => `${table}.${name}`);
}
