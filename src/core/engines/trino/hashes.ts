import { cast, type Sql, sql } from "../../sql/fragment.ts";
import type { Typed } from "../dialect.ts";
import { asText } from "./convert.ts";
import { TYPES } from "./types.ts";

/** No function of Trino's takes more than 254 arguments. */
const AT_ONCE = 100;

/** As JSON, so that no text can pass for NULL or for two values. */
function joined(texts: readonly Sql[]): Sql {
  if (texts.length <= AT_ONCE) return sql`json_format(cast(array[${texts}] as json))`;
  const parts = Array.from({ length: Math.ceil(texts.length / AT_ONCE) }, (_, nth) =>
    joined(texts.slice(nth * AT_ONCE, (nth + 1) * AT_ONCE)),
  );
  return joined(parts);
}

/** 64 bits, in a type whose sum does not overflow. */
export function hashOf(values: readonly Typed[]): Sql {
  const text = joined(values.map(({ value, type }) => asText(value, type)));
  return cast(sql`from_big_endian_64(xxhash64(to_utf8(${text})))`, TYPES.wideInteger);
}
