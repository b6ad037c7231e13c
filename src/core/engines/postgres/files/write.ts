import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import copyStreams from "pg-copy-streams";
import type { FileWriting, FileWritten } from "../../../files/formats.ts";
import { sql } from "../../../sql/fragment.ts";
import { cell } from "../../duckdb/files/raw-table.ts";
import { writeSpooled } from "../../duckdb/files/spool.ts";
import { withLocalEngine } from "../../duckdb/local-engine.ts";
import type { RowSource } from "../../engine.ts";
import { kindOf } from "../types.ts";
import type { Transfer } from "./transfer.ts";
import { localTypeOf } from "./type-map.ts";

export function writeFile(
  transfer: Transfer,
  { columns, select, tally }: RowSource,
  writing: FileWriting,
): Promise<FileWritten> {
  return withLocalEngine(transfer, async (local, spool) => {
    const cells = columns.map((_, index) => cell(index));
    const sent = columns.map(({ type }, index) => (type.endsWith("[]") ? sql`to_json(${cell(index)})` : cell(index)));
    const lead = tally?.([sql`row_number() over ()`, ...cells]) ?? 0;
    const copy = sql`copy (select ${lead}, ${sent} from (${select}) as r (${cells})) to stdout (format csv, header)`;
    const text = copy.render(transfer.dialect);
    await transfer.connection.use((client) => pipeline(client.query(copyStreams.to(text)), createWriteStream(spool)));
    return writeSpooled(local, { spool, columns, server: { kindOf, localTypeOf }, tallied: !!tally }, writing);
  });
}
