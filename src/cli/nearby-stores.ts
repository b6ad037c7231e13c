import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative } from "node:path";
import type { AlmanacError } from "../kernel/errors.ts";
import { settingsTable } from "../kernel/settings-table.ts";
import { didYouMean, shellWord } from "../kernel/text.ts";

const DEFAULT_STORE = settingsTable.store.default;

/**
 * A store is mostly missing for a forgotten `--store`, a typo or a wrong working folder, which a new one would only hide.
 * This is for the command line alone, since a server must not tell its callers what lies beside a file.
 */
export function withNearbyStores({ code, message, details: { location } }: AlmanacError): string {
  if (code !== "STORE_NOT_FOUND" || typeof location !== "string" || !isAbsolute(location) || existsSync(location))
    return message;
  return message.replace(`${location}.`, (sentence) => sentence + hintFor(dirname(location), basename(location)));
}

function hintFor(folder: string, name: string): string {
  const beside = databasesIn(folder);
  if (name !== DEFAULT_STORE) return didYouMean(name, beside);
  const paths = beside.length > 0 ? beside.map((file) => join(folder, file)) : defaultAbove(folder);
  const flags = paths.slice(0, 3).map((path) => `--store ${shellWord(relative(process.cwd(), path))}`);
  return flags.length > 0 ? ` Did you mean ${flags.join(" or ")}?` : "";
}

function databasesIn(folder: string): string[] {
  try {
    return readdirSync(folder).filter((name) => name.endsWith(".duckdb"));
  } catch {
    return [];
  }
}

function defaultAbove(folder: string): string[] {
  const parent = dirname(folder);
  if (parent === folder) return [];
  const path = join(parent, DEFAULT_STORE);
  return existsSync(path) ? [path] : defaultAbove(parent);
}
