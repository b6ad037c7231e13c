import type { FileWriting } from "../../../files/formats.ts";
import { sql } from "../../../sql/fragment.ts";
import type { RowSource, Session } from "../../engine.ts";

export function writeFile(session: Session, rows: RowSource, { path, format }: FileWriting): Promise<number> {
  return session.execute(sql`copy (${rows.select}) to ${path} (format ${format}, use_tmp_file false)`);
}
