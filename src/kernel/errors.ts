/** Who can put a failure right. Surfaces turn it into an exit code or a status. */
export type ErrorKind = "input" | "missing" | "conflict" | "denied" | "unavailable" | "cancelled" | "internal";

/** Every code that Almanac fails with. Codes are stable; messages are not. */
export const errorCodes = {
  INVALID_INPUT: ["input", "An argument is missing, unknown or of the wrong form."],
  INVALID_SETTING: ["input", "A setting is unknown or has a value that it cannot take."],
  INVALID_TIME: ["input", "A time or a duration cannot be read."],
  AMBIGUOUS_DATE: ["input", "A date can be read day first or month first."],
  AMBIGUOUS_NUMBER: ["input", "A number can be read with a decimal point or a decimal comma."],
  AMBIGUOUS_NAME: ["input", "A name fits more than one thing."],
  LIMIT_EXCEEDED: ["input", "The input is past a stated limit."],
  INVALID_SQL: ["input", "SQL does not parse or compile."],
  QUERY_FAILED: ["input", "SQL compiled, but failed on the data."],
  UNKNOWN_COLUMN: ["input", "A column is not in the table, file or result."],
  COLUMN_CLASH: ["input", "Two columns would have the same name."],
  INVALID_FILE: ["input", "A file cannot be read as a table."],
  INVALID_VALUE: ["input", "A value does not fit the type of its column."],
  INVALID_DEFINITION: ["input", "A definition cannot work as written."],
  INVALID_SKILL: ["input", "A SKILL.md file breaks the Agent Skills specification."],
  NULL_TIME: ["input", "A row of a source has no time."],
  NULL_KEY: ["input", "A run or a merge has a row with a NULL key."],
  DUPLICATE_KEY: ["input", "A run or a merge has different rows for one key."],
  TIME_LEAK: ["input", "The SQL of a process could see past its instant."],
  NOT_TEMPORAL: ["input", "A backfill was asked of a process that gives the same result at every instant."],
  NOT_SUPPORTED: ["input", "The store's engine has no such thing."],
  UNKNOWN_OPERATION: ["missing", "No operation has that name."],
  STORE_NOT_FOUND: ["missing", "There is no store at that place."],
  FILE_NOT_FOUND: ["missing", "No file fits that path or pattern."],
  NOT_FOUND: ["missing", "Nothing in the store has that name."],
  ALREADY_EXISTS: ["conflict", "The name is taken."],
  IN_USE: ["conflict", "Something else depends on it."],
  DEPENDENCY_CYCLE: ["conflict", "Definitions depend on each other in a circle."],
  KEYS_CHANGED: ["conflict", "The keys of a process cannot change."],
  UPSTREAM_NOT_RUN: ["conflict", "A process reads another that has no run at or before the instant."],
  UPSTREAM_FAILED: ["conflict", "A process reads another whose last attempt for that instant failed."],
  UPSTREAM_RUNNING: ["conflict", "A process reads another that a job is still computing."],
  RULES_CHANGED: ["conflict", "How a process's runs combine cannot change while it has runs."],
  VERSION_CHANGED: ["conflict", "A process has another version than the one that a rewrite was made for."],
  REWRITE_REFUSED: ["conflict", "A rewrite differs from its original, is slower, or could not be judged."],
  EMPTY_RUN: ["conflict", "A run returned nothing where the one before had rows."],
  MIXED_VERSIONS: ["conflict", "A training set would mix two definitions of a feature."],
  SPINE_CHANGED: ["conflict", "The spine that a receipt names has other rows now, and no copy of it was found."],
  NOT_REPRODUCED: ["conflict", "A receipt's rows cannot be built again from this store."],
  NOT_MIGRATABLE: ["conflict", "A migration has conflicts to settle, or things that the target cannot hold."],
  CHECKSUM_MISMATCH: ["conflict", "Rows that were migrated did not arrive as they left."],
  PREFLIGHT_FAILED: ["conflict", "A check that comes before a deployment failed."],
  ALREADY_STARTED: ["conflict", "The call is a retry of one whose job is running, or has an outcome to collect."],
  JOB_STATE: ["conflict", "The job is not in a state that allows this."],
  UNKNOWN_LAYOUT: ["conflict", "A tdfs4ds store has tables or rows that cannot be read as a history."],
  FORMAT_TOO_NEW: ["conflict", "The store was written by a newer Almanac."],
  ACCESS_DENIED: ["denied", "The access level is too low."],
  UNAUTHENTICATED: ["denied", "The request has no bearer token that the server accepts."],
  SIGN_IN_NEEDED: ["denied", "There is no sign-in for that host, or it was denied or has ended."],
  ORIGIN_DENIED: ["denied", "The request names a host, or comes from a web page, that the server does not allow."],
  PATH_DENIED: ["denied", "The path is outside the allowed folders, or must not be overwritten."],
  SECRET_FOUND: ["denied", "A file of a deployment package would hold a secret."],
  SQL_NOT_ALLOWED: ["denied", "SQL tries to write, or to reach files, the network or the catalog."],
  STORE_BUSY: ["unavailable", "Another program holds the store."],
  STORE_UNREACHABLE: ["unavailable", "The store's server cannot be reached, or the connection to it was lost."],
  OUTCOME_UNKNOWN: ["unavailable", "The connection was lost during a commit, which landed whole or not at all."],
  MODEL_UNAVAILABLE: ["unavailable", "No model is set, or its endpoint failed."],
  MODEL_OUTPUT: ["unavailable", "A model answered, but not in the form that was asked for."],
  INDEX_UNAVAILABLE: ["unavailable", "The server that keeps the vectors of search failed."],
  SERVER_UNAVAILABLE: ["unavailable", "An outside MCP server failed."],
  ORIGIN_UNAVAILABLE: ["unavailable", "The database or API that an ingestion job reads cannot be reached, or failed."],
  ORIGIN_RESPONSE: ["input", "An API refused a request, or answered in a form that its definition does not fit."],
  PLATFORM_FAILED: ["unavailable", "AgentOps cannot be reached, refused a request, or could not start the agent."],
  ISSUER_UNAVAILABLE: ["unavailable", "The issuer of tokens cannot be reached, or failed."],
  ADDRESS_UNAVAILABLE: ["unavailable", "The server cannot listen on that address and port."],
  OVERLOADED: ["unavailable", "The server has as many jobs, or large bodies, as it takes at once."],
  RATE_LIMITED: ["unavailable", "The caller sent more requests in a second than the server allows."],
  STORE_CLOSED: ["unavailable", "The store was used after close()."],
  IO_ERROR: ["unavailable", "A file could not be read or written."],
  OUT_OF_MEMORY: ["unavailable", "The engine ran out of memory."],
  TIMEOUT: ["unavailable", "A query or a request ran past its time limit."],
  CANCELLED: ["cancelled", "The work was stopped on request."],
  INTERNAL: ["internal", "A fault in Almanac."],
} as const satisfies Record<string, readonly [ErrorKind, string]>;

export type ErrorCode = keyof typeof errorCodes;
export type ErrorDetails = Readonly<Record<string, unknown>>;

/** A failure whose message names the cause, the state that is left and the next step. */
export class AlmanacError extends Error {
  override readonly name = "AlmanacError";
  readonly code: ErrorCode;
  readonly details: ErrorDetails;

  constructor(code: ErrorCode, message: string, details: ErrorDetails = {}, cause?: unknown) {
    super(message, cause === undefined ? undefined : { cause });
    this.code = code;
    this.details = details;
  }

  get kind(): ErrorKind {
    return errorCodes[this.code][0];
  }

  toJSON(): { code: ErrorCode; message: string; details: ErrorDetails } {
    return { code: this.code, message: this.message, details: this.details };
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Gives any thrown value a code. */
export function toAlmanacError(error: unknown): AlmanacError {
  if (error instanceof AlmanacError) return error;
  const message = messageOf(error);
  if (error instanceof Error && "syscall" in error) {
    return new AlmanacError("IO_ERROR", `${message}. Check the path, its permissions and the free space.`, {}, error);
  }
  if (error instanceof RangeError && /^(Maximum call stack size|Invalid string length)/.test(message)) {
    const cause = "The input is nested too deeply, or it or its result is too long, to be worked through";
    return new AlmanacError("LIMIT_EXCEEDED", `${cause}. Split it into smaller parts.`, {}, error);
  }
  return new AlmanacError("INTERNAL", `Unexpected failure: ${message}. Please report it as a bug.`, {}, error);
}

export function hasCode(error: unknown, ...codes: ErrorCode[]): error is AlmanacError {
  return error instanceof AlmanacError && codes.includes(error.code);
}

/** Gives the failure's message where the trouble lies with what was asked for, and not with reaching it. */
export async function orProblem<T>(work: () => Promise<T>): Promise<T | string> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof AlmanacError) || ["cancelled", "unavailable", "internal"].includes(error.kind)) throw error;
    return error.message;
  }
}

export function throwIfCancelled(signal: AbortSignal | undefined): void {
  if (!signal?.aborted) return;
  throw signal.reason instanceof AlmanacError
    ? signal.reason
    : new AlmanacError("CANCELLED", "Cancelled. Finished steps are kept; repeat the call to do the rest.");
}

/** For a value that the code's own logic guarantees. */
export function required<T>(value: T | null | undefined, what: string): T {
  if (value === undefined || value === null) throw new Error(`${what} is missing`);
  return value;
}
