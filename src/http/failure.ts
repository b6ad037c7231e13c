import type { OutgoingHttpHeaders } from "node:http";
import { AlmanacError, type ErrorCode, type ErrorKind } from "../kernel/errors.ts";

const statusByKind: Readonly<Record<ErrorKind, number>> = {
  input: 400,
  denied: 403,
  missing: 404,
  conflict: 409,
  // Not 503, which clients repeat by themselves: that would restart what someone has just stopped.
  cancelled: 409,
  internal: 500,
  unavailable: 503,
};

const statusByCode: Readonly<Partial<Record<ErrorCode, number>>> = {
  UNAUTHENTICATED: 401,
  LIMIT_EXCEEDED: 413,
  OVERLOADED: 429,
  RATE_LIMITED: 429,
  TIMEOUT: 504,
};

interface HttpFacts {
  readonly status?: number;
  readonly headers?: OutgoingHttpHeaders;
  readonly details?: AlmanacError["details"];
}

/** A failure for which HTTP has a status of its own, or headers. */
export class HttpError extends AlmanacError {
  readonly http: HttpFacts;

  constructor(code: ErrorCode, message: string, http: HttpFacts) {
    super(code, message, http.details);
    this.http = http;
  }
}

export function headersOf(error: AlmanacError): OutgoingHttpHeaders | undefined {
  if (statusOf(error) === 429) return { "retry-after": "1" };
  return error instanceof HttpError ? error.http.headers : undefined;
}

export function statusOf(error: AlmanacError): number {
  const own = error instanceof HttpError ? error.http.status : undefined;
  return own ?? statusByCode[error.code] ?? statusByKind[error.kind];
}

export function shuttingDown(): AlmanacError {
  return new AlmanacError("STORE_CLOSED", "The server is stopping. Finished steps are kept; repeat the request later.");
}
