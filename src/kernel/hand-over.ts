import { z } from "zod";
import { AlmanacError, toAlmanacError } from "./errors.ts";
import { shortHash } from "./hash.ts";
import { type Job, type JobRequest, RESULTS, RunningJob, readJob } from "./jobs.ts";
import type { HandOver } from "./operation.ts";
import type { WorkingState } from "./working-state.ts";

/** For each call whose outcome its caller has yet to learn, its job and, for a read, the store's revision at its start. */
const AWAITED = "awaited";
const Pending = z.object({ job: z.string(), revision: z.string().optional() });
type Pending = z.infer<typeof Pending>;
/** After a job ends, the same call counts as a retry for this long. */
const RETRY_MS = 10 * 60_000;
export const RESULT_KEPT_MS = 24 * 3_600_000;

type Call = Pick<Job, "user" | "operation" | "input" | "cwd" | "domain">;

/** Gives a text that changes with the store, and is the same in every program. `undefined` where that cannot be told. */
export type Revision = () => Promise<string | undefined>;

interface Pollable {
  readonly request: JobRequest;
  readonly handOver: HandOver;
  /** Whether it is a job from its start. Any other call is recorded only if it lasts. */
  readonly isJob: boolean;
  readonly revision: Revision;
}

/**
 * Does `work` for a caller who cannot wait long: past `afterMs` the caller is told a job's id, under which the result is kept.
 * A read is no retry once the store has changed, or it could miss a write that was made before it.
 *
 * @throws {AlmanacError} `ALREADY_STARTED` for a retry, with the first call's job in `details.job`, or `OVERLOADED`.
 */
export async function runPollable(
  state: WorkingState,
  { request, handOver, isJob, revision: readRevision }: Pollable,
  work: (job: RunningJob) => Promise<unknown>,
): Promise<unknown> {
  const key = keyOf(request);
  const reads = request.effect === "read";
  const [earlier, revision] = await Promise.all([pendingOf(state, key), reads ? readRevision() : undefined]);
  if (!reads || (revision !== undefined && revision === earlier?.revision)) await refuseRetry(state, earlier);
  const job = new RunningJob(state, request);
  if (isJob) await claim(state, key, job);

  let ended = false;
  let handedOver = false;
  let recording = isJob ? Promise.resolve() : undefined;
  const timer = setTimeout(() => {
    recording ??= job.record().then(() => state.put(AWAITED, key, { job: job.id, revision }));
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
  if ((await pendingOf(state, key))?.job === job.id) await state.remove(AWAITED, key);
}

/** `undefined` for a job that was not handed over, and once its result has expired. */
export async function resultOf(state: WorkingState, job: Job): Promise<unknown> {
  return endedWithin(job, RESULT_KEPT_MS) ? state.get(RESULTS, job.id) : undefined;
}

/** Results hold rows, which an erasure must reach. */
export async function dropResults(state: WorkingState): Promise<void> {
  for (const key of await state.keys(AWAITED)) {
    if ((await jobOf(state, await pendingOf(state, key)))?.status !== "running") await state.remove(AWAITED, key);
  }
  for (const id of await state.keys(RESULTS)) await state.remove(RESULTS, id);
}

function keyOf({ user, operation, input, cwd, domain }: Call): string {
  return shortHash(JSON.stringify([user, operation, input, cwd, domain]));
}

function endedWithin({ updatedAt }: Job, milliseconds: number): boolean {
  return Date.now() - Date.parse(updatedAt) < milliseconds;
}

async function pendingOf(state: WorkingState, key: string): Promise<Pending | undefined> {
  return Pending.safeParse(await state.get(AWAITED, key)).data;
}

/** A job that was cancelled or interrupted has no outcome to wait for. */
async function jobOf(state: WorkingState, pending: Pending | undefined): Promise<Job | undefined> {
  const job = pending && (await readJob(state, pending.job));
  return job && ["running", "succeeded", "failed"].includes(job.status) && endedWithin(job, RETRY_MS) ? job : undefined;
}

async function refuseRetry(state: WorkingState, pending: Pending | undefined): Promise<void> {
  const job = await jobOf(state, pending);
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
  if (await state.add(AWAITED, key, { job: job.id })) return;
  try {
    await refuseRetry(state, await pendingOf(state, key));
  } catch (error) {
    await job.discard();
    throw error;
  }
  await state.put(AWAITED, key, { job: job.id });
}

async function sweep(state: WorkingState): Promise<void> {
  for (const key of await state.keys(AWAITED)) {
    if (!(await jobOf(state, await pendingOf(state, key)))) await state.remove(AWAITED, key);
  }
  for (const id of await state.keys(RESULTS)) {
    const job = await readJob(state, id);
    if (!job || !endedWithin(job, RESULT_KEPT_MS)) await state.remove(RESULTS, id);
  }
}
