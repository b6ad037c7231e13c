import type { Span } from "../../engines/engine.ts";
import { type Phrase, spanOf, type Token } from "./phrase.ts";

/** Other text for a span of the original. An empty span inserts. */
export interface Edit {
  readonly span: Span;
  readonly text: string;
}

export type Place = Phrase | Token | Span;

function spanAt(place: Place): Span {
  return "kind" in place ? spanOf(place) : place;
}

export const replace = (place: Place, text: string): Edit => ({ span: spanAt(place), text });
export const insertBefore = (place: Place, text: string): Edit => replace([spanAt(place)[0], spanAt(place)[0]], text);
export const insertAfter = (place: Place, text: string): Edit => replace([spanAt(place)[1], spanAt(place)[1]], text);

export function isWithin(inner: Place, outer: Place): boolean {
  return spanAt(inner)[0] >= spanAt(outer)[0] && spanAt(inner)[1] <= spanAt(outer)[1];
}

/** Removes it with the white space in front, unless that ends a comment. */
export function remove(text: string, place: Place): Edit {
  const [start, end] = spanAt(place);
  const kept = text.slice(0, start).trimEnd();
  const endsComment = kept.slice(kept.lastIndexOf("\n") + 1).includes("--") && !/^[ \t]*[\r\n]/.test(text.slice(end));
  if (endsComment) return replace([start, end], "");
  const wouldTouch = /[\w"']$/.test(kept) && /^[\w"']/.test(text.slice(end));
  return replace([kept.length, end], wouldTouch ? " " : "");
}

/** Removes members of a list, each with one separator. At least one must stay. */
export function removeFromList(text: string, list: readonly Phrase[], gone: readonly Phrase[]): Edit[] {
  const firstKept = list.findIndex((member) => !gone.includes(member));
  const leading = firstKept > 0 ? [replace([spanOf(list[0])[0], spanOf(list[firstKept])[0]], "")] : [];
  const later = list.flatMap((member, index) => {
    if (index < firstKept || !gone.includes(member)) return [];
    const [from, to] = [spanOf(list[index - 1])[1], spanOf(member)[1]];
    // A comment between the two speaks of the one that stays.
    const comments = text.slice(from, spanOf(member)[0]).match(/[ \t]*(--[^\n]*\n|\/\*.*\*\/)/gs) ?? [];
    return replace([from, to], comments.join(""));
  });
  return [...leading, ...later];
}

/** The user's own text for a place, comments included, with those of `edits` that lie in it. */
export function textOf(text: string, place: Place, edits: readonly Edit[] = []): string {
  const [start, end] = spanAt(place);
  const inside = edits.filter(({ span }) => isWithin(span, place));
  let [written, next] = ["", start];
  for (const { span, text: other } of inside.toSorted((a, b) => a.span[0] - b.span[0] || a.span[1] - b.span[1])) {
    if (span[0] < next) throw new Error(`Two edits overlap at character ${span[0]}.`);
    written += text.slice(next, span[0]) + other;
    next = span[1];
  }
  return written + text.slice(next, end);
}

/** Edits must not overlap. Insertions at one place keep their order. */
export function applyEdits(text: string, edits: readonly Edit[]): string {
  return textOf(text, [0, text.length], edits);
}
