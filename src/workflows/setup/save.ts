import { accessSync, constants } from "node:fs";
import { dirname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { ResolvedSettings, SettingSources } from "../../kernel/settings.ts";
import { ownFiles } from "../../kernel/settings-files.ts";
import { type SettingName, type Settings, settingNames, variableOf } from "../../kernel/settings-table.ts";
import { readSetting } from "../../kernel/settings-values.ts";
import { Edits, overridesOf } from "../config/change.ts";
import { asVariable } from "../config/export.ts";

export interface Saved {
  readonly files: readonly string[];
  readonly warnings: readonly string[];
}

/**
 * Finds what the folder's own files lack of `chosen`, and fails now if that could not be written.
 *
 * @returns What writes it.
 */
export function prepareSave(sources: SettingSources, before: ResolvedSettings, chosen: Settings): () => Promise<Saved> {
  const { json, dotenv } = ownFiles(sources.config);
  const isUnsaved = (name: SettingName): boolean => {
    const [origin] = before.origins[name] ?? [];
    if (!isDeepStrictEqual(chosen[name], before.settings[name])) return true;
    if (origin === undefined || origin.layer === "default") return name === "store";
    return origin.file !== json && origin.file !== dotenv;
  };
  const changes = settingNames.filter(isUnsaved).map((name) => {
    const text = chosen[name] === undefined ? undefined : asVariable(name, chosen[name]);
    if (text !== undefined) readSetting(name, text, "your answers", process.cwd());
    return { name, text };
  });
  const draft = (): { edits: Edits; places: (string | undefined)[] } => {
    const edits = new Edits(sources);
    const places = changes.map(({ name, text }) => {
      if (text !== undefined) return edits.set(name, text);
      edits.remove(name, variableOf(name));
      return undefined;
    });
    return { edits, places };
  };
  draft();
  accessSync(dirname(json), constants.W_OK);

  return async () => {
    // Anew, since the files may have been edited while the checks ran.
    const { edits, places } = draft();
    const { files, after } = await edits.save();
    // A variable that says the same is no surprise.
    const warnings = changes.flatMap(({ name }, at) =>
      isDeepStrictEqual(chosen[name], before.settings[name]) ? [] : overridesOf(name, places[at], after),
    );
    return { files, warnings };
  };
}
