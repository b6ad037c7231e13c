import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { AlmanacError, throwIfCancelled } from "./errors.ts";
import { markCollected, resultOf } from "./hand-over.ts";
import { findJob, isReadJob, isVisibleTo, Job, listJobs, markResumed, POLL_MS, requestStop, watch } from "./jobs.ts";
import { type CallContext, defineOperation } from "./operation.ts";
import { pageInput, pageOutput, paginate, showPage } from "./paging.ts";
import { show } from "./presentation.ts";
import { parseInstant } from "./time.ts";

const JobId = z.strictObject({ id: z.string().min(1).max(100).describe("The job's id") });
const examples = [{ id: "mjx3k2a1f09c4e" }];

function progressText({ progress }: Pick<Job, "progress">): string | undefined {
  return progress && `${progress.done}/${progress.total}`;
}

/** For stopping or repeating it, which a named user may do only to their own. */
export async function findOwnJob({ state, user }: CallContext, id: string): Promise<Job> {
  const job = await findJob(state, id, user);
  if (user === undefined || job.user === user) return job;
  throw new AlmanacError("JOB_STATE", `Job ${id} is not yours: the store's operator started it. Nothing was changed.`);
}

const jobList = defineOperation({
  name: "job.list",
  summary: "List recent jobs, newest first",
  description: "Loads, runs, backfills and other long writes are recorded as jobs, whichever program started them.",
  effect: "read",
  input: z.strictObject({ status: Job.shape.status.optional().describe("Only jobs in this state"), ...pageInput }),
  output: z.object({ jobs: z.array(Job.omit({ log: true, input: true })), ...pageOutput }),
  examples: [{}, { status: "running" }],
  async run(input, { state, user }) {
    const visible = (await listJobs(state)).filter((job) => isVisibleTo(user, job));
    const matching = visible.filter((job) => job.status === (input.status ?? job.status));
    const [jobs, page] = paginate(matching, input);
    return { jobs: jobs.map(({ log: _log, input: _input, ...job }) => job), ...page };
  },
  present: ({ jobs, ...page }) => [
    show.table(
      jobs.map((job) => ({ ...job, progress: progressText(job) })),
      ["id", "operation", "status", "progress", "startedAt"],
      "No jobs.",
    ),
    ...showPage(page),
  ],
});

const jobShow = defineOperation({
  name: "job.show",
  summary: "Show a job's status, progress and log",
  effect: "read",
  positional: ["id"],
  input: JobId,
  output: Job,
  examples,
  async run({ id }, { state, user }) {
    const job = await findJob(state, id, user);
    await watch(state, job);
    if (job.status !== "running" && job.user === user) await markCollected(state, job);
    return job;
  },
  present: (job) => [
    show.fields({
      job: job.id,
      operation: job.operation,
      input: JSON.stringify(job.input),
      status: job.status,
      progress: progressText(job),
      started: job.startedAt,
      updated: job.updatedAt,
      error: job.error?.message,
    }),
    show.table(job.log, ["at", "message"], "Its log is empty."),
  ],
});

export const jobWait = defineOperation({
  name: "job.wait",
  summary: "Wait for a job to end, and get its result",
  description: "While its status is running, call again. Results are kept for a day, for jobs that MCP calls started.",
  effect: "read",
  positional: ["id"],
  input: JobId.extend({ seconds: z.number().min(0).max(50).default(30).describe("The longest wait, up to 50") }),
  output: Job.pick({
    id: true,
    operation: true,
    status: true,
    startedAt: true,
    updatedAt: true,
    progress: true,
    error: true,
  }).extend({ result: z.record(z.string(), z.unknown()).optional() }),
  examples,
  async run({ id, seconds }, { state, user, signal, progress: report }) {
    const deadline = Date.now() + seconds * 1000;
    let job = await findJob(state, id, user);
    await watch(state, job, deadline);
    while (job.status === "running" && Date.now() < deadline) {
      const before = job.progress?.done;
      await sleep(Math.min(POLL_MS, deadline - Date.now()));
      throwIfCancelled(signal);
      job = await findJob(state, id, user);
      if (job.progress && job.progress.done !== before) report(job.progress);
    }
    const { operation, status, startedAt, updatedAt, progress, error } = job;
    const summary = { id, operation, status, startedAt, updatedAt, progress, error };
    if (status === "running" || job.user !== user) return summary;
    await markCollected(state, job);
    return { ...summary, result: (await resultOf(state, job)) as Record<string, unknown> | undefined };
  },
  present: (job) => [
    show.fields({
      job: job.id,
      operation: job.operation,
      status: job.status,
      progress: progressText(job),
      error: job.error?.message,
      result: job.result && JSON.stringify(job.result),
    }),
  ],
});

const jobCancel = defineOperation({
  name: "job.cancel",
  summary: "Ask a running job to stop",
  description: "Its finished steps are kept, and job.resume does the rest. Stopping a read needs no write access.",
  effect: "write",
  effectOf: ({ id }) => (isReadJob(id) ? "read" : "write"),
  positional: ["id"],
  input: JobId,
  output: z.object({ id: z.string() }),
  examples,
  async run({ id }, context) {
    const job = await findOwnJob(context, id);
    if (job.status !== "running") {
      throw new AlmanacError("JOB_STATE", `Job ${id} is not running (its status is ${job.status}): nothing to cancel.`);
    }
    await Promise.all([requestStop(context.state, id), markCollected(context.state, job)]);
    return { id };
  },
  present: ({ id }) => [show.text(`Asked job ${id} to stop.`)],
});

const jobResume = defineOperation({
  name: "job.resume",
  summary: "Finish a job that failed, was cancelled or was interrupted",
  description: "Repeats the job's call as a new job, which skips the steps that are done.",
  effect: "write",
  positional: ["id"],
  input: JobId,
  output: z.object({ id: z.string().describe("The new job"), result: z.unknown() }),
  examples,
  async run(input, context) {
    const { state, invoke } = context;
    const job = await findOwnJob(context, input.id);
    if (["running", "succeeded", "resumed"].includes(job.status)) {
      throw new AlmanacError("JOB_STATE", `The status of job ${job.id} is ${job.status}: nothing to resume.`);
    }
    let id = job.id;
    const result = await invoke(job.operation, job.input, {
      cwd: job.cwd,
      startedAt: parseInstant(job.startedAt),
      onJob: (started) => {
        id = started;
      },
    });
    // The old job's work is now done: resuming it again would repeat an append.
    await markResumed(state, job);
    return { id, result };
  },
  present: ({ id }) => [show.text(`Finished as job ${id}.`)],
});

export const jobOperations = [jobList, jobShow, jobWait, jobCancel, jobResume] as const;
