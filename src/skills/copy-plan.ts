import { lstat, readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { z } from "zod";
import { realPath } from "../kernel/paths.ts";
import { filesOf, pathsBelow, type SkillFile, sha256Of } from "./files.ts";
import type { Skill } from "./skill-file.ts";

/** Lies in an installed skill's folder, and tells an older copy from an edited one. */
const RECORD_FILE = ".almanac-install.json";
const InstallRecord = z.object({ sha256: z.record(z.string(), z.string()) });

export interface CopyRules {
  /** Whether copies carry a record, by which an unedited one is later upgraded. */
  readonly tracked: boolean;
  readonly overwrite: boolean;
}

export interface PlannedCopy {
  readonly name: string;
  readonly path: string;
  readonly action: "created" | "upgraded" | "unchanged" | "kept" | "overwritten";
  /** What stands in the way and is not ours to replace: paths from the skill's folder, which is itself `.`. */
  readonly edited: string[];
  /** Left out when nothing is to be written. */
  readonly edit?: FolderEdit;
}

export interface FolderEdit {
  /** Whether it starts from the folder that is there, so that files which the user added stay. */
  readonly inherits: boolean;
  readonly remove: readonly string[];
  readonly write: readonly Omit<SkillFile, "sha256">[];
}

/** Compares a skill with what is in its place below `target`. It follows no link there, and writes nothing. */
export async function planCopy(skill: Skill, target: string, rules: CopyRules): Promise<PlannedCopy> {
  const path = join(target, skill.name);
  const place = { name: skill.name, path };
  // A folder in the skills setting can be the target too. Recording it would pass the user's edits off as ours.
  if (realPath(path) === realPath(dirname(skill.file))) return { ...place, action: "unchanged", edited: [] };

  const files = await filesOf(skill);
  const record = recordOf(files);
  const write = rules.tracked ? [...files, record] : files;
  const conflict = (edited: string[], edit: FolderEdit): PlannedCopy =>
    rules.overwrite ? { ...place, action: "overwritten", edited, edit } : { ...place, action: "kept", edited };

  const found = await lstat(path).catch(() => undefined);
  const fresh = { inherits: false, remove: [], write };
  if (!found) return { ...place, action: "created", edited: [], edit: fresh };
  if (!found.isDirectory()) return conflict(["."], fresh);

  const present = await hashesIn(path);
  const recorded = await readRecord(path);
  const isOurs = (file: string): boolean => rules.tracked && present.get(file) === recorded.get(file);
  const differing = files.filter((file) => present.get(file.path) !== file.sha256);
  const edited = [...present.keys()].filter(
    (file) => !isOurs(file) && differing.some((ours) => clash(file, ours.path)),
  );
  const dropped = [...present.keys()].filter((file) => isOurs(file) && !files.some((ours) => ours.path === file));
  const edit = { inherits: true, remove: [...edited, ...dropped, RECORD_FILE], write };
  if (edited.length > 0) return conflict(edited.toSorted(), edit);
  if (differing.length + dropped.length > 0) return { ...place, action: "upgraded", edited, edit };
  const unrecorded = rules.tracked && files.some((file) => !isOurs(file.path));
  return { ...place, action: "unchanged", edited, ...(unrecorded && { edit }) };
}

/** Two paths cannot both be files when they are the same, or one leads through the other. */
function clash(a: string, b: string): boolean {
  return a === b || a.startsWith(`${b}/`) || b.startsWith(`${a}/`);
}

/** A link has no hash, so it equals nothing. */
async function hashesIn(folder: string): Promise<Map<string, string | null>> {
  const hashes = new Map<string, string | null>();
  for await (const path of pathsBelow(folder)) {
    const content = await readPlainFile(join(folder, path));
    hashes.set(path, content ? sha256Of(content) : null);
  }
  return hashes;
}

async function readPlainFile(path: string): Promise<Buffer | undefined> {
  return (await lstat(path).catch(() => undefined))?.isFile() ? readFile(path) : undefined;
}

function recordOf(files: readonly SkillFile[]): FolderEdit["write"][number] {
  const sha256 = Object.fromEntries(files.map((file) => [file.path, file.sha256]));
  return { path: RECORD_FILE, content: Buffer.from(`${JSON.stringify({ sha256 }, null, 2)}\n`), executable: false };
}

/** With a missing or damaged record, every file that differs counts as edited. */
async function readRecord(folder: string): Promise<Map<string, string>> {
  const text = (await readPlainFile(join(folder, RECORD_FILE)))?.toString() ?? "";
  try {
    return new Map(Object.entries(InstallRecord.parse(JSON.parse(text)).sha256));
  } catch {
    return new Map();
  }
}
