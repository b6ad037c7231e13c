import type { Column, Session } from "../../engines/engine.ts";
import { cast, id, type Sql, sql } from "../../sql/fragment.ts";
import { selectRow } from "../../sql/rows.ts";
import type { Contents } from "./receipt.ts";

/**
 * Sums a hash of each row and its position, so the engine needs no sort and the order still counts. Receipts outlive
 * releases: a test pins these sums on each engine.
 *
 * @param numbered - Gives each row's position, from 1, and then its columns.
 */
export async function contentsOf(db: Session, columns: readonly Column[], numbered: Sql): Promise<Contents> {
  const { dialect } = db;
  const { longText, text, wideInteger } = dialect.types;
  const cells = [{ type: dialect.types.integer }, ...columns].map(({ type }, index) => ({
    type,
    name: id(`c${index}`),
  }));
  // Trino casts no array to text, and its hash takes every type.
  const values = cells.map(({ type, name }) =>
    dialect.kindOf(type) === "other" && dialect.name !== "trino"
      ? { value: cast(name, longText), type: longText }
      : { value: name, type },
  );
  const { rowCount, total } = await selectRow<{ rowCount: number; total: string | null }>(
    db,
    sql`select count(*) as "rowCount", ${dialect.convert(sql`sum(${dialect.hash(values)})`, wideInteger, text)} as total
      from (${numbered}) as r (${cells.map(({ name }) => name)})`,
  );
  const checksum = BigInt.asUintN(64, BigInt(total ?? 0))
    .toString(16)
    .padStart(16, "0");
  return { rowCount, columns: columns.map(({ name, type }) => ({ name, type })), checksum };
}

export function sameContents(a: Contents, b: Contents): boolean {
  return a.rowCount === b.rowCount && a.checksum === b.checksum;
}
