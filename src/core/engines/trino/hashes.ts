import { inChunks } from "../../../kernel/collections.ts";
import { cast, type Sql, sql } from "../../sql/fragment.ts";
import type { Typed } from "../dialect.ts";
import { asText } from "./convert.ts";
import { kindOf, TYPES } from "./types.ts";

/** No function of Trino's takes more than 254 arguments. */
const AT_ONCE = 100;
/** No float is written as this, and a value of another type is as likely to be as two hashes are to meet. */
const FOR_NULL = sql`x'fffb9e3779b97f4a'`;

/** Eight bytes for any value, so that none can pass for two. Spelling a number out would take ten times as long. */
function wordOf({ value, type }: Typed): Sql {
  if (kindOf(type) === "float") return sql`to_ieee754_64(${cast(value, TYPES.float)})`;
  if (kindOf(type) === "integer" && type !== TYPES.wideInteger)
    return sql`to_big_endian_64(${cast(value, TYPES.integer)})`;
  return sql`xxhash64(to_utf8(${asText(value, type)}))`;
}

function hashOfWords(words: readonly Sql[]): Sql {
  if (words.length > AT_ONCE) return hashOfWords([...inChunks(words, AT_ONCE)].map(hashOfWords));
  return sql`xxhash64(concat(x'', ${words.length > 0 ? words : FOR_NULL}))`;
}

/** 64 bits, in a type whose sum does not overflow. */
export function hashOf(values: readonly Typed[]): Sql {
  const words = values.map((typed) => sql`coalesce(${wordOf(typed)}, ${FOR_NULL})`);
  return cast(sql`from_big_endian_64(${hashOfWords(words)})`, TYPES.wideInteger);
}
