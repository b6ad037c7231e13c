import { fold } from "../../../kernel/text.ts";
import { isAggregate } from "../outline.ts";
import {
  isPhrase,
  type Kind,
  lastNameOf,
  nameIn,
  namesOf,
  type Phrase,
  partOf,
  phrasesOf,
  tokensOf,
} from "./phrase.ts";

/** Its own words and symbols, such as `is not null`. */
export function wordsOf(phrase: Phrase | undefined): string {
  return tokensOf(phrase)
    .map(({ key }) => key)
    .join(" ");
}

/** Without the parentheses around it. */
export function bare(phrase: Phrase): Phrase {
  const [inner, ...others] = phrasesOf(phrase);
  return phrase.kind === "parentheses" && inner && others.length === 0 ? bare(inner) : phrase;
}

/** What AND or OR joins, through any parentheses. Each keeps its own. */
export function operandsOf(phrase: Phrase | undefined, operator: "and" | "or"): Phrase[] {
  if (!phrase) return [];
  const inner = bare(phrase);
  const joins = inner.kind === "operation" && tokensOf(inner)[0]?.key === operator;
  return joins ? phrasesOf(inner).flatMap((operand) => operandsOf(operand, operator)) : [phrase];
}

/** Of a condition, or of the clause that holds one. */
export function conjunctsOf(phrase: Phrase | undefined): Phrase[] {
  return operandsOf(phrase?.kind === "filter" ? partOf(phrase) : phrase, "and");
}

export type Comparator = "=" | "<>" | "<" | "<=" | ">" | ">=";
export interface Comparison {
  readonly left: Phrase;
  readonly operator: Comparator;
  readonly right: Phrase;
}

export const MIRRORED: Record<Comparator, Comparator> = {
  "=": "=",
  "<>": "<>",
  "<": ">",
  "<=": ">=",
  ">": "<",
  ">=": "<=",
};
const SPELLINGS = new Map(Object.entries({ "==": "=", "!=": "<>", "^=": "<>" }));
const isComparator = (words: string): words is Comparator => Object.hasOwn(MIRRORED, words);

/** A plain comparison as written and then mirrored, its sides `bare`. None for anything else. */
export function comparisonsIn(phrase: Phrase): Comparison[] {
  const inner = bare(phrase);
  const operator = SPELLINGS.get(wordsOf(inner)) ?? wordsOf(inner);
  const [left, right] = phrasesOf(inner).map(bare);
  if (inner.kind !== "operation" || !left || !right || !isComparator(operator)) return [];
  return [
    { left, operator, right },
    { left: right, operator: MIRRORED[operator], right: left },
  ];
}

/** The phrase and all below it, in the order of the text, but for what its subqueries hold. */
export function ownPhrases(phrase: Phrase | undefined, ...kinds: Kind[]): Phrase[] {
  if (!phrase) return [];
  const below = phrase.kind === "nested" ? [] : phrasesOf(phrase).flatMap((inner) => ownPhrases(inner, ...kinds));
  return kinds.length === 0 || kinds.includes(phrase.kind) ? [phrase, ...below] : below;
}

/** The query of a subquery that stands as a value. */
export function subqueryIn(phrase: Phrase | undefined): Phrase | undefined {
  return phrase?.kind === "other" && phrase.parts.length === 1 ? partOf(partOf(phrase, "nested")) : undefined;
}

/** Without the keys of an ORDER BY among them. */
export function argumentsOf(call: Phrase): Phrase[] {
  const end = call.parts.findIndex((part) => !isPhrase(part) && (part.key === ")" || part.key === "order"));
  return call.parts.slice(1, end).filter(isPhrase);
}

/** Those that make groups: not the ones with OVER, nor those of subqueries. */
export function aggregatesIn(phrase: Phrase | undefined): Phrase[] {
  return ownPhrases(phrase, "call").filter((call) => isAggregate(lastNameOf(call)) && !partOf(call, "window"));
}

/** The last name of a column, in lower case. */
export function columnName(column: Phrase): string {
  return fold(namesOf(column).at(-1) ?? "");
}

/** The same for two phrases that differ only in layout and case, or in what `respell` gives the same text for. */
export function fingerprint(phrase: Phrase, respell?: (phrase: Phrase) => string | undefined): string {
  const parts = phrase.parts.map((part) => {
    if (isPhrase(part)) return `(${fingerprint(bare(part), respell)})`;
    return part.kind === "string" ? part.text : fold(nameIn(part));
  });
  return respell?.(phrase) ?? parts.join(" ");
}
