import { AlmanacError, toAlmanacError } from "./errors.ts";
import { shortHash } from "./hash.ts";
import { type Job, type JobRequest, RESULTS, RunningJob, readJob } from "./jobs.ts";
import type { HandOver } from "./operation.ts";
import type { WorkingState } from "./working-state.ts";

/** For each call whose outcome its caller has yet to learn, the id of its job. */
const AWAITED = "awaited";
/** After a job ends, the same call counts as a retry for this long. */
const RETRY_MS = 10 * 60_000;
export const RESULT_KEPT_MS = 24 * 3_600_000;

type Call = Pick<Job, "user" | "operation" | "input" | "cwd" | "domain">;

interface Pollable {
  readonly request: JobRequest;
  readonly handOver: HandOver;
  /** Whether it is a job from its start. Any other call is recorded only if it lasts. */
  readonly isJob: boolean;
}

/**
 * Does `work` for a caller who cannot wait long: past `afterMs` the caller is told a job's id, under which the result is kept.
 *
 * @throws {AlmanacError} `ALREADY_STARTED` for a retry, with the first call's job in `details.job`, or `OVERLOADED`.
 */
export async function runPollable(
  state: WorkingState,
  { request, handOver, isJob }: Pollable,
  work: (job: RunningJob) => Promise<unknown>,
): Promise<unknown> {
  const key = keyOf(request);
  await refuseRetry(state, key);
  const job = new RunningJob(state, request);
  if (isJob) await claim(state, key, job);

  let ended = false;
  let handedOver = false;
  let recording = isJob ? Promise.resolve() : undefined;
  const timer = setTimeout(() => {
    recording ??= job.record().then(() => state.put(AWAITED, key, job.id));
    recording = recording.then(
      () => {
        handedOver = !ended;
        if (handedOver) handOver.to(job.id);
      },
      (error: unknown) => {
        // Nobody could follow or cancel the work, so it must not go on.
        recording = undefined;
        job.stop(toAlmanacError(error));
      },
    );
  }, handOver.afterMs);

  try {
    return await job.perform(async () => {
      const output = await work(job).finally(() => {
        ended = true;
        clearTimeout(timer);
        return recording;
      });
      if (recording) await state.put(RESULTS, job.id, handOver.fit(output));
      return output;
    });
  } finally {
    if (handedOver) await sweep(state);
    else if (recording) await markCollected(state, { ...request, id: job.id });
  }
}

/** From here on, the same call is new work. */
export async function markCollected(state: WorkingState, job: Call & Pick<Job, "id">): Promise<void> {
  const key = keyOf(job);
  if ((await state.get(AWAITED, key)) === job.id) await state.remove(AWAITED, key);
}

/** `undefined` for a job that was not handed over, and once its result has expired. */
export async function resultOf(state: WorkingState, job: Job): Promise<unknown> {
  return endedWithin(job, RESULT_KEPT_MS) ? state.get(RESULTS, job.id) : undefined;
}

/** Results hold rows, which an erasure must reach. */
export async function dropResults(state: WorkingState): Promise<void> {
  for (const key of await state.keys(AWAITED)) {
    if ((await awaitedJob(state, key))?.status !== "running") await state.remove(AWAITED, key);
  }
  for (const id of await state.keys(RESULTS)) await state.remove(RESULTS, id);
}

function keyOf({ user, operation, input, cwd, domain }: Call): string {
  return shortHash(JSON.stringify([user, operation, input, cwd, domain]));
}

function endedWithin({ updatedAt }: Job, milliseconds: number): boolean {
  return Date.now() - Date.parse(updatedAt) < milliseconds;
}

/** A job that was cancelled or interrupted has no outcome to wait for. */
async function awaitedJob(state: WorkingState, key: string): Promise<Job | undefined> {
  const id = await state.get(AWAITED, key);
  const job = typeof id === "string" ? await readJob(state, id) : undefined;
  return job && ["running", "succeeded", "failed"].includes(job.status) && endedWithin(job, RETRY_MS) ? job : undefined;
}

async function refuseRetry(state: WorkingState, key: string): Promise<void> {
  const job = await awaitedJob(state, key);
  if (!job) return;
  throw new AlmanacError(
    "ALREADY_STARTED",
    `The same call started job ${job.id}, so nothing new was started. Get its outcome with: almanac job wait ${job.id}`,
    { job: job.id },
  );
}

/** Of two programs that start one call at the same moment, only one goes on. */
async function claim(state: WorkingState, key: string, job: RunningJob): Promise<void> {
  await job.record();
  if (await state.add(AWAITED, key, job.id)) return;
  try {
    await refuseRetry(state, key);
  } catch (error) {
    await job.discard();
    throw error;
  }
  await state.put(AWAITED, key, job.id);
}

async function sweep(state: WorkingState): Promise<void> {
  for (const key of await state.keys(AWAITED)) {
    if (!(await awaitedJob(state, key))) await state.remove(AWAITED, key);
  }
  for (const id of await state.keys(RESULTS)) {
    const job = await readJob(state, id);
    if (!job || !endedWithin(job, RESULT_KEPT_MS)) await state.remove(RESULTS, id);
  }
}
