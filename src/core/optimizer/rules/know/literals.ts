import { type Phrase, partOf, tokensOf } from "../../../sql/phrases/phrase.ts";
import { bare, wordsOf } from "../../../sql/phrases/terms.ts";

/** The value of a whole number that is written out. */
export function integerIn(phrase: Phrase | undefined): number | undefined {
  const value = phrase && bare(phrase);
  if (value?.kind === "other" && wordsOf(value) === "-") {
    const positive = integerIn(partOf(value));
    return positive === undefined ? undefined : -positive;
  }
  const text = value?.kind === "literal" ? (tokensOf(value)[0]?.text ?? "") : "";
  return /^\d{1,9}$/.test(text) ? Number(text) : undefined;
}

/** The value of a plain string that is written out. */
export function stringIn(phrase: Phrase | undefined): string | undefined {
  const [token, ...more] = phrase && bare(phrase).kind === "literal" ? tokensOf(bare(phrase)) : [];
  return more.length === 0 ? /^'(.*)'$/s.exec(token?.text ?? "")?.[1]?.replaceAll("''", "'") : undefined;
}
