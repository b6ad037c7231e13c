import { z } from "zod";
import type { Session } from "../engines/engine.ts";
import { sql } from "../sql/fragment.ts";
import { selectRows } from "../sql/rows.ts";
import type { Append } from "./append.ts";
import type { RecordedFile } from "./loaded-files.ts";
import { RowMarks } from "./row-marks.ts";
import type { LoadTarget } from "./write.ts";

export const ChangedFile = z.object({
  path: z.string(),
  rowsBefore: z.number().describe("Its rows in the source, which go unless another file has them too"),
  rowsAfter: z.number().describe("The rows that it has now"),
});

/** @param earlier - For each file of the append, what was loaded from its path before. */
export async function describeChanges(
  db: Session,
  { sourceId, place }: LoadTarget,
  { stored, select, fileColumn }: Append,
  earlier: readonly (readonly RecordedFile[])[],
): Promise<z.output<typeof ChangedFile>[]> {
  if (earlier.every((loads) => loads.length === 0)) return [];
  const held = await new RowMarks(db, sourceId, place).held(stored, earlier.flat());
  const counts = await selectRows<{ file: number; count: number }>(
    db,
    sql`select file, count(*) as "count" from (select ${fileColumn ?? 0} as file from (${select}) as t) as f group by file`,
  );
  const incoming = new Map(counts.map(({ file, count }) => [file, count]));
  return earlier.flatMap((loads, position) => {
    const rowsBefore = loads.reduce((total, { id }) => total + (held.get(id) ?? 0), 0);
    return loads[0] ? { path: loads[0].path, rowsBefore, rowsAfter: incoming.get(position) ?? 0 } : [];
  });
}
