import { z } from "zod";
import { processShow } from "../../core/browse/processes.ts";
import { outputPath, saveText } from "../../core/files/output.ts";
import { processRewrite } from "../../core/optimizer/accept/rewrite.ts";
import { trialInput } from "../../core/optimizer/accept/trial.ts";
import { subjectInput } from "../../core/optimizer/subject.ts";
import type { Access } from "../../kernel/access.ts";
import { AlmanacError } from "../../kernel/errors.ts";
import { type CallContext, call, defineOperation } from "../../kernel/operation.ts";
import { confirmInput, PlanResult } from "../../kernel/plan.ts";
import { type Block, show } from "../../kernel/presentation.ts";
import { sameName, shellWord } from "../../kernel/text.ts";
import { nextStep } from "./advice.ts";
import type { Goal } from "./goals.ts";
import { KeptReports } from "./kept.ts";
import { documentOf, resultOf } from "./present.ts";
import { Report } from "./report.ts";

const afterwardsInput = {
  out: z.string().min(1).max(4096).optional().describe("A .md or .html file to write the report to"),
  apply: z.boolean().default(false).describe("Preview making the recommended SQL a new version of the process"),
  confirm: confirmInput.confirm.describe("With apply: make the version that was previewed"),
};
type Afterwards = z.output<z.ZodObject<typeof afterwardsInput>>;

const searchInput = z.strictObject({
  ...subjectInput,
  maxCandidates: z
    .number()
    .int()
    .min(0)
    .max(50)
    .optional()
    .describe("The most rewrites to ask a chat model for; the setting of this name when left out"),
  ...trialInput,
  ...afterwardsInput,
});

const Result = Report.extend({
  path: z.string().optional().describe("Of the report's file"),
  rewrite: PlanResult.extend({ version: z.number() }).optional().describe("With apply, if there is a rewrite"),
});
type Result = z.infer<typeof Result>;

const shared = {
  effect: "write",
  effectOf: ({ out, confirm }: Afterwards): Access => (confirm || out !== undefined ? "write" : "read"),
  output: Result,
  present,
} as const;

function refuse(message: string): never {
  throw new AlmanacError("INVALID_INPUT", message);
}

const ONLY_PROCESSES = `Only a process's SQL can be applied. For a SELECT, leave out "apply", and copy the recommended SQL.`;

/** Checks all that it can before the report is made, which can take long. */
async function withReport(
  { out, apply, confirm }: Afterwards,
  context: CallContext,
  reportOf: () => Promise<Report>,
): Promise<Result> {
  if (confirm && !apply) refuse(`"confirm" goes with "apply". Nothing was changed.`);
  const path = outputPath(out, "out", [".md", ".html"], context.paths);
  const report = await reportOf();
  if (apply && !report.process) refuse(ONLY_PROCESSES);
  if (confirm && !report.recommended)
    throw new AlmanacError(
      "NOT_FOUND",
      `The report "${report.id}" recommends no rewrite, so there is none to apply. Nothing was changed. To see why: almanac sql report ${report.id}`,
    );
  if (path !== undefined) {
    const { renderDocument } = await import("../../kernel/document/render.ts");
    await saveText(context.paths.placeFor(path), renderDocument(documentOf(report), path));
  }
  const { process, recommended, domain, trial } = report;
  if (!apply || !process) return { ...report, path };
  if (!confirm) await new KeptReports(context).keep(report, { previewed: true });
  if (!recommended) return { ...report, path };
  const { sql, from, rules } = recommended;
  const wanted = { ...process, ...trial, sql, rules: from === "model" ? [from] : rules, domain, confirm };
  const { plan, applied, version, warnings } = await call(context.invoke, processRewrite, wanted);
  return { ...report, path, rewrite: { plan, applied, version }, warnings: [...report.warnings, ...warnings] };
}

/** Another search could end in other SQL, so a confirmation starts none. */
async function previewed(goal: Goal, process: string, domain: string, context: CallContext): Promise<Report> {
  const { name } = await call(context.invoke, processShow, { name: process, domain });
  const report = await new KeptReports(context).lastPreviewed(
    (one) => one.goal === goal && one.process?.name === name && sameName(one.domain, domain),
  );
  if (report) return report;
  throw new AlmanacError(
    "NOT_FOUND",
    `No rewrite of "${name}" has been previewed, and "confirm" applies only what was. Nothing was changed. Make the call without "confirm" first.`,
  );
}

function search(goal: Goal, input: z.output<typeof searchInput>, context: CallContext): Promise<Result> {
  const { out: _out, apply, confirm, execute, runLimit, timeLimit, ...request } = input;
  const { process, domain = context.settings.domain } = request;
  if (apply && request.sql !== undefined) refuse(ONLY_PROCESSES);
  return withReport(input, context, async () =>
    confirm && process !== undefined
      ? previewed(goal, process, domain, context)
      : (await import("./graph.ts")).optimize(goal, { ...request, trial: { execute, runLimit, timeLimit } }, context),
  );
}

function present({ path, rewrite, ...report }: Result): Block[] {
  const { process, domain } = report;
  const inDomain = domain === "default" ? "" : ` --domain ${shellWord(domain)}`;
  const done =
    rewrite?.applied &&
    process &&
    `Applied, as version ${rewrite.version}. To take it back: almanac process revert ${shellWord(process.name)}${inDomain}`;
  return [
    ...resultOf(report),
    ...(rewrite ? [show.table(rewrite.plan, ["action", "kind", "name", "detail"])] : []),
    ...(path === undefined ? [] : [show.text(`Wrote the report to ${path}.`)]),
    ...(path === undefined || (report.recommended && process) ? [show.text(done || nextStep(report))] : []),
    ...show.warnings(report.warnings),
  ];
}

export const sqlOptimize = defineOperation({
  ...shared,
  name: "sql.optimize",
  summary: "Look for a faster query with the same rows as a process or a SELECT",
  description:
    "Rules offer rewrites, and so does a chat model if there is one. One is recommended only if it survives a search for a " +
    'counterexample and is measurably faster. Nothing is changed without "apply" and then "confirm".',
  positional: ["sql"],
  input: searchInput,
  examples: [
    { process: "spend", out: "report.html" },
    { process: "spend", apply: true },
  ],
  run: (input, context) => search("optimize", input, context),
});

export const sqlSimplify = defineOperation({
  ...shared,
  name: "sql.simplify",
  summary: "Look for a simpler query with the same rows as a process or a SELECT",
  description: "As sql.optimize, but a rewrite must have a lower sql.complexity, and be no slower.",
  positional: ["sql"],
  input: searchInput,
  examples: [{ sql: "select * from (select customer_id from sales) as s" }],
  run: (input, context) => search("simplify", input, context),
});

export const sqlReport = defineOperation({
  ...shared,
  name: "sql.report",
  summary: "Show a report of sql.optimize or sql.simplify again, or apply its rewrite",
  description: "The rewrite is tried once more before it is applied, and is refused if the process has changed since.",
  positional: ["id"],
  input: z.strictObject({ id: z.string().min(1).max(64).describe("The report's id"), ...afterwardsInput }),
  examples: [{ id: "mjx3k2a1f09c", apply: true, confirm: true }],
  run: (input, context) => withReport(input, context, () => new KeptReports(context).get(input.id)),
});

const Listed = Report.pick({ id: true, madeAt: true, goal: true, process: true, verdict: true, summary: true });

export const sqlReports = defineOperation({
  name: "sql.reports",
  summary: "List the kept reports of sql.optimize and sql.simplify, newest first",
  effect: "read",
  input: z.strictObject({}),
  output: z.object({ reports: z.array(Listed) }),
  examples: [{}],
  async run(_input, context) {
    return { reports: (await new KeptReports(context).newestFirst()).map((report) => Listed.parse(report)) };
  },
  present: ({ reports }) => [
    show.table(
      reports.map((report) => ({ ...report, process: report.process?.name })),
      ["id", "madeAt", "goal", "process", "verdict"],
      "No reports are kept. Make one with: almanac sql optimize",
    ),
  ],
});
