import { existsSync } from "node:fs";
import { appendFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { readTextFile } from "../../kernel/settings-text.ts";

/** Gives the file in a list if it changed. */
export async function ignoreEnv(folder: string): Promise<string[]> {
  const file = join(folder, ".gitignore");
  const { text } = readTextFile(file);
  if (!isInGit(folder) || /^\/?\.env\*?\s*$/m.test(text)) return [];
  await appendFile(file, `${/(^|\n)$/.test(text) ? "" : "\n"}.env\n`);
  return [file];
}

function isInGit(folder: string): boolean {
  return existsSync(join(folder, ".git")) || (dirname(folder) !== folder && isInGit(dirname(folder)));
}
