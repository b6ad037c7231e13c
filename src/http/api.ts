import { AlmanacError, toAlmanacError } from "../kernel/errors.ts";
import type { InvokeOptions } from "../kernel/operation.ts";
import type { Caller } from "../mcp/http.ts";
import type { Admission, Attempt } from "./admission.ts";
import type { BodyAllowance } from "./allowance.ts";
import type { Authenticator } from "./auth.ts";
import { readJson } from "./body.ts";
import type { Calls, Watcher } from "./calls.ts";
import { streamEvents } from "./events.ts";
import { EVENTS_TYPE, type Exchange } from "./exchange.ts";
import { asksForFile, isUpload } from "./files/formats.ts";
import { exchangeFiles } from "./files/transfer.ts";
import { sendResult } from "./result.ts";

export const API_PATH = "/api/";

export interface ApiParts {
  readonly limits: Readonly<Record<"bodyLimit" | "uploadLimit", BodyAllowance>>;
  readonly cwd: string;
  readonly calls: Calls;
  readonly auth: Authenticator;
  readonly admission: Admission;
}

/** Calls one operation as the request's caller, for as long as the request lasts. */
export function invokerFor(
  exchange: Exchange,
  { caller, surface, operation }: Required<Attempt> & { readonly caller: Caller },
  { cwd, calls, auth }: ApiParts,
): (input: unknown, options?: InvokeOptions) => Promise<unknown> {
  const { access, user, credential } = caller;
  const watcher: Watcher = { surface, credential, address: exchange.address, onWrite: () => (exchange.writes = true) };
  return (input, options) =>
    calls
      .invoke(operation, input, { access, user, cwd, signal: exchange.signal, ...options }, watcher)
      .catch((error: unknown) => {
        throw auth.explain(exchange, toAlmanacError(error), caller);
      });
}

/** Answers `POST /api/<operation>` with JSON, events or a file. */
export function apiRoute(parts: ApiParts): (exchange: Exchange) => Promise<void> {
  const { limits, calls, admission } = parts;
  return async (exchange) => {
    const name = exchange.path.slice(API_PATH.length);
    const known = calls.named(name);
    if (known) exchange.route = exchange.path;
    const mayWrite = known && known.effect !== "read";
    const caller = await admission.admit(exchange, mayWrite ? { surface: "api", operation: name } : undefined);
    const operation = calls.find(name);
    exchange.requireMethod("POST");

    const invoke = invokerFor(exchange, { caller, surface: "api", operation: name }, parts);
    const uploads = isUpload(exchange);
    if (new URLSearchParams(exchange.query).has("printSql")) {
      if (!/^\??printSql=true$/.test(exchange.query) || uploads) {
        throw new AlmanacError("INVALID_INPUT", "Send ?printSql=true by itself, with a JSON body. Nothing was run.");
      }
      return sendResult(exchange, await invoke(await readJson(exchange, limits.bodyLimit), { printSql: true }));
    }
    if (exchange.query !== "" && !uploads) {
      // Ignoring it would answer ?asOf=... with today's values.
      throw new AlmanacError(
        "INVALID_INPUT",
        "Inputs go in the JSON body. Only an uploaded file, such as CSV or Parquet, takes a query string.",
      );
    }
    if (uploads || asksForFile(exchange)) return exchangeFiles(exchange, { operation, invoke, ...limits });
    const input = await readJson(exchange, limits.bodyLimit);
    if (exchange.accepts(EVENTS_TYPE)) return streamEvents(exchange, (options) => invoke(input, options));
    return sendResult(exchange, await invoke(input));
  };
}
