import { throwIfCancelled } from "./errors.ts";

/** Stops waiting when the signal says so. The work itself goes on. */
export async function unlessCancelled<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  const { promise: aborted, stop } = whenAborted(signal);
  try {
    await Promise.race([work, aborted]);
  } finally {
    stop();
  }
  throwIfCancelled(signal);
  return work;
}

function whenAborted(signal: AbortSignal | undefined): { promise: Promise<void>; stop: () => void } {
  let listener = (): void => undefined;
  const promise = new Promise<void>((resolve) => {
    listener = () => resolve();
  });
  if (signal?.aborted) listener();
  signal?.addEventListener("abort", listener);
  return { promise, stop: () => signal?.removeEventListener("abort", listener) };
}
