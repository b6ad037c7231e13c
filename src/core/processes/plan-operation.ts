import { z } from "zod";
import { AlmanacError } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { show } from "../../kernel/presentation.ts";
import { quoteList, shellWord } from "../../kernel/text.ts";
import { formatBriefly, formatInstant, parseInstant } from "../../kernel/time.ts";
import { type Definitions, isA } from "../catalog/definitions.ts";
import type { Session } from "../engines/engine.ts";
import { domainInput } from "../schemas.ts";
import { recalling } from "../sql/recall.ts";
import type { StoreContext } from "../store-access.ts";
import { executionFields } from "./execute.ts";
import { instantFields, rangeFields, tasksOfBackfill, tasksOfRun } from "./instants.ts";
import { inWaves, type Lane, planLanes } from "./lanes.ts";
import { PROCESS } from "./process.ts";
import { planRefresh, refresh, untilField, Waiting } from "./refresh.ts";
import { forceField, processBackfill, processRun } from "./run-operations.ts";
import { Runner } from "./runner.ts";

const PlanInput = z.strictObject({
  names: executionFields.names,
  at: instantFields.at.describe("Plan process.run at this instant"),
  ...rangeFields,
  ...untilField,
  ...forceField,
  script: z.boolean().default(false).describe("Give the plan as a shell script"),
  ...domainInput,
});
type PlanInput = z.output<typeof PlanInput>;

const PlannedLane = z.object({
  wave: z.number(),
  process: z.string(),
  reads: z.array(z.string()).describe("The processes upstream of it"),
  missing: z.number(),
  outdated: z.number().describe("Includes failed runs. Runs upstream may outdate more"),
  upToDate: z.number(),
  from: z.string().optional().describe("The first instant to compute"),
  to: z.string().optional(),
  error: z.string().optional(),
});

const COMMANDS = {
  run: { words: "process run", operation: processRun },
  backfill: { words: "process backfill", operation: processBackfill },
  refresh: { words: "refresh", operation: refresh },
} as const;

/** The fields to pass on to the planned command. */
function givenOptions({ names: _names, script: _script, ...options }: PlanInput): Record<string, unknown> {
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined && value !== false));
}

/** @throws {AlmanacError} `INVALID_INPUT` for a field that the planned command would refuse. */
function kindOf(input: PlanInput): keyof typeof COMMANDS {
  const { at, from, to, every, calendar, existing } = input;
  const ranged = existing || (from ?? to ?? every ?? calendar) !== undefined;
  const unranged = at === undefined ? "refresh" : "run";
  const kind = ranged ? "backfill" : unranged;
  const { words, operation } = COMMANDS[kind];
  const foreign = Object.keys(givenOptions(input)).filter((field) => !(field in operation.input.shape));
  if (foreign.length === 0) return kind;
  throw new AlmanacError(
    "INVALID_INPUT",
    `This plans "almanac ${words}", which does not take ${quoteList(foreign, "or")}. Give "at" to plan a run, a range to plan a backfill, or neither to plan a refresh.`,
  );
}

async function countStates(
  db: Session,
  stored: Definitions,
  lane: Lane,
  force: boolean,
): Promise<Omit<z.infer<typeof PlannedLane>, "wave">> {
  const { compiled } = lane;
  const reads = stored.graph
    .upstream(lane.process)
    .flatMap((input) => (isA(PROCESS, input) ? stored.label(input) : []));
  if (!compiled) return { process: lane.name, reads, missing: 0, outdated: 0, upToDate: 0, error: lane.error?.message };
  const runner = await Runner.open(db, stored.with(compiled.process), compiled);
  const states = lane.tasks.map((task) => ({ at: task.at, state: runner.stateOf(task) }));
  const todo = states.filter(({ state }) => force || typeof state === "string");
  const missing = todo.filter(({ state }) => state === "missing").length;
  const [from, to] = [todo[0], todo.at(-1)].map((task) => task && formatInstant(task.at));
  return {
    process: lane.name,
    reads,
    missing,
    outdated: todo.length - missing,
    upToDate: states.length - todo.length,
    from,
    to,
  };
}

/** One command for each process. It names no store, since that may hold a password: the environment does. */
function scriptOf(waves: readonly (readonly Lane[])[], input: PlanInput): string {
  const { words } = COMMANDS[kindOf(input)];
  const given = givenOptions(input);
  const command = ({ name }: Lane): string =>
    `almanac ${words} --input ${shellWord(JSON.stringify({ names: [name], ...given }))}`;
  const lines = waves.flatMap((wave, index) => [
    "",
    `# Wave ${index + 1}`,
    ...(wave.length === 1
      ? wave.map(command)
      : [...wave.map((lane) => `${command(lane)} & started="$started $!"`), "finish"]),
  ]);
  const finish =
    'finish() { failed=0; for job in $started; do wait "$job" || failed=1; done; started=; return $failed; }';
  return [
    "#!/bin/sh",
    "# Set ALMANAC_STORE first. A wave's processes run side by side; a failure stops the next wave.",
    "set -eu",
    "started=",
    finish,
    ...lines,
    "",
  ].join("\n");
}

export const processPlan = defineOperation({
  name: "process.plan",
  summary: "Show what a run, a backfill or a refresh would compute, and in which order",
  description:
    'With "at" it plans process.run, with a range or a calendar process.backfill, and otherwise refresh. Processes of one wave are independent.',
  effect: "read",
  positional: ["names"],
  input: PlanInput,
  output: z.object({ plan: z.array(PlannedLane), waiting: z.array(Waiting), script: z.string().optional() }),
  examples: [{}, { from: "2011-01-01", to: "2011-03-31", script: true }],
  run: (input, { store, startedAt }: StoreContext) =>
    store.read(input, (db, definitions) =>
      recalling(db, [], async () => {
        const kind = kindOf(input);
        const now = input.until === undefined ? startedAt : parseInstant(input.until);
        const { lanes, waiting } =
          kind === "refresh"
            ? await planRefresh(db, definitions, input.names, now)
            : {
                waiting: [],
                lanes: await planLanes(db, definitions, input.names, ({ process }) =>
                  kind === "run"
                    ? tasksOfRun(db, definitions, process, input, now)
                    : tasksOfBackfill(db, definitions, process, input),
                ),
              };
        const waves = inWaves(lanes);
        const plan: z.infer<typeof PlannedLane>[] = [];
        for (const [index, wave] of waves.entries()) {
          for (const lane of wave)
            plan.push({ wave: index + 1, ...(await countStates(db, definitions, lane, input.force)) });
        }
        return { plan, waiting, script: input.script ? scriptOf(waves, input) : undefined };
      }),
    ),
  present: ({ plan, waiting, script }) =>
    script === undefined
      ? [
          show.table(plan, ["wave", "process", "missing", "outdated", "upToDate", "from", "to"]),
          ...show.warnings([
            ...plan.flatMap(({ error }) => error ?? []),
            ...waiting.map(
              ({ process, at, reason }) => `"${process}" waits from ${formatBriefly(parseInstant(at))}: ${reason}.`,
            ),
          ]),
        ]
      : [show.sql(script)],
});
