import { fold } from "../../../kernel/text.ts";
import type { Session } from "../../engines/engine.ts";
import { anyOf, raw, sql } from "../../sql/fragment.ts";
import { type Database, type Row, type StandIn, type StandInColumn, withoutOrphans } from "./database.ts";
import { attempt, type Pair, packedRows } from "./pair.ts";
import { flatten, nameOf, termsIn } from "./terms.ts";

type Checked = Pick<StandIn, "columns" | "checks">;

const PLACE = { name: "almanac_place", type: "INTEGER" };

/** The engine judges. Where it cannot, the rows pass. */
async function breaking(
  db: Session,
  { columns, checks }: Checked,
  rows: readonly Row[],
): Promise<Set<Row | undefined>> {
  if (checks.length === 0 || rows.length === 0) return new Set();
  const numbered = rows.map((row, at) => [String(at), ...row]);
  const found = await attempt(
    db,
    sql`select almanac_place from (${packedRows(db, { columns: [PLACE, ...columns] }, numbered)}) as checked
      where ${anyOf(checks.map((check) => sql`not (${raw(check)})`))}`,
  );
  return new Set(found.error === undefined ? found.rows.map(([at]) => rows[Number(at)]) : []);
}

/** The databases without the rows that break a CHECK constraint. */
export async function checked({ db, tables }: Pair, databases: readonly Database[]): Promise<readonly Database[]> {
  const broken: Set<Row | undefined>[] = [];
  for (const [at, table] of tables.entries()) {
    const rows = databases.flatMap((database) => database[at] ?? []);
    broken.push(await breaking(db, table, rows));
  }
  if (broken.every(({ size }) => size === 0)) return databases;
  const kept = databases.map((database) => database.map((rows, at) => rows.filter((row) => !broken[at]?.has(row))));
  return kept.map((database) => withoutOrphans(tables, database));
}

/** The values that the constraints on this column alone allow. */
export async function allowed(
  db: Session,
  table: Checked,
  column: StandInColumn,
  values: readonly string[],
): Promise<string[]> {
  const checks = table.checks.filter((check) => {
    const names = new Set(flatten(termsIn(check)).map(nameOf));
    return table.columns.every((other) => names.has(fold(other.name)) === (other === column));
  });
  const rows = values.map((value): [string] => [value]);
  const broken = await breaking(db, { columns: [column], checks }, rows);
  return rows.filter((row) => !broken.has(row)).flat();
}
