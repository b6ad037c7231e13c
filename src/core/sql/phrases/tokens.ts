import { emptySql, notOneSelect } from "../../engines/refusals.ts";
import type { Token } from "./phrase.ts";

type Sort = Token["kind"] | "space" | "comment";
type Match = readonly [Sort, string];
/** Sticky patterns, or functions that give the text which they match. The first to match wins. */
export type Patterns = readonly (readonly [Sort, RegExp | ((text: string, start: number) => string | undefined)])[];

/** Splits SQL lazily. `otherwise` is asked where no pattern matches. */
export function* splitTokens(text: string, patterns: Patterns, otherwise: (start: number) => Match): Generator<Token> {
  let before = "";
  for (let start = 0; start < text.length; ) {
    const [kind, found] = matchAt(text, start, patterns) ?? otherwise(start);
    if (kind === "space" || kind === "comment") before += blank(found);
    else {
      const key = kind === "word" || kind === "symbol" ? found.toLowerCase() : "";
      yield { kind, text: found, key, start, before };
      before = "";
    }
    start += found.length;
  }
}

/** @param refused - The words that begin a statement which is no query. */
export function oneStatement(all: Iterable<Token>, refused: RegExp): Token[] {
  const tokens: Token[] = [];
  for (const token of all) {
    if (tokens.length === 0 && refused.test(token.key)) throw notOneSelect();
    if (tokens.at(-1)?.key === ";" && token.key !== ";") throw notOneSelect();
    tokens.push(token);
  }
  if (tokens.every(({ key }) => key === ";")) throw emptySql();
  return tokens;
}

/** White space of the same length, on the same lines. */
export function blank(text: string): string {
  return text.replaceAll(/[^\t\r\n]/g, " ");
}

function matchAt(text: string, start: number, patterns: Patterns): Match | undefined {
  for (const [kind, pattern] of patterns) {
    if (pattern instanceof RegExp) pattern.lastIndex = start;
    const found = pattern instanceof RegExp ? pattern.exec(text)?.[0] : pattern(text, start);
    if (found) return [kind, found];
  }
  return undefined;
}
