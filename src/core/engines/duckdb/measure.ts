import { type Sql, sql } from "../../sql/fragment.ts";
import { selectRow } from "../../sql/rows.ts";
import type { Session, TableMeasure } from "../engine.ts";

/** DuckDB tells only which blocks a table lies in. Small tables share blocks, so this is an upper bound. */
export async function measure(db: Session, table: Sql): Promise<TableMeasure> {
  const { bytes } = await selectRow<{ bytes: number }>(
    db,
    sql`select count(distinct block) * (select block_size from pragma_database_size() where database_name = current_database()) as bytes
      from (select unnest(list_append(additional_block_ids, block_id)) as block from pragma_storage_info(${table.render(db.dialect)}))
      where block >= 0`,
  );
  return { bytes, statistics: "automatic" };
}
