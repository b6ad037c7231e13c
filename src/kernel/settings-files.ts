import { existsSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { settingsTable } from "./settings-table.ts";
import { isFile } from "./settings-text.ts";

export interface FoundFile {
  readonly layer: "json" | "dotenv";
  readonly file: string;
  /** Found away from the working folder, as tdfs4ds would find it. Only tdfs4ds's names count there. */
  readonly outside?: "parent" | "home" | undefined;
}

/** Where Almanac's own two files are, or would be. */
export function ownFiles(config = process.env.ALMANAC_CONFIG): Record<FoundFile["layer"], string> {
  const json = resolve(config || "almanac.json");
  return { json, dotenv: join(dirname(json), ".env") };
}

/** A variable and no setting, since it decides where settings are read from. */
export function ignoresTdfs4ds(): boolean {
  return Boolean(process.env.ALMANAC_IGNORE_TDFS4DS);
}

/** The files to read, weakest first. A named file is among them even if it is missing. */
export function findFiles(config = process.env.ALMANAC_CONFIG, discover = false): FoundFile[] {
  if (!config && !discover) return [];
  const { json, dotenv } = ownFiles(config);
  const own: FoundFile = { layer: "json", file: json };
  const beside: FoundFile = { layer: "dotenv", file: dotenv };
  if (config) return [own, ...[beside].filter(isThere)];

  if (ignoresTdfs4ds()) return [own, beside].filter(isThere);

  const theirs: FoundFile = { layer: "json", file: resolve("tdfs4ds.json") };
  // A folder that is Almanac's takes nothing from around it, which could switch its store.
  if (isFile(json) || existsSync(settingsTable.store.default)) return [theirs, own, beside].filter(isThere);
  const home = join(homedir(), ".tdfs4ds");
  const jsons: FoundFile[] = [theirs, { layer: "json", file: join(home, "config.json"), outside: "home" }];
  const dotenvs: FoundFile[] = [
    beside,
    ...parentsOf(process.cwd()).map(
      (folder): FoundFile => ({ ...beside, file: join(folder, ".env"), outside: "parent" }),
    ),
    { layer: "dotenv", file: join(home, ".env"), outside: "home" },
  ];
  return [jsons, dotenvs].flatMap((candidates) => candidates.find(isThere) ?? []);
}

function isThere({ file, outside }: FoundFile): boolean {
  return isFile(file) && (outside !== "parent" || isUsersOwn(file));
}

/** Anyone can leave a file in a folder such as /tmp. Windows has no such owner and mode to ask for. */
function isUsersOwn(file: string): boolean {
  const { uid, mode } = statSync(file);
  return process.getuid === undefined || (uid === process.getuid() && (mode & 0o002) === 0);
}

function parentsOf(folder: string): string[] {
  const parent = dirname(folder);
  return parent === folder ? [] : [parent, ...parentsOf(parent)];
}
