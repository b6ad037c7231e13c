import type { Dialect } from "../../engines/dialect.ts";
import type { Column, Session } from "../../engines/engine.ts";
import { cast, id, integer, type Sql, sql } from "../../sql/fragment.ts";
import { selectRow } from "../../sql/rows.ts";
import type { Contents } from "./receipt.ts";

/** What a checksum is taken over. */
export interface Summed {
  readonly columns: readonly Column[];
  readonly anyOrder?: true | undefined;
}

/**
 * A checksum is the sum of these, so the engine needs no sort and the order still counts. Receipts outlive releases: a
 * test pins these sums on each engine.
 *
 * @param cells - The row's position, from 1, and then its columns.
 */
export function rowHash(dialect: Dialect, { columns, anyOrder }: Summed, cells: readonly Sql[]): Sql {
  const { longText } = dialect.types;
  return dialect.hash(
    (anyOrder ? cells.with(0, integer(0)) : cells).map((value, index) => {
      const type = columns[index - 1]?.type ?? dialect.types.integer;
      // Trino casts no array to text, and its hash takes every type.
      return dialect.kindOf(type) === "other" && dialect.name !== "trino"
        ? { value: cast(value, longText), type: longText }
        : { value, type };
    }),
  );
}

/** @param total - The sum of `rowHash`. */
export function contentsFrom({ columns, anyOrder }: Summed, rowCount: number, total: bigint): Contents {
  const checksum = BigInt.asUintN(64, total).toString(16).padStart(16, "0");
  return {
    rowCount,
    columns: columns.map(({ name, type }) => ({ name, type })),
    checksum,
    ...(anyOrder && { anyOrder }),
  };
}

/** @param numbered - Gives each row's position, from 1, and then its columns. */
export async function contentsOf(db: Session, summed: Summed, numbered: Sql): Promise<Contents> {
  const { dialect } = db;
  const { text, wideInteger } = dialect.types;
  const cells = Array.from({ length: summed.columns.length + 1 }, (_, index) => id(`c${index}`));
  const sum = dialect.convert(sql`sum(${rowHash(dialect, summed, cells)})`, wideInteger, text);
  const { rowCount, total } = await selectRow<{ rowCount: number; total: string | null }>(
    db,
    sql`select count(*) as "rowCount", ${sum} as total from (${numbered}) as r (${cells})`,
  );
  return contentsFrom(summed, rowCount, BigInt(total ?? 0));
}

export function sameContents(a: Contents, b: Contents): boolean {
  return a.rowCount === b.rowCount && a.checksum === b.checksum;
}
