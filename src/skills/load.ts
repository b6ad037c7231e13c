import { existsSync } from "node:fs";
import { readdir, readFile, stat } from "node:fs/promises";
import { basename, join } from "node:path";
import { AlmanacError } from "../kernel/errors.ts";
import { packageRoot } from "../kernel/package-info.ts";
import { isInside } from "../kernel/paths.ts";
import { didYouMean, sameName } from "../kernel/text.ts";
import { invalidSkill, parseSkill, type Skill } from "./skill-file.ts";

const SKILL_FILE = "SKILL.md";
const MOST_KIB = 256;

export const builtInFolder: string = join(packageRoot, "skills");

/**
 * The built-in skills, then those of each folder. Of two with one name, only the later is kept.
 *
 * @param folders - Each holds one folder per skill, or is itself a skill.
 * @throws {AlmanacError} `INVALID_SKILL` for the first bad one: none is skipped.
 */
export async function loadSkills(folders: readonly string[] = []): Promise<Skill[]> {
  const skills = new Map<string, Skill>();
  for (const root of [builtInFolder, ...folders]) {
    for (const folder of await skillFoldersIn(root)) {
      const skill = await readSkill(root, folder);
      skills.delete(skill.name);
      skills.set(skill.name, skill);
    }
  }
  return [...skills.values()];
}

/** @throws {AlmanacError} `NOT_FOUND`, with the closest names. */
export function findSkill(skills: readonly Skill[], name: string): Skill {
  const found = skills.find((skill) => sameName(skill.name, name));
  if (found) return found;
  const names = skills.map((skill) => skill.name);
  throw new AlmanacError(
    "NOT_FOUND",
    `There is no skill "${name}".${didYouMean(name, names)} See them all with: almanac skill list`,
  );
}

async function skillFoldersIn(root: string): Promise<string[]> {
  if (!(await stat(root).catch(() => undefined))?.isDirectory()) {
    throw new AlmanacError("FILE_NOT_FOUND", `There is no folder of skills at ${root}. Check the "skills" setting.`);
  }
  if (existsSync(join(root, SKILL_FILE))) return [root];
  const entries = await readdir(root, { withFileTypes: true });
  return entries
    .filter((entry) => !entry.name.startsWith(".") && !entry.isFile())
    .map(({ name }) => join(root, name))
    .toSorted();
}

async function readSkill(root: string, folder: string): Promise<Skill> {
  const file = join(folder, SKILL_FILE);
  if (!isInside(root, file)) throw invalidSkill(file, `a link leads out of ${root}`);
  const found = await stat(file).catch(() => undefined);
  if (!found?.isFile()) throw invalidSkill(file, "there is no such file, and every folder of a skill needs one");
  if (found.size > MOST_KIB * 1024) throw invalidSkill(file, `it is larger than ${MOST_KIB} KiB`);
  return parseSkill(file, basename(folder), new TextDecoder().decode(await readFile(file)));
}
