import { AlmanacError, type ErrorCode } from "../../../../kernel/errors.ts";
import { bundleErrorOf, tlsFaultOf } from "../../../../kernel/tls.ts";
import type { Failure } from "./protocol.ts";

const FAILS_ON_DATA =
  "DIVISION_BY_ZERO|INVALID_CAST_ARGUMENT|INVALID_FUNCTION_ARGUMENT|NUMERIC_VALUE_OUT_OF_RANGE|SUBQUERY_MULTIPLE_ROWS|CONSTRAINT_VIOLATION|MERGE_TARGET_ROW_MULTIPLE_MATCHES|GENERIC_USER_ERROR";

/** By the failure's name, then its type; the first that fits wins. */
const CODES: readonly (readonly [RegExp, ErrorCode, nextStep?: string])[] = [
  [/^COLUMN_NOT_FOUND /, "UNKNOWN_COLUMN"],
  [/^READ_ONLY_VIOLATION /, "SQL_NOT_ALLOWED"],
  [/^PERMISSION_DENIED /, "ACCESS_DENIED", "Grant that right to the store's user, or connect as another."],
  [/^(USER_CANCELED|ADMINISTRATIVELY_\w+) /, "CANCELLED", "The query was stopped on the cluster. Try again."],
  [/^EXCEEDED_(TIME|CPU)_LIMIT /, "TIMEOUT", "Narrow the query, or raise the cluster's limit."],
  [/MEMORY\w* /, "OUT_OF_MEMORY", "Give the cluster more memory or workers, or turn on its spill-enabled."],
  [
    /^(QUERY_TEXT_TOO_LARGE|QUERY_HAS_TOO_MANY_STAGES|COMPILER_ERROR|TOO_MANY_ARGUMENTS|OPTIMIZER_TIMEOUT|EXCEEDED_\w+) /,
    "LIMIT_EXCEEDED",
    "That is a limit of the cluster. Ask for less at once, or have it raised.",
  ],
  [
    /^(TRANSACTION_CONFLICT|ICEBERG_COMMIT_ERROR|QUERY_QUEUE_FULL) /,
    "STORE_BUSY",
    "Other work on the cluster is in the way. Try again.",
  ],
  [
    /^(SERVER_(STARTING_UP|SHUTTING_DOWN)|NO_NODES_AVAILABLE|REMOTE_\w+|PAGE_TRANSPORT_\w+|TOO_MANY_REQUESTS_FAILED|ABANDONED_\w+) | INSUFFICIENT_RESOURCES$/,
    "STORE_UNREACHABLE",
    "Check the cluster's workers, then try again.",
  ],
  [new RegExp(`^(${FAILS_ON_DATA}) `), "QUERY_FAILED"],
  [/ USER_ERROR$/, "INVALID_SQL"],
  [/ EXTERNAL$/, "IO_ERROR", "Check the storage or database behind that catalog."],
];

/**
 * Codes the failure of a statement, with Trino's own name for it in `details.trino`. Its position is dropped: that is
 * in our rewrite, not in what the user wrote.
 */
export function engineError({ message, errorName, errorType }: Failure, query: string): AlmanacError {
  const [, code = "QUERY_FAILED", nextStep] =
    CODES.find(([pattern]) => pattern.test(`${errorName} ${errorType}`)) ?? [];
  const said = (message ?? errorName).replace(/^line \d+:\d+: /, "").slice(0, 1500);
  const text = [said.replace(/(?<![.?])$/, "."), ...(nextStep ? [nextStep] : [])].join(" ");
  return new AlmanacError(code, text, { trino: errorName, query });
}

/** Whether Trino failed a statement under one of these names, such as `TABLE_NOT_FOUND`. */
export function failedAs(error: unknown, ...names: string[]): error is AlmanacError {
  return error instanceof AlmanacError && names.some((name) => name === error.details.trino);
}

/** For an answer that is not the protocol's. Its body is left out, since a proxy's page may repeat our headers. */
export function refusal(status: number, location: string): AlmanacError {
  if (status === 401 || status === 403) {
    return new AlmanacError(
      "ACCESS_DENIED",
      `The cluster at ${location} refused the user (HTTP ${status}). Check the name, and ALMANAC_TRINO_PASSWORD or ALMANAC_TRINO_TOKEN. Trino takes either only over TLS.`,
    );
  }
  return unreachable(location, `it answered HTTP ${status}, and not as a Trino coordinator does`);
}

/** Keeps no cause: the errors of `fetch` can carry what it was sent. */
export function connectFailure(error: unknown, location: string): AlmanacError {
  const fault = tlsFaultOf(error);
  return bundleErrorOf(error) ?? unreachable(location, fault?.problem ?? reasonOf(error), fault?.fix);
}

function unreachable(
  location: string,
  why: string,
  fix = "Check that the cluster is up and that the URL is right, then try again.",
): AlmanacError {
  return new AlmanacError("STORE_UNREACHABLE", `Could not connect to ${location}: ${why}. ${fix}`);
}

export function reasonOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  return error.cause ? reasonOf(error.cause) : error.message || String((error as NodeJS.ErrnoException).code);
}
