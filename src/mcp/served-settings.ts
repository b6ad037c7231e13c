import { dirname } from "node:path";
import { loadSettings, type SettingSources } from "../kernel/settings.ts";
import { isServerUrl, type Settings } from "../kernel/settings-table.ts";

/**
 * The settings of a server, whose callers are not the user at the terminal: unless told otherwise, they only read, reach
 * only the store's folder, and have a limit of jobs. `cwd` is what their relative paths start from.
 */
export function servedSettings(sources: SettingSources): { settings: Settings; cwd: string } {
  const loaded = loadSettings({ ...sources, defaults: { ...sources.defaults, access: "read", jobLimit: 16 } });
  const folders = foldersOf(loaded);
  return { settings: { ...loaded, folders }, cwd: folders[0] ?? process.cwd() };
}

/** A store on a server has no folder, and its URL may hold a password. */
export function foldersOf({ store, folders }: Settings): readonly string[] {
  return folders ?? (isServerUrl(store) ? [] : [dirname(store)]);
}
