import { accessSync, linkSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { devNull } from "node:os";
import { join } from "node:path";
import { attempt, draftOf } from "./scratch.ts";

/** The collection of the agent's threads. */
export const THREADS = "threads";
/** The collection of the optimizer's reports. */
export const REPORTS = "reports";
/** The collection of the vectors of search. */
export const VECTORS = "vectors";
/** The collection of all that callers with logons of their own keep, encrypted. */
export const SEALED = "sealed";

/**
 * Small JSON records that programs sharing a store can all see: job status, stop requests, threads.
 * They are kept apart from the catalog, so reads may write them, and losing them loses no data.
 */
export interface WorkingState {
  /** Where the records are, if they are files. */
  readonly folder?: string;
  /** `undefined` when there is no such record. */
  get(collection: string, key: string): Promise<unknown>;
  put(collection: string, key: string, value: unknown): Promise<void>;
  /** Puts a record only if there is none, and says whether it did. Of several programs that try, one does. */
  add(collection: string, key: string, value: unknown): Promise<boolean>;
  remove(collection: string, key: string): Promise<void>;
  /** In ascending order. */
  keys(collection: string): Promise<string[]>;
  /** The keys of the records that could not be written, and that only this program sees. */
  unsaved?(collection: string): string[];
  /** Only where each `get` is a trip to a server. Use `recordsOf`. */
  getEach?(collection: string, keys: readonly string[]): Promise<unknown[]>;
}

/** The record of each key, or `undefined`, in as few trips as can be. */
export function recordsOf(state: WorkingState, collection: string, keys: readonly string[]): Promise<unknown[]> {
  return state.getEach?.(collection, keys) ?? Promise.all(keys.map((key) => state.get(collection, key)));
}

/**
 * One file a record, replaced atomically. Where the folder cannot be written, records stay in memory.
 * The calls are synchronous: long queries can take every thread of Node's pool, and must still be cancellable.
 *
 * @param companion - The file that the folder belongs to. While that is missing, nothing is written.
 */
export function folderState(folder: string, companion: string): WorkingState {
  const inMemory = new Map<string, Map<string, string>>();
  // Hexadecimal keeps any key a safe file name, in order, also where file names ignore case.
  const fileOf = (collection: string, key: string): string =>
    join(folder, collection, `${Buffer.from(key).toString("hex")}.json`);

  /** @param place - `rename` replaces a record, and `link` fails where there is one. */
  function write(collection: string, key: string, value: unknown, place: typeof linkSync): boolean {
    const text = JSON.stringify(value);
    const draft = draftOf(join(folder, collection));
    try {
      accessSync(companion);
      mkdirSync(join(folder, collection), { recursive: true });
      writeFileSync(draft, text);
      place(draft, fileOf(collection, key));
      inMemory.get(collection)?.delete(key);
    } catch (error) {
      const { code, syscall } = error as NodeJS.ErrnoException;
      if (code === "EEXIST" && syscall === "link") return false;
      inMemory.set(collection, (inMemory.get(collection) ?? new Map<string, string>()).set(key, text));
    } finally {
      attempt(() => rmSync(draft, { force: true }));
    }
    return true;
  }

  return {
    folder,
    async get(collection, key) {
      try {
        return JSON.parse(inMemory.get(collection)?.get(key) ?? readFileSync(fileOf(collection, key), "utf8"));
      } catch {
        return undefined;
      }
    },
    async put(collection, key, value) {
      write(collection, key, value, renameSync);
    },
    add: async (collection, key, value) =>
      !inMemory.get(collection)?.has(key) && write(collection, key, value, linkSync),
    async remove(collection, key) {
      inMemory.get(collection)?.delete(key);
      attempt(() => rmSync(fileOf(collection, key), { force: true }));
    },
    async keys(collection) {
      const files = attempt(() => readdirSync(join(folder, collection))) ?? [];
      const stored = files.filter((file) => file.endsWith(".json"));
      const keys = stored.map((file) => Buffer.from(file.slice(0, -".json".length), "hex").toString());
      return [...new Set([...keys, ...(inMemory.get(collection)?.keys() ?? [])])].toSorted();
    },
    unsaved: (collection) => [...(inMemory.get(collection)?.keys() ?? [])],
  };
}

/** For a call that has no store. No file is at the empty path, so nothing is written. */
export function memoryState(): WorkingState {
  return folderState(devNull, "");
}
