import { fold } from "../../../kernel/text.ts";
import { nameIn, type Token } from "../../sql/phrases/phrase.ts";
import { lenientTokens } from "../../sql/phrases/postgres-tokens.ts";

/** What stands between brackets, or between CASE and END. */
export interface Group {
  readonly open: Token;
  readonly terms: Term[];
  close: Token;
}

/** Tokens, nested by their brackets. Unlike a grammar, this reads whatever an engine accepts. */
export type Term = Token | Group;

const CLOSERS: Readonly<Record<string, string>> = { "(": ")", "[": "]", "{": "}", case: "end" };

export function termsIn(text: string): Term[] {
  const top: Term[] = [];
  const open: Group[] = [];
  for (const token of lenientTokens(text)) {
    const inner = open.at(-1);
    if (inner && token.key === CLOSERS[inner.open.key]) {
      inner.close = token;
      open.pop();
    } else if (Object.hasOwn(CLOSERS, token.key)) {
      const group = { open: token, terms: [], close: token };
      (inner?.terms ?? top).push(group);
      open.push(group);
    } else (inner?.terms ?? top).push(token);
  }
  return top;
}

export const isGroup = (term: Term | undefined): term is Group => term !== undefined && "terms" in term;

/** Of a word or a symbol. A group goes by what opens it. */
export const keyOf = (term: Term | undefined): string => (isGroup(term) ? term.open.key : (term?.key ?? ""));

export const endOf = (term: Term): number => (isGroup(term) ? endOf(term.close) : term.start + term.text.length);

/** In lower case, if it is a word or a quoted name. */
export function nameOf(term: Term | undefined): string | undefined {
  return !isGroup(term) && (term?.kind === "word" || term?.kind === "quoted") ? fold(nameIn(term)) : undefined;
}

export function flatten(terms: readonly Term[]): Token[] {
  return terms.flatMap((term) => (isGroup(term) ? [term.open, ...flatten(term.terms), term.close] : [term]));
}

export function textOf(terms: readonly Term[]): string {
  return flatten(terms)
    .map(({ before, text }) => (before === "" ? text : ` ${text}`))
    .join("");
}

/** These terms, and those of every group in them. */
export function levelsOf(terms: readonly Term[]): (readonly Term[])[] {
  const levels = [terms];
  for (const level of levels) for (const term of level) if (isGroup(term)) levels.push(term.terms);
  return levels;
}

/** Where `order by` starts, or -1. */
export function orderIn(terms: readonly Term[]): number {
  return terms.findLastIndex((term, at) => keyOf(term) === "order" && keyOf(terms[at + 1]) === "by");
}
