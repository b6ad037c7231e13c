import { createHash } from "node:crypto";
import { readdir, readFile, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { isInside } from "../kernel/paths.ts";
import { invalidSkill, type Skill } from "./skill-file.ts";

const MOST_FILES = 500;
const MOST_MIB = 16;

export interface SkillFile {
  /** From the skill's folder, with `/` on every system. */
  readonly path: string;
  readonly content: Buffer;
  readonly sha256: string;
  readonly executable: boolean;
}

export function sha256Of(content: Buffer): string {
  return createHash("sha256").update(content).digest("hex");
}

/** Everything below a folder that is no folder itself, hidden entries aside. A link is listed, and not followed. */
export async function* pathsBelow(folder: string, prefix = ""): AsyncGenerator<string> {
  for (const entry of await readdir(join(folder, prefix), { withFileTypes: true })) {
    if (entry.name.startsWith(".")) continue;
    if (entry.isDirectory()) yield* pathsBelow(folder, `${prefix}${entry.name}/`);
    else yield prefix + entry.name;
  }
}

/**
 * A skill's SKILL.md and its other files, in order of path.
 *
 * @throws {AlmanacError} `INVALID_SKILL` past the limits, or for a link to anything but a file of the same skill.
 */
export async function filesOf(skill: Skill): Promise<SkillFile[]> {
  const folder = dirname(skill.file);
  const files: SkillFile[] = [];
  let bytes = 0;
  for await (const path of pathsBelow(folder)) {
    const file = join(folder, path);
    const found = isInside(folder, file) ? await stat(file).catch(() => undefined) : undefined;
    if (!found?.isFile()) throw invalidSkill(folder, `${path} is neither a file nor a link to a file of this skill`);
    bytes += found.size;
    if (files.length === MOST_FILES || bytes > MOST_MIB * 2 ** 20) {
      throw invalidSkill(folder, `it holds more than ${MOST_FILES} files or ${MOST_MIB} MiB`);
    }
    const content = await readFile(file);
    files.push({ path, content, sha256: sha256Of(content), executable: (found.mode & 0o100) !== 0 });
  }
  return files.toSorted((a, b) => (a.path < b.path ? -1 : 1));
}
