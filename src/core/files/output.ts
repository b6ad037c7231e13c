import { renameSync, rmSync } from "node:fs";
import { chmod, mkdir, rm, stat, writeFile } from "node:fs/promises";
import { dirname, extname } from "node:path";
import { AlmanacError } from "../../kernel/errors.ts";
import { type PathScope, realPath } from "../../kernel/paths.ts";
import { draftOf, removeAbandoned } from "../../kernel/scratch.ts";
import type { FileWriting } from "./formats.ts";

/** A file that is written under a draft name, so that readers see the old one or the whole new one. */
export interface OutputFile {
  readonly path: string;
  readonly draft: FileWriting;
}

/** @param inputs - Files that the same call reads, which must not be overwritten. */
export function outputFile(written: string, paths: PathScope, inputs: readonly string[]): OutputFile {
  const path = paths.resolve(written);
  const format = extname(path).slice(1).toLowerCase();
  if (format !== "parquet" && format !== "csv") {
    throw new AlmanacError(
      "INVALID_INPUT",
      `"out" must end in .parquet or .csv, which ${path} does not. For a table, use "into".`,
    );
  }
  if (inputs.some((input) => realPath(input) === realPath(path))) {
    throw new AlmanacError(
      "PATH_DENIED",
      `${path} is an input of this call, and would be overwritten. Choose another "out".`,
    );
  }
  const place = paths.placeFor(path);
  return { path: place, draft: { path: draftOf(place), format } };
}

export interface Drafted {
  readonly path: string;
  readonly draft: { readonly path: string };
}

export function drafted(path: string): Drafted {
  return { path, draft: { path: draftOf(path) } };
}

/**
 * Runs `write`, which must fill the drafts, then puts them in place.
 *
 * @param companions - Files beside it, of which the last vouches for the rest. Several files cannot be renamed as one,
 *   so that one goes first and comes back last: a kill in between leaves it missing, never wrong.
 */
export async function writeAtomically<T>(
  file: Drafted,
  write: () => Promise<T>,
  companions: readonly Drafted[] = [],
): Promise<T> {
  const [files, voucher] = [[file, ...companions], companions.at(-1)];
  await mkdir(dirname(file.path), { recursive: true });
  removeAbandoned(dirname(file.path));
  try {
    const result = await write();
    if (voucher) rmSync(voucher.path, { force: true });
    for (const { path, draft } of files) renameSync(draft.path, path);
    return result;
  } finally {
    await Promise.all(files.map(({ draft }) => rm(draft.path, { force: true })));
  }
}

export interface Replacement {
  readonly file: string;
  readonly content: string | Uint8Array;
  readonly secret: boolean;
}

/** Through a link, as dotfiles often are, and with the permissions that it had unless it now holds a secret. */
export function replaceFile(
  file: string,
  content: string | Buffer,
  { secret }: { readonly secret: boolean },
): Promise<void> {
  return replaceFiles([{ file, content, secret }]);
}

/** No file is put in place until every draft is written. */
export async function replaceFiles([first, ...rest]: readonly Replacement[]): Promise<void> {
  if (!first) return;
  const path = realPath(first.file);
  const mode = first.secret ? 0o600 : (await stat(path).catch(() => undefined))?.mode;
  const draft = { path: draftOf(path) };
  await writeAtomically({ path, draft }, async () => {
    await writeFile(draft.path, first.content, { mode, flush: true });
    if (mode !== undefined) await chmod(draft.path, mode);
    await replaceFiles(rest);
  });
}

/** Checks the name of a text file that is to be written, before the work that fills it. */
export function outputPath(
  written: string | undefined,
  field: string,
  extensions: readonly string[],
  paths: PathScope,
): string | undefined {
  if (written === undefined) return undefined;
  const path = paths.resolve(written);
  if (!extensions.includes(extname(path).toLowerCase())) {
    throw new AlmanacError(
      "INVALID_INPUT",
      `"${field}" must end in ${extensions.join(" or ")}, which ${path} does not.`,
    );
  }
  paths.refuseUnseen(path);
  return path;
}

export function saveText(path: string, text: string, mode = 0o666): Promise<void> {
  const draft = { path: draftOf(path) };
  return writeAtomically({ path, draft }, () => writeFile(draft.path, text, { mode }));
}
