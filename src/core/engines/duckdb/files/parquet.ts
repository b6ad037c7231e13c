import { groupBy } from "../../../../kernel/collections.ts";
import { AlmanacError, hasCode } from "../../../../kernel/errors.ts";
import { sql } from "../../../sql/fragment.ts";
import { selectRows } from "../../../sql/rows.ts";
import type { Session } from "../../engine.ts";
import { inMicroseconds } from "../precision.ts";
import {
  cell,
  FILE,
  lackingWarnings,
  pathList,
  type RawColumn,
  type RawTable,
  runsOf,
  SCAN_OPTIONS,
  type Scan,
  stackScans,
  uniteColumns,
} from "./raw-table.ts";

/** A schema lists its fields depth first, the root included. */
interface SchemaField {
  readonly path: string;
  readonly name: string;
  readonly children: number;
  readonly type: string;
}

/** Reads only the files' footers. */
export async function parquetTable(session: Session, paths: readonly string[]): Promise<RawTable> {
  const fields = await selectRows<SchemaField>(
    session,
    sql`select file_name as path, name, coalesce(num_children, 0) as children,
        concat_ws(' ', type, converted_type, logical_type, scale, precision, repetition_type) as type
      from parquet_schema(${pathList(paths)})`,
  ).catch((error: unknown) => {
    if (!hasCode(error, "QUERY_FAILED")) throw error;
    const message = `${error.message} Export the file again, or set the option "format" if it is not Parquet.`;
    throw new AlmanacError("INVALID_FILE", message, {}, error);
  });
  const schemas = groupBy(fields, ({ path }) => path);
  // One scan over files of different types would cast them all to the first's, and round.
  const runs = runsOf(paths, (path) =>
    (schemas.get(path) ?? []).slice(1).map(({ name, children, type }) => ({ name, children, type })),
  );
  const scans: (Scan & { path: string; columns: RawColumn[] })[] = [];
  for (const { layout, paths: run } of runs) {
    const names = topLevelNames(layout);
    const stored = sql`select * from read_parquet(${pathList(run)}, ${SCAN_OPTIONS})
      as file (${names.map((_, index) => cell(index))}, ${FILE})`;
    const types = (await session.describe(stored)).map(({ type }) => type);
    const cells = names.map((_, index) => sql`${inMicroseconds(cell(index), types[index])} as ${cell(index)}`);
    scans.push({
      path: run[0],
      names,
      columns: names.map((name) => ({ name, holds: "typed" as const })),
      rows: sql`select ${cells}, ${FILE} from (${stored})`,
    });
  }
  const columns = uniteColumns(scans);
  return { paths, columns, warnings: lackingWarnings(columns, scans), rows: stackScans(columns, scans) };
}

/** Taken from the schema, because a scan renames the second of two names that differ only in case. */
function topLevelNames(fields: readonly Pick<SchemaField, "name" | "children">[]): string[] {
  const names: string[] = [];
  let nested = 0;
  for (const { name, children } of fields) {
    if (nested === 0) names.push(name.trim() || `column${names.length + 1}`);
    else nested -= 1;
    nested += children;
  }
  return names;
}
