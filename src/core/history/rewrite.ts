import { END_OF_TIME, parseInstant } from "../../kernel/time.ts";
import type { Session } from "../engines/engine.ts";
import { flagOf, id, instant, type Sql, sql } from "../sql/fragment.ts";
import { selectRow } from "../sql/rows.ts";
import { type ChangeCounts, COUNT_CHANGES, NO_CHANGE } from "./changes.ts";
import { islands } from "./islands.ts";
import { parseEnd, type Range } from "./runs.ts";
import type { Layout } from "./values-table.ts";

/** Says what some entities' histories are over one range each. */
export interface Restatement {
  /** A table with one row for each entity: its keys, and the range from `lo` to `hi`. */
  readonly ranges: Sql;
  /** A table of the periods inside those ranges: keys, `valid_from`, `valid_to` and features. */
  readonly periods: Sql;
}

/** A write that has been worked out but not made. */
export interface Rewrite {
  readonly counts: ChangeCounts;
  readonly touched: Range | undefined;
  /** A table of the entities whose history changes: keys, `had`, `has`, and `since`, the first time that differs. */
  readonly changed: Sql;
  /** Tables of their periods around the change, as they are and as they will be. */
  readonly before: Sql;
  readonly after: Sql;
  /** The statements that make it. All that they write carries the run's id. */
  statements(runId: number): Sql[];
}

const [OLD, PIECES, EDITS, CHANGED] = ["almanac_old", "almanac_pieces", "almanac_edits", "almanac_changed"] as const;

const TABLES = { changed: id(CHANGED), before: id(OLD), after: id(PIECES) };
/** Its tables may not have been made. */
const UNCHANGED: Rewrite = { ...TABLES, counts: NO_CHANGE, touched: undefined, statements: () => [] };

/** What an edit, known as `c`, does. An open period that only ends is closed in place. Any other row is retired, and written anew. */
const CLOSES = sql`(c.alike = 1 and c.old_to = ${instant(END_OF_TIME)})`;
const RETIRES = sql`c.old_to is not null and not ${CLOSES}`;
const INSERTS = sql`c.new_to is not null and not ${CLOSES}`;

/** For each kind of edit, 1 if there is any. */
type Needs = Record<"closes" | "retires" | "inserts", number>;

/** From a table of periods that do not overlap: a query for the same, with equal neighbours merged. */
export function mergedPeriods(layout: Layout, pieces: Sql): Sql {
  const linked = sql`select ${layout.keys("p")}, p.valid_from, p.valid_to,
      case when b.k1 is null or ${layout.differs("p", "b")} then 1 else 0 end as starts
    from ${pieces} as p left join ${pieces} as b on ${layout.sameKeys("p", "b")} and b.valid_to = p.valid_from`;
  return sql`select ${layout.keys("i")}, i.valid_from, i.valid_to, ${layout.features("p")}
    from (${islands(layout.keys(), linked)}) as i join ${pieces} as p on ${layout.sameKeys("i", "p")} and p.valid_from = i.valid_from`;
}

/**
 * Works out the fewest edits that give those histories, with equal neighbours merged. It writes only staged tables.
 *
 * @param restatement - `undefined` where it would be about no entity.
 */
export async function planRewrite(db: Session, layout: Layout, restatement: Restatement | undefined): Promise<Rewrite> {
  if (!restatement) return UNCHANGED;
  const { ranges, periods } = restatement;
  const [keys, features] = [layout.keys(), layout.features()];
  // Rows that only meet a range are taken too: they may merge with what is put in it.
  await db.stage(
    OLD,
    sql`select ${layout.keys("v")}, v.valid_from, v.valid_to, r.lo, r.hi, ${layout.features("v")}
      from ${layout.values} as v join ${ranges} as r on ${layout.sameKeys("v", "r")}
      where v.retired is null and v.valid_to >= r.lo and v.valid_from <= r.hi`,
  );
  await db.stage(
    PIECES,
    sql`select ${keys}, valid_from, valid_to, ${features} from ${periods} as p
      union all select ${keys}, valid_from, lo, ${features} from ${id(OLD)} where valid_from < lo
      union all select ${keys}, hi, valid_to, ${features} from ${id(OLD)} where valid_to > hi`,
  );
  const merged = mergedPeriods(layout, id(PIECES));
  const edits = await db.stage(
    EDITS,
    sql`select * from (
        select ${layout.eitherKeys("m", "o")}, coalesce(m.valid_from, o.valid_from) as valid_from,
          o.valid_to as old_to, m.valid_to as new_to,
          case when m.k1 is null or o.k1 is null or ${layout.differs("m", "o")} then 0 else 1 end as alike,
          ${layout.features("m")}
        from (${merged}) as m full join ${id(OLD)} as o on ${layout.sameKeys("m", "o")} and o.valid_from = m.valid_from
      ) as compared where alike = 0 or old_to <> new_to`,
  );
  if (edits === 0) return UNCHANGED;

  const among = (from: Sql, alias: string): Sql =>
    sql`left join (select ${keys} from ${from} group by ${keys}) as ${id(alias)} on ${layout.sameKeys(alias, "r")}`;
  await db.stage(
    CHANGED,
    sql`select ${layout.keys("r")}, r.hi, e.since, e.closes, e.retires, e.inserts,
        case when o.k1 is null then 0 else 1 end as had, case when n.k1 is null then 0 else 1 end as has
      from ${ranges} as r join (
        select ${keys}, min(case when alike = 1 then least(old_to, new_to) else valid_from end) as since,
          max(${flagOf(CLOSES)}) as closes, max(${flagOf(RETIRES)}) as retires, max(${flagOf(INSERTS)}) as inserts
        from ${id(EDITS)} as c group by ${keys}
      ) as e on ${layout.sameKeys("e", "r")}
      ${among(sql`${id(OLD)} where valid_to > lo and valid_from < hi`, "o")} ${among(sql`${periods} as p`, "n")}`,
  );
  const { from, to, closes, retires, inserts, ...counts } = await selectRow<
    ChangeCounts & Needs & { from: string; to: string }
  >(
    db,
    sql`select ${COUNT_CHANGES}, min(since) as "from", max(hi) as "to",
      max(closes) as closes, max(retires) as retires, max(inserts) as inserts from ${id(CHANGED)}`,
  );
  const touched = { from: parseInstant(from), to: parseEnd(to) };
  return { ...TABLES, counts, touched, statements: (runId) => applyEdits(layout, runId, { closes, retires, inserts }) };
}

function applyEdits(layout: Layout, runId: number, { closes, retires, inserts }: Needs): Sql[] {
  const mark = (set: Sql[], when: Sql): Sql =>
    layout.dialect.updateFrom({
      target: layout.values,
      set,
      from: sql`(select ${layout.keys()}, valid_from, old_to, new_to, alike from ${id(EDITS)})`,
      where: sql`${layout.sameKeys("v", "c")} and v.valid_from = c.valid_from and v.retired is null and ${when}`,
    });
  const insert = sql`insert into ${layout.values} (${layout.keys()}, ${layout.features()}, valid_from, valid_to, written)
    select ${layout.keys()}, ${layout.features()}, valid_from, new_to, ${runId} from ${id(EDITS)} as c where ${INSERTS}`;
  return [
    ...(retires ? [mark([sql`retired = ${runId}`], RETIRES)] : []),
    ...(closes ? [mark([sql`valid_to = c.new_to`, sql`closed = ${runId}`], CLOSES)] : []),
    ...(inserts ? [insert] : []),
  ];
}
