import type { TypeKind } from "../dialect.ts";
import { kindByPattern } from "../standard-sql.ts";

/** Holds any 128-bit integer. No file's decimals have as many digits, so the two are never confused. */
export const WIDE_INTEGER = "NUMERIC(39,0)";

const KINDS: readonly (readonly [RegExp, TypeKind])[] = [
  [/^(SMALLINT|INTEGER|BIGINT|NUMERIC\(39,0\))$/, "integer"],
  [/^NUMERIC(\([-\d,]+\))?$/, "decimal"],
  [/^(REAL|DOUBLE PRECISION)$/, "float"],
  [/^(TEXT|NAME|(VARCHAR|CHAR|BPCHAR)(\(\d+\))?)$/, "text"],
  [/^BOOLEAN$/, "boolean"],
  [/^DATE$/, "date"],
  [/^TIMESTAMP(\(\d\))?( WITH TIME ZONE)?$/, "timestamp"],
];

export function kindOf(type: string): TypeKind {
  return kindByPattern(KINDS, type);
}

/** Text loses its length and padding. JSON becomes JSONB, whose values can be compared. */
export function storedType(type: string): string {
  return kindOf(type) === "text" ? "VARCHAR" : type.replace(/^JSON(?=$|\[)/, "JSONB");
}

/** A built-in type by its short name in capitals, from what `format_type` gives. */
export function spellBuiltIn(formatted: string): string {
  if (formatted.includes('"')) return formatted;
  return formatted
    .replace("character varying", "varchar")
    .replace("character", "char")
    .replace(" without time zone", "")
    .toUpperCase();
}

/** `undefined` unless the type is a NUMERIC that states them. */
export function digitsOf(type: string): { precision: number; scale: number } | undefined {
  const match = /^NUMERIC\((\d+),(-?\d+)\)$/.exec(type);
  return match ? { precision: Number(match[1]), scale: Number(match[2]) } : undefined;
}
