import type { Dialect } from "../engines/dialect.ts";
import type { Scalar } from "../schemas.ts";
import { cast, type Sql } from "./fragment.ts";

/** A user's value in a column's type; NULL where it does not fit. */
export function typedLiteral(dialect: Dialect, value: Scalar, type: string): Sql {
  const text = dialect.types.text;
  return value === null ? cast(null, type) : dialect.convert(cast(String(value), text), text, type);
}
