import { type Anchor, keyIndex } from "../datasets/selection.ts";
import type { Dialect } from "../engines/dialect.ts";
import type { RowSource } from "../engines/engine.ts";
import type { Key } from "../processes/process.ts";
import { id, raw, type Sql, sql } from "../sql/fragment.ts";
import { rowNumber } from "../sql/order.ts";
import { keyReader } from "./keys.ts";

export interface KeyRows extends Pick<Anchor, "key" | "among"> {
  readonly from: Sql;
  readonly position: Sql;
}

/** A constant that an optimizer can hash, for a key in a plain spelling. */
function literalOf(dialect: Dialect, { type }: Key, text: string | null | undefined): Sql | undefined {
  if (typeof text !== "string") return undefined;
  const kind = dialect.kindOf(type);
  if (kind === "text") return sql`${text}`;
  // A reader accepts only values that the type holds.
  if (keyReader(dialect, type)?.(text) === undefined) return undefined;
  if (kind === "integer" || kind === "decimal") return raw(text);
  return kind === "date" ? sql`date ${text.slice(0, 10)}` : undefined;
}

/** Keys written into the query itself, where staging them would cost more than the look-up. */
export function fewKeys(
  dialect: Dialect,
  keys: readonly Key[],
  texts: readonly (readonly (string | null)[])[],
  { select, numbered: inOrder, columns }: RowSource,
  most: number,
): KeyRows | undefined {
  if (texts.length === 0 || texts.length > most) return undefined;
  const lists = keys.map((key, index) => texts.flatMap((row) => literalOf(dialect, key, row[index]) ?? []));
  if (lists.some((list) => list.length < texts.length)) return undefined;
  const numbered = inOrder ?? sql`select ${rowNumber(dialect, [])}, q.* from (${select}) as q`;
  return {
    from: sql`(${numbered}) as s (nth, ${columns.map((_, index) => id(`c${index}`))})`,
    position: sql`s.nth`,
    key: (key) => ({ value: id("s", `c${keyIndex(keys, key)}`), type: dialect.types.text }),
    // Another process may have a key of that name in another type.
    among: (key) => (keys[keyIndex(keys, key)]?.type === key.type ? lists[keyIndex(keys, key)] : undefined),
  };
}
