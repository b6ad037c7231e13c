import { hasSqlDetails, loadModule, parseSync, type ScanToken, type SelectStmt, scanSync } from "libpg-query";
import type { ParsedQuery } from "../../engine.ts";
import { emptySql, notOneSelect, refuseNul, syntaxError, tooDeep } from "../../refusals.ts";
import { characterOffsets } from "../../syntax-tree.ts";
import { refuseLongName } from "../names.ts";
import { as } from "./syntax-tree.ts";

export interface Reading extends Pick<ParsedQuery, "text" | "parameters"> {
  readonly root: { readonly SelectStmt: SelectStmt };
  /** Without the comments. Their offsets, like the tree's, count bytes. */
  readonly tokens: readonly ScanToken[];
}

/** Reads one SELECT with PostgreSQL's own lexer and grammar. */
export async function readSelect(original: string): Promise<Reading> {
  refuseNul(original);
  if (original.trim() === "") throw emptySql();
  await loadModule();
  const tokens = explained(original, () => scanSync(original)).tokens.filter(
    (token) => !token.tokenName.endsWith("COMMENT"),
  );
  const offset = characterOffsets(original);
  const [masked, unterminated] = [Buffer.from(original), Buffer.from(original)];
  const parameters: ParsedQuery["parameters"][number][] = [];
  for (const [index, token] of tokens.entries()) {
    const next = tokens[index + 1];
    // `$at` is not PostgreSQL's, but a numbered parameter of the same length leaves every offset as it was.
    const named = token.text === "$" && next?.start === token.end && /^[\p{L}_]/u.test(next.text);
    const end = named ? next.end : token.end;
    if (named) masked.fill(" ", token.end, end).write("1", token.end);
    if (named || token.tokenName === "PARAM") {
      parameters.push({ name: named ? next.text : token.text.slice(1), span: [offset(token.start), offset(end)] });
    }
    // A semicolon would break the query inside parentheses.
    if (token.text === ";") unterminated.write(" ", token.start);
    if (token.tokenName === "IDENT") refuseLongName(token.text.replace(/^"(.*)"$/s, "$1").replaceAll('""', '"'));
  }
  const [first, second] = explained(original, () => parseSync(masked.toString())).stmts ?? [];
  if (!first) throw emptySql();
  const select = as("SelectStmt", first.stmt);
  if (!select || second) throw notOneSelect();
  return { text: unterminated.toString().trimEnd(), root: { SelectStmt: select }, tokens, parameters };
}

function explained<T>(text: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (!hasSqlDetails(error)) throw error;
    if (/^(stack depth limit exceeded|memory exhausted)/.test(error.message)) throw tooDeep();
    // The parser counts code points.
    const before = Array.from(text).slice(0, error.sqlDetails?.cursorPosition);
    throw syntaxError(text, error.message.slice(0, 200), before.join("").length);
  }
}
