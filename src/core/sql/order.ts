import type { Dialect } from "../engines/dialect.ts";
import type { Column, RowSource } from "../engines/engine.ts";
import { cast, id, Sql, sql } from "./fragment.ts";

/** A query with its ORDER BY, which can be left off where it is not allowed. */
export class Ordered extends Sql {
  readonly rows: Sql;

  constructor(rows: Sql, by: readonly Sql[]) {
    super(sql`${rows} order by ${by}`.render);
    this.rows = rows;
  }
}

/** The parts of a query whose rows each have a position. */
export interface Positioned {
  readonly columns: readonly Column[];
  /** The select list. */
  readonly values: readonly Sql[];
  readonly from: Sql;
  readonly position: Sql;
}

export function inOrder({ values, from, position }: Positioned): { select: Sql; numbered: Sql } {
  return {
    select: new Ordered(sql`select ${values} from ${from}`, [position]),
    numbered: sql`select ${position}, ${values} from ${from}`,
  };
}

/** A query as a subquery, or for a table: in its order only where that would be kept. */
export function nested(select: Sql): Sql {
  return new Sql((dialect) =>
    (select instanceof Ordered && !dialect.keepsOrder ? select.rows : select).render(dialect),
  );
}

/** Rows of text that keep their order on any engine. */
export function textSource(
  dialect: Dialect,
  rows: readonly (readonly (string | null)[])[],
  names: readonly string[],
): RowSource {
  const columns = names.map((name) => ({ name, type: dialect.types.text }));
  const select = dialect.textRows(rows, names);
  if (dialect.keepsOrder) return { columns, select };
  const nth = "almanac position";
  const given = dialect.textRows(
    rows.map((row, index) => [String(index + 1), ...row]),
    [nth, ...names],
  );
  const values = [cast(id(nth), dialect.types.integer), ...names.map((name) => id(name))];
  return { columns, select, numbered: sql`select ${values} from (${given}) as given` };
}

/** Numbers rows from 1 in their own order or, where they have none, in that of these values. */
export function rowNumber({ keepsOrder }: Dialect, values: readonly Sql[]): Sql {
  return keepsOrder ? sql`row_number() over ()` : sql`row_number() over (order by ${values})`;
}
