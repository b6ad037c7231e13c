import type { Dialect } from "../../engines/dialect.ts";
import { membersOf } from "./database.ts";
import { isGroup, keyOf, type Term, termsIn, textOf } from "./terms.ts";

const BY_TYPE: readonly (readonly [RegExp, readonly string[]])[] = [
  [/^TIME(?!STAMP)/, ["00:00:00", "08:30:00", "12:00:00", "23:59:59"]],
  [/^INTERVAL$/, ["1 day", "2 days", "1 hour", "0 seconds", "40 days"]],
  [/^UUID$/, [1, 2, 3, 4].map((n) => `00000000-0000-0000-0000-00000000000${n}`)],
  [/^JSONB?$/, ["{}", '{"a": 1}', "[1, 2]", "1"]],
  [/^(BLOB|BYTEA|VARBINARY|CLOB.*)$/, ["a", "b", "c"]],
  // These occur only inside a list, a struct or a map.
  [/^(\w*INT\w*|DOUBLE.*|FLOAT|REAL|DECIMAL.*|NUMERIC.*|VARCHAR.*|TEXT)$/, ["1", "2", "3", "0"]],
  [/^(DATE|TIMESTAMP.*)$/, ["2020-01-14", "2020-01-13", "2019-12-01"]],
  [/^BOOLEAN$/, ["true", "false"]],
];

/** Values, as text, of a type that is no number, text, boolean, date or timestamp. None for one that is not known. */
export function otherValues(dialect: Dialect, type: string): readonly string[] {
  const [, item, length] = /^(.*)\[(\d*)\]$/s.exec(type) ?? [];
  if (item !== undefined) {
    const items = otherValues(dialect, item);
    const [x = "NULL", y = x, z = y] = dialect.name === "duckdb" ? items : items.map((one) => JSON.stringify(one));
    const lists = length
      ? [x, y, z].map((one) => Array.from({ length: Number(length) }, () => one))
      : [[x], [], [x, y], [y, y, z], [x, "NULL"]];
    return lists.map((list) => (dialect.name === "duckdb" ? `[${list.join(", ")}]` : `{${list.join(",")}}`));
  }
  // Trino casts no text to a map or a row.
  if (dialect.name === "trino" && /^(ARRAY|MAP|ROW)\(/.test(type)) return [];
  const [head, inner] = termsIn(type);
  const parts = isGroup(inner) ? partsOf(inner.terms) : [];
  const nth = (part: readonly Term[], n: number): string => otherValues(dialect, textOf(part).trim())[n] ?? "NULL";
  if (keyOf(head) === "map") return ["{}", ...[0, 1].map((n) => `{${parts.map((part) => nth(part, n)).join("=")}}`)];
  if (keyOf(head) !== "struct") return membersOf(type) ?? BY_TYPE.find(([pattern]) => pattern.test(type))?.[1] ?? [];
  // Fields first agree, then differ, and are at last NULL.
  return [
    [0, 0],
    [1, 0],
    [0, 1],
    [2, 1],
    [9, 0],
  ].map(([n = 0, step = 0]) => {
    const fields = parts.map((part, at) => `${textOf(part.slice(0, 1))}: ${nth(part.slice(1), n + step * (at % 2))}`);
    return `{${fields.join(",")}}`;
  });
}

function partsOf(terms: readonly Term[]): Term[][] {
  const parts: Term[][] = [[]];
  for (const term of terms) {
    if (keyOf(term) === ",") parts.push([]);
    else parts.at(-1)?.push(term);
  }
  return parts;
}
