import { existsSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { AlmanacError } from "./errors.ts";
import { quoteList } from "./text.ts";

/** Expands `~`, which no shell has done for a config file or a tool call. */
export function absolutePath(folder: string, path: string): string {
  return resolve(
    folder,
    path.replace(/^~(?=$|[/\\])/, () => homedir()),
  );
}

/** With links followed, also for a file that does not exist yet. */
export function realPath(path: string): string {
  if (existsSync(path)) return realpathSync.native(path);
  return dirname(path) === path ? path : join(realPath(dirname(path)), basename(path));
}

/** Whether a path is the folder or below it, once the links of both are followed. */
export function isInside(folder: string, path: string): boolean {
  const way = relative(realPath(folder), realPath(path));
  return way.split(sep)[0] !== ".." && !isAbsolute(way);
}

/** Every path that a caller names goes through here. */
export class PathScope {
  readonly cwd: string;
  /** Where to write the file that is meant for a resolved path: there, unless the call is only rehearsed. */
  readonly placeFor: (path: string) => string;
  readonly #folders: readonly string[] | undefined;
  readonly #reserved: readonly string[];
  readonly #scratch: string | undefined;

  /**
   * @param reserved - Almanac's own files and folders. Like a `.env`, they are closed to a caller who is confined.
   * @param scratch - A folder that lasts only as long as the call.
   */
  constructor(
    cwd: string,
    folders: readonly string[] | undefined,
    reserved: readonly string[] = [],
    placeFor = (path: string): string => path,
    scratch?: string,
  ) {
    this.#scratch = scratch;
    this.placeFor = placeFor;
    this.#reserved = reserved;
    this.cwd = cwd;
    this.#folders = folders;
  }

  /** The same scope, with relative paths starting from another folder. */
  from(folder: string): PathScope {
    return new PathScope(folder, this.#folders, this.#reserved, this.placeFor, this.#scratch);
  }

  /** What to call a file in a record that outlasts the call: its full path or, for an upload, its name. */
  lastingName(path: string): string {
    const absolute = this.resolve(path);
    return this.#scratch !== undefined && isInside(this.#scratch, absolute) ? basename(absolute) : absolute;
  }

  /** @throws {AlmanacError} `PATH_DENIED` outside the allowed folders, through a link too. */
  resolve(path: string): string {
    const absolute = absolutePath(this.cwd, path);
    if (!this.#folders) return absolute;
    const inside = (folder: string): boolean => isInside(folder, absolute);
    if (this.#reserved.some(inside) || /^\.env($|\.)/i.test(basename(realPath(absolute)))) {
      throw new AlmanacError(
        "PATH_DENIED",
        `${absolute} is kept for Almanac's own secrets, working state or audit log. Name another file.`,
      );
    }
    if (this.#folders.some(inside)) return absolute;
    throw new AlmanacError(
      "PATH_DENIED",
      `${absolute} is outside the allowed folders (${quoteList(this.#folders)}). Move the file there, or start Almanac with --folders naming its folder.`,
    );
  }

  /** As `resolve`, for a folder of which every file may be read, now and later. */
  resolveFolder(path: string): string {
    const absolute = this.resolve(path);
    if (!this.#folders || !this.#reserved.some((own) => isInside(absolute, own))) return absolute;
    throw new AlmanacError(
      "PATH_DENIED",
      `${absolute} holds Almanac's own working state or audit log. Name a folder that holds only the data.`,
    );
  }

  /**
   * Callers who are confined to folders, as models are, do not see what else is in them.
   *
   * @throws {AlmanacError} `ALREADY_EXISTS` if such a caller's file is there.
   */
  refuseUnseen(absolute: string): void {
    if (!this.#folders || !statSync(absolute, { throwIfNoEntry: false })?.size) return;
    throw new AlmanacError(
      "ALREADY_EXISTS",
      `${absolute} exists. Nothing was written. Choose another "out" or, if that file can go, set ifExists to "replace".`,
    );
  }

  /**
   * The files that paths, folders and glob patterns name: each once, each pattern's in order of name.
   *
   * @param inFolder - The pattern that picks a folder's files.
   * @throws {AlmanacError} `FILE_NOT_FOUND` when any one of them names none.
   */
  async expand(patterns: readonly string[], inFolder: string): Promise<string[]> {
    const files = new Set<string>();
    for (const pattern of patterns) {
      const path = this.resolve(pattern);
      const found = statSync(path, { throwIfNoEntry: false });
      const matches = found && !found.isDirectory() ? [path] : await matchFiles(found ? join(path, inFolder) : path);
      if (matches.length === 0) {
        throw new AlmanacError(
          "FILE_NOT_FOUND",
          `${found ? "No readable file in the folder" : "No file matches"} ${path}. Check the path; a relative one starts from ${this.cwd}.`,
        );
      }
      for (const match of matches) files.add(this.resolve(match));
    }
    return [...files];
  }
}

async function matchFiles(pattern: string): Promise<string[]> {
  const { glob } = await import("tinyglobby");
  // Start below the folders that exist, so that brackets in their names are not read as a pattern.
  let cwd = dirname(pattern);
  while (!existsSync(cwd) && cwd !== dirname(cwd)) cwd = dirname(cwd);
  const below = relative(cwd, pattern).replaceAll(sep, "/");
  const matches = await glob(below, { cwd, absolute: true, expandDirectories: false, caseSensitiveMatch: false });
  return matches.map((match) => resolve(match)).toSorted();
}
