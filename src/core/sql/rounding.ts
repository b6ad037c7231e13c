import type { Dialect } from "../engines/dialect.ts";
import { cast, type Sql, sql } from "./fragment.ts";

/** Sums of floats differ in their last digits with the order in which they are added. Relative to the larger value. */
export const TOLERANCE = 1e-9;
/** A 32-bit float has only seven digits. */
export const SINGLE_TOLERANCE = 1e-5;
/** What is left of a sum that cancels out has no right digits at all. */
const NEAR_ZERO = 1e-12;

/** True when two values of a type differ by more than float rounding. Other types, and a tolerance of 0, are exact. */
export function differsBeyondRounding(dialect: Dialect, a: Sql, b: Sql, type: string, tolerance = TOLERANCE): Sql {
  const differs = dialect.differs(a, b, type);
  if (dialect.kindOf(type) !== "float" || tolerance === 0) return differs;
  const { float } = dialect.types;
  const relative = Math.max(tolerance, type === float ? Number.EPSILON : SINGLE_TOLERANCE);
  const larger = sql`greatest(abs(${a}), abs(${b}))`;
  const isTiny = (value: Sql): Sql => sql`abs(${value}) < ${cast(NEAR_ZERO, float)}`;
  // In this order nothing overflows, and NaN or an infinity is never close to another value.
  return sql`(case when not ${differs} then 0 when ${a} is null or ${b} is null then 1
    when ${isTiny(a)} and ${isTiny(b)} then 0 when ${a} < 0 and ${b} >= 0 or ${b} < 0 and ${a} >= 0 then 1
    when abs(${a} - ${b}) < ${cast(String(relative), float)} * ${larger} then 0 else 1 end = 1)`;
}
