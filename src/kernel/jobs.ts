import { randomBytes } from "node:crypto";
import { setMaxListeners } from "node:events";
import { hostname } from "node:os";
import { z } from "zod";
import type { Access } from "./access.ts";
import { AlmanacError, toAlmanacError } from "./errors.ts";
import type { JobLimits } from "./job-limits.ts";
import { isRunning } from "./liveness.ts";
import type { Progress } from "./operation.ts";
import { didYouMean } from "./text.ts";
import { formatInstant, type Instant, now } from "./time.ts";
import { recordsOf, type WorkingState } from "./working-state.ts";

const JOBS = "jobs";
const STOP_REQUESTS = "stops";
/** For each read job, until when someone is known to wait for it. */
const WATCHES = "watches";
export const RESULTS = "results";
const READ_MARK = "r";
const JOBS_KEPT = 200;
const LOG_LINES_KEPT = 1000;
export const POLL_MS = 200;
/** A job that has saved nothing for this long has lost its program, wherever that ran. */
const SILENCE_MS = 60_000;

export const Job = z.object({
  id: z.string(),
  operation: z.string(),
  input: z.record(z.string(), z.unknown()),
  cwd: z.string(),
  /** The setting that its names were read with. */
  domain: z.string(),
  user: z.string().optional(),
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

export interface JobRequest extends Pick<Job, "operation" | "input" | "cwd" | "domain" | "user"> {
  readonly effect: Access;
  readonly startedAt: Instant;
  readonly signal: AbortSignal;
  readonly limits: JobLimits;
}

/** Whether a job only reads. Its id tells, so that access can be judged before any record is read. */
export function isReadJob(id: string): boolean {
  return id.endsWith(READ_MARK);
}

/** Work under way. Once it is recorded, other programs can read its status and ask it to stop. */
export class RunningJob implements JobHandle {
  readonly id: string;
  readonly signal: AbortSignal;
  readonly #state: WorkingState;
  readonly #job: Job;
  readonly #effect: Access;
  readonly #limits: JobLimits;
  readonly #stop = new AbortController();
  #timer: NodeJS.Timeout | undefined;
  #watchedAt = 0;
  #saving = Promise.resolve();

  constructor(state: WorkingState, { signal, startedAt, effect, limits, ...request }: JobRequest) {
    // Ids sort by age.
    this.id = `${Date.now().toString(36)}${randomBytes(3).toString("hex")}${effect === "read" ? READ_MARK : ""}`;
    this.signal = AbortSignal.any([signal, this.#stop.signal]);
    // Each query under way listens to it, and Node takes more than ten for a leak.
    setMaxListeners(0, this.signal);
    this.#state = state;
    this.#effect = effect;
    this.#limits = limits;
    this.#job = {
      ...request,
      id: this.id,
      status: "running",
      startedAt: formatInstant(startedAt),
      updatedAt: "",
      host: hostname(),
      pid: process.pid,
      log: [],
    };
  }

  progress(progress: Progress): void {
    this.#job.progress = progress;
  }

  log(message: string): void {
    if (this.#job.log.push({ at: formatInstant(now()), message }) > LOG_LINES_KEPT) this.#job.log.shift();
  }

  stop(reason: AlmanacError): void {
    this.#stop.abort(reason);
  }

  /** @throws {AlmanacError} `OVERLOADED`. */
  async record(): Promise<void> {
    this.#limits.enter(this.id, { user: this.#job.user, effect: this.#effect });
    this.#watchedAt = Date.now();
    await this.#save().catch((error: unknown) => {
      this.#limits.leave(this.id);
      throw error;
    });
    this.#timer = setInterval(() => {
      this.#saving = this.#saving.then(() => this.#poll()).catch(() => undefined);
    }, POLL_MS);
  }

  /** Takes back the record of a job that will not be performed. */
  async discard(): Promise<void> {
    clearInterval(this.#timer);
    this.#limits.leave(this.id);
    await this.#saving;
    await removeJob(this.#state, this.id);
  }

  async perform<T>(work: () => Promise<T>): Promise<T> {
    const job = this.#job;
    try {
      const result = await work();
      job.status = "succeeded";
      if (job.progress) job.progress = { ...job.progress, done: job.progress.total };
      return result;
    } catch (error) {
      const { code, message } = toAlmanacError(error);
      job.status = code === "CANCELLED" ? "cancelled" : "failed";
      job.error = { code, message };
      throw error;
    } finally {
      if (this.#timer) await this.#finish();
    }
  }

  #save(): Promise<void> {
    return this.#state.put(JOBS, this.id, { ...this.#job, updatedAt: formatInstant(now()) });
  }

  async #poll(): Promise<void> {
    if (await this.#state.get(STOP_REQUESTS, this.id)) this.#stop.abort();
    if (this.#effect === "read") await this.#stopIfAbandoned();
    await this.#save();
  }

  /** A read is of no use to anyone but its caller, and on DuckDB it keeps writers out. */
  async #stopIfAbandoned(): Promise<void> {
    if (!this.#limits.abandonment(this.#watchedAt)) return;
    this.#watchedAt = Math.max(this.#watchedAt, Number((await this.#state.get(WATCHES, this.id)) ?? 0));
    const reason = this.#limits.abandonment(this.#watchedAt);
    if (reason) this.stop(reason);
  }

  async #finish(): Promise<void> {
    clearInterval(this.#timer);
    this.#limits.leave(this.id);
    // The outcome of the work stands even if its status cannot be saved.
    await this.#saving.then(() => Promise.all([this.#save(), tidy(this.#state, this.id)])).catch(() => undefined);
  }
}

/** Does `work` as a job that is recorded from its start. */
export async function runAsJob<T>(
  state: WorkingState,
  request: JobRequest,
  work: (job: JobHandle) => Promise<T>,
): Promise<T> {
  const job = new RunningJob(state, request);
  await job.record();
  return job.perform(() => work(job));
}

async function tidy(state: WorkingState, finished: string): Promise<void> {
  const old = (await state.keys(JOBS)).slice(0, -JOBS_KEPT);
  await Promise.all([state.remove(STOP_REQUESTS, finished), ...old.map((id) => removeJob(state, id))]);
}

/** A job that ended while the disk was full, or the server down, seems to other programs to be running until this. */
export async function saveEndedJobs(state: WorkingState): Promise<void> {
  for (const id of state.unsaved?.(JOBS) ?? []) {
    const job = await readJob(state, id);
    if (!job || job.status === "running") continue;
    await state.put(JOBS, id, job);
    if (state.unsaved?.(JOBS).includes(id)) return;
  }
}

export async function readJob(state: WorkingState, id: string): Promise<Job | undefined> {
  return jobOf(await state.get(JOBS, id));
}

/** Those of them that are kept, in that order. */
export async function readJobs(state: WorkingState, ids: readonly string[]): Promise<Job[]> {
  return (await recordsOf(state, JOBS, ids)).flatMap((record) => jobOf(record) ?? []);
}

function jobOf(record: unknown): Job | undefined {
  const job = Job.safeParse(record).data;
  if (job?.status !== "running") return job;
  const gone = Date.now() - Date.parse(job.updatedAt) > SILENCE_MS || (job.host === hostname() && !isRunning(job.pid));
  return gone ? { ...job, status: "interrupted" } : job;
}

/** Newest first. */
export async function listJobs(state: WorkingState): Promise<Job[]> {
  return readJobs(state, (await state.keys(JOBS)).toReversed());
}

/** A named user sees their own jobs, and the writes of the store's operator, who is no user and sees all. */
export function isVisibleTo(user: string | undefined, job: Pick<Job, "id" | "user">): boolean {
  return user === undefined || job.user === user || (job.user === undefined && !isReadJob(job.id));
}

/** @throws {AlmanacError} `NOT_FOUND`, also for a job that `user` may not see. */
export async function findJob(state: WorkingState, id: string, user: string | undefined): Promise<Job> {
  const job = await readJob(state, id);
  if (job && isVisibleTo(user, job)) return job;
  const ids = (await listJobs(state)).filter((other) => isVisibleTo(user, other)).map((other) => other.id);
  throw new AlmanacError("NOT_FOUND", `There is no job "${id}".${didYouMean(id, ids)} See them with: almanac job list`);
}

export async function removeJob(state: WorkingState, id: string): Promise<void> {
  await Promise.all([state.remove(JOBS, id), state.remove(RESULTS, id), state.remove(WATCHES, id)]);
}

/** Keeps a read job going: someone asks after it now, and waits until the given time. */
export async function watch(state: WorkingState, { id, status }: Job, until = Date.now()): Promise<void> {
  if (status === "running" && isReadJob(id)) await state.put(WATCHES, id, until);
}

export function requestStop(state: WorkingState, id: string): Promise<void> {
  return state.put(STOP_REQUESTS, id, true);
}

export function markResumed(state: WorkingState, job: Job): Promise<void> {
  return state.put(JOBS, job.id, { ...job, status: "resumed" });
}
