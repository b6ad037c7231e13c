import type { Sql } from "../sql/fragment.ts";
import type { Session, Value } from "./engine.ts";

/** A result's column. One of only numbers and NULLs is a block, in which NaN is NULL: results spell a real NaN as text. */
export type PackedColumn = Float64Array | readonly Value[];

export function valueAt(column: PackedColumn, row: number): Value {
  const value = column[row] ?? null;
  return Number.isNaN(value) ? null : value;
}

/** Takes a column's values in order, and keeps no object for a number. */
export class ColumnPacker {
  readonly #numbers: Float64Array;
  #length = 0;
  #values: Value[] | undefined;

  constructor(rows: number) {
    this.#numbers = new Float64Array(rows);
  }

  add(value: Value): void {
    if (!this.#values && (value === null || typeof value === "number")) {
      this.#numbers[this.#length++] = value ?? Number.NaN;
      return;
    }
    this.#values ??= Array.from({ length: this.#length }, (_, row) => valueAt(this.#numbers, row));
    this.#values.push(value);
  }

  get column(): PackedColumn {
    return this.#values ?? this.#numbers;
  }
}

export async function selectColumns(db: Session, select: Sql): Promise<PackedColumn[]> {
  if (db.queryColumns) return db.queryColumns(select);
  const { columns, rows } = await db.query(select);
  return columns.map((_, index) => {
    const packer = new ColumnPacker(rows.length);
    for (const row of rows) packer.add(row[index] ?? null);
    return packer.column;
  });
}
