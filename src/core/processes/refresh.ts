import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { AlmanacError, throwIfCancelled } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { show } from "../../kernel/presentation.ts";
import { millisecondsOf } from "../../kernel/settings.ts";
import { plural } from "../../kernel/text.ts";
import { compareInstants, formatBriefly, formatInstant, type Instant, parseInstant } from "../../kernel/time.ts";
import type { Definitions } from "../catalog/definitions.ts";
import type { Session } from "../engines/engine.ts";
import { failuresOf, publishedRuns } from "../history/runs.ts";
import { Timeline } from "../history/timeline.ts";
import { durationText, instantText, warningsOutput } from "../schemas.ts";
import { recalling } from "../sql/recall.ts";
import type { StoreContext } from "../store-access.ts";
import { arrivalOf } from "./arrival.ts";
import { execute, executionFields, onFailureField } from "./execute.ts";
import { datesOf, existingTasks, sortedOnce } from "./instants.ts";
import { type Lane, planLanes, segmentsFor } from "./lanes.ts";
import { missedTasks } from "./owed.ts";
import { mayRunAt, type Process } from "./process.ts";
import { presentRunTable, RunResult } from "./run-result.ts";
import type { Task } from "./runner.ts";
import { nextInstant, scheduleOf } from "./schedule.ts";
import { withoutSettled } from "./settled.ts";

const POLL_MS = 2000;
const LONGEST_POLL_MS = 60_000;

export const Waiting = z.object({
  process: z.string(),
  at: z.string().describe("The first instant that waits"),
  reason: z.string(),
});
export type Waiting = z.infer<typeof Waiting>;

export const untilField = { until: instantText.optional().describe("The time to treat as now") };

/**
 * Every instant that has a run, and every one that is due and has its data. Those that are up to date are only
 * skipped when their turn comes, since the runs upstream may yet outdate them.
 */
export async function planRefresh(
  db: Session,
  definitions: Definitions,
  names: readonly string[] | undefined,
  now: Instant,
): Promise<{ lanes: Lane[]; waiting: Waiting[] }> {
  const held = new Map<number, Waiting>();
  const planned = new Map<number, readonly Task[]>();
  const lanes = await planLanes(db, definitions, names, async (compiled) => {
    const { process } = compiled;
    const timeline = new Timeline(process, await publishedRuns(db, [process.id]));
    const segments = await segmentsFor(db, definitions, process);
    const existing = process.spec.temporal ? existingTasks(timeline, segments) : [];
    // A source that has lost its rows must not empty the history unattended, nor one without a time rewrite it.
    const standing = existing
      .filter(({ at }) => mayRunAt(process, at))
      .map((task) => ({ ...task, mayBeEmpty: false, keepsPast: true }));
    const schedule = scheduleOf(process.spec);
    const missed = missedTasks(process, timeline, segments, now);
    const lateness =
      schedule && missed.length > 0 ? await arrivalOf(db, definitions, compiled, schedule) : () => undefined;
    const owed: { at: Instant; reason: string }[] = [];
    const upstreamWaits = definitions.graph.upstream(process).flatMap(({ id }) => held.get(id) ?? []);
    if (missed.length > 0) {
      for (const upstream of compiled.query.reads.processes) {
        const at = await nextRunOf(db, definitions, upstream, now, planned.get(upstream.id) ?? []);
        if (at !== undefined)
          owed.push({ at, reason: `"${definitions.label(upstream)}" has not run at ${formatBriefly(at)} yet` });
      }
    }
    const reasonAt = (at: Instant): string | undefined => {
      const upstream = upstreamWaits.find((waiting) => parseInstant(waiting.at) <= at);
      return lateness(at) ?? (upstream && `"${upstream.process}" waits`) ?? owed.find((run) => run.at <= at)?.reason;
    };
    const first = sortedOnce(missed.map(({ at }) => at)).find((at) => reasonAt(at) !== undefined);
    if (first !== undefined)
      held.set(process.id, {
        process: definitions.label(process),
        at: formatInstant(first),
        reason: reasonAt(first) ?? "",
      });
    const ready = missed.filter(({ at }) => first === undefined || at < first);
    planned.set(process.id, ready);
    return inOrder([...standing, ...allowingEmptyPast(ready)]);
  });
  return { lanes, waiting: [...held.values()] };
}

/** The first instant of a process's cadence that is beyond both its attempts and the tasks planned for it. */
async function nextRunOf(
  db: Session,
  definitions: Definitions,
  process: Process,
  now: Instant,
  planned: readonly Task[],
): Promise<Instant | undefined> {
  const schedule = scheduleOf(process.spec);
  if (!schedule || datesOf(await segmentsFor(db, definitions, process))) return undefined;
  const { live } = new Timeline(process, await publishedRuns(db, [process.id]));
  // A failure counts, so that what reads it is refused and does not wait in silence.
  const known = [...live, ...(await failuresOf(db, process.id)), ...planned];
  return nextInstant(schedule, now, sortedOnce(known.map(({ at }) => at)));
}

/** Catching up is a backfill; only the newest instant is one whose emptiness suggests missing data. */
function allowingEmptyPast(tasks: readonly Task[]): Task[] {
  const newest = tasks.at(-1)?.at;
  return tasks.map((task) => ({ ...task, mayBeEmpty: task.at !== newest }));
}

function idleWarning({ name, process, tasks }: Lane): string[] {
  if (tasks.length > 0 || process.spec.every !== undefined) return [];
  return [`"${name}" has no cadence, so refresh starts no run of it. Define it with "every", such as "1 day".`];
}

/** A store may well have some processes with no cadence. With only such, a nightly refresh would never add a run. */
function allIdleWarning(lanes: readonly Lane[], runs: readonly RunResult[]): string[] {
  if (lanes.length === 0 || runs.length > 0 || lanes.some(({ process }) => process.spec.every !== undefined)) return [];
  return [
    `No process has a cadence, so refresh only redoes runs that are out of date. Define one with "every", such as "1 day".`,
  ];
}

function inOrder(tasks: readonly Task[]): Task[] {
  return tasks.toSorted((a, b) => compareInstants(a.at, b.at));
}

export const refresh = defineOperation({
  name: "refresh",
  summary: "Run every instant that was missed or is out of date, and nothing else",
  description:
    "Made for a scheduler: it is safe to call at any time, and fails if any run does. A corrected day of a source " +
    "redoes only the runs that could see it, and those downstream that it changed. Instants whose data has not arrived wait.",
  effect: "write",
  job: true,
  positional: ["names"],
  input: z.strictObject({
    ...executionFields,
    onFailure: onFailureField.default("skipDescendants"),
    ...untilField,
    wait: durationText.optional().describe("Keep trying this long for data that has not arrived, then fail"),
  }),
  output: z.object({
    computed: z.number(),
    upToDate: z.number(),
    runs: z.array(RunResult),
    waiting: z.array(Waiting),
    warnings: warningsOutput,
  }),
  examples: [{}, { names: ["spend"], wait: "30 minutes" }],
  async run(input, context: StoreContext) {
    const now = input.until === undefined ? context.startedAt : parseInstant(input.until);
    const deadline = Date.now() + (input.wait === undefined ? 0 : millisecondsOf(input.wait));
    const runs: RunResult[] = [];
    const warnings = new Set<string>();
    for (let pause = POLL_MS; ; pause = Math.min(pause * 1.5, LONGEST_POLL_MS)) {
      const { lanes, waiting, open, ...settled } = await context.store.read(input, (db, definitions) =>
        recalling(db, [], async () => {
          const plan = await planRefresh(db, definitions, input.names, now);
          // Another job may be about to outdate a lane, which only that lane's turn finds out.
          if (input.refuseRunning) return { ...plan, open: plan.lanes, upToDate: 0, warnings: [] };
          return { ...plan, ...(await withoutSettled(db, definitions, plan.lanes)) };
        }),
      );
      const { runs: results, warnings: raised } = await execute(open, input, context);
      const idle = input.names ? lanes.flatMap(idleWarning) : allIdleWarning(lanes, results);
      for (const warning of [...settled.warnings, ...raised, ...idle]) warnings.add(warning);
      const computed = results.filter(({ status }) => status === "succeeded");
      for (const run of computed) runs.push(run);
      const [first] = waiting;
      if (!first || input.wait === undefined)
        return {
          computed: runs.length,
          upToDate: settled.upToDate + results.length - computed.length,
          runs,
          waiting,
          warnings: [...warnings],
        };
      if (Date.now() >= deadline) {
        throw new AlmanacError(
          "TIMEOUT",
          `After ${input.wait}, "${first.process}" still waits at ${formatBriefly(parseInstant(first.at))}: ${first.reason}. ${plural(runs.length, "run")} succeeded. Load the data, then refresh again.`,
          { waiting },
        );
      }
      context.log(`"${first.process}" waits: ${first.reason}`);
      await sleep(Math.min(pause, deadline - Date.now()), undefined, { signal: context.signal }).catch(() =>
        throwIfCancelled(context.signal),
      );
    }
  },
  present: ({ computed, upToDate, runs, waiting, warnings }) => [
    ...presentRunTable(runs),
    show.text(`${plural(computed, "run")} computed, ${upToDate.toLocaleString("en-US")} already up to date.`),
    ...show.warnings(warnings),
    ...show.warnings(
      waiting.map(
        ({ process, at, reason }) => `"${process}" waits from ${formatBriefly(parseInstant(at))}: ${reason}.`,
      ),
    ),
  ],
});
