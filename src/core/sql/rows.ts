import { required } from "../../kernel/errors.ts";
import { fold } from "../../kernel/text.ts";
import type { Column, ResultSet, Session, Value } from "../engines/engine.ts";
import { type Sql, sql } from "./fragment.ts";

export function toObjects({ columns, rows }: ResultSet): Record<string, Value>[] {
  // Copying one blank row is several times quicker than building each, and a column named __proto__ stays a column.
  const blank: Record<string, Value> = Object.fromEntries(columns.map(({ name }) => [name, null]));
  return rows.map((row) => {
    const object = { ...blank };
    for (const [index, { name }] of columns.entries()) object[name] = row[index] ?? null;
    return object;
  });
}

/** For our own queries, whose columns we know. */
export async function selectRows<Row>(session: Session, select: Sql): Promise<Row[]> {
  return toObjects(await session.query(select)) as Row[];
}

/** For an aggregate, which always gives one row. */
export async function selectRow<Row>(session: Session, select: Sql): Promise<Row> {
  return required((await selectRows<Row>(session, select))[0], "the row of an aggregate");
}

export async function countRows(session: Session, from: Sql): Promise<number> {
  return (await selectRow<{ n: number }>(session, sql`select count(*) as n from ${from}`)).n;
}

/** Rows are objects, so a repeated column name would hide a value: the repeats get `_2`, `_3` and so on. */
export function withDistinctNames(columns: readonly Column[]): Column[] {
  const taken = new Set<string>();
  return columns.map(({ name, type }) => {
    let distinct = name;
    for (let count = 2; taken.has(fold(distinct)); count++) distinct = `${name}_${count}`;
    taken.add(fold(distinct));
    return { name: distinct, type };
  });
}
