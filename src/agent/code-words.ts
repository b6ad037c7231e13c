import { fold } from "../kernel/text.ts";

export const WORD = String.raw`[\p{L}_][\p{L}\p{N}_]*`;

/** A word that prose would not hold: with an underscore, an inner capital (but "eCommerce") or a qualifier. */
export const CODE_WORD = String.raw`(?<![\p{L}\p{N}_])((?:${WORD})?_[\p{L}\p{N}_]+|(?![ei]\p{Lu})\p{L}*\p{Ll}\p{Lu}\p{L}+|${WORD}\p{L}\.\p{L}${WORD})`;

export function wordsOf(text: string): string[] {
  return fold(text).match(new RegExp(WORD, "gu")) ?? [];
}
