import { type Sql, sql } from "../../sql/fragment.ts";
import { selectRow } from "../../sql/rows.ts";
import type { Session, TableMeasure } from "../engine.ts";
import { asText } from "./dialect.ts";

/** The share by which the planner's row count may be off. */
const DRIFT = 0.25;

export async function measure(db: Session, table: Sql, rows: number): Promise<TableMeasure> {
  const { bytes, planned, analyzed } = await selectRow<{ bytes: number; planned: number; analyzed: boolean }>(
    db,
    sql`select pg_total_relation_size(c.oid) as bytes, cast(c.reltuples as bigint) as planned,
        exists (select from pg_stats s where s.schemaname = n.nspname and s.tablename = c.relname) as analyzed
      from pg_class c join pg_namespace n on n.oid = c.relnamespace where c.oid = ${asText(table)}::regclass`,
  );
  // An empty table has nothing to take statistics of.
  if (!analyzed) return { bytes, statistics: rows === 0 ? "current" : "missing" };
  return { bytes, statistics: Math.abs(rows - planned) > DRIFT * planned ? "stale" : "current" };
}
