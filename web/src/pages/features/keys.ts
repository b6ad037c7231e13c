import type { Value } from "../../api/types.ts";
import { formatValue } from "../../ui/format.ts";

/** By key column, as it is typed and as the URL holds it. */
export type TypedKey = Readonly<Record<string, string>>;

export const keyParam = (column: string): string => `key.${column}`;

/** Text that would be lost in a box, or taken for NULL, goes in double quotes. */
export function writeKey(key: Readonly<Record<string, Value>>): TypedKey {
  const write = (value: Value): string =>
    typeof value === "string" && /^$|^NULL$|^["\s]|\s$|[\n\r]/.test(value) ? JSON.stringify(value) : formatValue(value);
  return Object.fromEntries(Object.entries(key).map(([column, value]) => [column, write(value)]));
}

function readPart(typed: string): string | null {
  const text = typed.trim();
  if (text === "NULL") return null;
  try {
    return text.startsWith('"') ? (JSON.parse(text) as string) : text;
  } catch {
    return text;
  }
}

export function readKey(key: TypedKey): Record<string, string | null> {
  return Object.fromEntries(Object.entries(key).map(([column, typed]) => [column, readPart(typed)]));
}

export function spellKey(key: TypedKey): string {
  return Object.entries(key)
    .map(([column, typed]) => `${column} ${typed}`)
    .join(", ");
}

/** The query of the look-up tab for an entity. */
export function lookUpQuery(key: TypedKey): Record<string, string> {
  return { tab: "look-up", ...Object.fromEntries(Object.entries(key).map(([name, typed]) => [keyParam(name), typed])) };
}
