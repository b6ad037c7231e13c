import { fold } from "../kernel/text.ts";

export const WORD = String.raw`[\p{L}_][\p{L}\p{N}_]*`;

/** A word that prose would not hold: with an underscore, an inner capital or a qualifier. */
export const CODE_WORD = String.raw`(?<![\p{L}\p{N}_])((?:${WORD})?_[\p{L}\p{N}_]+|\p{L}*\p{Ll}\p{Lu}\p{L}+|${WORD}\p{L}\.\p{L}${WORD})`;

export function wordsOf(text: string): string[] {
  return fold(text).match(new RegExp(WORD, "gu")) ?? [];
}
