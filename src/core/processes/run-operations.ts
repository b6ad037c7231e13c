import { z } from "zod";
import { uniqueBy } from "../../kernel/collections.ts";
import { AlmanacError } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { type Block, show } from "../../kernel/presentation.ts";
import { plural, sameName } from "../../kernel/text.ts";
import { instantsBetween, parseDuration, parseInstant } from "../../kernel/time.ts";
import type { Definitions } from "../catalog/definitions.ts";
import { publishedRuns, Timeline } from "../history/runs.ts";
import { domainInput, durationText, instantText, objectName } from "../schemas.ts";
import type { StoreContext } from "../store-access.ts";
import { PROCESS, type Process } from "./process.ts";
import { RunResult, recompile } from "./runner.ts";
import { runTasks, type Task, type TaskPlan } from "./tasks.ts";

const INSTANT_LIMIT = 100_000;
const RUNS_SHOWN = 12;

const runFields = {
  names: z.array(objectName).min(1).max(10_000).optional().describe("The processes; all of the domain when left out"),
  force: z.boolean().default(false).describe("Compute again even what is up to date"),
  ...domainInput,
};

const RunsOutput = z.object({ computed: z.number(), skipped: z.number(), runs: z.array(RunResult) });
type RunsOutput = z.infer<typeof RunsOutput>;

function inRunOrder(definitions: Definitions, names: readonly string[] | undefined): Process[] {
  const named = names?.map((name) => definitions.find(PROCESS, name));
  const processes = named ?? definitions.all(PROCESS).filter(({ domain }) => sameName(domain, definitions.domain));
  if (processes.length === 0) {
    throw new AlmanacError(
      "NOT_FOUND",
      `The domain "${definitions.domain}" has no process. Add one with: almanac process define`,
    );
  }
  return definitions.graph.inOrder(uniqueBy(processes, ({ id }) => id)).map(({ id }) => definitions.byId(PROCESS, id));
}

function refuseTimeless(definitions: Definitions, process: Process): void {
  throw new AlmanacError(
    "NOT_TEMPORAL",
    `"${definitions.label(process)}" uses no $at and reads no source with a time column, so a backfill would copy today's values into the past. Nothing was run. Give its source a time column, or run it once and leave it out of the backfill.`,
  );
}

function summarize(runs: RunResult[]): RunsOutput {
  const skipped = runs.filter(({ status }) => status === "skipped").length;
  return { computed: runs.length - skipped, skipped, runs };
}

function presentRuns({ computed, skipped, runs }: RunsOutput): Block[] {
  const shown = runs.slice(-RUNS_SHOWN);
  const more = runs.length > shown.length ? ` The last ${shown.length} are above; for all: almanac run list` : "";
  return [
    show.table(shown, ["id", "process", "at", "status", "rows", "appeared", "changed", "vanished"]),
    show.text(`${plural(computed, "run")} computed${skipped > 0 ? `, ${skipped} already up to date` : ""}.${more}`),
  ];
}

export const processRun = defineOperation({
  name: "process.run",
  summary: "Compute processes at one instant",
  description:
    "Each run states the truth from its instant until the process's next run. A run whose SQL and inputs have not " +
    "changed is skipped. The call fails at the first run that does, and keeps those before it.",
  effect: "write",
  job: true,
  positional: ["names"],
  input: z.strictObject({ ...runFields, at: instantText.optional().describe("The instant; now when left out") }),
  output: RunsOutput,
  examples: [{ names: ["spend"], at: "2011-01-01" }, {}],
  async run({ names, at: written, force, domain }, context: StoreContext) {
    const at = written === undefined ? context.startedAt : parseInstant(written);
    const plan: TaskPlan = async (_db, definitions) =>
      inRunOrder(definitions, names).map(({ id }) => ({ processId: id, at }));
    return summarize(await runTasks(plan, { force, domain, backfill: false }, context));
  },
  present: presentRuns,
});

export const processBackfill = defineOperation({
  name: "process.backfill",
  summary: "Compute processes at every step of a range",
  description:
    "Both ends are included. Runs that are up to date are skipped, so repeating the call finishes an interrupted one.",
  effect: "write",
  job: true,
  positional: ["names"],
  input: z.strictObject({
    ...runFields,
    from: instantText.describe("The first instant"),
    to: instantText.describe("The last instant"),
    every: durationText.default("1 day").describe('The step, such as "6 hours" or "1 month"'),
    existing: z.boolean().default(false).describe("In place of steps, take the instants in the range that have runs"),
  }),
  output: RunsOutput,
  examples: [{ names: ["spend"], from: "2011-01-01", to: "2011-03-31", every: "1 day" }],
  async run({ names, every, existing, force, domain, ...range }, context: StoreContext) {
    const [from, to] = [parseInstant(range.from), parseInstant(range.to)];
    const steps = existing ? undefined : instantsBetween(from, to, parseDuration(every), INSTANT_LIMIT);
    const plan: TaskPlan = async (db, definitions) => {
      const tasks: Task[][] = [];
      for (const process of inRunOrder(definitions, names)) {
        // Its sources may have gained or lost a time column since it was defined.
        const { spec } = (await recompile(db, definitions, process)).process;
        if (!spec.temporal) refuseTimeless(definitions, process);
        const instants = steps ?? Timeline.of(await publishedRuns(db, [process.id])).periods.map(({ run }) => run.at);
        tasks.push(instants.filter((at) => at >= from && at <= to).map((at) => ({ processId: process.id, at })));
      }
      return tasks.flat();
    };
    return summarize(await runTasks(plan, { force, domain, backfill: true }, context));
  },
  present: presentRuns,
});
