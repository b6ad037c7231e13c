import type { TypeKind } from "../dialect.ts";
import { kindByPattern } from "../standard-sql.ts";

/** Thirty such columns fit in a row of 64 KB, and five hundred in one of 1 MB. Longer text keeps its own length. */
const TEXT_LENGTH = 1000;
/** In UTF-16 units. */
export const LONGEST_VARCHAR = 32_000;

export const TYPES = {
  integer: "BIGINT",
  wideInteger: "DECIMAL(38,0)",
  float: "FLOAT",
  text: `VARCHAR(${TEXT_LENGTH})`,
  longText: "CLOB",
  date: "DATE",
  timestamp: "TIMESTAMP(6) WITH TIME ZONE",
} as const;

const KINDS: readonly (readonly [RegExp, TypeKind])[] = [
  // In ANSI mode a count is a DECIMAL without a fraction.
  [/^(BYTEINT|SMALLINT|INTEGER|BIGINT|(DECIMAL|NUMBER)\(\d+(,0)?\))$/, "integer"],
  [/^(DECIMAL|NUMBER)(\([*\d,]+\))?$/, "decimal"],
  [/^FLOAT$/, "float"],
  [/^(VAR)?CHAR\(\d+\)$/, "text"],
  [/^DATE$/, "date"],
  [/^TIMESTAMP(\(\d\))?( WITH TIME ZONE)?$/, "timestamp"],
];

/** A CLOB is `other`, since it cannot be compared, grouped or sorted. */
export function kindOf(type: string): TypeKind {
  return kindByPattern(KINDS, type);
}

/** Of a CHAR or a VARCHAR. */
export function lengthOf(type: string): number | undefined {
  const length = /^(?:VAR)?CHAR\((\d+)\)$/.exec(type)?.[1];
  return length === undefined ? undefined : Number(length);
}

export const isClob = (type: string): boolean => /^CLOB(\(\w+\))?$/.test(type);
export const isZoned = (type: string): boolean => type.endsWith("WITH TIME ZONE");

/** The type for text of up to this many UTF-16 units. */
export function textType(length: number): string {
  return length > LONGEST_VARCHAR ? TYPES.longText : `VARCHAR(${Math.max(length, TEXT_LENGTH)})`;
}

/** Text loses its padding and gains room, so that a longer literal in a query is no change of type. A CLOB becomes comparable. */
export function storedType(type: string): string {
  const length = isClob(type) ? LONGEST_VARCHAR : lengthOf(type);
  return length === undefined ? type : textType(Math.min(length, LONGEST_VARCHAR));
}

/** Left unsaid, the character set is the user's default, which is often LATIN. */
export function spellType(type: string): string {
  if (isClob(type)) return "CLOB CHARACTER SET UNICODE";
  const length = lengthOf(type);
  if (length === undefined) return type;
  return `${type.replace(/\d+/, String(Math.min(length, LONGEST_VARCHAR)))} CHARACTER SET UNICODE CASESPECIFIC`;
}

const BITS: Readonly<Record<string, bigint>> = { BYTEINT: 7n, SMALLINT: 15n, INTEGER: 31n, BIGINT: 63n };

/** What an exact type holds: from `least`, to just under `limit`, with `scale` decimals. `undefined` where it floats. */
export function rangeOf(type: string): { least: bigint; limit: bigint; scale: number } | undefined {
  const bits = BITS[type];
  if (bits) return { least: -(2n ** bits), limit: 2n ** bits, scale: 0 };
  const [, precision, scale = "0"] = /^(?:DECIMAL|NUMBER)\(([*\d]+)(?:,(\d+))?\)$/.exec(type) ?? [];
  if (precision === undefined) return undefined;
  const limit = 10n ** BigInt((precision === "*" ? 38 : Number(precision)) - Number(scale));
  return { least: 1n - limit, limit, scale: Number(scale) };
}
