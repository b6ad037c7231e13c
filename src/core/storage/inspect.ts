import { z } from "zod";
import { plural, shellWord } from "../../kernel/text.ts";
import { type Definition, type Definitions, isA } from "../catalog/definitions.ts";
import { DATASET } from "../datasets/dataset.ts";
import type { Session } from "../engines/engine.ts";
import { PROCESS } from "../processes/process.ts";
import { SOURCE } from "../sources/source.ts";
import { type Sql, table } from "../sql/fragment.ts";
import { tableLabel } from "../sql/resolve.ts";
import { countRows } from "../sql/rows.ts";
import { faultOf } from "./dataset-faults.ts";
import { FIX_COMMAND, type Finding, finding } from "./findings.ts";
import { checkHistory, type States, startOver } from "./history-checks.ts";
import { findOwnRelation, innerTablesOf, isReadable, keptTablesOf, ownRelationOf } from "./holdings.ts";

/** Below this, any plan is quick, so poor statistics are shown but are no finding. */
const ROWS_THAT_NEED_STATISTICS = 1000;

/** From best to worst. */
const Statistics = z.enum(["automatic", "current", "stale", "missing"]);

export const Usage = z.object({
  kind: z.string(),
  name: z.string(),
  removed: z.boolean().optional(),
  rows: z.number().describe("For a process, the sum of current, closed and retired"),
  current: z.number().optional().describe("Periods that are still open"),
  closed: z.number().optional().describe("Periods that have ended"),
  retired: z.number().optional().describe("Rows that a correction or an undo took back, kept for knownAt"),
  statements: z.number().optional(),
  bytes: z.number().optional(),
  skewPercent: z.number().optional().describe("Teradata: by how much the mean AMP is emptier than the fullest"),
  statistics: Statistics.describe("The planner's; automatic where the engine needs none taken"),
});
export type Usage = z.infer<typeof Usage>;

export interface Inspection {
  readonly usage?: Usage | undefined;
  readonly findings: readonly Finding[];
  /** The statements that take the statistics that are missing or stale. */
  readonly unanalyzed: readonly Sql[];
}

/** Measures and checks all that one definition has stored. It changes nothing. */
export async function inspect(db: Session, definitions: Definitions, definition: Definition): Promise<Inspection> {
  const missing = await missingOf(db, definitions, definition);
  const kept = await keptOf(db, definitions, definition);
  const tables = missing.length > 0 ? [] : await dataTablesOf(db, definitions, definition);
  if (tables.length === 0) return { findings: [...missing, ...kept], unanalyzed: [] };

  const history = isA(PROCESS, definition) ? await checkHistory(db, definitions, definition) : undefined;
  const { usage, unanalyzed, skewed } = await measure(db, definitions, definition, tables, history?.states);
  const findings = [...(history?.findings ?? []), ...kept];
  if (unanalyzed.length > 0 && usage.rows + (usage.statements ?? 0) >= ROWS_THAT_NEED_STATISTICS) {
    const message = `The planner's statistics are ${usage.statistics}, so queries may be slow.`;
    findings.push(finding(definitions, definition, { problem: "statistics", message, remedy: FIX_COMMAND }));
  }
  if (skewed) {
    const message = `Its rows are spread unevenly, with a skew of ${usage.skewPercent}%: one AMP fills first, and the others wait for it.`;
    const remedy = isA(PROCESS, definition)
      ? "A few values of its primary index have most rows. Define it under a new name with more keys in primaryIndex, or leave those values out."
      : "Make it again with a primary index whose values are many and evenly used.";
    findings.push(finding(definitions, definition, { problem: "skew", message, remedy }));
  }
  return { usage, findings, unanalyzed };
}

/** A process's history, or the table of a loaded source or a training set. */
async function dataTablesOf(db: Session, definitions: Definitions, definition: Definition): Promise<Sql[]> {
  if (isA(PROCESS, definition)) return innerTablesOf(db.dialect, definitions, definition);
  const own = definitions.isRemoved(definition) ? undefined : await findOwnRelation(db, definition);
  return own?.isView === false ? [table(own.name)] : [];
}

async function measure(
  db: Session,
  definitions: Definitions,
  definition: Definition,
  tables: readonly Sql[],
  states: States | undefined,
): Promise<{ usage: Usage; unanalyzed: Sql[]; skewed: boolean }> {
  const measured = [];
  for (const stored of tables) {
    const counted = stored === tables[0] ? states : undefined;
    const rows = counted ? counted.current + counted.closed + counted.retired : await countRows(db, stored);
    measured.push({ stored, rows, ...(await db.measure(stored, rows)) });
  }
  const sizes = measured.flatMap(({ bytes }) => bytes ?? []);
  const skews = measured.flatMap(({ skewPercent }) => skewPercent ?? []);
  const levels = new Set(measured.map(({ statistics }) => statistics));
  const usage: Usage = {
    kind: definition.kind,
    name: definitions.label(definition),
    removed: definitions.isRemoved(definition) || undefined,
    rows: measured[0]?.rows ?? 0,
    ...states,
    statements: measured[1]?.rows,
    bytes: sizes.length === 0 ? undefined : sizes.reduce((total, bytes) => total + bytes),
    skewPercent: skews.length === 0 ? undefined : Math.max(...skews),
    statistics: Statistics.options.findLast((level) => levels.has(level)) ?? "automatic",
  };
  const poor = measured.filter(({ statistics }) => statistics === "stale" || statistics === "missing");
  const unanalyzed = poor.flatMap(({ stored, analysis }) => analysis ?? db.dialect.analyze(stored));
  return { usage, unanalyzed, skewed: measured.some(({ skewed }) => skewed) };
}

async function missingOf(db: Session, definitions: Definitions, definition: Definition): Promise<Finding[]> {
  if (isA(DATASET, definition)) {
    const fault = definitions.isRemoved(definition) ? undefined : await faultOf(db, definitions, definition);
    return fault ? [fault.finding] : [];
  }
  const outer = isA(SOURCE, definition) ? definition.spec.table : ownRelationOf(db.dialect, definition)?.name;
  const needed = innerTablesOf(db.dialect, definitions, definition).map((stored) => ({
    stored,
    label: stored.render(db.dialect).replaceAll('"', ""),
  }));
  if (outer && !definitions.isRemoved(definition)) needed.push({ stored: table(outer), label: tableLabel(db, outer) });
  const findings = [];
  for (const { stored, label } of needed) {
    if (await isReadable(db, stored)) continue;
    const message = `The table or view "${label}" is gone, or reads one that is.`;
    findings.push(
      finding(definitions, definition, { problem: "missing", message, remedy: remaking(definitions, definition) }),
    );
  }
  return findings;
}

function remaking(definitions: Definitions, definition: Definition): string {
  if (isA(PROCESS, definition)) return startOver(definitions, definition);
  const name = shellWord(definitions.label(definition));
  if (isA(SOURCE, definition)) {
    return definition.spec.origin === "loaded"
      ? `Load its files again with: almanac source load ${name} FILES --if-exists replace`
      : `Make it again in the database, or name another with: almanac source define ${name} --table TABLE`;
  }
  return `Define it anew, after: almanac ${definition.kind} remove ${name} --purge`;
}

async function keptOf(db: Session, definitions: Definitions, definition: Definition): Promise<Finding[]> {
  const removed = definitions.isRemoved(definition);
  const purge = `almanac ${definition.kind} remove ${shellWord(definitions.label(definition))} --purge`;
  if (isA(PROCESS, definition)) {
    const remedy = `Keep it for knownAt, or delete it with: ${purge}`;
    const message = "It was removed, and its history is kept.";
    return removed ? [finding(definitions, definition, { problem: "kept", message, remedy })] : [];
  }
  const findings = [];
  for (const { of, name } of await keptTablesOf(db, definitions, definition)) {
    const rows = await countRows(db, table(name));
    findings.push(
      finding(definitions, definition, {
        problem: "kept",
        rows,
        message: `The removal of version ${of.version} set aside ${plural(rows, "row")}, in ${name.schema}.${name.name}.`,
        remedy: `Keep them, or delete them with: ${purge}${removed ? "" : " --kept-only"}`,
      }),
    );
  }
  return findings;
}
