import { z } from "zod";
import { AlmanacError } from "../../../kernel/errors.ts";
import { defineOperation } from "../../../kernel/operation.ts";
import { confirmInput, PlanResult, presentPlan } from "../../../kernel/plan.ts";
import { show } from "../../../kernel/presentation.ts";
import type { Definitions } from "../../catalog/definitions.ts";
import { saveProcess } from "../../processes/define.ts";
import { PROCESS, type Process } from "../../processes/process.ts";
import { spellMadeBy } from "../../processes/rewrites.ts";
import { confirmWhole, sessionFor, writeOnConfirm } from "../../removal/confirmed.ts";
import { domainInput, objectName, sqlText, warningsOutput } from "../../schemas.ts";
import type { StoreContext } from "../../store-access.ts";
import { Subject } from "../subject.ts";
import { draftRewrite } from "./draft.ts";
import { presentTrial, Trial, trialInput, tryCandidate } from "./trial.ts";

const Input = z.strictObject({
  name: objectName.describe("The process"),
  sql: sqlText.describe("The SQL to take the place of its own"),
  version: z.number().int().min(1).describe("The version that the rewrite was made for, which must be the current one"),
  rules: z.array(z.string().min(1).max(100)).max(50).default([]).describe("Where it came from, for the record"),
  ...trialInput,
  ...confirmInput,
  ...domainInput,
});

function processAt(definitions: Definitions, { name, version, sql }: z.output<typeof Input>): Process {
  const process = definitions.find(PROCESS, name);
  if (process.version !== version) {
    throw new AlmanacError(
      "VERSION_CHANGED",
      `"${name}" is at version ${process.version}, and the rewrite was made for version ${version}. Nothing was changed. Make it again from the current SQL.`,
      { version: process.version },
    );
  }
  if (process.spec.sql === sql.trim()) throw new AlmanacError("INVALID_INPUT", `"${name}" has that SQL already.`);
  return process;
}

export const processRewrite = defineOperation({
  name: "process.rewrite",
  summary: "Give a process other SQL for the same rows, keeping its runs",
  description:
    "It tries the SQL as sql.try does, and refuses what differs, is slower or cannot be judged. " +
    "The new version is no new definition. process.revert takes it back.",
  ...writeOnConfirm,
  positional: ["name"],
  input: Input,
  output: PlanResult.extend({
    version: z.number().describe("The version that it makes"),
    trial: Trial,
    warnings: warningsOutput,
  }),
  examples: [{ name: "spend", version: 1, sql: "select customer_id, sum(amount) as spend from sales group by 1" }],
  async run(input, context: StoreContext) {
    // A trial can be long, so it holds up no other reader.
    let tried = 0;
    const trial = await tryCandidate(
      context,
      { ...input, candidate: input.sql, goal: "optimize" },
      (db, definitions) => {
        tried = definitions.lastStep;
        return new Subject(db, definitions, processAt(definitions, input));
      },
    );
    const { verdict, reason, comparison, timing } = trial;
    // A plan that states no cost says nothing against a rewrite.
    const isUncosted = timing?.basis === "plan_cost" && timing.outcome === "unknown";
    if (!(verdict === "recommended" || verdict === "no_gain" || isUncosted) || !comparison || !timing) {
      const message = `The rewrite is refused. ${reason} Nothing was changed. To change what "${input.name}" computes, use: almanac process define`;
      throw new AlmanacError("REWRITE_REFUSED", message, trial);
    }

    return sessionFor(input.confirm, context)(input, async (db, definitions) => {
      const current = processAt(definitions, input);
      const name = definitions.label(current);
      for (const changed of definitions.graph.upstream(current).filter(({ step }) => step > tried)) {
        const message = `"${definitions.label(changed)}", which "${name}" reads, was redefined during the trial. Nothing was changed. Try again.`;
        throw new AlmanacError("VERSION_CHANGED", message);
      }
      const { spec, needs } = await draftRewrite(db, definitions, current, input.sql);
      const madeBy = { kind: "rewrite", verdict, comparison: comparison.reason, timing, rules: input.rules } as const;
      const process = definitions.draft(PROCESS, current, { ...spec, madeBy }, needs);
      const perform = (): Promise<void> => saveProcess(db, definitions.with(process), process);
      const step = { action: "update", kind: PROCESS.name, name, detail: spellMadeBy(madeBy), perform } as const;
      return {
        ...(await confirmWhole(db, [step], input.confirm, context)),
        version: process.version,
        trial,
        warnings: [
          ...(trial.realData ? [] : [`The real rows were not compared. To do that, and time both, set "execute".`]),
          ...(current.spec.view === undefined
            ? []
            : [`"${name}" then no longer follows the view "${current.spec.view}".`]),
        ],
      };
    });
  },
  present: (output) => [...presentTrial(output.trial), ...presentPlan(output), ...show.warnings(output.warnings)],
});
