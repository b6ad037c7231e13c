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
import { recalled } from "../sql/recall.ts";
import { countRows, selectRow, selectRows } from "../sql/rows.ts";
import { FIX_COMMAND, type Finding, finding } from "./findings.ts";

/** The last run published, as a subquery. */
export function headOf({ id: processId }: Process): Sql {
  return sql`(select coalesce(max(run_id), 0) from ${STEPS} where object_id = ${processId})`;
}

/** A history is checked as it stood at its head, so a run that lands during the check does not count. */
interface Heads {
  readonly id: number;
  /** The last run published. */
  readonly head: number;
  /** The last one published before the last purge of a feature. */
  readonly beforePurge: number;
}

async function headsOf(db: Session, process: Process): Promise<Heads> {
  const all = await recalled(db, ["heads"], () =>
    selectRows<Heads>(
      db,
      sql`select s.object_id as id, max(s.run_id) as head,
          coalesce(max(case when s.step < p.step then s.run_id end), 0) as "beforePurge"
        from ${STEPS} s
        left join (select object_id, max(step) as step from ${STEPS} where action = 'purge' group by object_id) as p
          on p.object_id = s.object_id
        where s.run_id is not null group by s.object_id`,
    ),
  );
  return all.find((heads) => heads.id === process.id) ?? { id: process.id, head: 0, beforePurge: 0 };
}

/** The rows of a table of values by their state: still open, ended by a later value, or taken back by a correction. */
export interface States {
  readonly current: number;
  readonly closed: number;
  readonly retired: number;
}

const isMarkedAbove = (head: Sql): Sql => sql`v.written > ${head} or v.closed > ${head} or v.retired > ${head}`;

function countStates(db: Session, { values }: Layout, head: Sql): Promise<States & { marked: number }> {
  const open = sql`valid_to = ${instant(END_OF_TIME)}`;
  return selectRow(
    db,
    sql`select ${countWhere(sql`retired is null and ${open}`)} as "current", ${countWhere(sql`retired is null and not ${open}`)} as closed,
      count(retired) as retired, ${countWhere(isMarkedAbove(head))} as marked from ${values} as v`,
  );
}

function countOverlaps(db: Session, layout: Layout, head: Sql): Promise<number> {
  const periods = sql`select ${layout.keys("v")}, v.valid_from, ${knownEnd("v", head)} as valid_to
    from ${layout.values} as v where ${isKnown("v", head)}`;
  const reached = sql`max(valid_to) over (${inTimeOrder(layout.keys())} rows between unbounded preceding and 1 preceding)`;
  return countRows(
    db,
    sql`(select valid_from, ${reached} as reached from (${periods}) as r) as p where valid_from < reached`,
  );
}

/** Purging a feature leaves equal the rows that differed only in it. They stay apart, since `knownAt` needs them so. */
function countUnmerged(db: Session, layout: Layout, head: Sql, beforePurge: number): Promise<number> {
  const counts = (alias: string): Sql => sql`${isKnown(alias, head)} and ${id(alias, "written")} > ${beforePurge}`;
  return countRows(
    db,
    sql`${layout.values} as a join ${layout.values} as b on ${layout.sameKeys("a", "b")} and b.valid_from = ${knownEnd("a", head)}
      where ${counts("a")} and ${counts("b")} and not ${layout.differs("a", "b")}`,
  );
}

/**
 * Each statement finds the head for itself: a run that has landed since the check began is not unpublished.
 *
 * @param isMarked - Whether any value had a mark above the head of then.
 */
async function countUnpublished(db: Session, { process, values }: Layout, isMarked: boolean): Promise<number> {
  const head = headOf(process);
  const marked = isMarked ? await countRows(db, sql`${values} as v where ${isMarkedAbove(head)}`) : 0;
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

/** What a process's tables hold, and what is wrong with them or only kept in them. They must exist. */
export async function checkHistory(
  db: Session,
  definitions: Definitions,
  process: Process,
): Promise<{ states: States; findings: Finding[] }> {
  const layout = new Layout(db.dialect, definitions, process);
  const heads = await headsOf(db, process);
  const head = sql`${heads.head}`;
  const { marked, ...states } = await countStates(db, layout, head);
  const [overlaps, unmerged, unpublished] = [
    await countOverlaps(db, layout, head),
    await countUnmerged(db, layout, head, heads.beforePurge),
    await countUnpublished(db, layout, marked > 0),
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
  const findings = [
    ...counted.filter(({ rows }) => rows > 0).map((found) => finding(definitions, process, found)),
    ...(definitions.isRemoved(process) ? [] : await keptFeatures(db, definitions, layout)),
  ];
  return { states, findings };
}
