import type { FileReading } from "../../../files/formats.ts";
import { sql } from "../../../sql/fragment.ts";
import type { RowSource, Session } from "../../engine.ts";

export async function readFiles(session: Session, { paths }: FileReading): Promise<RowSource> {
  const select = paths[0]?.endsWith(".parquet")
    ? sql`select * from read_parquet([${paths}], union_by_name = true)`
    : sql`select * from read_csv([${paths}], union_by_name = true)`;
  return { select, columns: await session.describe(select) };
}
