import type { Dialect } from "../engines/dialect.ts";
import { cast, type Sql, sql } from "./fragment.ts";

/** Sums of floats differ in their last digits with the order in which they are added. Relative to the larger value. */
export const TOLERANCE = 1e-9;
/** A 32-bit float has only seven digits. */
const SINGLE_TOLERANCE = 1e-5;
/** What is left of a sum that cancels out has no right digits at all. */
const NEAR_ZERO = 1e-12;

/** True when two values of a type differ by more than float rounding. Other types, and a tolerance of 0, are exact. */
export function differsBeyondRounding(dialect: Dialect, a: Sql, b: Sql, type: string, tolerance = TOLERANCE): Sql {
  const differs = dialect.differs(a, b);
  if (dialect.kindOf(type) !== "float" || tolerance === 0) return differs;
  const { float } = dialect.types;
  const relative = Math.max(tolerance, type === float ? Number.EPSILON : SINGLE_TOLERANCE);
  const larger = sql`greatest(abs(${a}), abs(${b}))`;
  // In this order nothing overflows, and NaN or an infinity is never close to another value.
  return sql`case when not ${differs} then false when ${a} is null or ${b} is null then true
    when ${larger} < ${cast(NEAR_ZERO, float)} then false when (${a} < 0) <> (${b} < 0) then true
    else not abs(${a} - ${b}) < ${cast(relative, float)} * ${larger} end`;
}
