import { setTimeout as sleep } from "node:timers/promises";
import { AlmanacError, messageOf, throwIfCancelled } from "../kernel/errors.ts";
import { millisecondsOf } from "../kernel/settings.ts";
import type { Settings } from "../kernel/settings-table.ts";
import { bundleErrorOf, type Fetch, fetchFor, tlsFaultOf } from "../kernel/tls.ts";

/** A model behind an OpenAI-compatible API. */
export interface Endpoint {
  readonly model: string;
  readonly url: string;
  readonly key: string | undefined;
}

const LONGEST_WAIT_SECONDS = 60;
const QUOTED_LENGTH = 300;

export function statusOf(error: unknown): number | undefined {
  const { status } = (error ?? {}) as { status?: unknown };
  return typeof status === "number" ? status : undefined;
}

/** Throws what no retry can mend. LangChain's own rule gives up on a 429 that names no wait. */
async function beforeRetry(error: unknown): Promise<void> {
  const status = statusOf(error);
  const { name, headers } = error as { name?: string; headers?: Partial<Headers> };
  const wait = Number(headers?.get?.("retry-after") ?? 0);
  const passing = status === undefined ? name !== "AbortError" : [408, 429].includes(status) || status >= 500;
  if (!passing || tlsFaultOf(error) || bundleErrorOf(error) || wait > LONGEST_WAIT_SECONDS) throw error;
  // The retry itself waits at least a second.
  if (wait > 1) await sleep((wait - 1) * 1000);
}

interface ClientOptions {
  model: string;
  apiKey: string;
  configuration: { baseURL: string; fetch: Fetch };
  timeout: number;
  maxRetries: number;
  maxConcurrency: number;
  onFailedAttempt: (error: unknown) => Promise<void>;
}

/** What LangChain's chat and embedding clients both take. */
export function clientOptions({ model, url, key }: Endpoint, settings: Settings): ClientOptions {
  return {
    model,
    // Left out, the client would send OPENAI_API_KEY to whatever server this is.
    apiKey: key ?? "none",
    configuration: { baseURL: url, fetch: fetchFor(settings) },
    timeout: millisecondsOf(settings.modelTimeout),
    maxRetries: settings.modelAttempts - 1,
    maxConcurrency: settings.modelConcurrency,
    onFailedAttempt: beforeRetry,
  };
}

function adviceFor(status: number | undefined, message: string): string {
  if (status === 401 || status === 403) return "Check its key.";
  if (status === 404) return "Check the model's name, and that the URL ends as the API's does, usually in /v1.";
  if (status === 429) return "Try again later, or lower modelConcurrency.";
  return /timed out/i.test(message) ? "Raise modelTimeout." : "Check that the server is up, and its URL.";
}

/** Words a client's failure. Servers quote keys back, so the key is struck out. */
export function endpointError(error: unknown, { model, url, key }: Endpoint, signal?: AbortSignal): AlmanacError {
  throwIfCancelled(signal);
  const refusal = bundleErrorOf(error);
  if (refusal) return new AlmanacError("MODEL_UNAVAILABLE", refusal.message);
  const fault = tlsFaultOf(error);
  const raw = fault?.problem ?? messageOf(error);
  const [said = ""] = (key === undefined ? raw : raw.replaceAll(key, "***")).split("\n");
  const status = statusOf(error);
  return new AlmanacError(
    "MODEL_UNAVAILABLE",
    `The model "${model}" at ${new URL(url).origin} failed: ${said.slice(0, QUOTED_LENGTH).replace(/\.?$/, ".")} ${fault?.fix ?? adviceFor(status, raw)}`,
    status === undefined ? {} : { status },
  );
}
