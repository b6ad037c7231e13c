import { AlmanacError } from "../../kernel/errors.ts";
import { sameName } from "../../kernel/text.ts";
import type { Column } from "../engines/engine.ts";
import { byColumn } from "../processes/compile.ts";

/** By key of the features, the column of the user's rows that holds it. */
export function keyMapping(
  given: Readonly<Record<string, string>> | undefined,
  keys: readonly Column[],
): Map<string, string> {
  const isKey = (name: string): boolean => keys.some((key) => sameName(key.name, name));
  const [column, key] = Object.entries(given ?? {}).find(([left, right]) => !isKey(left) && isKey(right)) ?? [];
  if (column !== undefined) {
    throw new AlmanacError(
      "UNKNOWN_COLUMN",
      `"keys" is the wrong way round. Give the features' key first and then your column, as in ${key}=${column}.`,
    );
  }
  return byColumn(given, keys, "the features' keys");
}
