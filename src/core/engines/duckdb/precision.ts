import { cast, type Sql, sql } from "../../sql/fragment.ts";

const MICROSECOND_TYPES: ReadonlyMap<string, string> = new Map([
  ["TIMESTAMP_NS", "TIMESTAMP"],
  ["TIMESTAMPTZ_NS", "TIMESTAMP WITH TIME ZONE"],
]);

/** A cast alone rounds, and would move the last nanosecond of a day, as pandas writes it, into the next day. */
export function inMicroseconds(value: Sql, type = ""): Sql {
  const target = MICROSECOND_TYPES.get(type);
  if (target === undefined) return value;
  const nanos = sql`epoch_ns(${value})`;
  const floored = sql`make_timestamp(${nanos} // 1000 - cast(${nanos} % 1000 < 0 as integer))`;
  return sql`coalesce(${cast(sql`try(${floored})`, target)}, ${cast(value, target)})`;
}
