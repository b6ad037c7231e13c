import { z } from "zod";
import { groupBy, inChunks, uniqueBy } from "../../kernel/collections.ts";
import { AlmanacError, required } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { type Block, show } from "../../kernel/presentation.ts";
import { byName } from "../../kernel/record.ts";
import { plural, quoteList, shellWord } from "../../kernel/text.ts";
import { compareInstants, END_OF_TIME, formatBriefly, formatInstant } from "../../kernel/time.ts";
import { parseInZone, zoneOf } from "../../kernel/zones.ts";
import type { Definitions } from "../catalog/definitions.ts";
import type { Session } from "../engines/engine.ts";
import { publishedRuns, type Run } from "../history/runs.ts";
import { Timeline } from "../history/timeline.ts";
import { outdatedSpans } from "../processes/outdated.ts";
import { computationOf, PROCESS, type Process } from "../processes/process.ts";
import { RunResult, segmentOutput, spellSegment } from "../processes/run-result.ts";
import { columnName, domainInput, instantText, objectName, scalar, valueOutput, warningsOutput } from "../schemas.ts";
import { inSegments } from "../segments/match.ts";
import { TOLERANCE } from "../sql/rounding.ts";
import type { StoreContext } from "../store-access.ts";
import { Cause, Diagnosis, InputName } from "./causes.ts";
import { compareRows, examplesOf } from "./compare-rows.ts";
import { Replay } from "./replay.ts";

const RUNS_SHOWN = 12;

const AuditInput = z.strictObject({
  name: objectName.describe("The process"),
  at: instantText.optional().describe("Audit the run in force at this instant; the last run when left out"),
  segment: byName(columnName, scalar).optional().describe("Only the segments with these values"),
  tolerance: z
    .number()
    .min(0)
    .max(0.5)
    .default(TOLERANCE)
    .describe("Floats that differ by less than this share of the larger are equal; 0 compares exactly"),
  examples: z.number().int().min(0).max(100).default(3).describe("How many to give of each kind of difference"),
  ...domainInput,
});
type AuditInput = z.output<typeof AuditInput>;

const counts = {
  added: z.number().describe("Entities that it gives now and did not store"),
  missing: z.number().describe("Entities that it stored and no longer gives"),
  changed: z.number().describe("Entities with another value for any feature"),
};

const Audit = z.object({
  process: z.string(),
  drifted: z.boolean(),
  tolerance: z.number(),
  ...counts,
  runs: z.array(
    RunResult.pick({ version: true, at: true, segment: true, rows: true }).extend({ id: z.number(), ...counts }),
  ),
  features: z.array(z.object({ name: z.string(), changed: z.number() })),
  examples: z.array(
    z.object({
      change: z.enum(["added", "missing", "changed"]),
      run: z.number(),
      key: z.record(z.string(), valueOutput),
      feature: z.string().optional(),
      stored: valueOutput.optional(),
      recomputed: valueOutput.optional(),
    }),
  ),
  causes: z.array(Cause).describe("The likely causes of the drift, if there is any"),
  untimed: z.array(InputName).describe("The tables and sources that are read without a time bound"),
  warnings: warningsOutput,
});
type Audit = z.infer<typeof Audit>;

/** What one batch of runs adds to an audit. */
type Findings = Pick<Audit, "runs" | "features" | "examples" | "causes">;

export const processAudit = defineOperation({
  name: "process.audit",
  summary: "Recompute a past run and report how it differs from what is stored",
  description:
    "Uses the SQL version that ran then, on today's inputs, and writes nothing. Gives the entities added, missing and changed, the likely cause, and the tables that are read without a time bound.",
  effect: "read",
  positional: ["name"],
  input: AuditInput,
  output: Audit,
  examples: [{ name: "spend" }, { name: "spend", at: "2011-01-16" }],
  run: (input, { store, progress }: StoreContext) =>
    store.read(input, async (db, definitions) => {
      const process = definitions.find(PROCESS, input.name);
      const label = definitions.label(process);
      const timeline = new Timeline(process, await publishedRuns(db, [process.id]));
      const chosen = chooseRuns(label, process, timeline, input);
      const found: Findings[] = [];
      const untimed: InputName[] = [];
      const warnings: string[] = [];
      let done = 0;
      for (const [number, own] of groupBy(chosen, ({ version }) => version)) {
        const version = required(definitions.versions(process)[number - 1], "a version");
        const replay = await Replay.open(db, definitions, version);
        const diagnosis = new Diagnosis(db, definitions, replay);
        untimed.push(...diagnosis.untimed);
        warnings.push(...warningsOf(definitions, process, replay));
        warnings.push(...(await upstreamWarnings(db, definitions, replay, own)));
        for (const runs of inChunks(own, replay.batchSize)) {
          found.push(await auditRuns(db, { replay, diagnosis, runs, head: timeline.head }, input));
          done += runs.length;
          progress({ done, total: chosen.length, message: label });
        }
      }
      const merged = merge(found, input.examples);
      const total = (kind: keyof typeof counts): number => merged.runs.reduce((sum, run) => sum + run[kind], 0);
      const totals = { added: total("added"), missing: total("missing"), changed: total("changed") };
      return {
        process: label,
        drifted: Object.values(totals).some((count) => count > 0),
        tolerance: input.tolerance,
        ...totals,
        ...merged,
        untimed: uniqueBy(untimed, ({ kind, name }) => `${kind} ${name}`),
        warnings,
      };
    }),
  present,
});

function chooseRuns(label: string, process: Process, timeline: Timeline, { at, segment }: AuditInput): Run[] {
  if (segment && process.spec.segments === undefined) {
    throw new AlmanacError("INVALID_INPUT", `"${label}" is not computed in segments. Leave "segment" out.`);
  }
  const upTo = at === undefined ? END_OF_TIME : parseInZone(at, zoneOf(process.spec.timeZone));
  const runs = inSegments(timeline.inForce(upTo), (run) => segmentOutput(run.segment), segment);
  if (runs.length > 0) return runs.toSorted((a, b) => compareInstants(a.at, b.at) || a.id - b.id);
  const where = segment ? ` for ${spellSegment(segment)}` : "";
  const when = at === undefined ? "" : ` at or before ${formatBriefly(upTo)}`;
  throw new AlmanacError(
    "NOT_FOUND",
    `"${label}" has no run${where}${when}, so there is nothing to audit. See its runs with: almanac run list --process ${shellWord(label)}`,
  );
}

async function auditRuns(
  db: Session,
  { replay, diagnosis, runs, head }: { replay: Replay; diagnosis: Diagnosis; runs: readonly Run[]; head: number },
  { tolerance, examples: limit }: AuditInput,
): Promise<Findings> {
  const comparison = await replay.compare(runs, head, tolerance);
  const byRun = await compareRows(db, comparison);
  const drifts = [...byRun.values()];
  const examples = drifts.length > 0 && limit > 0 ? await examplesOf(db, comparison, drifts, limit) : [];
  const { keys, validTime } = replay.version.spec;
  const names = [...keys.map(({ name }) => name), ...(validTime === undefined ? [] : [validTime])];
  const drifted = runs.filter((_, n) => byRun.has(n));
  return {
    runs: runs.map(({ id, version, at, segment, rows }, n) => {
      const { added = 0, missing = 0, changed = 0 } = byRun.get(n) ?? {};
      return { id, version, at: formatInstant(at), segment: segmentOutput(segment), rows, added, missing, changed };
    }),
    features: replay.features.map(({ before }, index) => ({
      name: before.name,
      changed: drifts.reduce((sum, { byFeature }) => sum + (byFeature[index] ?? 0), 0),
    })),
    examples: examples.map(({ n, identity, ...example }) => ({
      ...example,
      run: required(runs[n], "a run").id,
      key: Object.fromEntries(names.map((name, index) => [name, identity[index] ?? null])),
    })),
    causes: drifted.length === 0 ? [] : await diagnosis.causes(drifted, await replay.repeats(runs, comparison)),
  };
}

function merge(found: readonly Findings[], examplesEach: number): Findings {
  const features = groupBy(
    found.flatMap((part) => part.features),
    ({ name }) => name,
  );
  const examples = groupBy(
    found.flatMap((part) => part.examples),
    ({ change, feature }) => `${change} ${feature}`,
  );
  return {
    runs: found.flatMap((part) => part.runs),
    features: [...features].map(([name, own]) => ({
      name,
      changed: own.reduce((sum, { changed }) => sum + changed, 0),
    })),
    examples: [...examples.values()].flatMap((own) => own.slice(0, examplesEach)),
    causes: uniqueBy(
      found.flatMap((part) => part.causes),
      ({ message }) => message,
    ),
  };
}

/** An audit reads upstream values as they are stored, so it cannot see a correction that has not reached them. */
async function upstreamWarnings(
  db: Session,
  definitions: Definitions,
  replay: Replay,
  runs: readonly Run[],
): Promise<string[]> {
  const upstream = [...replay.compiled.query.reads.processes];
  const outdated = await outdatedSpans(db, definitions, upstream);
  return upstream
    .filter(({ id }) => outdated.get(id)?.some(({ from, to }) => runs.some(({ at }) => from <= at && at < to)))
    .map(
      (process) =>
        `It reads "${definitions.label(process)}", whose run for then is out of date, and the audit took those values as stored. Bring both up to date with: almanac refresh`,
    );
}

function warningsOf(definitions: Definitions, current: Process, { version, features }: Replay): string[] {
  const label = definitions.label(current);
  const lost = version.spec.features.filter((feature) => !features.some(({ before }) => before === feature));
  const names = quoteList(lost.map(({ name }) => name));
  return [
    ...(computationOf(version) === computationOf(current)
      ? []
      : [
          `This audits version ${version.version} of "${label}", which ran then. Version ${current.version} has other SQL.`,
        ]),
    ...(lost.length === 0 ? [] : [`The SQL of version ${version.version} no longer gives ${names}: not compared.`]),
  ];
}

function present({ process, drifted, added, missing, changed, tolerance, ...audit }: Audit): Block[] {
  const hasDrift = (run: Audit["runs"][number]): number => Number(run.added + run.missing + run.changed > 0);
  const runs = audit.runs
    .toSorted((a, b) => hasDrift(b) - hasDrift(a))
    .slice(0, RUNS_SHOWN)
    .map((run) => ({ ...run, run: run.id, segment: spellSegment(run.segment) }));
  const segment = runs.some((run) => run.segment) ? (["segment"] as const) : [];
  const features = audit.features.filter((feature) => feature.changed > 0);
  const examples = audit.examples.map((example) => ({ ...example, key: spellSegment(example.key) }));
  const untimed = audit.untimed.map(({ kind, name }) => `the ${kind} "${name}"`).join(", ");
  const floats = tolerance === 0 ? "compared exactly" : `floats compared to ${tolerance}`;
  return [
    show.heading(
      drifted
        ? `"${process}" has drifted: ${added} added, ${missing} missing, ${changed} changed (${floats})`
        : `"${process}" gives what is stored (${floats})`,
    ),
    show.table(runs, ["run", "version", "at", ...segment, "rows", "added", "missing", "changed"]),
    ...(audit.runs.length > runs.length
      ? [show.text(`And ${plural(audit.runs.length - runs.length, "more run")}.`)]
      : []),
    ...(features.length > 0 ? [show.heading("Changed features"), show.table(features, ["name", "changed"])] : []),
    ...(examples.length > 0
      ? [show.heading("Examples"), show.table(examples, ["change", "key", "feature", "stored", "recomputed"])]
      : []),
    ...(drifted ? [show.heading("Likely cause"), ...audit.causes.map(({ message }) => show.text(message))] : []),
    ...show.warnings([...(untimed ? [`Read without a time bound: ${untimed}.`] : []), ...audit.warnings]),
  ];
}
