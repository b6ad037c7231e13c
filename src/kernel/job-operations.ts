import { z } from "zod";
import { AlmanacError } from "./errors.ts";
import { findJob, Job, listJobs, markResumed, requestStop } from "./jobs.ts";
import { defineOperation } from "./operation.ts";
import { pageInput, pageOutput, paginate, showPage } from "./paging.ts";
import { show } from "./presentation.ts";
import { parseInstant } from "./time.ts";

const JobId = z.strictObject({ id: z.string().min(1).max(100).describe("The job's id, from job.list") });
const examples = [{ id: "mjx3k2a1f09c4e" }];

function progressText({ progress }: Pick<Job, "progress">): string | undefined {
  return progress && `${progress.done}/${progress.total}`;
}

export const jobList = defineOperation({
  name: "job.list",
  summary: "List recent jobs, newest first",
  description: "Loads, runs, backfills and other long writes are recorded as jobs, whichever program started them.",
  effect: "read",
  input: z.strictObject({ status: Job.shape.status.optional().describe("Only jobs in this state"), ...pageInput }),
  output: z.object({ jobs: z.array(Job.omit({ log: true, input: true })), ...pageOutput }),
  examples: [{}, { status: "running" }],
  async run(input, { state }) {
    const matching = (await listJobs(state)).filter((job) => job.status === (input.status ?? job.status));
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

export const jobShow = defineOperation({
  name: "job.show",
  summary: "Show a job's status, progress and log",
  effect: "read",
  positional: ["id"],
  input: JobId,
  output: Job,
  examples,
  run: ({ id }, { state }) => findJob(state, id),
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

export const jobCancel = defineOperation({
  name: "job.cancel",
  summary: "Ask a running job to stop",
  description: "Works across programs. The job's finished steps are kept, and job.resume does the rest.",
  effect: "write",
  positional: ["id"],
  input: JobId,
  output: z.object({ id: z.string() }),
  examples,
  async run({ id }, { state }) {
    const { status } = await findJob(state, id);
    if (status !== "running") {
      throw new AlmanacError("JOB_STATE", `Job ${id} is not running (its status is ${status}): nothing to cancel.`);
    }
    await requestStop(state, id);
    return { id };
  },
  present: ({ id }) => [show.text(`Asked job ${id} to stop.`)],
});

export const jobResume = defineOperation({
  name: "job.resume",
  summary: "Finish a job that failed, was cancelled or was interrupted",
  description: "Repeats the job's call as a new job, which skips the steps that are done.",
  effect: "write",
  positional: ["id"],
  input: JobId,
  output: z.object({ id: z.string().describe("The new job"), result: z.unknown() }),
  examples,
  async run(input, { state, invoke }) {
    const job = await findJob(state, input.id);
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

export const jobOperations = [jobList, jobShow, jobCancel, jobResume] as const;
