import { fold } from "../../../kernel/text.ts";
import type { Span } from "../../engines/engine.ts";

/** A tree that holds every token of a query, and so its exact places. */
export interface Token {
  readonly kind: "word" | "quoted" | "string" | "number" | "parameter" | "symbol";
  readonly text: string;
  /** A word or a symbol in lower case; empty for the rest, so that no literal passes for a keyword. */
  readonly key: string;
  readonly start: number;
  /** The white space in front of it, with comments blanked. */
  readonly before: string;
}

export type Kind =
  /** `[with] [temporal] (select | values | set | nested) [order] [top]` */
  | "query"
  /** A query in parentheses. */
  | "nested"
  | "set"
  | "with"
  /** `[RECURSIVE] alias AS nested` */
  | "definition"
  | "select"
  /** DISTINCT, or whatever else compares whole rows. */
  | "distinct"
  /** TOP, or LIMIT with its OFFSET. */
  | "top"
  | "values"
  /** The WINDOW clause. */
  | "windows"
  /** `expression [alias]` */
  | "item"
  | "from"
  /** WHERE, HAVING or QUALIFY, and the WHERE in a call's FILTER. */
  | "filter"
  | "groups"
  | "order"
  | "sample"
  | "expand"
  | "temporal"
  | "join"
  /** `path [temporal] [alias]` */
  | "table"
  /** `nested [temporal] [alias]` */
  | "derived"
  | "pivot"
  /** A function in FROM that is given values. */
  | "function"
  /** A function in FROM that is given tables, each as an `input`. */
  | "operator"
  | "input"
  /** `[AS] name [names]` */
  | "alias"
  | "names"
  | "path"
  | "column"
  | "star"
  | "literal"
  | "parameter"
  /** A bare word that stands for a value, such as CURRENT_DATE. */
  | "keyword"
  /** `path (arguments) [FILTER (filter)] [window]` */
  | "call"
  | "method"
  /** `names expression`. Its parameters look like columns in the expression. */
  | "lambda"
  | "window"
  /** Operands with the operators of one rank between them. */
  | "operation"
  | "parentheses"
  | "cast"
  /** A cast that follows its value. */
  | "conversion"
  | "type"
  | "attribute"
  /** Any other expression. */
  | "other";

export interface Phrase {
  readonly kind: Kind;
  readonly parts: readonly (Phrase | Token)[];
}

export const isPhrase = (part: Phrase | Token): part is Phrase => "parts" in part;

export function phrasesOf({ parts }: Phrase, ...kinds: Kind[]): Phrase[] {
  return parts.filter(isPhrase).filter(({ kind }) => kinds.length === 0 || kinds.includes(kind));
}

export function partOf(phrase: Phrase | undefined, ...kinds: Kind[]): Phrase | undefined {
  return phrase && phrasesOf(phrase, ...kinds)[0];
}

/** Its own tokens, without those of the phrases in it. */
export function tokensOf(phrase: Phrase | undefined): Token[] {
  return phrase?.parts.filter((part): part is Token => !isPhrase(part)) ?? [];
}

export function says(phrase: Phrase | undefined, key: string): boolean {
  return tokensOf(phrase).some((token) => token.key === key);
}

/** The phrase and all below it, outermost first. */
export function everyPhrase(root: Phrase, ...kinds: Kind[]): Phrase[] {
  const found = [root];
  for (const phrase of found) for (const inner of phrasesOf(phrase)) found.push(inner);
  return found.filter(({ kind }) => kinds.length === 0 || kinds.includes(kind));
}

export function nameIn({ kind, text }: Token): string {
  return kind === "quoted" ? text.slice(1, -1).replaceAll('""', '"') : text;
}

/** The names in a path, a column, a star's qualifier or a list. */
export function namesOf(phrase: Phrase | undefined): string[] {
  return tokensOf(phrase).flatMap((token) => (token.kind === "symbol" ? [] : nameIn(token)));
}

export function aliasOf(phrase: Phrase): string | undefined {
  return namesOf(partOf(phrase, "alias")).at(-1);
}

/** The last name in the path of a call or a table, in lower case. */
export function lastNameOf(phrase: Phrase): string {
  return fold(namesOf(partOf(phrase, "path")).at(-1) ?? "");
}

export function spanOf(part: Phrase | Token | undefined): Span {
  if (!part) return [0, 0];
  return isPhrase(part) ? [edge(part, 0), edge(part, -1)] : [part.start, part.start + part.text.length];
}

function edge(part: Phrase | Token | undefined, side: 0 | -1): number {
  return part && isPhrase(part) ? edge(part.parts.at(side), side) : spanOf(part)[-side as 0 | 1];
}

/** The text as written, but for the phrases that `respell` gives other text for. */
export function spell(part: Phrase | Token, respell?: (phrase: Phrase) => string | undefined): string {
  if (!isPhrase(part)) return part.before + part.text;
  return respell?.(part) ?? part.parts.map((inner) => spell(inner, respell)).join("");
}

/** The positions of result columns that are expressions without a name. The first branch of a set operation decides. */
export function unnamedIn(query: Phrase, nameOf: (item: Phrase) => string | undefined = aliasOf): number[] {
  const inner = partOf(query, "select", "set", "nested", "query");
  if (query.kind !== "select") return inner ? unnamedIn(inner, nameOf) : [];
  return phrasesOf(query, "item").flatMap((item, position) =>
    nameOf(item) !== undefined || partOf(item, "column", "star") ? [] : [position],
  );
}
