import { processShow } from "../../core/browse/processes.ts";
import { runList } from "../../core/browse/runs.ts";
import { processPlan } from "../../core/processes/plan-operation.ts";
import { uniqueBy } from "../../kernel/collections.ts";
import type { Catalog } from "./catalog.ts";
import type { ProcessFacts } from "./describe.ts";

const RUNS_READ = 200;

/** Why a process is not current. */
export type Cause =
  | { readonly kind: "invalid"; readonly error: string }
  | { readonly kind: "failed"; readonly at: string; readonly code: string; readonly error: string }
  | { readonly kind: "upstream"; readonly upstream: Standing }
  | { readonly kind: "waiting"; readonly at: string; readonly reason: string }
  | { readonly kind: "neverRun" }
  | { readonly kind: "sqlChanged"; readonly ranVersion: number }
  | { readonly kind: "dataChanged" | "due"; readonly count: number; readonly from: string | undefined };

export interface Standing {
  readonly process: ProcessFacts;
  /** Absent when it is up to date. */
  readonly cause: Cause | undefined;
}

async function causeOf(process: ProcessFacts, catalog: Catalog): Promise<Cause | undefined> {
  const { name } = process;
  const { plan, waiting } = await catalog(processPlan, { names: [name] });
  const lane = plan.find((one) => one.process === name);
  if (lane?.error !== undefined) return { kind: "invalid", error: lane.error };

  const { runs } = await catalog(runList, { process: name, limit: RUNS_READ });
  const lastAttempts = uniqueBy(runs, ({ at, segment }) => JSON.stringify([at, segment]));
  const failure = lastAttempts.find(
    ({ status, at }) => status === "failed" && (Boolean(lane?.outdated) || at >= (process.lastRunAt ?? "")),
  );
  const failed =
    failure &&
    ({ kind: "failed", at: failure.at, code: failure.errorCode ?? "INTERNAL", error: failure.error ?? "" } as const);
  if (failed && !failed.code.startsWith("UPSTREAM_")) return failed;

  const wait = waiting.find((one) => one.process === name);
  const behind: Standing[] = [];
  for (const input of process.inputs.filter(({ kind }) => kind === "process")) {
    const upstream = await standingOf(input.name, catalog);
    if (upstream.cause) behind.push(upstream);
  }
  // One that only awaits the next refresh holds nothing back.
  const blocker = behind.find(({ cause }) => cause?.kind !== "due");
  if (blocker) return { kind: "upstream", upstream: blocker };
  if (failed) return failed;
  if (wait) return { kind: "waiting", at: wait.at, reason: wait.reason };
  if (process.instants === 0) return { kind: "neverRun" };

  const last = lastAttempts.find(({ status, at }) => status === "succeeded" && at === process.lastRunAt);
  const sqlThen = process.versions.find(({ version }) => version === last?.version)?.sql;
  const isPlanned = Boolean(lane?.outdated) || !lane?.upToDate;
  const isRewritten = process.versions.slice(last?.version).every(({ madeBy }) => madeBy?.kind === "rewrite");
  if (last && sqlThen !== process.sql && !isRewritten && isPlanned)
    return { kind: "sqlChanged", ranVersion: last.version };
  if (lane?.missing) return { kind: "due", count: lane.missing, from: lane.from };
  if (lane?.outdated) return { kind: "dataChanged", count: lane.outdated, from: lane.from };
  return behind[0] && { kind: "upstream", upstream: behind[0] };
}

const known = new WeakMap<Catalog, Map<string, Promise<Standing>>>();

/** Whether a process is current and, if not, the cause, followed upstream. */
export function standingOf(name: string, catalog: Catalog): Promise<Standing> {
  // Several paths can lead to one upstream.
  const standings = known.get(catalog) ?? new Map<string, Promise<Standing>>();
  const standing =
    standings.get(name) ??
    catalog(processShow, { name }).then(async (process) => ({ process, cause: await causeOf(process, catalog) }));
  known.set(catalog, standings.set(name, standing));
  return standing;
}
