import { AlmanacError, type ErrorCode, hasCode } from "../kernel/errors.ts";
import type { jobWait } from "../kernel/job-operations.ts";
import type { CallOptions, Invoke, OutputOf } from "../kernel/operation.ts";
import { type Fields, fitted, type OperationCall } from "./reply.ts";

export type JobState = OutputOf<typeof jobWait>;

/** A call's answer, fitted to a reply, or the job that it goes on as. */
export type Outcome = { readonly answer: Fields } | { readonly running: string };

/** `job.wait` takes no more. */
const LONGEST_WAIT_S = 50;
/** To follow a job must not start another. */
const ABOUT_JOBS = new Set(["job.list", "job.show", "job.cancel"]);

export function stateOfJob(invoke: Invoke, id: string, seconds = 0, options: CallOptions = {}): Promise<JobState> {
  return invoke("job.wait", { id, seconds }, options) as Promise<JobState>;
}

export function failureOf({ id, error }: JobState): AlmanacError {
  const { code = "INTERNAL", message = "The job failed, and did not say why." } = error ?? {};
  return new AlmanacError(code as ErrorCode, message, { job: id });
}

/** The calls of one server. Those that outlast their request go on as jobs, until they end or the server closes. */
export class Calls {
  readonly #afterMs: number;
  readonly #underWay = new Map<AbortController, Promise<unknown>>();

  constructor(afterMs: number) {
    this.#afterMs = afterMs;
  }

  async make(invoke: Invoke, call: OperationCall, request: CallOptions): Promise<Outcome> {
    const { operation, input } = call;
    if (operation.name === "job.wait") {
      const job = (await invoke(operation.name, input, request)) as JobState;
      if (job.status === "failed") throw failureOf(job);
      // Its result was fitted when it was kept.
      return { answer: job.result ? job : fitted(job) };
    }
    if (ABOUT_JOBS.has(operation.name)) {
      return { answer: fitted((await invoke(operation.name, input, request)) as Fields, call) };
    }
    try {
      return await this.#start(invoke, call, request);
    } catch (error) {
      if (!hasCode(error, "ALREADY_STARTED")) throw error;
      return this.#rejoin(invoke, String(error.details.job), request);
    }
  }

  /** Cancels them all, and waits until each has recorded that. */
  async close(): Promise<void> {
    for (const stop of this.#underWay.keys()) stop.abort();
    await Promise.allSettled(this.#underWay.values());
  }

  #start(invoke: Invoke, call: OperationCall, { signal, onProgress }: CallOptions): Promise<Outcome> {
    const stop = new AbortController();
    // Once it is a job, the end of its request no longer touches it.
    let attended = true;
    const cancel = (): void => {
      if (attended) stop.abort();
    };
    if (signal?.aborted) cancel();
    signal?.addEventListener("abort", cancel, { once: true });

    return new Promise((resolve, reject) => {
      const work = invoke(call.operation.name, call.input, {
        signal: stop.signal,
        onProgress: (progress) => {
          if (attended) onProgress?.(progress);
        },
        handOver: {
          afterMs: this.#afterMs,
          fit: (output) => fitted(output as Fields, call),
          to: (job) => {
            attended = false;
            resolve({ running: job });
          },
        },
      });
      const ended = work.then((output) => resolve({ answer: fitted(output as Fields, call) })).catch(reject);
      this.#underWay.set(
        stop,
        ended.finally(() => this.#underWay.delete(stop)),
      );
    });
  }

  async #rejoin(invoke: Invoke, id: string, request: CallOptions): Promise<Outcome> {
    const job = await stateOfJob(invoke, id, Math.min(this.#afterMs / 1000, LONGEST_WAIT_S), request);
    if (job.status === "running") return { running: id };
    const replayed = `This is the outcome of job ${id}, which the same call started earlier. To do the work anew, call again.`;
    // Or a fault that has passed since would seem to last.
    if (job.error) throw failureOf({ ...job, error: { ...job.error, message: `${job.error.message} ${replayed}` } });
    return { answer: { replayed, ...(job.result ?? { job }) } };
  }
}
