import type { FileWriting, FileWritten } from "../../../files/formats.ts";
import { spoolBatches, writeSpooled } from "../../duckdb/files/spool.ts";
import { withLocalEngine } from "../../duckdb/local-engine.ts";
import type { RowSource } from "../../engine.ts";
import { kindOf } from "../types.ts";
import type { Transfer } from "./transfer.ts";
import { writtenTypeOf } from "./type-map.ts";

export function writeFile(transfer: Transfer, rows: RowSource, writing: FileWriting): Promise<FileWritten> {
  return withLocalEngine(transfer, async (local, spool) => {
    const batches = transfer.connection.batches(rows.select.render(transfer.dialect));
    const columns = await spoolBatches(spool, rows.columns, batches);
    return writeSpooled(local, { spool, columns, server: { kindOf, localTypeOf: writtenTypeOf } }, writing);
  });
}
