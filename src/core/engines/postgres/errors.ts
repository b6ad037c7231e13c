import pg from "pg";
import { AlmanacError, type ErrorCode, toAlmanacError } from "../../../kernel/errors.ts";

const DROP_DEPENDENTS = "Drop what depends on it, try again, then create that anew.";

/** By SQLSTATE and message; the first that fits wins. */
const CODES: readonly (readonly [RegExp, ErrorCode, nextStep?: string])[] = [
  [/^42703/, "UNKNOWN_COLUMN"],
  [
    /^25006|^42501 .*(for function|for sequence|COPY)|^0A000 WITH clause containing a data-modifying/,
    "SQL_NOT_ALLOWED",
  ],
  [/^42501 .*row-level security/, "ACCESS_DENIED", "Connect as the role that the policy is for, not as a superuser."],
  [/^42501/, "ACCESS_DENIED", "Grant that right to the store's role, or connect as another."],
  [/^2BP01|^0A000 cannot alter type of a column used by|^42P16 cannot .* view/, "IN_USE", DROP_DEPENDENTS],
  [/^55P03/, "STORE_BUSY", "Another program holds a table. Wait for it, or raise the lockTimeout setting."],
  [/^40/, "STORE_BUSY", "This step was rolled back. Try again."],
  [/^57014 .*timeout/, "TIMEOUT", "Narrow the query, or raise the server's statement_timeout."],
  [/^42|^3F000|^0A000/, "INVALID_SQL"],
  [/^54001/, "LIMIT_EXCEEDED", "The SQL is nested too deeply. Split its longest expression with WITH."],
  [/^54/, "LIMIT_EXCEEDED", "That is a limit of PostgreSQL. Use fewer or shorter columns."],
  [/^22021/, "INVALID_VALUE", "PostgreSQL's text cannot hold a NUL character. Remove it."],
  [/^53200/, "OUT_OF_MEMORY", "Give the server more memory, or lower its work_mem."],
  [/^53|^58/, "IO_ERROR", "Check the server's disks and limits."],
  [/^XX/, "INTERNAL"],
];

/** Whether the server ended the connection with this error. */
export function isFatal(error: unknown): boolean {
  return error instanceof pg.DatabaseError && /^(57P0|08(?!P01)|25P0[34])/.test(error.code ?? "");
}

/** Codes the failure of a statement. Its position is dropped: that is in our rewrite, not in what the user wrote. */
export function engineError(error: unknown): AlmanacError {
  if (!(error instanceof pg.DatabaseError)) return toAlmanacError(error);
  const [, code = "QUERY_FAILED", nextStep] =
    CODES.find(([pattern]) => pattern.test(`${error.code} ${error.message}`)) ?? [];
  const detail = code === "IN_USE" ? error.detail?.replaceAll("\n", "; ") : undefined;
  const sentences = [error.message, detail, nextStep ?? adviceOf(error.hint)].flatMap((text) => text ?? []);
  return new AlmanacError(code, sentences.map(asSentence).join(" "), {}, error);
}

function adviceOf(hint: string | undefined): string | undefined {
  const [, column] = /^Perhaps you meant to reference the column "[^.]*\.(.*?)"/.exec(hint ?? "") ?? [];
  if (column === undefined) return hint;
  return `Did you mean "${column}"?${/[A-Z]/.test(column) ? " A name with capitals needs its double quotes." : ""}`;
}

function asSentence(text: string): string {
  return text
    .slice(0, 1500)
    .replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase())
    .replace(/(?<![.?])$/, ".");
}

/** Keeps no cause: the driver's own errors can carry what it connected with. */
export function connectFailure(error: unknown, location: string): AlmanacError {
  if (error instanceof AlmanacError) return error;
  const [state, why] = [error instanceof pg.DatabaseError ? (error.code ?? "") : "", reasonOf(error)];
  if (state === "3D000") {
    return new AlmanacError(
      "STORE_NOT_FOUND",
      `There is no Almanac store at ${location}: ${why}. Check the name, or make the database with createdb, then the store with: almanac init`,
      { location },
    );
  }
  if (/^(28|42501)/.test(state) || why.startsWith("SASL")) {
    return new AlmanacError(
      "ACCESS_DENIED",
      `The server refused the connection to ${location}: ${why}. Check the user, and the password in the URL or in PGPASSWORD.`,
    );
  }
  return new AlmanacError(
    "STORE_UNREACHABLE",
    `Could not connect to ${location}: ${why}. Check that the server is up and that the URL is right, then try again.`,
  );
}

/** Failing on each of a host's addresses gives an error with a code and no message. */
export function reasonOf(error: unknown): string {
  return error instanceof Error ? error.message || String((error as NodeJS.ErrnoException).code) : String(error);
}
