import { fold } from "../../kernel/text.ts";
import { stemOf } from "../../vector/words.ts";
import { isPronoun, isTimeUnit, tokensOf } from "./tokens.ts";

/**
 * A word of a question or an example, as the router sees it. A `cue` tells what is asked. The others tell what it is
 * asked of: the name of a `part` (a feature or column) or of a `whole`, a `topic` word, or a `strange` one, which
 * neither the examples nor the catalog have.
 */
export interface Piece {
  readonly text: string;
  readonly role: "cue" | "part" | "whole" | "topic" | "strange";
}

const SLOT = "<>";

export const cueOf = (text: string): string => stemOf(fold(text).replace(/is(e|ed|es|ing)$/, "iz$1"));

export const isName = ({ role }: Piece): boolean => role === "part" || role === "whole";

/** Where an example leaves the role open, its number picks one, so that the router learns nothing from it. */
export function piecesOf(example: string, number: number): Piece[] {
  return example.split(/\{([^}]*)\}/).flatMap((part, at): Piece[] => {
    const words = (role: Piece["role"]): Piece[] =>
      tokensOf(part).map(({ text, isFiller }) => ({ text, role: isFiller ? "cue" : role }));
    if (at % 2 === 0) return words("cue");
    if (part === "name") return [{ text: part, role: number % 2 === 0 ? "part" : "whole" }];
    if (part === "feature" || part === "table") return [{ text: part, role: part === "table" ? "whole" : "part" }];
    return words(number % 3 === 0 ? "strange" : "topic");
  });
}

/** What is embedded. Names are masked, since `late_fees` says nothing about lateness. */
export function maskedText(pieces: readonly Piece[]): string {
  return pieces.map((piece) => (isName(piece) ? "X" : fold(piece.text))).join(" ");
}

export function withTopicAsName(pieces: readonly Piece[]): Piece[] {
  return pieces.flatMap((piece, at) => {
    if (piece.role !== "topic") return piece;
    return pieces[at - 1]?.role === "topic" ? [] : { ...piece, role: "part" };
  });
}

/** Words, pairs of words, and the side of the subject that a word is on: "what feeds X" is not "what does X feed". */
export function wordFeaturesOf(pieces: readonly Piece[]): string[] {
  const hasName = pieces.some(isName);
  const wordOf = (piece: Piece, at: number): string[] => {
    const { text, role } = piece;
    // "Customer 42" asks for a value, and "30 days" does not.
    if (!isName(piece) && /^\d+$/.test(text) && !isTimeUnit(pieces[at + 1]?.text)) return ["numeral"];
    if (role === "cue") return isPronoun(text, at === pieces.length - 1) ? [SLOT] : [cueOf(text)];
    // Beside a name, other words are mostly talk.
    return hasName && !isName(piece) ? [] : [SLOT];
  };
  const words = pieces
    .flatMap(wordOf)
    .filter((word) => !["the", "a", "an"].includes(word))
    .filter((word, at, all) => word !== SLOT || all[at - 1] !== SLOT);
  const named = pieces.filter(({ role }) => role !== "cue").map(({ role }) => `<${role}>`);
  const subject = words.indexOf(SLOT);
  const sides = subject < 0 ? ["<nothing>"] : words.map((word, at) => `${word} ${at < subject ? "<" : ">"}`);
  const pairs = [...words, "$"].map((word, at) => `${words[at - 1] ?? "^"} ${word}`);
  return [...new Set(["<any>", ...words, ...named, ...sides, ...pairs])];
}
