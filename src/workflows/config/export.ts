import { delimiter, isAbsolute, relative, sep } from "node:path";
import type { ResolvedSettings } from "../../kernel/settings.ts";
import { isSecret, type SettingName, settingNames, settingsTable, variableOf } from "../../kernel/settings-table.ts";
import { splitPassword } from "../../kernel/store-url.ts";
import { envWord } from "./edit-text.ts";

/** The settings that some source sets, with no secret, as a file in `folder` would hold them. */
export function exportSettings(
  { settings, origins }: ResolvedSettings,
  format: "json" | "env",
  folder: string,
): string {
  const names = settingNames.filter((name) => (origins[name]?.[0]?.layer ?? "default") !== "default");
  const shared = { ...settings, store: splitPassword(settings.store).store };
  const written = (name: SettingName): unknown => portable(name, shared[name], folder);
  if (format === "json") {
    const entries = names.filter((name) => !isSecret(name)).map((name) => [name, written(name)]);
    return `${JSON.stringify(Object.fromEntries(entries), undefined, 2)}\n`;
  }
  const lineOf = (name: SettingName): string =>
    isSecret(name) ? `# ${variableOf(name)}=\n` : `${variableOf(name)}=${envWord(asVariable(name, written(name)))}\n`;
  return names.map(lineOf).join("");
}

/** With the paths that are inside `folder` relative to it, so that the folder can move. */
export function portable(name: SettingName, value: unknown, folder: string): unknown {
  const { type } = settingsTable[name];
  if (!["location", "model", "path", "paths"].includes(type)) return value;
  if (Array.isArray(value)) return value.map((path) => portable(name, path, folder));
  if (typeof value !== "string" || !isAbsolute(value)) return value;
  const way = relative(folder, value);
  if (way.split(sep)[0] === ".." || isAbsolute(way)) return value;
  return `${type === "model" || way === "" || way.startsWith("~") ? "./" : ""}${way.replaceAll(sep, "/")}`;
}

export function asVariable(name: SettingName, value: unknown): string {
  return [value].flat().join(settingsTable[name].type === "paths" ? delimiter : ",");
}
