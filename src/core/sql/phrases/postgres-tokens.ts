import { syntaxError } from "../../engines/refusals.ts";
import type { Token } from "./phrase.ts";
import { type Patterns, splitTokens } from "./tokens.ts";

const PATTERNS: Patterns = [
  ["space", /\s+/y],
  ["comment", /--[^\r\n]*/y],
  ["comment", nestedComment],
  ["string", /e'(?:[^'\\]|\\.|'')*'|[bxn]?'[^']*(?:''[^']*)*'/isy],
  ["string", /(\$(?:[\p{L}_][\p{L}\p{N}_]*)?\$).*?\1/suy],
  ["quoted", /"(?:[^"]|"")+"/y],
  ["number", /(?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:e[+-]?\d+)?(?![\p{L}_])/iuy],
  ["parameter", /\$[\p{L}\p{N}_]+/uy],
  ["word", /(?!u&)[\p{L}_][\p{L}\p{M}\p{N}_$]*/iuy],
  ["symbol", /->>|#>>|!~\*|::|:=|=>|->|#>|@>|<@|&&|\*\*|\|\||<>|<=|>=|==|!=|!~|~\*|<<|>>|\/\/|\/(?!\*)/y],
  ["symbol", /[-+*%^&|~=<>(),.:;[\]{}]/y],
];

function nestedComment(text: string, start: number): string | undefined {
  if (!text.startsWith("/*", start)) return undefined;
  let depth = 0;
  for (const { 0: mark, index } of text.slice(start).matchAll(/\/\*|\*\//g)) {
    depth += mark === "/*" ? 1 : -1;
    if (depth === 0) return text.slice(start, start + index + 2);
  }
  return undefined;
}

/** Splits SQL as PostgreSQL and DuckDB do. */
export function postgresTokens(text: string): Token[] {
  const refuse = (start: number): never => {
    throw syntaxError(text, "this character is not known here", start);
  };
  return [...splitTokens(text, PATTERNS, refuse)];
}

/** For text that an engine has already accepted: a character that is not known here is a symbol. */
export function lenientTokens(text: string): Token[] {
  return [...splitTokens(text, PATTERNS, (start) => ["symbol", text.charAt(start)])];
}
