import { plural } from "../../../../kernel/text.ts";
import type { BulkReading } from "../../../files/bulk.ts";
import type { FileReading } from "../../../files/formats.ts";
import { id, raw, type Sql, sql } from "../../../sql/fragment.ts";
import { readLocally, withLocalEngine, withLocalTypes } from "../../duckdb/local-engine.ts";
import type { RowSource } from "../../engine.ts";
import { type Outgoing, prepareRows } from "./outgoing.ts";
import { unpacked } from "./packing.ts";
import type { Transfer } from "./transfer.ts";
import { localTypeOf, serverTypeOf } from "./type-map.ts";

/** Trino's `query.max-length`, unless the cluster raises it. */
const LONGEST_STATEMENT = 1_000_000;
/** Up to this, rows stand in each query that reads them, which costs less than making and dropping a table. */
const INLINE_BYTES = 50_000;
const BATCH_SIZE = 100_000;
const POSITION = "nth";

const uploadColumn = (index: number): string => `c${index}`;

/** DuckDB checks and types all the rows before any is sent. They last as long as the session. */
export function readFiles(transfer: Transfer, reading: FileReading): Promise<RowSource> {
  const [allowed, locally] = readLocally(transfer, reading, localTypeOf);
  return withLocalEngine(allowed, async (local) => {
    const read = await local.readFiles({ ...withLocalTypes(locally, localTypeOf), bulk: undefined });
    const rows = await prepareRows(local, read);
    const types = read.columns.map(({ type }) => type);
    const isSmall = rows.bytes <= INLINE_BYTES && rows.count <= (reading.bulk?.batchSize ?? BATCH_SIZE);
    const from = await (isSmall ? inline(rows, types) : upload(transfer, rows, types, reading.bulk));
    const named = read.columns.map(({ name }, index) => sql`u.${id(uploadColumn(index))} as ${id(name)}`);
    return {
      columns: read.columns.map(({ name, type }) => ({ name, type: serverTypeOf(type) })),
      select: sql`select ${named} from ${from}`,
      numbered: sql`select u.${id(POSITION)}, ${named} from ${from}`,
      warnings: read.warnings,
    };
  });
}

async function inline(rows: Outgoing, types: readonly string[]): Promise<Sql> {
  const names = [POSITION, ...types.map((_, index) => uploadColumn(index))].map((name) => id(name));
  for await (const { lines } of rows.batches({ rows: rows.count, bytes: rows.bytes }))
    return sql`(${unpacked(lines, types, 0)}) as u (${names})`;
  const nulls = ["BIGINT", ...types.map(serverTypeOf)].map((type) => sql`cast(null as ${raw(type)})`);
  return sql`(select ${nulls} where false) as u (${names})`;
}

async function upload(
  transfer: Transfer,
  rows: Outgoing,
  types: readonly string[],
  { batchSize = BATCH_SIZE, connections = 1, onProgress }: BulkReading = {},
): Promise<Sql> {
  const table = await transfer.scratchTable([
    { name: POSITION, type: "BIGINT" },
    ...types.map((type, index) => ({ name: uploadColumn(index), type: serverTypeOf(type) })),
  ]);
  // What is left beside the statement's own words. No text has more characters than bytes.
  const room = LONGEST_STATEMENT - 2000 - 150 * types.length;
  const batches = rows.batches({ rows: batchSize, bytes: room });
  let sent = 0;
  // A sender that fails closes the batches, which stops the others.
  const send = async (): Promise<void> => {
    for await (const { lines, before } of batches) {
      const written = await transfer.fill(sql`insert into ${table} ${unpacked(lines, types, before)}`);
      sent += written;
      // The last unit is what follows the upload.
      onProgress?.({ done: sent, total: rows.count + 1, message: `Sent ${plural(sent, "row")}` });
    }
  };
  for (const outcome of await Promise.allSettled(Array.from({ length: connections }, send)))
    if (outcome.status === "rejected") throw outcome.reason;
  if (sent !== rows.count) throw new Error(`${rows.count} rows were read, and the cluster took ${sent}`);
  return sql`${table} as u`;
}
