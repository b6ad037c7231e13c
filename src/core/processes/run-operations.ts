import { z } from "zod";
import { AlmanacError } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { plural } from "../../kernel/text.ts";
import type { StoreContext } from "../store-access.ts";
import { execute, executionFields } from "./execute.ts";
import {
  boundsOf,
  instantFields,
  inZoneOf,
  type RangeFields,
  rangeFields,
  tasksOfBackfill,
  tasksOfRun,
} from "./instants.ts";
import { type Lane, planLanes } from "./lanes.ts";
import { PROCESS } from "./process.ts";
import { presentRuns, RunsOutput } from "./run-result.ts";
import { undoRuns } from "./undo.ts";

export const forceField = { force: z.boolean().default(false).describe("Compute again even what is up to date") };

/** A choice of segments that nothing can honour would run everything in silence. */
function checkSegmented(lanes: readonly Lane[], { segment = {} }: { readonly segment?: object | undefined }): void {
  if (Object.keys(segment).length === 0 || lanes.some(({ process }) => process.spec.segments !== undefined)) return;
  throw new AlmanacError("INVALID_INPUT", `None of these processes has segments. Leave "segment" out.`);
}

export const processRun = defineOperation({
  name: "process.run",
  summary: "Compute processes at one instant",
  description:
    "Each run states the truth from its instant until the process's next run. Processes run in dependency order, and " +
    "one whose SQL and inputs have not changed is skipped. If a run fails, the call does; the others are kept.",
  effect: "write",
  effectOf: ({ dryRun }) => (dryRun ? "read" : "write"),
  job: true,
  positional: ["names"],
  input: z.strictObject({
    ...executionFields,
    ...instantFields,
    ...forceField,
    dryRun: z
      .boolean()
      .default(false)
      .describe("Only show how many entities would appear, change and vanish, with examples"),
  }),
  output: RunsOutput,
  examples: [{ names: ["spend"], at: "2011-01-01" }, { names: ["spend"], dryRun: true }, {}],
  async run(input, context: StoreContext) {
    const lanes = await context.store.read(input, (db, definitions) =>
      planLanes(db, definitions, input.names, ({ process }) =>
        tasksOfRun(db, definitions, process, input, context.startedAt),
      ),
    );
    checkSegmented(lanes, input);
    return execute(lanes, input, context);
  },
  present: presentRuns,
});

/** Takes back the runs in the range that the backfill did not make. */
async function undoStrays(
  { name, tasks }: Lane,
  fields: RangeFields & { domain?: string | undefined },
  { store }: StoreContext,
): Promise<string[]> {
  const made = new Set(tasks.map(({ at, segment }) => `${at} ${segment?.key ?? ""}`));
  const segments = new Set(tasks.map(({ segment }) => segment?.key));
  const undone = await store.write(fields, (db, definitions) => {
    const process = definitions.find(PROCESS, name);
    const [from, to] = boundsOf(inZoneOf(process, fields));
    const chosen = (segment: string): boolean => fields.segment === undefined || segments.has(segment);
    return undoRuns(db, definitions, process, (runs) =>
      runs.filter(({ at, segment }) => from <= at && at <= to && chosen(segment) && !made.has(`${at} ${segment}`)),
    );
  });
  return undone.length === 0 ? [] : [`Took back ${plural(undone.length, "other run")} of "${name}" in the range.`];
}

export const processBackfill = defineOperation({
  name: "process.backfill",
  summary: "Compute processes at every instant of a range or a calendar",
  description:
    "Both ends are included. Runs that are up to date are skipped, so repeating the call finishes an interrupted one.",
  effect: "write",
  job: true,
  positional: ["names"],
  input: z.strictObject({
    ...executionFields,
    ...rangeFields,
    ...forceField,
    rebuild: z
      .boolean()
      .default(false)
      .describe("Compute every instant again, and take back all other runs in the range"),
  }),
  output: RunsOutput,
  examples: [
    { names: ["spend"], from: "2011-01-01", to: "2011-03-31", every: "1 day" },
    { calendar: "month_ends", onFailure: "skipDescendants" },
  ],
  async run(input, context: StoreContext) {
    const lanes = await context.store.read(input, (db, definitions) =>
      planLanes(db, definitions, input.names, ({ process }) => tasksOfBackfill(db, definitions, process, input)),
    );
    checkSegmented(lanes, input);
    if (!input.rebuild) return execute(lanes, input, context);
    return execute(lanes, { ...input, force: true, afterLane: (lane) => undoStrays(lane, input, context) }, context);
  },
  present: presentRuns,
});
