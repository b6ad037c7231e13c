import { AlmanacError } from "../../kernel/errors.ts";
import { readJob } from "../../kernel/jobs.ts";
import type { CallContext } from "../../kernel/operation.ts";
import type { Definitions } from "../catalog/definitions.ts";
import type { Lane } from "./lanes.ts";
import { PROCESS } from "./process.ts";

/** By job, the ids of the processes that it has still to finish. */
const CLAIMS = "claims";

type Context = Pick<CallContext, "state" | "jobId">;

export function claim({ state, jobId }: Context, lanes: Iterable<Lane>): Promise<void> {
  const ids = [...lanes].map(({ process }) => process.id);
  if (jobId === undefined) return Promise.resolve();
  return ids.length === 0 ? state.remove(CLAIMS, jobId) : state.put(CLAIMS, jobId, ids);
}

/** @throws {AlmanacError} `UPSTREAM_RUNNING` when another job is computing something that the lane reads. */
export async function checkUpstreamIdle(
  { state, jobId }: Context,
  definitions: Definitions,
  lane: Lane,
): Promise<void> {
  for (const other of (await state.keys(CLAIMS)).filter((key) => key !== jobId)) {
    if ((await readJob(state, other))?.status !== "running") {
      await state.remove(CLAIMS, other);
      continue;
    }
    const busy = (((await state.get(CLAIMS, other)) ?? []) as number[]).find((id) => lane.upstream.includes(id));
    if (busy === undefined) continue;
    throw new AlmanacError(
      "UPSTREAM_RUNNING",
      `"${lane.name}" was not run: it reads "${definitions.label(definitions.byId(PROCESS, busy))}", which job ${other} is still computing. Wait for that job, which you can follow with: almanac job show ${other}`,
      { process: lane.name, job: other },
    );
  }
}
