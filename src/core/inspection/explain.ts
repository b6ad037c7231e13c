import { z } from "zod";
import { required } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { type Block, show } from "../../kernel/presentation.ts";
import { plural } from "../../kernel/text.ts";
import { formatBriefly, formatInstant, type Instant, now, parseInstant } from "../../kernel/time.ts";
import type { Run } from "../history/runs.ts";
import { closesAbsent, type Process } from "../processes/process.ts";
import { RunResult, segmentOutput, spellSegment } from "../processes/run-result.ts";
import { spellRow } from "../processes/stage.ts";
import { instantText, valueOutput, warningsOutput } from "../schemas.ts";
import { warningsOf } from "../serving/look-up.ts";
import { readWithinTimeout, type StoreContext } from "../store-access.ts";
import { beliefsTakenBack, revisionKinds } from "./beliefs.ts";
import type { EntityHistory, Period } from "./entity-history.ts";
import { InputRows, inputRows } from "./input-rows.ts";
import {
  featureField,
  keyField,
  knowledgeFields,
  openSubject,
  PeriodOutput,
  periodOutput,
  readingOutput as reading,
  spellValue,
} from "./subject.ts";

const BELIEFS_SHOWN = 20;

const RunBehind = RunResult.pick({ version: true, at: true, segment: true }).extend({
  id: z.number(),
  publishedAt: z.string(),
});
type RunBehind = z.infer<typeof RunBehind>;

const Explanation = z.object({
  feature: z.string(),
  type: z.string(),
  key: z.record(z.string(), valueOutput),
  asOf: z.string(),
  knownAt: z.string(),
  ...reading,
  isDefault: z.boolean(),
  reason: z.string().optional().describe("Why there is no stored value"),
  period: PeriodOutput.describe("The longest time around the instant with this value and status"),
  run: RunBehind.extend({ sql: z.string(), setup: z.array(z.string()).optional() })
    .optional()
    .describe("The run that gave the value at the start of the period, or that dropped the entity"),
  confirmedBy: RunBehind.optional().describe("The last run to give the value, if that is another"),
  previous: z
    .object({ ...reading, period: PeriodOutput, run: RunBehind.optional() })
    .optional()
    .describe("What held just before the period"),
  takenBack: z
    .array(
      z.object({
        ...reading,
        knownAt: z.number().describe("A knownAt under which reads still give it"),
        kind: z.enum(revisionKinds),
        by: RunBehind,
      }),
    )
    .describe("Earlier beliefs about this same instant, newest first"),
  inputs: z
    .array(InputRows)
    .optional()
    .describe("With rows: the entity's rows that the run could see, as they are now"),
  warnings: warningsOutput,
});
type Explanation = z.infer<typeof Explanation>;

export const featureExplain = defineOperation({
  name: "feature.explain",
  summary: "Explain one value: its period, the run and SQL behind it, and what it replaced",
  description:
    "For one feature, key and instant. Gives the value that feature.get gives, or why there is none, and the earlier beliefs about that instant that corrections and undos took back.",
  effect: "read",
  positional: ["feature"],
  input: z.strictObject({
    feature: featureField,
    key: keyField,
    asOf: instantText.optional().describe("The instant; now when left out"),
    rows: z
      .number()
      .int()
      .min(0)
      .max(1000)
      .default(0)
      .describe("How many of the entity's rows to give from each input"),
    ...knowledgeFields,
  }),
  output: Explanation,
  examples: [{ feature: "spend_30d", key: { customer_id: 17850 }, asOf: "2011-02-01" }],
  run: (input, context: StoreContext) =>
    readWithinTimeout(context, input.domain, async (db, definitions) => {
      const at = input.asOf === undefined ? now() : parseInstant(input.asOf);
      const { history, lookUp, about } = await openSubject(db, definitions, input, at);
      const warnings = lookUp.selection.participants.flatMap((participant) => warningsOf(definitions, participant, at));
      const periods = await history.periods();
      const index = periods.findLastIndex(({ from }) => from <= at);
      const [period, previous] = [required(periods[index], "a period"), periods[index - 1]];
      const { value, status } = period;
      const run = runBehind(history, period, previous);
      const last = status === "stored" || status === "expired" ? history.statementAt(at)?.run : undefined;
      const beliefs = await beliefsTakenBack(db, definitions, history, { at, limit: BELIEFS_SHOWN + 1 });
      const oldest = beliefs.length > BELIEFS_SHOWN ? beliefs[BELIEFS_SHOWN - 1] : undefined;
      if (oldest) warnings.push(`More beliefs were taken back. For older ones, give knownAt ${oldest.knownAt.id}.`);
      const versionOf = (own: Run): Process =>
        required(definitions.versions(history.subject.process)[own.version - 1], "a version");
      const withSql = (own: Run): Explanation["run"] => {
        const { spec } = versionOf(own);
        return { ...runOutput(own), sql: spec.sql, ...(spec.setup && { setup: spec.setup }) };
      };
      const previousRun = previous && runBehind(history, previous, periods[index - 2]);
      return {
        ...about,
        asOf: formatInstant(at),
        knownAt: input.knownAt ?? "now",
        value,
        status,
        isDefault: status !== "stored" && value !== null,
        reason: reasonFor(history, period, at, run),
        period: periodOutput(period),
        run: run && withSql(run),
        confirmedBy: last && last !== run ? runOutput(last) : undefined,
        previous: previous && {
          value: previous.value,
          status: previous.status,
          period: periodOutput(previous),
          run: previousRun && runOutput(previousRun),
        },
        takenBack: beliefs
          .slice(0, BELIEFS_SHOWN)
          .map(({ knownAt, by, ...belief }) => ({ ...belief, knownAt: knownAt.id, by: runOutput(by) })),
        inputs:
          run && input.rows > 0
            ? await inputRows(db, definitions, history.subject, {
                version: versionOf(run),
                at: run.at,
                limit: input.rows,
              })
            : undefined,
        warnings,
      };
    }),
  present,
});

/** A stored row's own mark will not do: a late run or an undo rewrites rows whose values it never computed. */
function runBehind(history: EntityHistory, { from, status }: Period, previous: Period | undefined): Run | undefined {
  if (status === "stored") return history.statementAt(from)?.run;
  const had = previous?.status === "stored" || previous?.status === "expired";
  const last = status === "absent" && had ? history.statementAt(from - 1n) : undefined;
  return last && history.reader.timeline.around({ at: from, segment: last.run.segment }).here;
}

function reasonFor(history: EntityHistory, { status }: Period, at: Instant, run: Run | undefined): string | undefined {
  const { process, feature } = history.subject;
  switch (status) {
    case "stored":
      return undefined;
    case "null_key":
      return `The key has a NULL, and "${process.name}" has no substitute for it in nullKeys.`;
    case "not_computed":
      return `The run that speaks for this instant used a version of "${process.name}" without "${feature.name}". A backfill would compute it.`;
    case "before_first_run": {
      const [first] = history.reader.spans.map(({ from }) => from).toSorted((a, b) => (a < b ? -1 : 1));
      return first === undefined
        ? `"${process.name}" has no runs.`
        : `The history of "${process.name}" starts at ${formatBriefly(first)}.`;
    }
    case "expired": {
      const confirmed = required(history.statementAt(at), "a confirmation").at;
      return `The value was last confirmed at ${formatBriefly(confirmed)}, and the ttl is ${process.spec.ttl}.`;
    }
    case "absent":
      if (run) return `Run ${run.id}, at ${formatBriefly(run.at)}, no longer returned this entity.`;
      return closesAbsent(process)
        ? "No run in force at this instant returned this entity."
        : "No run has given this entity values for this instant or an earlier one.";
  }
}

function runOutput({ id, version, at, segment, publishedAt }: Run): RunBehind {
  return {
    id,
    version,
    at: formatInstant(at),
    segment: segmentOutput(segment),
    publishedAt: formatInstant(publishedAt),
  };
}

const briefly = (time: string): string => formatBriefly(parseInstant(time));

function spellPeriod({ from, to }: Explanation["period"]): string {
  if (from === null) return to === null ? "at all times" : `until ${briefly(to)}`;
  return to === null ? `from ${briefly(from)} on` : `from ${briefly(from)} until ${briefly(to)}`;
}

function spellRun({ id, at, segment, version, publishedAt }: RunBehind): string {
  const slice = segment ? ` for ${spellSegment(segment)}` : "";
  return `run ${id} at ${briefly(at)}${slice}, version ${version}, published ${publishedAt}`;
}

function showInput({ name, matchedOn, total, columns, rows }: InputRows): Block[] {
  if (matchedOn.length === 0)
    return [show.text(`No key is taken from "${name}", so its rows cannot be told apart by entity.`)];
  return [
    show.heading(`${plural(total, "row")} in ${name}`),
    show.table(
      rows,
      columns.map((column) => column.name),
    ),
  ];
}

function present(explanation: Explanation): Block[] {
  const { feature, key, asOf, knownAt, status, run, confirmedBy, previous, takenBack } = explanation;
  const entity = spellRow(
    Object.keys(key).map((name) => ({ name })),
    Object.values(key),
  );
  const beliefs = takenBack.map((belief) => ({
    value: spellValue(belief),
    knownAt: belief.knownAt,
    cause: belief.kind.replace("_", " "),
    run: belief.by.id,
    published: belief.by.publishedAt,
  }));
  return [
    show.heading(`${feature} for ${entity} as of ${briefly(asOf)}${knownAt === "now" ? "" : `, known at ${knownAt}`}`),
    show.fields({
      value: spellValue(explanation),
      reason: explanation.reason,
      holds: spellPeriod(explanation.period),
      [status === "stored" ? "written by" : "dropped by"]: run && spellRun(run),
      "confirmed by": confirmedBy && spellRun(confirmedBy),
      "before that": previous && `${spellValue(previous)} ${spellPeriod(previous.period)}`,
    }),
    ...(beliefs.length > 0
      ? [show.heading("Taken back"), show.table(beliefs, ["value", "knownAt", "cause", "run", "published"])]
      : []),
    ...(run
      ? [show.heading(`SQL of version ${run.version}`), show.sql([...(run.setup ?? []), run.sql].join(";\n"))]
      : []),
    ...(explanation.inputs ?? []).flatMap(showInput),
    ...show.warnings(explanation.warnings),
  ];
}
