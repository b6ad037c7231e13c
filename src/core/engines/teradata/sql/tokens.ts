import type { Token } from "../../../sql/phrases/phrase.ts";
import { type Patterns, splitTokens } from "../../../sql/phrases/tokens.ts";
import { notAllowed, refuseNul, syntaxError } from "../../refusals.ts";

const WORD = String.raw`[\p{L}\p{M}\p{N}_$#]`;
/** Comments do not nest. A backslash is an ordinary character in a string. */
const PATTERNS: Patterns = [
  ["space", /[ \t\r\n\f]+/y],
  ["comment", /--[^\r\n]*|\/\*.*?\*\//sy],
  ["string", new RegExp(`(?:u&|[ng])?'[^']*(?:''[^']*)*'(?!')(?:x(?:[bc][fv]?|i[1248]?)?(?!${WORD}))?`, "iuy")],
  ["quoted", /"(?:[^"]|"")[^"]*(?:""[^"]*)*"(?!"|xn\b)/iy],
  ["number", /(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?/iy],
  ["parameter", new RegExp(String.raw`\$${WORD}+`, "uy")],
  ["word", new RegExp(String.raw`(?!u&)[\p{L}_#]${WORD}*`, "iuy")],
  ["symbol", /\*\*|\|\||<>|<=|>=|\^=|!=|\/(?!\*)|[-+*=<>(),.;[\]]/y],
];

/** Splits SQL as Teradata does, lazily. Any character with a meaning that is not known here is refused, unless `lenient`. */
export function* tokensIn(text: string, { lenient = false } = {}): Generator<Token> {
  refuseNul(text);
  yield* splitTokens(text, PATTERNS, (start) => (lenient ? ["symbol", text.charAt(start)] : refuse(text, start)));
}

function refuse(text: string, start: number): never {
  const [character = ""] = text.slice(start, start + 2);
  if (character === "{") {
    throw notAllowed("The driver takes {…} for a command of its own, which may read or write files. Remove it.");
  }
  if (character === "@") throw notAllowed("@ reads from another server, where no time filter can reach. Remove it.");
  throw syntaxError(text, faultAt(character, text.slice(start, start + 2)), start);
}

function faultAt(character: string, pair: string): string {
  if (pair === "::") return "Teradata has no :: (write cast(x as type))";
  if (character === "?" || character === ":") return "the only parameters are $at and $previous";
  if (character === "%") return "Teradata has no % (write MOD)";
  if (character === "'") return "a string is not closed";
  if (character === "/") return "a comment is not closed";
  if (character === '"' || /^u&/i.test(pair)) return "a quoted name is empty, not closed, or written in codes";
  return `the character ${JSON.stringify(character)} has no meaning here`;
}
