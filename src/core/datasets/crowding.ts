import { uniqueBy } from "../../kernel/collections.ts";
import type { Session } from "../engines/engine.ts";
import type { HistoryReader } from "../history/read.ts";
import { isImported } from "../history/runs.ts";
import { allOf, cast, id, sql } from "../sql/fragment.ts";
import { selectRow } from "../sql/rows.ts";
import { keyValue, type Selection } from "./selection.ts";
import type { Spine } from "./spine.ts";

/** Sorting a row costs about as much as trying this many pairs of a spine row and a period. */
const PAIRS_PER_SORTED_ROW = 20;
/** Trying this many pairs takes no longer than counting them would. */
const FEW_PAIRS = 2_000_000;

/** About the most periods that one entity can have. */
function mostPeriods({ process, timeline: { published } }: HistoryReader): number {
  const isPerRow = process.spec.validTime !== undefined || published.some(isImported);
  return isPerRow ? published.reduce((total, { rows }) => total + rows, 0) : published.length;
}

/**
 * The ids of the processes in which the spine's entities have so many periods that sorting beats a range join, whose
 * work is each entity's rows times its periods.
 */
export async function crowdedProcesses(db: Session, { participants }: Selection, spine: Spine): Promise<Set<number>> {
  const { dialect } = db;
  const crowded = new Set<number>();
  // Sorting adds a table to the join.
  if (participants.length * 2 >= dialect.mostTables) return crowded;
  for (const { reader } of uniqueBy(participants, (participant) => participant.reader)) {
    const { process, starts } = reader;
    const most = mostPeriods(reader);
    if (!starts || most <= PAIRS_PER_SORTED_ROW || most * spine.rowCount <= FEW_PAIRS) continue;
    const names = process.spec.keys.map((_, index) => `k${index + 1}`);
    const columns = names.map((name) => id(name));
    const keys = process.spec.keys.map(
      (key, index) => sql`${keyValue(dialect, spine.key(key), key)} as ${id(`k${index + 1}`)}`,
    );
    const { pairs, periods } = await selectRow<{ pairs: number | null; periods: number }>(
      db,
      sql`select sum(${cast(sql`e.askers`, dialect.types.float)}) as pairs, count(*) as periods
        from (select ${columns}, count(*) as askers from (select ${keys} from ${spine.from}) as asked group by ${columns}) as e
        join (${starts}) as v on ${allOf(names.map((name) => sql`${id("v", name)} = ${id("e", name)}`))}`,
    );
    if ((pairs ?? 0) > Math.max(FEW_PAIRS, PAIRS_PER_SORTED_ROW * (spine.rowCount + periods))) crowded.add(process.id);
  }
  return crowded;
}
