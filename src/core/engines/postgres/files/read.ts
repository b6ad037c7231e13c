import { createReadStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import copyStreams from "pg-copy-streams";
import type { FileReading } from "../../../files/formats.ts";
import { cast, id, raw, type Sql, sql } from "../../../sql/fragment.ts";
import { cell } from "../../duckdb/files/raw-table.ts";
import type { RowSource } from "../../engine.ts";
import { type Transfer, withLocalEngine } from "./transfer.ts";
import { localTypeOf, serverTypeOf } from "./type-map.ts";

/** Makes a temporary table of the columns, has `copy` fill it, and gives its name. */
type Receiver = (columns: readonly Sql[], copy: (target: string) => Promise<number>) => Promise<Sql>;

export function readFiles(transfer: Transfer, reading: FileReading, receive: Receiver): Promise<RowSource> {
  return withLocalEngine(transfer, async (local, spool) => {
    const declared = Object.entries(reading.declared ?? {}).flatMap(([name, type]) => {
      const localType = localTypeOf(type);
      return localType === undefined ? [] : [[name, localType] as const];
    });
    const rows = await local.readFiles({ ...reading, declared: Object.fromEntries(declared) });
    const columns = rows.columns.map(({ name, type }) => ({ name, type: serverTypeOf(type) }));
    const cells = columns.map((_, index) => cell(index));
    // With every value quoted, only NULL is bare, and no line can be taken for the end of the data.
    await local.execute(
      sql`copy (select ${columns.map(({ type }, index) => spelled(cell(index), type))} from (${rows.select}) as r (${cells}))
        to ${spool} (format csv, header false, force_quote *, use_tmp_file false)`,
    );
    const table = await receive(
      columns.map(({ type }, index) => sql`${cell(index)} ${raw(type)}`),
      (target) =>
        transfer.connection.use(async (client) => {
          const sink = client.query(copyStreams.from(`copy ${target} from stdin (format csv)`));
          await pipeline(createReadStream(spool), sink);
          return sink.rowCount;
        }),
    );
    const named = columns.map(({ name }, index) => sql`${cell(index)} as ${id(name)}`);
    return { columns, select: sql`select ${named} from ${table}`, warnings: rows.warnings };
  });
}

/** In DuckDB: the value as PostgreSQL reads it for a column of that type. */
function spelled(value: Sql, type: string): Sql {
  if (type.endsWith("[]")) {
    const item = cast(spelled(id("item"), type.slice(0, -2)), "VARCHAR");
    const quoted = sql`coalesce('"' || regexp_replace(${item}, '["\\\\]', '\\\\\\0', 'g') || '"', 'NULL')`;
    return sql`'{' || array_to_string(list_transform(${value}, lambda item: ${quoted}), ',') || '}'`;
  }
  if (type === "JSONB") return sql`to_json(${value})`;
  if (type === "BYTEA") return sql`'\\x' || hex(${value})`;
  // PostgreSQL would round nanoseconds up, into an instant at which the row did not yet exist.
  return type === "TIMESTAMP" ? sql`date_trunc('microsecond', ${value})` : value;
}
