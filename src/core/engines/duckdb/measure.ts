import { type Sql, sql } from "../../sql/fragment.ts";
import { selectRow, selectRows } from "../../sql/rows.ts";
import type { Session } from "../engine.ts";

export async function blockSizeOf(db: Session): Promise<number> {
  const select = sql`select block_size as bytes from pragma_database_size() where database_name = current_database()`;
  return (await selectRow<{ bytes: number }>(db, select)).bytes;
}

/** DuckDB tells only which blocks a table lies in. Small tables share blocks, so this gives an upper bound of its size. */
export async function countBlocks(db: Session, table: Sql): Promise<number> {
  const segments = await selectRows<{ first: number | null; more: number[] | null }>(
    db,
    sql`select distinct block_id as "first", additional_block_ids as more from pragma_storage_info(${table.render(db.dialect)})`,
  );
  const blocks = segments.flatMap(({ first, more }) => [first ?? -1, ...(more ?? [])]);
  return new Set(blocks.filter((block) => block >= 0)).size;
}
