import { randomBytes } from "node:crypto";
import { setMaxListeners } from "node:events";
import { hostname } from "node:os";
import { z } from "zod";
import { AlmanacError, toAlmanacError } from "./errors.ts";
import { isRunning } from "./liveness.ts";
import type { Progress } from "./operation.ts";
import { didYouMean } from "./text.ts";
import { formatInstant, type Instant, now } from "./time.ts";
import type { WorkingState } from "./working-state.ts";

const JOBS = "jobs";
const STOP_REQUESTS = "stops";
const JOBS_KEPT = 200;
const LOG_LINES_KEPT = 1000;
const POLL_MS = 200;
/** A job that has saved nothing for this long has lost its program, wherever that ran. */
const SILENCE_MS = 60_000;

export const Job = z.object({
  id: z.string(),
  operation: z.string(),
  input: z.record(z.string(), z.unknown()),
  cwd: z.string(),
  status: z.enum(["running", "succeeded", "failed", "cancelled", "interrupted", "resumed"]),
  startedAt: z.string(),
  updatedAt: z.string(),
  host: z.string(),
  pid: z.number(),
  progress: z.object({ done: z.number(), total: z.number(), message: z.string() }).optional(),
  log: z.array(z.object({ at: z.string(), message: z.string() })),
  error: z.object({ code: z.string(), message: z.string() }).optional(),
});
export type Job = z.infer<typeof Job>;

export interface JobHandle {
  readonly id: string;
  /** Fires on the caller's signal, or on a stop request from any program. */
  readonly signal: AbortSignal;
  progress(progress: Progress): void;
  log(message: string): void;
}

interface JobRequest extends Pick<Job, "operation" | "input" | "cwd"> {
  readonly startedAt: Instant;
  readonly signal: AbortSignal;
}

/** Does `work` while keeping its status where other programs can read it and ask it to stop. */
export async function runAsJob<T>(
  state: WorkingState,
  { signal, startedAt, ...request }: JobRequest,
  work: (job: JobHandle) => Promise<T>,
): Promise<T> {
  const job: Job = {
    ...request,
    // Ids sort by age.
    id: `${Date.now().toString(36)}${randomBytes(3).toString("hex")}`,
    status: "running",
    startedAt: formatInstant(startedAt),
    updatedAt: "",
    host: hostname(),
    pid: process.pid,
    log: [],
  };
  const stop = new AbortController();
  const save = (): Promise<void> => state.put(JOBS, job.id, { ...job, updatedAt: formatInstant(now()) });
  const poll = async (): Promise<void> => {
    if (await state.get(STOP_REQUESTS, job.id)) stop.abort();
    await save();
  };
  await save();
  let polling = Promise.resolve();
  const timer = setInterval(() => {
    polling = polling.then(poll).catch(() => undefined);
  }, POLL_MS);

  const stopped = AbortSignal.any([signal, stop.signal]);
  // Each query under way listens to it, and Node takes more than ten for a leak.
  setMaxListeners(0, stopped);
  try {
    const result = await work({
      id: job.id,
      signal: stopped,
      progress: (progress) => {
        job.progress = progress;
      },
      log: (message) => {
        if (job.log.push({ at: formatInstant(now()), message }) > LOG_LINES_KEPT) job.log.shift();
      },
    });
    job.status = "succeeded";
    if (job.progress) job.progress = { ...job.progress, done: job.progress.total };
    return result;
  } catch (error) {
    const { code, message } = toAlmanacError(error);
    job.status = code === "CANCELLED" ? "cancelled" : "failed";
    job.error = { code, message };
    throw error;
  } finally {
    clearInterval(timer);
    // The outcome of the work stands even if its status cannot be saved.
    await polling.then(() => Promise.all([save(), tidy(state, job.id)])).catch(() => undefined);
  }
}

async function tidy(state: WorkingState, finished: string): Promise<void> {
  const old = (await state.keys(JOBS)).slice(0, -JOBS_KEPT);
  await Promise.all([state.remove(STOP_REQUESTS, finished), ...old.map((id) => removeJob(state, id))]);
}

export async function readJob(state: WorkingState, id: string): Promise<Job | undefined> {
  const job = Job.safeParse(await state.get(JOBS, id)).data;
  if (job?.status !== "running") return job;
  const gone = Date.now() - Date.parse(job.updatedAt) > SILENCE_MS || (job.host === hostname() && !isRunning(job.pid));
  return gone ? { ...job, status: "interrupted" } : job;
}

/** Newest first. */
export async function listJobs(state: WorkingState): Promise<Job[]> {
  const jobs = await Promise.all((await state.keys(JOBS)).toReversed().map((id) => readJob(state, id)));
  return jobs.filter((job) => job !== undefined);
}

export async function findJob(state: WorkingState, id: string): Promise<Job> {
  const job = await readJob(state, id);
  if (job) return job;
  const hint = didYouMean(id, await state.keys(JOBS));
  throw new AlmanacError("NOT_FOUND", `There is no job "${id}".${hint} See them with: almanac job list`);
}

export function removeJob(state: WorkingState, id: string): Promise<void> {
  return state.remove(JOBS, id);
}

export function requestStop(state: WorkingState, id: string): Promise<void> {
  return state.put(STOP_REQUESTS, id, true);
}

export function markResumed(state: WorkingState, job: Job): Promise<void> {
  return state.put(JOBS, job.id, { ...job, status: "resumed" });
}
