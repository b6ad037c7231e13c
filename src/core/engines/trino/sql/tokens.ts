import type { Token } from "../../../sql/phrases/phrase.ts";
import { type Patterns, splitTokens } from "../../../sql/phrases/tokens.ts";
import { refuseNul, syntaxError } from "../../refusals.ts";

/** Comments do not nest. A backslash is an ordinary character in a string. Bare names are ASCII. */
const PATTERNS: Patterns = [
  ["space", /[ \t\r\n]+/y],
  ["comment", /--[^\r\n]*|\/\*.*?\*\//sy],
  ["string", /x'[^']*'|(?:u&)?'[^']*(?:''[^']*)*'(?!')/iy],
  ["quoted", /"(?:[^"]|"")[^"]*(?:""[^"]*)*"(?!")/y],
  ["number", /(?:0[xob][\da-f_]+|(?:\d[\d_]*(?:\.[\d_]*)?|\.\d[\d_]*)(?:e[+-]?\d+)?)(?![\w.])/iy],
  ["parameter", /\$\w+/y],
  ["word", /[a-z_]\w*/iy],
  ["symbol", /->|=>|\|\||<>|<=|>=|!=|\/(?!\*)|:(?!:)|[-+*%=<>(),.;[\]{}|^$?]/y],
];

/** Splits SQL as Trino does, lazily. Any character that it gives no meaning is refused. */
export function* tokensIn(text: string): Generator<Token> {
  refuseNul(text);
  yield* splitTokens(text, PATTERNS, (start) => {
    const [character = ""] = text.slice(start, start + 2);
    throw syntaxError(text, faultAt(character), start);
  });
}

function faultAt(character: string): string {
  if (character === ":") return "write cast(x as type) in place of ::";
  if (character === "'") return "a string is not closed";
  if (character === "/") return "a comment is not closed";
  if (character === '"') return "a quoted name is empty or not closed";
  if (/[`\p{L}\p{N}]/u.test(character)) return "on Trino this name needs double quotes";
  return `the character ${JSON.stringify(character)} has no meaning here`;
}
