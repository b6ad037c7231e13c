import { END_OF_TIME, type Instant } from "../../kernel/time.ts";
import type { Session } from "../engines/engine.ts";
import type { Feature, Process } from "../processes/process.ts";
import { anyOf, cast, countWhere, id, instant, nothing, type Sql, sql } from "../sql/fragment.ts";
import { selectRow } from "../sql/rows.ts";
import { keyNames, sameKeys, slotName, valuesTable } from "./values-table.ts";

/** Says that `rows` are the whole truth about a process on `[from, to)`, a period with no other run inside it. */
export interface Statement {
  readonly process: Process;
  /** Every column of the table of values, also those that this version leaves NULL. */
  readonly slots: readonly Feature[];
  /** A table with one row for each entity, its columns named as in the table of values. */
  readonly rows: Sql;
  readonly from: Instant;
  readonly to: Instant;
  /** No run stands at or after `from`, so periods only need closing and opening. */
  readonly appends: boolean;
}

export interface ChangeCounts {
  readonly appeared: number;
  readonly changed: number;
  readonly vanished: number;
}

const CHANGES = "almanac_changes";

/**
 * Stages one row for each entity whose stored values differ from the statement: the period that held them
 * (`old_from`, `old_to`), and the new values with their period (`new_from`, `new_to`), merged with equal neighbours.
 */
export async function findChanges(db: Session, statement: Statement): Promise<ChangeCounts> {
  const { process, slots, appends } = statement;
  const { dialect } = db;
  const [from, to] = [instant(statement.from), instant(statement.to)];
  const stated = new Set(process.spec.features.map(({ slot }) => slot));
  const newValue = (slot: Feature): Sql => (stated.has(slot.slot) ? id("s", slotName(slot)) : cast(null, slot.type));
  const differs = (alias: string): Sql =>
    anyOf(slots.map((slot) => dialect.differs(newValue(slot), id(alias, slotName(slot)))));
  const standing = (where: Sql): Sql => sql`(select * from ${valuesTable(process)} where retired is null and ${where})`;
  const neighbour = (alias: string, touches: Sql, edge: Sql, otherwise: Sql): { join: Sql; edge: Sql } =>
    appends
      ? { join: nothing, edge: otherwise }
      : {
          join: sql`left join ${standing(touches)} as ${id(alias)} on ${sameKeys(process, "s", alias)}`,
          edge: sql`case when ${id(alias, "k1")} is null or ${differs(alias)} then ${otherwise} else ${edge} end`,
        };
  const before = neighbour("b", sql`valid_to = ${from}`, sql`b.valid_from`, from);
  const after = neighbour("a", sql`valid_from = ${to}`, sql`a.valid_to`, to);

  await db.stage(
    CHANGES,
    sql`select ${keyNames(process).map((key) => sql`coalesce(${id("s", key)}, ${id("o", key)}) as ${id(key)}`)},
          o.valid_from as old_from, o.valid_to as old_to,
          case when s.k1 is not null then ${before.edge} end as new_from, ${after.edge} as new_to,
          ${process.spec.features.map((feature) => id("s", slotName(feature)))}
        from ${statement.rows} as s
        full join ${standing(sql`valid_from <= ${from} and valid_to > ${from}`)} as o on ${sameKeys(process, "s", "o")}
        ${before.join} ${after.join}
        where s.k1 is null or o.k1 is null or ${differs("o")}`,
  );
  return selectRow<ChangeCounts>(
    db,
    sql`select ${countWhere(sql`old_from is null`)} as appeared,
        ${countWhere(sql`old_from is not null and new_from is not null`)} as changed,
        ${countWhere(sql`new_from is null`)} as vanished
      from ${id(CHANGES)}`,
  );
}

/** The statements that store what `findChanges` staged. All that they write carries the run's id. */
export function writeChanges({ dialect }: Session, statement: Statement, counts: ChangeCounts, runId: number): Sql[] {
  const { process, slots, appends } = statement;
  const [from, to, open] = [instant(statement.from), instant(statement.to), instant(END_OF_TIME)];
  const values = valuesTable(process);
  const keys = keyNames(process);
  const earlierRow = sql`${sameKeys(process, "v", "c")} and v.retired is null and v.written < ${runId}`;
  const oldRow = sql`v.valid_from = c.old_from`;
  const closable = sql`c.old_from < ${from} and c.old_to = ${open}`;

  const insert = (alias: string, columns: readonly Feature[], period: Sql, rest: Sql): Sql => {
    const names = [...keys, ...columns.map(slotName)];
    return sql`insert into ${values} (${names.map((name) => id(name))}, valid_from, valid_to, written)
      select ${names.map((name) => id(alias, name))}, ${period}, ${runId} from ${id(CHANGES)} as c ${rest}`;
  };
  const keepPart = (period: Sql, when: Sql): Sql =>
    insert("v", slots, period, sql`join ${values} as v on ${earlierRow} and ${oldRow} where ${when}`);
  const mark = (set: Sql[], when: Sql): Sql =>
    dialect.updateFrom({
      target: sql`${values} as v`,
      set,
      from: sql`${id(CHANGES)} as c`,
      where: sql`${earlierRow} and ${when}`,
    });

  const correct = [
    keepPart(sql`c.old_from, ${from}`, sql`c.old_from < ${from} and c.old_to < ${open}`),
    keepPart(sql`${to}, c.old_to`, sql`c.old_to > ${to}`),
    mark(
      [sql`retired = ${runId}`],
      sql`((${oldRow} and not (${closable})) or (v.valid_from >= c.new_from and v.valid_to <= c.new_to))`,
    ),
  ];
  const close = mark([sql`valid_to = ${from}`, sql`closed = ${runId}`], sql`${oldRow} and ${closable}`);
  const add = insert("c", process.spec.features, sql`c.new_from, c.new_to`, sql`where c.new_from is not null`);
  return [
    ...(appends || counts.appeared + counts.changed + counts.vanished === 0 ? [] : correct),
    ...(counts.changed + counts.vanished === 0 ? [] : [close]),
    ...(counts.appeared + counts.changed === 0 ? [] : [add]),
  ];
}

/** The statements that take back whatever runs after `head` wrote. */
export function unwriteAfter(process: Process, head: number): Sql[] {
  const values = valuesTable(process);
  return [
    sql`delete from ${values} where written > ${head}`,
    sql`update ${values} set valid_to = ${instant(END_OF_TIME)}, closed = null where closed > ${head}`,
    sql`update ${values} set retired = null where retired > ${head}`,
  ];
}
