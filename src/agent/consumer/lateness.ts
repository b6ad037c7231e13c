import { processList, processShow } from "../../core/browse/processes.ts";
import { runList } from "../../core/browse/runs.ts";
import { processPlan } from "../../core/processes/plan-operation.ts";
import { groupBy, uniqueBy } from "../../kernel/collections.ts";
import type { Catalog } from "./catalog.ts";
import type { ProcessFacts } from "./describe.ts";

const RUNS_READ = 200;
export const MOST_LISTED = 100_000;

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

/** Those of the processes that may not be current, told by a few calls however many they are. */
export async function suspectsAmong(names: readonly string[], catalog: Catalog): Promise<string[]> {
  if (names.length === 0) return [];
  const { processes } = await catalog(processList, { health: true, limit: MOST_LISTED });
  const listed = new Map(processes.map((process) => [process.name, process]));
  const reads = new Map<string, readonly string[]>();
  const troubled = new Set<string>();
  const plan = async (wanted: readonly string[]): Promise<void> => {
    for (const name of wanted) if (listed.get(name)?.health !== "current") troubled.add(name);
    // Only a plan sees every kind of input. One call plans one store.
    const unsure = wanted.filter((name) => !troubled.has(name));
    for (const own of groupBy(unsure, (name) => listed.get(name)?.store).values()) {
      const { plan: lanes, waiting } = await catalog(processPlan, { names: own });
      for (const { process } of waiting) troubled.add(process);
      for (const lane of lanes) {
        reads.set(lane.process, lane.reads);
        if (lane.error !== undefined || lane.missing + lane.outdated > 0) troubled.add(lane.process);
      }
    }
  };
  await plan(names);
  await plan([...new Set([...reads.values()].flat())].filter((name) => !reads.has(name)));
  return names.filter((name) => [name, ...(reads.get(name) ?? [])].some((one) => troubled.has(one)));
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
