import { existsSync } from "node:fs";
import { lstat, readdir, readFile, rename, stat, writeFile } from "node:fs/promises";
import { join, relative, sep } from "node:path";
import { unzipSync, type Zippable, zipSync } from "fflate";
import { AlmanacError } from "../../../kernel/errors.ts";
import { packageVersion } from "../../../kernel/package-info.ts";
import { type Draft, sha256OfFile } from "./draft.ts";

const MANIFEST = "almanac-package.json";
/** The user's own, which the README has them put in the folder. */
const ENV_FILE = ".env";
const MOST_ZIP_BYTES = 2 ** 30;
const UNIX = 3;

const isZip = (out: string): boolean => /\.zip$/i.test(out);

/** Lists each file's hash, by which a later package knows what it may replace. */
export async function addManifest(draft: Draft): Promise<void> {
  const files: Record<string, string> = {};
  for (const path of [...draft.paths].toSorted()) files[path] = await sha256OfFile(join(draft.folder, path));
  await draft.writeJson(MANIFEST, { version: packageVersion, files });
}

async function faultOfZip(out: string): Promise<string | undefined> {
  try {
    if (MANIFEST in unzipSync(await readFile(out), { filter: ({ name }) => name === MANIFEST })) return undefined;
  } catch {
    // Whatever cannot be read as a zip is not ours.
  }
  return "is no package of Almanac's";
}

async function faultOfFolder(out: string): Promise<string | undefined> {
  if (!(await lstat(out)).isDirectory()) return "is no folder";
  if ((await readdir(out)).length === 0) return undefined;
  const files = await readFile(join(out, MANIFEST), "utf8")
    .then((text) => (JSON.parse(text) as { files?: Record<string, string> }).files)
    .catch(() => undefined);
  if (!files) return "is no package of Almanac's";
  for (const entry of await readdir(out, { recursive: true, withFileTypes: true })) {
    const file = join(entry.parentPath, entry.name);
    const path = relative(out, file).replaceAll(sep, "/");
    if (entry.isDirectory() || path === MANIFEST || path === ENV_FILE) continue;
    if (!entry.isFile() || !(path in files) || files[path] !== (await sha256OfFile(file))) {
      return `has ${path}, which was added or changed since the package was made`;
    }
  }
  return undefined;
}

/** @throws {AlmanacError} `ALREADY_EXISTS` unless the place is free, or holds a package as it was made. */
export async function checkPlace(out: string): Promise<void> {
  if (!existsSync(out)) return;
  const fault = await (isZip(out) ? faultOfZip(out) : faultOfFolder(out));
  if (fault === undefined) return;
  throw new AlmanacError(
    "ALREADY_EXISTS",
    `${out} ${fault}. Nothing was written. Move it away, or choose another "out".`,
  );
}

async function writeZip({ folder, paths }: Draft, file: string): Promise<void> {
  const entries: Zippable = {};
  let bytes = 0;
  for (const path of paths) {
    const { size, mode } = await stat(join(folder, path));
    bytes += size;
    if (bytes > MOST_ZIP_BYTES) {
      throw new AlmanacError(
        "LIMIT_EXCEEDED",
        "A zip takes up to 1 GiB of files. Nothing was written. Write a folder, or leave the store out.",
      );
    }
    entries[path] = [await readFile(join(folder, path)), { os: UNIX, attrs: mode * 2 ** 16 }];
  }
  await writeFile(file, zipSync(entries, { level: 1 }));
}

/** @param scratch - A folder beside `out`, so that a rename finishes the work. */
export async function putInPlace(draft: Draft, out: string, scratch: string): Promise<void> {
  const spare = join(scratch, "spare");
  if (isZip(out)) await writeZip(draft, spare);
  await checkPlace(out);
  if (isZip(out)) return rename(spare, out);
  if (!existsSync(out)) return rename(draft.folder, out);
  // Not in `scratch`, which is cleared after a kill: until the swap is over, this has the only copy of the user's .env.
  const former = `${out}.former-${Date.now()}`;
  await rename(out, former);
  try {
    await rename(draft.folder, out);
  } catch (error) {
    await rename(former, out);
    throw error;
  }
  if (existsSync(join(former, ENV_FILE))) await rename(join(former, ENV_FILE), join(out, ENV_FILE));
  await rename(former, spare);
}
