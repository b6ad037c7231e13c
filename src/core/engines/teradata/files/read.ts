import type { FileReading } from "../../../files/formats.ts";
import { id, sql } from "../../../sql/fragment.ts";
import { readLocally, withLocalEngine, withLocalTypes } from "../../duckdb/local-engine.ts";
import type { RowSource } from "../../engine.ts";
import { prepareRows } from "./outgoing.ts";
import type { Transfer } from "./transfer.ts";
import { localTypeOf } from "./type-map.ts";
import { POSITION, upload, uploadColumn } from "./upload.ts";

/** DuckDB checks, types and measures all the rows before any is sent. They last as long as the lease. */
export function readFiles(transfer: Transfer, reading: FileReading): Promise<RowSource> {
  const [allowed, locally] = readLocally(transfer, reading, localTypeOf);
  return withLocalEngine(allowed, async (local) => {
    const read = await local.readFiles({
      ...withLocalTypes(locally, localTypeOf),
      numericFlags: true,
      bulk: undefined,
    });
    const rows = await prepareRows(local, read);
    const named = rows.columns.map(({ name }, index) => sql`u.${uploadColumn(index)} as ${id(name)}`);
    // A name that is too long is refused before the upload.
    sql`${named}`.render(transfer.dialect);
    const table = await upload(transfer, rows, reading.bulk);
    return {
      columns: rows.columns,
      select: sql`select ${named} from ${table} as u`,
      numbered: sql`select u.${id(POSITION)}, ${named} from ${table} as u`,
      warnings: read.warnings,
    };
  });
}
