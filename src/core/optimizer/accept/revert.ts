import { z } from "zod";
import { AlmanacError } from "../../../kernel/errors.ts";
import { defineOperation } from "../../../kernel/operation.ts";
import { confirmInput, PlanResult, presentPlan } from "../../../kernel/plan.ts";
import { show } from "../../../kernel/presentation.ts";
import { plural, shellWord } from "../../../kernel/text.ts";
import type { Definitions } from "../../catalog/definitions.ts";
import type { Session } from "../../engines/engine.ts";
import { publishedRuns } from "../../history/runs.ts";
import { Timeline } from "../../history/timeline.ts";
import { fieldsOf } from "../../processes/compile.ts";
import { compileDefinition, differences, saveProcess } from "../../processes/define.ts";
import { withoutPurged } from "../../processes/features.ts";
import { optionChanges } from "../../processes/option-changes.ts";
import { computationOf, PROCESS, type Process } from "../../processes/process.ts";
import { checkReaders } from "../../processes/readers.ts";
import { asWritten, ranWithdrawn } from "../../processes/rewrites.ts";
import { confirmWhole, sessionFor, writeOnConfirm } from "../../removal/confirmed.ts";
import { domainInput, objectName, warningsOutput } from "../../schemas.ts";
import type { StoreContext } from "../../store-access.ts";

function targetOf(definitions: Definitions, current: Process, to = current.version - 1): Process {
  const target = to < current.version ? definitions.versions(current)[to - 1] : undefined;
  if (target) return target;
  const name = definitions.label(current);
  throw new AlmanacError(
    "NOT_FOUND",
    current.version === 1
      ? `"${name}" has only one version, so there is none to go back to.`
      : `"${name}" is at version ${current.version}. Give an earlier one as "to". See them with: almanac process show ${shellWord(name)} --json`,
  );
}

/** Rewrites that came after the target, and that it does not use, are trusted no longer. */
async function draftRevert(db: Session, definitions: Definitions, target: Process): Promise<Process> {
  const rewritesIn = (versions: readonly Process[]): Set<string> =>
    new Set(versions.flatMap(({ spec }) => spec.features.flatMap(({ rewritten }) => rewritten ?? [])));
  const kept = rewritesIn([target]);
  const withdraws = [...rewritesIn(definitions.versions(target).slice(target.version))].filter((one) => !kept.has(one));
  const { process } = await compileDefinition(db, definitions, fieldsOf(withoutPurged(target)));
  const features = process.spec.features.map((one) => (withdraws.includes(one.rewritten ?? "") ? asWritten(one) : one));
  const madeBy = { kind: "revert", to: target.version, withdraws } as const;
  return definitions.draft(PROCESS, process, { ...process.spec, features, madeBy }, process.needs);
}

async function countOutdated(db: Session, after: Definitions, process: Process): Promise<number> {
  const versions = after.versions(process);
  const alike = versions.filter((one) => computationOf(one) === computationOf(process)).map(({ version }) => version);
  const { spans } = new Timeline(process, await publishedRuns(db, [process.id]));
  return spans.filter(({ run: { version } }) => !alike.includes(version) || ranWithdrawn(versions, version)).length;
}

export const processRevert = defineOperation({
  name: "process.revert",
  summary: "Go back to an earlier version of a process, as a new version",
  description: "Runs that were made by a rewrite which this takes back go out of date, since it may have been wrong.",
  ...writeOnConfirm,
  positional: ["name"],
  input: z.strictObject({
    name: objectName.describe("The process"),
    to: z.number().int().min(1).optional().describe("The version to go back to; the one before when left out"),
    ...confirmInput,
    ...domainInput,
  }),
  output: PlanResult.extend({
    version: z.number().describe("The version that it makes"),
    sql: z.string(),
    outdatedRuns: z.number().describe("How many standing runs were made by other SQL than that"),
    warnings: warningsOutput,
  }),
  examples: [{ name: "spend" }, { name: "spend", to: 1, confirm: true }],
  run: (input, context: StoreContext) =>
    sessionFor(input.confirm, context)(input, async (db, definitions) => {
      const current = definitions.find(PROCESS, input.name);
      const target = targetOf(definitions, current, input.to);
      const process = await draftRevert(db, definitions, target);
      const after = definitions.with(process);
      await checkReaders(db, after, [process]);

      const name = definitions.label(process);
      const { changed, lost } = optionChanges(current, process);
      const detail = [
        `goes back to version ${target.version}`,
        ...differences(current, process),
        ...changed.map((option) => `changes ${option}`),
        ...lost.map((option) => `loses ${option}`),
      ].join("; ");
      const step = { kind: PROCESS.name, name, detail, perform: () => saveProcess(db, after, process) };
      const steps = [{ ...step, action: process === current ? "none" : "update" } as const];
      const outdatedRuns = await countOutdated(db, after, process);
      const stale = `This leaves ${plural(outdatedRuns, "run")} of "${name}" out of date. Reads give their values until you run: almanac refresh`;
      return {
        ...(await confirmWhole(db, steps, input.confirm, context)),
        version: process.version,
        sql: process.spec.sql,
        outdatedRuns,
        warnings: outdatedRuns > 0 ? [stale] : [],
      };
    }),
  present: (output) => [show.sql(output.sql), ...presentPlan(output), ...show.warnings(output.warnings)],
});
