import { AlmanacError } from "../../kernel/errors.ts";

/** What every engine says of user SQL that it will not run. */
export function notAllowed(why: string): AlmanacError {
  return new AlmanacError("SQL_NOT_ALLOWED", `${why} Nothing was run.`);
}

export function notOneSelect(advice = ""): AlmanacError {
  return notAllowed(`Only one SELECT statement is allowed here.${advice}`);
}

export function writesInWith(): AlmanacError {
  return notAllowed("The SQL writes inside a WITH clause. Only reading is allowed here.");
}

export function reachesEngineState(what: string): AlmanacError {
  return notAllowed(`${what} is not allowed, because it reaches the engine's own state. Remove it.`);
}

/** @param routine - Such as `macro grand()`. */
export function hidesTable(routine: string): AlmanacError {
  return notAllowed(`The ${routine} reads a table, where no time filter can reach. Write that read in the query.`);
}

export function emptySql(): AlmanacError {
  return new AlmanacError("INVALID_SQL", "The SQL is empty. Write a SELECT statement.");
}

export function tooDeep(): AlmanacError {
  return new AlmanacError("LIMIT_EXCEEDED", "The SQL is nested too deeply. Split its longest expression with WITH.");
}

export function refuseNul(text: string): void {
  if (text.includes("\0")) throw new AlmanacError("INVALID_SQL", "The SQL holds a NUL character. Remove it.");
}

/** @param offset - Where in the text the parser stopped, if it says. */
export function syntaxError(text: string, message: string, offset: number | undefined): AlmanacError {
  const place = offset === undefined ? "it and try again." : placeOf(text, offset);
  return new AlmanacError("INVALID_SQL", `The SQL does not parse: ${message}. Correct ${place}`);
}

function placeOf(text: string, offset: number): string {
  const before = text.slice(0, offset).split("\n");
  const line = text.split("\n")[before.length - 1] ?? "";
  const column = before.at(-1)?.length ?? 0;
  return `line ${before.length}, column ${column + 1}: ${line.slice(Math.max(0, column - 60), column + 60).trim()}`;
}

/** SQL can nest deeper than a recursive walk can follow. */
export function withinStack<T>(walk: () => T): T {
  try {
    return walk();
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    throw tooDeep();
  }
}
