import { readFileSync, statSync } from "node:fs";

/** A new database is three headers, written one by one. The first has the magic word after its checksum. */
const HEADERS = 3 * 4096;
const MAGIC = { word: "DUCK", at: 8 };
const MAKING_MS = 1000;

/**
 * Whether the file is a database that has not got all its headers: `abandoned` by a program that was killed or ran out
 * of space, or so `fresh` that one may be making it now. It holds nothing, and DuckDB would refuse it for ever.
 * This program must not have the file open, since reading it drops the lock.
 */
export function unfinished(path: string): "abandoned" | "fresh" | undefined {
  const found = statSync(path, { throwIfNoEntry: false });
  if (!found?.isFile() || found.size >= HEADERS) return undefined;
  if (found.size > 0 && readFileSync(path).indexOf(MAGIC.word) !== MAGIC.at) return undefined;
  return Math.abs(Date.now() - found.mtimeMs) < MAKING_MS ? "fresh" : "abandoned";
}
