import { accessSync, constants, existsSync } from "node:fs";
import { appendFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { ResolvedSettings, SettingSources } from "../../kernel/settings.ts";
import { ownFiles } from "../../kernel/settings-files.ts";
import { type SettingName, type Settings, settingNames } from "../../kernel/settings-table.ts";
import { readTextFile } from "../../kernel/settings-text.ts";
import { holdsSecret, readSetting } from "../../kernel/settings-values.ts";
import { setSetting, unsetSetting } from "../config/change.ts";
import { envWord } from "../config/edit-text.ts";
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
    if (text !== undefined) envWord(text);
    return { name, text };
  });
  accessSync(dirname(json), constants.W_OK);

  return async () => {
    const hasSecret = changes.some(({ name, text }) => text !== undefined && holdsSecret(name, text));
    // Before the secret is there for git to see.
    const files = hasSecret ? await ignoreEnv(dirname(dotenv)) : [];
    const warnings: string[] = [];
    for (const { name, text } of changes) {
      const changed = await (text === undefined ? unsetSetting(sources, name) : setSetting(sources, name, text));
      files.push(...changed.files);
      // A variable that says the same is no surprise.
      if (!isDeepStrictEqual(chosen[name], before.settings[name]))
        warnings.push(...changed.warnings.filter(isOverride));
    }
    return { files: [...new Set(files)], warnings };
  };
}

/** Files that the new ones hide are no loss here, since their values were saved too. */
function isOverride(warning: string): boolean {
  return /\bstill\b/.test(warning);
}

/** Gives the file in a list if it changed. */
async function ignoreEnv(folder: string): Promise<string[]> {
  const file = join(folder, ".gitignore");
  const { text } = readTextFile(file);
  if (!isInGit(folder) || /^\/?\.env\*?\s*$/m.test(text)) return [];
  await appendFile(file, `${/(^|\n)$/.test(text) ? "" : "\n"}.env\n`);
  return [file];
}

function isInGit(folder: string): boolean {
  return existsSync(join(folder, ".git")) || (dirname(folder) !== folder && isInGit(dirname(folder)));
}
