import { plural, shellWord } from "../../kernel/text.ts";
import { END_OF_TIME } from "../../kernel/time.ts";
import type { Definitions } from "../catalog/definitions.ts";
import { STEPS } from "../catalog/steps.ts";
import type { Session } from "../engines/engine.ts";
import { isKnown, knownEnd } from "../history/holds.ts";
import { inTimeOrder } from "../history/islands.ts";
import { Layout, slotName, statedTable } from "../history/values-table.ts";
import { featureLabel, formerFeatures } from "../processes/features.ts";
import { type Process, recordsStatements } from "../processes/process.ts";
import { anyOf, countWhere, id, instant, type Sql, sql } from "../sql/fragment.ts";
import { countRows, selectRow } from "../sql/rows.ts";
import { FIX_COMMAND, type Finding, finding } from "./findings.ts";

/** The last run published, as a subquery: a run that lands during a check then counts in full or not at all. */
export function headOf({ id: processId }: Process, condition = sql`1 = 1`): Sql {
  return sql`(select coalesce(max(run_id), 0) from ${STEPS} where object_id = ${processId} and ${condition})`;
}

/** The rows of a table of values by their state: still open, ended by a later value, or taken back by a correction. */
export function countStates(
  db: Session,
  { values }: Layout,
): Promise<{ current: number; closed: number; retired: number }> {
  const open = sql`valid_to = ${instant(END_OF_TIME)}`;
  return selectRow(
    db,
    sql`select ${countWhere(sql`retired is null and ${open}`)} as "current", ${countWhere(sql`retired is null and not ${open}`)} as closed,
      count(retired) as retired from ${values}`,
  );
}

/** Today's history as readers see it. */
function standingRows(layout: Layout): Sql {
  const head = sql`h.head`;
  return sql`(select ${layout.keys("v")}, ${layout.features("v")}, v.written, v.valid_from, ${knownEnd("v", head)} as valid_to
    from ${layout.values} as v cross join (select ${headOf(layout.process)} as head) as h where ${isKnown("v", head)})`;
}

function countOverlaps(db: Session, layout: Layout): Promise<number> {
  const reached = sql`max(valid_to) over (${inTimeOrder(layout.keys())} rows between unbounded preceding and 1 preceding)`;
  return countRows(
    db,
    sql`(select valid_from, ${reached} as reached from ${standingRows(layout)} as r) as p where valid_from < reached`,
  );
}

/** Purging a feature leaves equal the rows that differed only in it. They stay apart, since `knownAt` needs them so. */
function countUnmerged(db: Session, layout: Layout): Promise<number> {
  const { process } = layout;
  const lastPurge = sql`(select max(step) from ${STEPS} where object_id = ${process.id} and action = 'purge')`;
  const rows = sql`(select * from ${standingRows(layout)} as r where written > ${headOf(process, sql`step < ${lastPurge}`)})`;
  return countRows(
    db,
    sql`${rows} as a join ${rows} as b on ${layout.sameKeys("a", "b")} and b.valid_from = a.valid_to where not ${layout.differs("a", "b")}`,
  );
}

async function countUnpublished(db: Session, { process, values }: Layout): Promise<number> {
  const head = headOf(process);
  const marked = await countRows(db, sql`${values} where written > ${head} or closed > ${head} or retired > ${head}`);
  if (!recordsStatements(process)) return marked;
  return marked + (await countRows(db, sql`${statedTable(process)} where run_id > ${head}`));
}

async function keptFeatures(db: Session, definitions: Definitions, layout: Layout): Promise<Finding[]> {
  const findings = [];
  for (const ref of formerFeatures(definitions, layout.process)) {
    const slots = layout.slots.filter((slot) => slot.id === ref.feature.id);
    const filled = anyOf(slots.map((slot) => sql`${id(slotName(slot))} is not null`));
    const [rows, name] = [await countRows(db, sql`${layout.values} where ${filled}`), featureLabel(definitions, ref)];
    if (rows === 0) continue;
    findings.push(
      finding(definitions, ref.process, {
        problem: "kept",
        kind: "feature",
        name,
        rows,
        message: `It was removed, and has values in ${plural(rows, "row")}.`,
        remedy: `Keep them for knownAt, or delete them with: almanac feature remove ${shellWord(name)} --purge`,
      }),
    );
  }
  return findings;
}

/** The remedy for a history that cannot be trusted. */
export function startOver(definitions: Definitions, process: Process): string {
  return `Restore the database from a backup; or define and backfill the process anew, after: almanac process remove ${shellWord(definitions.label(process))} --purge`;
}

/** What is wrong with, or only kept in, a process's tables, which must exist. */
export async function checkHistory(db: Session, definitions: Definitions, process: Process): Promise<Finding[]> {
  const layout = new Layout(db.dialect, definitions, process);
  const [overlaps, unmerged, unpublished] = [
    await countOverlaps(db, layout),
    await countUnmerged(db, layout),
    await countUnpublished(db, layout),
  ];
  const counted = [
    {
      problem: "overlap",
      rows: overlaps,
      message: `${plural(overlaps, "period overlaps", "periods overlap")} another of the same key, so a join can repeat rows.`,
      remedy: startOver(definitions, process),
    },
    {
      problem: "unmerged",
      rows: unmerged,
      message: `${plural(unmerged, "period has", "periods have")} the same values as the one before. Reads are right, but take more rows.`,
      remedy: `Leave it; or backfill again, after: almanac run undo --process ${shellWord(definitions.label(process))}`,
    },
    {
      problem: "unpublished",
      rows: unpublished,
      message: `A run that was never published has left its mark on ${plural(unpublished, "row")}. Reads ignore it.`,
      remedy: `Run the process, or: ${FIX_COMMAND}`,
    },
  ] as const;
  return [
    ...counted.filter(({ rows }) => rows > 0).map((found) => finding(definitions, process, found)),
    ...(definitions.isRemoved(process) ? [] : await keptFeatures(db, definitions, layout)),
  ];
}
