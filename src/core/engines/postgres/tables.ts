import { createHash } from "node:crypto";
import { AlmanacError, hasCode } from "../../../kernel/errors.ts";
import { id, raw, type Sql, sql, table } from "../../sql/fragment.ts";
import { selectRow, selectRows } from "../../sql/rows.ts";
import type { TableName } from "../dialect.ts";
import type { Session } from "../engine.ts";
import { asText } from "./dialect.ts";
import { VIEW_READS } from "./relations.ts";

const REPLACED = "almanac_replaced";
/** Statistics are taken again when a table has grown by this factor. */
const GROWTH = 1.25;
/** Below this many pages, any plan is quick. */
const SMALL_PAGES = 8;
/** Autovacuum never sees a temporary table, and the planner guesses well enough at a smaller one. */
export const ANALYZE_FROM_ROWS = 1000;

/**
 * PostgreSQL ties views and grants to a table, not to its name, so they are moved over. Emptying and refilling the
 * table would keep them, but an INSERT puts rows wherever there is room, and so loses their order.
 *
 * @param create - The statements that make the new table. The last one's count is returned.
 */
export async function replaceTable(db: Session, name: TableName, create: readonly Sql[]): Promise<number> {
  const { dialect } = db;
  const old = sql`to_regclass(${asText(table(name))})`;
  const { present } = await selectRow<{ present: boolean }>(db, sql`select ${old} is not null as present`);
  const handOver = present ? await viewsAndGrantsOf(db, old) : [];
  const makeWay = present ? [sql`alter table ${table(name)} rename to ${id(REPLACED)}`] : [];
  const count = await db.execute(...dialect.ensureSchema(name.schema), ...makeWay, ...create);
  if (present) {
    await db.execute(...handOver, sql`drop table ${id(name.schema, REPLACED)}`).catch((error: unknown) => {
      if (!hasCode(error, "UNKNOWN_COLUMN", "INVALID_SQL", "IN_USE")) throw error;
      const cause = error.cause instanceof Error ? error.cause.message.replace(REPLACED, name.name) : error.message;
      throw new AlmanacError(
        "IN_USE",
        `"${name.name}" was left as it is, because a view or key of the database cannot move to the new table: ${cause}. Drop that, try again, then create it anew.`,
      );
    });
  }
  return count;
}

/** The statements that would give a new table of the same name the same views and grants. */
async function viewsAndGrantsOf(db: Session, relation: Sql): Promise<Sql[]> {
  const rows = await selectRows<{ statement: string }>(
    db,
    sql`select format('create or replace view %s %s as %s', oid::regclass,
          'with (' || array_to_string(reloptions, ', ') || ')', pg_get_viewdef(oid)) as statement
        from pg_class where relkind = 'v' and oid in (select reader from ${VIEW_READS} v where read = ${relation})
      union all
      select format('grant %s on %s to %s %s', privilege_type, oid::regclass,
          case when grantee = 0 then 'public' else grantee::regrole::text end,
          case when is_grantable then 'with grant option' end)
        from pg_class, aclexplode(relacl) where oid = ${relation}`,
  );
  return rows.map(({ statement }) => raw(statement));
}

/** See `Session.tune`. Autovacuum comes by once a minute, by when a backfill has planned many runs on old figures. */
export async function tune(db: Session, target: Sql, lookups: readonly (readonly string[])[]): Promise<void> {
  const { indexes, stale } = await selectRow<{ indexes: string[]; stale: boolean }>(
    db,
    sql`select array(select i.relname from pg_index join pg_class i on i.oid = indexrelid where indrelid = c.oid) as indexes,
        pg_relation_size(c.oid) / current_setting('block_size')::int > greatest(c.relpages * ${GROWTH}, ${SMALL_PAGES}) as stale
      from pg_class c where c.oid = ${asText(target)}::regclass`,
  );
  for (const columns of lookups) {
    const list = sql`${columns.map((column) => id(column))}`;
    const hash = createHash("sha256").update(sql`${target} ${list}`.render(db.dialect));
    const name = `lookup_${hash.digest("hex").slice(0, 16)}`;
    if (!indexes.includes(name)) await db.execute(sql`create index ${id(name)} on ${target} (${list})`);
  }
  if (stale) await db.execute(sampleStatistics(target));
}

/** A small sample tells what joins need, and a wide table's full one costs more than the join. */
export function sampleStatistics(target: Sql): Sql {
  return sql`do ${asText(sql`begin set local default_statistics_target = 10; analyze (skip_locked) ${target}; end`)}`;
}
