import type { App } from "../app.ts";
import { type ErrorCode, toAlmanacError } from "../kernel/errors.ts";
import { packageVersion } from "../kernel/package-info.ts";

/** Anyone may ask, so the store is opened at most this often. */
const FRESH_MS = 1000;
const PATIENCE_MS = 500;

export interface Health {
  readonly status: "ok" | "unavailable" | "stopping";
  readonly version: string;
  readonly code?: ErrorCode;
}

export const STOPPING: Health = { status: "stopping", version: packageVersion };

/** A store that a writer holds is well. Messages are left out, because they name paths and servers. */
export function healthCheck({ check }: Pick<App, "check">, stopping: AbortSignal): () => Promise<Health> {
  let last: Health = { status: "ok", version: packageVersion };
  let probe: Promise<void> | undefined;
  const look = async (): Promise<void> => {
    const code = await check(stopping).catch((error: unknown) => toAlmanacError(error).code);
    last =
      code && code !== "STORE_BUSY"
        ? { ...last, status: "unavailable", code }
        : { status: "ok", version: packageVersion };
    setTimeout(() => (probe = undefined), FRESH_MS).unref();
  };
  return async () => {
    await Promise.race([(probe ??= look()), new Promise((resolve) => setTimeout(resolve, PATIENCE_MS).unref())]);
    return last;
  };
}
