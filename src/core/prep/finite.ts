import { AlmanacError } from "../../kernel/errors.ts";
import type { Dialect } from "../engines/dialect.ts";
import { cast, type Sql, sql } from "../sql/fragment.ts";
import { float } from "./float.ts";
import type { Input } from "./preprocessor.ts";
import { intermediate } from "./terms.ts";

/** From here on a number counts as infinite. Sums of squares of smaller ones cannot overflow. */
export const LARGEST = 1e100;
const INTEGER_DIGITS = 39;

/** What is learnt from: the input, with NULL as the number of an infinite value. */
export function finite<Column extends Input>(input: Column, { types }: Dialect): Column {
  if (input.kind !== "float") return input;
  // NaN is above every number, so this leaves it out too.
  const x = input.type === types.float ? input.value : cast(input.value, types.float);
  return { ...input, number: sql`case when abs(${x}) < ${float(LARGEST)} then ${x} end` };
}

/**
 * The input's number, such that a product of `factors` like it stays within double precision, where PostgreSQL and
 * Teradata would fail: too large a number is NULL, and too small a one is 0.
 */
export function multipliable({ name, kind, number: x }: Input, factors: number, dialect: Dialect): Sql {
  const digits = Math.floor(300 / factors);
  if ((kind === "integer" || kind === "boolean") && digits >= INTEGER_DIGITS) return x;
  const [tiny, huge] = [Number(`1e-${digits}`), Number(`1e${digits}`)];
  return intermediate(
    dialect,
    name,
    sql`case when abs(${x}) < ${float(tiny)} then ${float(0)} when abs(${x}) <= ${float(huge)} then ${x} end`,
  );
}

/** @param found - A statistic, which is `null` for a column without values. */
export function learned<T>(found: T | null): T {
  if (found !== null) return found;
  throw new AlmanacError(
    "INVALID_VALUE",
    "It has no value to learn from. Impute a constant first, or leave the column out.",
  );
}
