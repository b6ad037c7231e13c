import { z } from "zod";
import { AlmanacError } from "../../kernel/errors.ts";
import { plural, quoteList, shellWord } from "../../kernel/text.ts";
import { formatBriefly, formatInstant, type Instant, parseInstant } from "../../kernel/time.ts";
import type { Definitions } from "../catalog/definitions.ts";
import type { Session } from "../engines/engine.ts";
import type { FileWritten } from "../files/formats.ts";
import { type HistoryReader, within } from "../history/read.ts";
import type { Range } from "../history/runs.ts";
import { unionOf } from "../history/timeline.ts";
import { valuesTable } from "../history/values-table.ts";
import { outdatedSpans } from "../processes/outdated.ts";
import { type Feature, spellFor } from "../processes/process.ts";
import { anyOf, countWhere, id, instant, type Sql, sql } from "../sql/fragment.ts";
import { countRows, selectRow } from "../sql/rows.ts";
import { gapsLongerThan, pastLastRunWarning, sameRunWarning } from "./leads.ts";
import type { Participant, Selection } from "./selection.ts";
import type { Spine } from "./spine.ts";

/** How one process met the spine. The first three counts add up to its rows. */
export const Coverage = z.object({
  process: z.string(),
  offset: z.string().optional().describe("The lag or lead that these counts are for"),
  matched: z.number(),
  absent: z.number().describe("Rows whose entity had no values then, or that lack a key or a time"),
  beforeFirstRun: z.number(),
  afterLastRun: z.number().describe("Of the matched and absent rows, those that took the last run's word"),
  leadWithoutRun: z
    .number()
    .optional()
    .describe("Rows whose lead spans no run, and so repeats the value of their own time"),
  outdated: z.number().optional().describe("Rows that took values from runs that are known to be out of date"),
  lastRunAt: z.string().optional(),
  versions: z.array(z.number()).describe("The versions of the process that computed those rows"),
});
export type Coverage = z.infer<typeof Coverage>;

export interface CoverageReport {
  readonly processes: Coverage[];
  readonly warnings: string[];
}

/** What the spine's times alone tell. */
type Timing = Omit<Coverage, "matched" | "absent">;

/** Only a read with today's knowledge can be mended by new runs. */
export type Knows = "today" | "earlier" | "spine";

/** Below this, joining the spine again costs less than looking for a way around it. */
const LARGE_SPINE = 50_000;

/**
 * Checks the spine's times against the runs, before anything is written.
 *
 * @returns What completes the report, given a way to count the result's NULLs if there is a cheap one.
 * @throws {AlmanacError} `MIXED_VERSIONS` when the rows would take one feature from two of its definitions.
 */
export async function checkCoverage(
  db: Session,
  definitions: Definitions,
  selection: Selection,
  spine: Spine,
  { mixedVersions, knows }: { readonly mixedVersions: boolean; readonly knows: Knows },
): Promise<(nullsIn?: FileWritten["nullsIn"]) => Promise<CoverageReport>> {
  const timings: [Participant, Timing][] = [];
  const gapWarnings: string[] = [];
  const read = selection.participants.map(({ reader }) => reader.process);
  const outdated = await outdatedSpans(db, definitions, knows === "today" ? read : []);
  for (const participant of selection.participants) {
    const timing = await timingOf(
      db,
      definitions,
      spine,
      participant,
      outdated.get(participant.reader.process.id) ?? [],
    );
    const gap = await leadsWithoutRun(db, spine, participant, timing.process);
    if (gap) {
      timing.leadWithoutRun = gap.rows;
      gapWarnings.push(gap.warning);
    }
    if (!mixedVersions) refuseMixing(participant, timing);
    timings.push([participant, timing]);
  }
  return async (nullsIn) => {
    const processes: Coverage[] = [];
    const warnings: string[] = [];
    for (const [participant, { process, ...timing }] of timings) {
      const matched = await countMatched(db, selection, spine, participant, nullsIn);
      const coverage = { process, matched, absent: spine.rowCount - matched - timing.beforeFirstRun, ...timing };
      processes.push(coverage);
      warnings.push(...warningsOf(participant, coverage, spine, knows));
    }
    return {
      processes,
      warnings: [...new Set([...warnings, ...gapWarnings])],
    };
  };
}

async function timingOf(
  db: Session,
  definitions: Definitions,
  spine: Spine,
  { reader, offset, timeOf, isKnown }: Participant,
  outdatedRuns: readonly Range[],
): Promise<Timing> {
  const [first, last] = [firstOf(reader), reader.timeline.spans.at(-1)?.run.at];
  const time = timeOf(spine);
  const versions = reader.versions();
  const counts: Sql[] = [
    countWhere(first === undefined ? sql`${time} is not null` : sql`${time} < ${instant(first)}`),
    countWhere(last === undefined ? sql`1 = 0` : sql`${time} > ${instant(last)}`),
    countWhere(sql`${isKnown(spine)} and ${within(time, unionOf(outdatedRuns))}`),
    ...versions.map((version) =>
      countWhere(sql`${isKnown(spine)} and ${reader.computedAt(time, (other) => other === version)}`),
    ),
  ];
  const { rows } = await db.query(sql`select ${counts} from ${spine.from}`);
  const [beforeFirstRun = 0, afterLastRun = 0, outdated = 0, ...perVersion] = (rows[0] ?? []).map(Number);
  return {
    process: definitions.label(reader.process),
    ...(offset && { offset: offset.label }),
    beforeFirstRun,
    afterLastRun,
    ...(outdated > 0 && { outdated }),
    ...(last !== undefined && { lastRunAt: formatInstant(last) }),
    versions: versions.filter((_, index) => (perVersion[index] ?? 0) > 0),
  };
}

async function leadsWithoutRun(
  db: Session,
  spine: Spine,
  { reader, offset, timeOf, isKnown }: Participant,
  process: string,
): Promise<{ rows: number; warning: string } | undefined> {
  const gaps = offset?.isLead ? gapsLongerThan(reader, offset) : [];
  if (!offset || gaps.length === 0) return undefined;
  const target = timeOf(spine);
  const inGap = anyOf(
    gaps.map(({ from, to }) => sql`(${spine.time} >= ${instant(from)} and ${target} < ${instant(to)})`),
  );
  const { rows, from, to } = await selectRow<{ rows: number; from: string; to: string }>(
    db,
    sql`select count(*) as "rows", min(${spine.time}) as "from", max(${target}) as "to"
      from ${spine.from} where ${isKnown(spine)} and ${inGap}`,
  );
  if (rows === 0) return undefined;
  const start = gaps.findLast((gap) => gap.from <= parseInstant(from))?.from ?? parseInstant(from);
  return { rows, warning: sameRunWarning(reader, process, offset, { from: start, to: parseInstant(to) }, rows) };
}

/** A feature with no default that is never stored as NULL is NULL in just the rows that matched nothing. */
async function countMatched(
  db: Session,
  selection: Selection,
  spine: Spine,
  participant: Participant,
  nullsIn: FileWritten["nullsIn"],
): Promise<number> {
  const { reader, alias } = participant;
  const witness = selection
    .featuresOf(participant)
    .find(({ feature }) => db.dialect.kindOf(feature.type) !== "other" && !reader.hasDefault(feature));
  const nulls = witness && spine.rowCount >= LARGE_SPINE ? await nullsIn?.(witness.column) : undefined;
  if (witness && nulls !== undefined) {
    const stored = reader.stored(witness.feature, "v").value;
    const { rows } = await db.query(sql`select 1 from ${valuesTable(reader.process)} as v where ${stored} is null`, 1);
    if (rows.length === 0) return spine.rowCount - nulls;
  }
  return countRows(
    db,
    sql`${spine.from} ${selection.joins(spine, [participant])} where ${id(alias, "k1")} is not null`,
  );
}

/** The earliest time that any run speaks for. */
export function firstOf({ spans }: HistoryReader): Instant | undefined {
  return unionOf(spans)[0]?.from;
}

/** The command that computes again the runs of the versions that pass `test`. */
function mendingCommand(reader: HistoryReader, process: string, test: (version: number) => boolean): string {
  const instants = reader.timeline.spans
    .filter(({ run }) => test(run.version))
    .map(({ run }) => spellFor(reader.process, run.at));
  return `almanac process backfill ${shellWord(process)} --from ${instants[0]} --to ${instants.at(-1)} --existing`;
}

function refuseMixing({ reader, features }: Participant, { process, versions }: Timing): void {
  const shapesOf = (feature: Feature): Set<string> =>
    new Set(versions.flatMap((v) => reader.featureIn(v, feature)?.shape ?? []));
  const mixed = features.filter((feature) => shapesOf(feature).size > 1);
  if (mixed.length === 0) return;
  const outdated = (version: number): boolean =>
    mixed.some((feature) => reader.featureIn(version, feature)?.shape !== feature.shape);
  const reverted = versions.find((version) => reader.isReverted(version));
  const why =
    reverted === undefined ? "" : `: version ${reverted} is a rewrite that was reverted, and may have been wrong`;
  throw new AlmanacError(
    "MIXED_VERSIONS",
    `The spine's times span versions ${versions.join(" and ")} of "${process}", which define ${quoteList(mixed.map(({ name }) => name))} differently${why}. Nothing was written. Set mixedVersions to accept that, or compute the older runs again with: ${mendingCommand(reader, process, outdated)}`,
    { process, versions, features: mixed.map(({ name }) => name) },
  );
}

export function neverRunWarning(process: string): string {
  return `"${process}" has no runs, so its features are NULL. Compute it with: almanac process backfill`;
}

function warningsOf(
  { reader, features, offset }: Participant,
  coverage: Coverage,
  { rowCount }: Spine,
  knows: Knows,
): string[] {
  const { process, versions, matched, absent, beforeFirstRun, afterLastRun, outdated } = coverage;
  const first = firstOf(reader);
  if (first === undefined) return [neverRunWarning(process)];
  const warnings: string[] = [];
  const stale = (version: number): boolean => features.some((f) => reader.featureIn(version, f)?.shape !== f.shape);
  if (versions.some(stale)) {
    warnings.push(
      `Some rows come from runs of an older version of "${process}", in which a feature was different or missing (NULL). Bring them up to date with: ${mendingCommand(reader, process, stale)}`,
    );
  }
  if (outdated !== undefined) {
    warnings.push(
      `${plural(outdated, "row")} took values from runs of "${process}" that are out of date, since what they read has changed or their SQL was reverted. Join again after: almanac refresh`,
    );
  }
  const tooLate = offset?.isLead ? afterLastRun : 0;
  if (offset && tooLate > 0) warnings.push(pastLastRunWarning(process, offset, tooLate));
  if (beforeFirstRun > 0) {
    const rows = beforeFirstRun === rowCount ? "Every row" : plural(beforeFirstRun, "row");
    warnings.push(
      knows === "spine"
        ? `${rows} came before any value of "${process}" had been published (${formatBriefly(first)}), and got NULL. Under knownAt "spine", a run counts from when it was made, not from its instant.`
        : `${rows} came before the first run of "${process}" (${formatBriefly(first)}), and got NULL.`,
    );
  }
  if (matched === 0 && absent > tooLate) {
    const keys = quoteList(reader.process.spec.keys.map(({ name }) => name));
    warnings.push(
      `No row matched an entity of "${process}". Check that the spine has ${keys} in the same form: letter case, spaces, prefixes and leading zeros all count.`,
    );
  }
  return warnings;
}
