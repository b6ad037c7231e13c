import type { TypeKind } from "../dialect.ts";
import { kindByPattern } from "../standard-sql.ts";

export const TYPES = {
  integer: "BIGINT",
  wideInteger: "DECIMAL(38,0)",
  float: "DOUBLE",
  text: "VARCHAR",
  longText: "VARCHAR",
  date: "DATE",
  timestamp: "TIMESTAMP(6)",
} as const;

export const ZONED = "TIMESTAMP(6) WITH TIME ZONE";

const KINDS: readonly (readonly [RegExp, TypeKind])[] = [
  [/^(TINYINT|SMALLINT|INTEGER|BIGINT|DECIMAL\(38,0\))$/, "integer"],
  [/^DECIMAL\(\d+,\d+\)$/, "decimal"],
  [/^(REAL|DOUBLE)$/, "float"],
  [/^(VAR)?CHAR(\(\d+\))?$/, "text"],
  [/^BOOLEAN$/, "boolean"],
  [/^DATE$/, "date"],
  [/^TIMESTAMP(\(\d+\))?( WITH TIME ZONE)?$/, "timestamp"],
];

export function kindOf(type: string): TypeKind {
  return kindByPattern(KINDS, type);
}

/** A type as the cluster sends it, in capitals. What a ROW holds stays as it is, for the sake of its fields' names. */
export function spellSent(type: string): string {
  return type.replace(/^.*?(?:row\(|$)/s, (start) => start.toUpperCase()).replace(/(?<=\(\d+,) /g, "");
}

/** Iceberg has no small integers, text of a fixed length, JSON or untyped NULL, and keeps times to the microsecond. */
export function storedType(type: string): string {
  return type
    .replaceAll(/\b(?:TINYINT|SMALLINT|UNKNOWN)(?=$|[,)])/gi, "INTEGER")
    .replaceAll(/\b(?:(?:VAR)?CHAR\(\d+\)|JSON(?=$|[,)]))/gi, TYPES.text)
    .replaceAll(/\b(TIME(?:STAMP)?)(?:\(\d+\)|$)/gi, "$1(6)");
}

/** `undefined` unless the type is a DECIMAL. */
export function digitsOf(type: string): { precision: number; scale: number } | undefined {
  const [, precision, scale] = /^DECIMAL\((\d+),(\d+)\)$/.exec(type) ?? [];
  return precision === undefined ? undefined : { precision: Number(precision), scale: Number(scale) };
}
