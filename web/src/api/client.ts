import { EventSourceParserStream } from "eventsource-parser/stream";
import type { ErrorCode } from "../../../src/kernel/errors.ts";
import { savedToken } from "./token.ts";
import type { Input, OperationName, Output, Progress, TextPiece } from "./types.ts";

/** Where the server is, with any prefix of a proxy. */
export const root = new URL(document.baseURI);

interface Failure {
  readonly code: ErrorCode | "UNREACHABLE";
  readonly message: string;
  readonly details?: Readonly<Record<string, unknown>>;
}

export class ApiError extends Error {
  readonly code: Failure["code"];
  readonly details: NonNullable<Failure["details"]>;

  constructor({ code, message, details = {} }: Failure) {
    super(message);
    this.code = code;
    this.details = details;
  }
}

export function hasCode(error: unknown, code: Failure["code"]): error is ApiError {
  return error instanceof ApiError && error.code === code;
}

function unreachable(what: string): ApiError {
  return new ApiError({ code: "UNREACHABLE", message: `${what} Check that it is still running, and try again.` });
}

/** Posts to a path of the server. @throws {ApiError} Unless it succeeds or is aborted. */
export async function request(path: string, init: RequestInit): Promise<Response> {
  const headers = new Headers(init.headers);
  const token = savedToken.get();
  if (token !== null) headers.set("authorization", `Bearer ${token}`);
  const response = await fetch(new URL(path, root), { method: "POST", ...init, headers }).catch((error: unknown) => {
    throw init.signal?.aborted ? error : unreachable("The server does not answer.");
  });
  if (response.ok) return response;
  // A proxy's own error page is not JSON.
  const body = (await response.json().catch(() => undefined)) as { error?: Failure } | undefined;
  throw body?.error?.code ? new ApiError(body.error) : unreachable(`The server answered ${response.status}.`);
}

function send(name: OperationName, input: unknown, accept: string, signal?: AbortSignal): Promise<Response> {
  const headers = { "content-type": "application/json", accept };
  return request(`api/${name}`, { headers, body: JSON.stringify(input), signal });
}

export async function call<Name extends OperationName>(
  name: Name,
  input: Input<Name>,
  { signal }: { readonly signal?: AbortSignal } = {},
): Promise<Output<Name>> {
  return (await send(name, input, "application/json", signal)).json() as Promise<Output<Name>>;
}

export interface Listeners {
  readonly signal?: AbortSignal;
  readonly onJob?: (id: string) => void;
  readonly onProgress?: (progress: Progress) => void;
  readonly onText?: (piece: TextPiece) => void;
}

/** A call that tells of its progress as it goes. */
export async function stream<Name extends OperationName>(
  name: Name,
  input: Input<Name>,
  { signal, onJob, onProgress, onText }: Listeners = {},
): Promise<Output<Name>> {
  const { body } = await send(name, input, "text/event-stream", signal);
  const events = body?.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream()).getReader();
  for (;;) {
    const next = await events?.read().catch(() => signal?.throwIfAborted());
    if (!next || next.done) throw unreachable("The server stopped answering before the end.");
    const { event } = next.value;
    const data: unknown = JSON.parse(next.value.data);
    if (event === "result") return data as Output<Name>;
    if (event === "error") throw new ApiError((data as { error: Failure }).error);
    if (event === "job") onJob?.((data as { id: string }).id);
    if (event === "progress") onProgress?.(data as Progress);
    if (event === "text") onText?.(data as TextPiece);
  }
}
