import type { FileWriting, FileWritten } from "../../../files/formats.ts";
import { type ServerTypes, spoolBatches, writeSpooled } from "../../duckdb/files/spool.ts";
import { withLocalEngine } from "../../duckdb/local-engine.ts";
import type { Column, RowSource } from "../../engine.ts";
import { kindOf, spellSent } from "../types.ts";
import type { Transfer } from "./transfer.ts";
import { localTypeOf } from "./type-map.ts";

const server: ServerTypes = {
  kindOf,
  localTypeOf: (type) => (kindOf(type) === "integer" && type.includes("(") ? "HUGEINT" : localTypeOf(type)),
};

export function writeFile(transfer: Transfer, rows: RowSource, writing: FileWriting): Promise<FileWritten> {
  return withLocalEngine(transfer, async (local, spool) => {
    const columns = await spoolBatches(spool, rows.columns, transfer.pages(rows.select));
    return writeSpooled(local, { spool, columns: columns.map(asSpooled), server }, writing);
  });
}

/** An array of plain values is a list in the file. What nests deeper is text that holds JSON. */
function asSpooled({ name, type: sent }: Column): Column {
  const type = spellSent(sent);
  const [, item] = /^ARRAY\((.*)\)$/s.exec(type) ?? [];
  return { name, type: item !== undefined && localTypeOf(item) ? `${item}[]` : type };
}
