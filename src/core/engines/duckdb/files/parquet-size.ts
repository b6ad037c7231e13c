import { join, sql } from "../../../sql/fragment.ts";
import { selectRow } from "../../../sql/rows.ts";
import type { Session } from "../../engine.ts";
import { VALUE_BYTES } from "../../result-size.ts";
import { cell } from "./raw-table.ts";

/**
 * What a Parquet file's rows come to when read, counted as a result is. Its footer tells how many values there are,
 * but not how long: a text is stored once however many rows repeat it. So texts are scanned.
 *
 * @param check - Told each lower bound as it is found, the footer's first.
 */
export async function measureParquet(local: Session, path: string, check: (bytes: number) => void): Promise<void> {
  const { values, pages } = await selectRow<{ values: number | null; pages: number | null }>(
    local,
    sql`select sum(num_values::double) as "values", sum(total_uncompressed_size::double) as pages
      from parquet_metadata(${path})`,
  );
  const fixed = (values ?? 0) * VALUE_BYTES;
  check(Math.max(fixed, pages ?? 0));

  const columns = await local.describe(sql`select * from read_parquet(${path})`);
  const lengths = columns.flatMap(({ type }, index) => {
    if (!/VARCHAR|BLOB|JSON/.test(type)) return [];
    const length = type === "BLOB" ? sql`octet_length(${cell(index)})` : sql`strlen(${cell(index)}::varchar)`;
    return [sql`coalesce(sum(${length})::double, 0)`];
  });
  if (lengths.length === 0) return;
  const { text } = await selectRow<{ text: number }>(
    local,
    sql`select ${join(lengths, " + ")} as "text"
      from read_parquet(${path}) as file (${columns.map((_, index) => cell(index))})`,
  );
  check(Math.max(fixed + text, pages ?? 0));
}
