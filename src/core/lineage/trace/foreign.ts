import { AlmanacError } from "../../../kernel/errors.ts";
import { loadPolyglot } from "../../../kernel/polyglot.ts";
import { didYouMean, fold } from "../../../kernel/text.ts";
import { type Statement, toStatement } from "./foreign-outline.ts";

const SYNONYMS: Readonly<Record<string, string>> = { postgres: "postgresql", mssql: "tsql", sqlserver: "tsql" };

/** One name for each dialect, whatever it is called. */
export function dialectNamed(written: string): string {
  const name = fold(written);
  return Object.hasOwn(SYNONYMS, name) ? (SYNONYMS[name] ?? name) : name;
}

/** Reads the SQL of another system. Its parser takes most of a second to load, so nothing else may need it. */
export async function readForeign(text: string, written: string): Promise<Statement> {
  const { parse, getDialects } = await loadPolyglot();
  const [dialect, known] = [dialectNamed(written), getDialects()];
  if (!known.includes(dialect)) {
    const hint = didYouMean(dialect, known) || ` The dialects are ${known.join(", ")}.`;
    throw new AlmanacError("INVALID_INPUT", `There is no dialect "${written}".${hint}`);
  }
  const { success, ast, error } = parse(text, dialect as Parameters<typeof parse>[1]);
  if (!success) {
    throw new AlmanacError(
      "INVALID_SQL",
      `The SQL cannot be read as ${written}, so its lineage is unknown: ${error}. Correct the SQL or the dialect.`,
    );
  }
  const statements: unknown[] = Array.isArray(ast) ? ast : [];
  const statement = statements.length === 1 ? toStatement(statements[0], dialect) : undefined;
  if (statement) return statement;
  throw new AlmanacError(
    "INVALID_SQL",
    "Lineage is traced for one SELECT, INSERT … SELECT, CREATE TABLE … AS or CREATE VIEW. That of this SQL is unknown.",
  );
}
