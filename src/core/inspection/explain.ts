import { z } from "zod";
import { AlmanacError, required } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { type Block, show } from "../../kernel/presentation.ts";
import { quoteList } from "../../kernel/text.ts";
import {
  END_OF_TIME,
  formatBriefly,
  formatInstant,
  type Instant,
  now,
  parseInstant,
  START_OF_TIME,
} from "../../kernel/time.ts";
import type { Definitions } from "../catalog/definitions.ts";
import { stepAt } from "../catalog/steps.ts";
import type { SelectedFeature } from "../datasets/requested.ts";
import { Selection } from "../datasets/selection.ts";
import { knowledgeOf } from "../history/knowledge.ts";
import type { Run } from "../history/runs.ts";
import { featureLabel } from "../processes/features.ts";
import { closesAbsent } from "../processes/process.ts";
import { RunResult, segmentOutput, spellSegment } from "../processes/run-result.ts";
import { spellRow } from "../processes/stage.ts";
import { columnName, domainInput, instantText, knownAtText, scalar, valueOutput, warningsOutput } from "../schemas.ts";
import { keyTexts } from "../serving/keys.ts";
import { answerInSql, openLookUp, warningsOf } from "../serving/look-up.ts";
import type { StoreContext } from "../store-access.ts";
import { beliefsTakenBack, revisionKinds } from "./beliefs.ts";
import { EntityHistory, type Period, statuses } from "./entity-history.ts";
import { refuseOffsets } from "./plain-features.ts";

const BELIEFS_SHOWN = 20;

const RunBehind = RunResult.pick({ version: true, at: true, segment: true }).extend({
  id: z.number(),
  publishedAt: z.string(),
});
type RunBehind = z.infer<typeof RunBehind>;

const reading = { value: valueOutput, status: z.enum(statuses) };
const PeriodOutput = z.object({
  from: z.string().nullable().describe("Null when it has no start"),
  to: z.string().nullable().describe("Excluded; null while it is open"),
});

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
    feature: z.string().min(1).max(2048).describe("The feature, as column, process.column or domain.process.column"),
    key: z.record(columnName, scalar).describe("The entity, as key column to value"),
    asOf: instantText.optional().describe("The instant; now when left out"),
    knownAt: knownAtText.optional().describe("Use only what was known at a run (its id) or a time"),
    ...domainInput,
  }),
  output: Explanation,
  examples: [{ feature: "spend_30d", key: { customer_id: 17850 }, asOf: "2011-02-01" }],
  run: (input, { store }: StoreContext) =>
    store.read(input, async (db, definitions) => {
      const at = input.asOf === undefined ? now() : parseInstant(input.asOf);
      const knowledge = await knowledgeOf(db, input.knownAt);
      const step = knowledge === "spine" ? await stepAt(db, at) : knowledge;
      const lookUp = await openLookUp(db, definitions, [input.feature], step);
      const selected = onlyFeature(definitions, input.feature, lookUp.selection.features);
      // With no features, a look-up only checks the key and gives it in its own types.
      const noFeatures = await Selection.open(db, definitions, [], step);
      const [key = {}] = (await answerInSql(db, { ...lookUp, selection: noFeatures }, [input.key], at)).rows;
      const warnings = lookUp.selection.participants.flatMap((participant) => warningsOf(definitions, participant, at));

      const subject = { ...selected, key: keyTexts(input.key, selected.process.spec.keys, 0) };
      const history = await EntityHistory.open(db, definitions, subject, step);
      const periods = await history.periods();
      const index = periods.findLastIndex(({ from }) => from <= at);
      const [period, previous] = [required(periods[index], "a period"), periods[index - 1]];
      const { value, status } = period;
      const run = runBehind(history, period, previous);
      const last = status === "stored" || status === "expired" ? history.statementAt(at)?.run : undefined;
      const beliefs = await beliefsTakenBack(db, definitions, history, { at, limit: BELIEFS_SHOWN + 1 });
      const oldest = beliefs.length > BELIEFS_SHOWN ? beliefs[BELIEFS_SHOWN - 1] : undefined;
      if (oldest) warnings.push(`More beliefs were taken back. For older ones, give knownAt ${oldest.knownAt.id}.`);
      const withSql = (own: Run): Explanation["run"] => {
        const { spec } = required(definitions.versions(selected.process)[own.version - 1], "a version");
        return { ...runOutput(own), sql: spec.sql, ...(spec.setup && { setup: spec.setup }) };
      };
      const previousRun = previous && runBehind(history, previous, periods[index - 2]);
      return {
        feature: featureLabel(definitions, selected),
        type: required(lookUp.selection.columns[0], "a column").type,
        key,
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
        warnings,
      };
    }),
  present,
});

function onlyFeature(definitions: Definitions, written: string, found: readonly SelectedFeature[]): SelectedFeature {
  refuseOffsets(found);
  const [only] = found;
  if (only && found.length === 1) return only;
  const names = found.map((ref) => featureLabel(definitions, ref));
  throw new AlmanacError(
    "AMBIGUOUS_NAME",
    `"${written}" is a process. Name one of its features: ${quoteList(names, "or")}.`,
  );
}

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

function periodOutput({ from, to }: Period): Explanation["period"] {
  return {
    from: from === START_OF_TIME ? null : formatInstant(from),
    to: to === END_OF_TIME ? null : formatInstant(to),
  };
}

const briefly = (time: string): string => formatBriefly(parseInstant(time));

function spellPeriod({ from, to }: Explanation["period"]): string {
  if (from === null) return to === null ? "at all times" : `until ${briefly(to)}`;
  return to === null ? `from ${briefly(from)} on` : `from ${briefly(from)} until ${briefly(to)}`;
}

function spellValue({ value, status }: Pick<Explanation, "value" | "status">): string {
  const shown = value === null ? "NULL" : typeof value === "string" ? value : JSON.stringify(value);
  if (status === "stored") return shown === "" ? '""' : shown;
  return `${shown} (${value === null ? "" : "the default: "}${status.replaceAll("_", " ")})`;
}

function spellRun({ id, at, segment, version, publishedAt }: RunBehind): string {
  const slice = segment ? ` for ${spellSegment(segment)}` : "";
  return `run ${id} at ${briefly(at)}${slice}, version ${version}, published ${publishedAt}`;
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
    ...show.warnings(explanation.warnings),
  ];
}
