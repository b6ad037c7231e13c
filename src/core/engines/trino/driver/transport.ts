import { setTimeout as sleep } from "node:timers/promises";
import { throwIfCancelled } from "../../../../kernel/errors.ts";
import { bundleErrorOf, type Fetch, tlsFaultOf } from "../../../../kernel/tls.ts";
import type { ClusterAddress } from "./address.ts";

export interface Request {
  readonly method: "GET" | "POST" | "DELETE";
  readonly path: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: string;
  readonly signal?: AbortSignal | undefined;
  /** For how long a broken connection is tried again. */
  readonly patienceMs: number;
}

export interface Answer {
  readonly status: number;
  readonly body: string;
}

/** What a busy coordinator, or a proxy before it, answers. The protocol says to ask again. */
const BUSY = [429, 502, 503, 504];
const BUSY_PATIENCE_MS = 30_000;
const [FIRST_WAIT_MS, LONGEST_WAIT_MS] = [50, 2000];
/** A coordinator answers within a second or so, even while the query runs. */
const SILENCE_MS = 120_000;

/**
 * Every request of the protocol is safe to repeat: a posted statement starts only once its first link is followed, and
 * a link gives the same page until the next one is asked for. Throws what `fetch` does.
 */
export async function send(fetch: Fetch, address: ClusterAddress, request: Request): Promise<Answer> {
  const { signal, patienceMs } = request;
  const started = Date.now();
  for (let wait = FIRST_WAIT_MS; ; wait = Math.min(wait * 2, LONGEST_WAIT_MS)) {
    const waited = Date.now() - started + wait;
    try {
      const answer = await sendOnce(fetch, address, request);
      if (!BUSY.includes(answer.status) || waited > BUSY_PATIENCE_MS) return answer;
    } catch (error) {
      throwIfCancelled(signal);
      if (Date.now() - started + wait > patienceMs || tlsFaultOf(error) || bundleErrorOf(error)) throw error;
    }
    await sleep(wait, undefined, { signal }).catch(() => throwIfCancelled(signal));
  }
}

async function sendOnce(fetch: Fetch, address: ClusterAddress, request: Request): Promise<Answer> {
  const { origin, user, authorization } = address;
  const { method, path, headers, body = null, signal } = request;
  const stop = new AbortController();
  const abort = (): void => stop.abort(new Error(`no answer in ${SILENCE_MS / 1000} seconds`));
  throwIfCancelled(signal);
  const timer = setTimeout(abort, SILENCE_MS);
  signal?.addEventListener("abort", abort);
  try {
    const response = await fetch(`${origin}${path}`, {
      method,
      // Unpacking an answer costs more than it saves on a cluster's network.
      headers: {
        ...headers,
        "x-trino-user": user,
        "accept-encoding": "identity",
        ...(authorization && { authorization }),
      },
      body,
      redirect: "manual",
      signal: stop.signal,
    });
    return { status: response.status, body: await response.text() };
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", abort);
  }
}
