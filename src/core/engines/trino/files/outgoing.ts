import { id, sql } from "../../../sql/fragment.ts";
import { selectRow } from "../../../sql/rows.ts";
import { cell } from "../../duckdb/files/raw-table.ts";
import { beyondStandard, refuseMisfits } from "../../duckdb/files/server-limits.ts";
import type { RowSource, Session } from "../../engine.ts";
import { packed } from "./packing.ts";

const [ROWS, LINES] = ["almanac_outgoing", "almanac_outgoing_lines"];

interface Batch {
  readonly lines: string;
  /** How many rows come before these. */
  readonly before: number;
}

/** Rows that wait in the local DuckDB, packed and known to fit. */
export interface Outgoing {
  readonly count: number;
  readonly bytes: number;
  /** In order. A row that is longer than `bytes` is a batch of its own. */
  batches(most: { readonly rows: number; readonly bytes: number }): AsyncGenerator<Batch>;
}

export async function prepareRows(local: Session, { columns, select }: RowSource): Promise<Outgoing> {
  const cells = columns.map((_, index) => cell(index));
  const count = await local.stage(ROWS, sql`select row_number() over () as n, * from (${select}) as r (${cells})`);
  await refuseMisfits(local, id(ROWS), columns, "Trino", beyondStandard);
  const types = columns.map(({ type }) => type);
  await local.stage(LINES, sql`select n, ${packed(cells, types)} as line from ${id(ROWS)}`);
  const measure = sql`select coalesce(sum(strlen(line) + 1), 0) as bytes from ${id(LINES)}`;
  const { bytes } = await selectRow<{ bytes: number }>(local, measure);

  async function* batches(most: { rows: number; bytes: number }): AsyncGenerator<Batch> {
    const likely = Math.min(most.rows, Math.ceil((most.bytes * count * 1.25) / bytes));
    for (let before = 0; before < count; ) {
      const { lines, last } = await selectRow<{ lines: string; last: number }>(
        local,
        sql`select string_agg(line, chr(10) order by n) as lines, max(n) as last
          from (select *, sum(strlen(line) + 1) over (order by n) as upto from ${id(LINES)}
            where n > ${before} and n <= ${before + likely})
          where upto <= ${most.bytes} or n = ${before + 1}`,
      );
      yield { lines, before };
      before = last;
    }
  }
  return { count, bytes, batches };
}
