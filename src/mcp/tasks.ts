import type { CallToolResult, ServerContext } from "@modelcontextprotocol/server";
import {
  type DetailedTask,
  declaresTasksExtension,
  type TaskStore,
  TasksExtension,
} from "@modelcontextprotocol/server/ext/tasks";
import { hasCode } from "../kernel/errors.ts";
import { RESULT_KEPT_MS } from "../kernel/hand-over.ts";
import { adviceOn } from "./advice.ts";
import { failureOf, type JobState, stateOfJob } from "./calls.ts";
import { failureReply, plainReply, storeReply } from "./reply.ts";
import type { ToolContext } from "./tool-calls.ts";

const POLL_INTERVAL_MS = 1000;

/** A task is a job under another name, so it is kept where jobs are, and belongs to the same user. */
export function tasksExtension(context: ToolContext): TasksExtension {
  const { invoke } = context;
  const get = async (id: string): Promise<DetailedTask | undefined> => {
    try {
      return taskOf(await stateOfJob(invoke, id), context);
    } catch (error) {
      if (hasCode(error, "NOT_FOUND", "INVALID_INPUT", "LIMIT_EXCEEDED")) return undefined;
      throw error;
    }
  };
  const store: TaskStore = {
    // Whatever the job has come to since, the client learns that by asking.
    create: async ({ context: given }) => {
      const job = (await invoke("job.show", { id: given?.job })) as JobState;
      return { ...headerOf(job), status: "working" };
    },
    get,
    // No task asks for input, so there is never an answer to take.
    update: async (id) => (await get(id)) !== undefined,
    async cancel(id) {
      const task = await get(id);
      if (task?.status === "working") {
        await invoke("job.cancel", { id }).catch((error: unknown) => {
          if (!hasCode(error, "JOB_STATE")) throw error;
        });
      }
      return task !== undefined;
    },
  };
  return new TasksExtension(store);
}

/** The reply to a call that goes on as a job: a task if the client takes one, and otherwise the way to poll. */
export async function handOver(tasks: TasksExtension, request: ServerContext, id: string): Promise<CallToolResult> {
  if (declaresTasksExtension(request)) return tasks.create(request, { context: { job: id } });
  return plainReply({
    job: { id, status: "running" },
    next: `The work goes on. Call job_wait with {"id": "${id}"} for its progress and result, or job_cancel to stop it.`,
  });
}

function headerOf({
  id,
  startedAt,
  updatedAt,
  progress,
}: JobState): Pick<
  DetailedTask,
  "taskId" | "createdAt" | "lastUpdatedAt" | "ttlMs" | "pollIntervalMs" | "statusMessage"
> {
  return {
    taskId: id,
    createdAt: startedAt,
    lastUpdatedAt: updatedAt,
    ttlMs: Date.parse(updatedAt) - Date.parse(startedAt) + RESULT_KEPT_MS,
    pollIntervalMs: POLL_INTERVAL_MS,
    ...(progress && { statusMessage: `${progress.done} of ${progress.total}: ${progress.message}` }),
  };
}

function taskOf(job: JobState, context: ToolContext): DetailedTask {
  const header = headerOf(job);
  switch (job.status) {
    case "running":
      return { ...header, status: "working" };
    case "succeeded":
      return { ...header, status: "completed", result: storeReply(job.result ?? { job }) };
    case "failed": {
      // A tool's own failure is a result.
      const error = failureOf(job);
      return { ...header, status: "completed", result: failureReply(error, adviceOn(error, undefined, context)) };
    }
    case "interrupted":
      return { ...header, status: "cancelled", statusMessage: "Its server stopped. Repeat the call to do the rest." };
    case "cancelled":
    case "resumed":
      return { ...header, status: "cancelled" };
  }
}
