import { toAlmanacError } from "../kernel/errors.ts";
import type { CallOptions } from "../kernel/operation.ts";
import { safeJson } from "../kernel/safe-text.ts";
import { EVENTS_TYPE, type Exchange } from "./exchange.ts";

/** Proxies close a connection that stays silent for a minute. */
const HEARTBEAT_MS = 15_000;

/**
 * Answers with `job`, `progress` and `text` events, then one `result` or `error`. The stream opens with its first
 * event, so a call that is refused outright still gets its own status.
 */
export async function streamEvents(
  exchange: Exchange,
  work: (options: CallOptions) => Promise<unknown>,
): Promise<void> {
  const { response } = exchange;
  const write = (text: string): void => {
    if (response.writableEnded) return;
    if (!response.headersSent) exchange.begin(200, EVENTS_TYPE, { "x-accel-buffering": "no" });
    response.write(text);
  };
  const send = (event: string, data: unknown): void => write(`event: ${event}\ndata: ${safeJson(data, 0)}\n\n`);
  const heartbeat = setInterval(() => write(":\n\n"), HEARTBEAT_MS);
  try {
    const result = await work({
      onJob: (id) => send("job", { id }),
      onText: (piece) => send("text", piece),
      // Progress that a slow client cannot take is dropped, not piled up.
      onProgress: (progress) => {
        if (!response.writableNeedDrain) send("progress", progress);
      },
    });
    send("result", result);
  } catch (error) {
    if (!response.headersSent) throw error;
    const failure = toAlmanacError(error);
    exchange.code = failure.code;
    send("error", { error: failure });
  } finally {
    clearInterval(heartbeat);
  }
  response.end();
}
