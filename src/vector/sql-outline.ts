import { fold } from "../kernel/text.ts";

/** A comment, a string, a quoted name, a word, or any other character. */
const TOKEN = /--[^\n]*|\/\*[\s\S]*?\*\/|'(?:[^']|'')*'|"(?:[^"]|"")*"|\$?[\p{L}\p{N}_]+|\S/gu;

/** Words that say how a query is built, and nothing of what it is about. */
const SYNTAX: ReadonlySet<string> = new Set(
  `$at all and as asc between by case cast coalesce cross desc distinct else end false filter from full group having in
  inner interval is join left like limit not null nullif on or order outer over partition qualify right select then true
  union using when where with`.split(/\s+/),
);

interface Token {
  readonly text: string;
  readonly start: number;
}

interface NamedItem {
  /** The SQL before `as name`. */
  readonly expression: string;
  readonly terms: readonly string[];
}

export interface SqlOutline {
  /** By folded alias, the select items that have it, at any depth. */
  readonly items: ReadonlyMap<string, readonly NamedItem[]>;
  /** The names, strings and comments outside those items: tables, joins and filters. */
  readonly rest: readonly string[];
}

const unquote = (text: string): string => (text.startsWith('"') ? text.slice(1, -1).replaceAll('""', '"') : text);
const isComment = ({ text }: Token): boolean => text.startsWith("--") || text.startsWith("/*");

function termsOf(tokens: readonly Token[]): string[] {
  return tokens.filter(({ text }) => /[\p{L}\p{N}]/u.test(text) && !SYNTAX.has(fold(text))).map((t) => unquote(t.text));
}

/** Which words of a query belong to which of its columns. It reads tokens, not grammar, so any dialect will do. */
export function outlineOf(sql: string): SqlOutline {
  const all = [...sql.matchAll(TOKEN)].map((match): Token => ({ text: match[0], start: match.index }));
  const tokens = all.filter((token) => !isComment(token));
  const items = new Map<string, NamedItem[]>();
  const inItems = new Set<Token>();
  // For each open bracket, where its current select item starts; nothing outside a select list.
  const starts: (number | undefined)[] = [undefined];

  const endItem = (end: number, next: number | undefined): void => {
    const start = starts.pop();
    starts.push(start === undefined ? undefined : next);
    const item = start === undefined ? [] : tokens.slice(start, end);
    const [first, as, alias] = [item[0], item.at(-2), item.at(-1)];
    if (!first || !alias || !as || fold(as.text) !== "as") return;
    const name = fold(unquote(alias.text));
    const named = { expression: sql.slice(first.start, as.start).trim(), terms: termsOf(item.slice(0, -2)) };
    items.set(name, [...(items.get(name) ?? []), named]);
    for (const token of item) inItems.add(token);
  };

  for (const [at, { text }] of tokens.entries()) {
    const [word, previous] = [fold(text), fold(tokens[at - 1]?.text ?? "")];
    if (word === "select" || (word === "distinct" && previous === "select")) starts.splice(-1, 1, at + 1);
    else if (word === ",") endItem(at, at + 1);
    else if (word === "union" || word === ";" || (word === "from" && previous !== "distinct")) endItem(at, undefined);
    else if (/^[([{]$/.test(word)) starts.push(undefined);
    else if (/^[)\]}]$/.test(word)) {
      endItem(at, undefined);
      starts.pop();
    }
  }
  endItem(tokens.length, undefined);
  return { items, rest: termsOf(all.filter((token) => !inItems.has(token))) };
}

/** The terms that compute a column, through the aliases that they name in turn. */
export function termsBehind({ items }: SqlOutline, column: string): string[] {
  const found = new Set([column]);
  for (const term of found) {
    for (const item of items.get(fold(term)) ?? []) for (const inner of item.terms) found.add(inner);
  }
  return [...found].slice(1);
}
