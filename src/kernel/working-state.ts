import { randomUUID } from "node:crypto";
import { access, link, mkdir, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";

/** The collection of the agent's threads. */
export const THREADS = "threads";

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
}

/**
 * One file a record, replaced atomically. Where the folder cannot be written, records stay in memory.
 *
 * @param companion - The file that the folder belongs to. While that is missing, nothing is written.
 */
export function folderState(folder: string, companion: string): WorkingState {
  const inMemory = new Map<string, Map<string, string>>();
  // Hexadecimal keeps any key a safe file name, in order, also where file names ignore case.
  const fileOf = (collection: string, key: string): string =>
    join(folder, collection, `${Buffer.from(key).toString("hex")}.json`);

  /** @param place - `rename` replaces a record, and `link` fails where there is one. */
  async function write(collection: string, key: string, value: unknown, place: typeof link): Promise<boolean> {
    const text = JSON.stringify(value);
    const draft = join(folder, collection, `${randomUUID()}.draft`);
    try {
      await access(companion);
      await mkdir(join(folder, collection), { recursive: true });
      await writeFile(draft, text);
      await place(draft, fileOf(collection, key));
      inMemory.get(collection)?.delete(key);
    } catch (error) {
      const { code, syscall } = error as NodeJS.ErrnoException;
      if (code === "EEXIST" && syscall === "link") return false;
      inMemory.set(collection, (inMemory.get(collection) ?? new Map<string, string>()).set(key, text));
    } finally {
      await rm(draft, { force: true }).catch(() => undefined);
    }
    return true;
  }

  return {
    folder,
    async get(collection, key) {
      try {
        return JSON.parse(inMemory.get(collection)?.get(key) ?? (await readFile(fileOf(collection, key), "utf8")));
      } catch {
        return undefined;
      }
    },
    async put(collection, key, value) {
      await write(collection, key, value, rename);
    },
    add: async (collection, key, value) => !inMemory.get(collection)?.has(key) && write(collection, key, value, link),
    async remove(collection, key) {
      inMemory.get(collection)?.delete(key);
      await rm(fileOf(collection, key), { force: true }).catch(() => undefined);
    },
    async keys(collection) {
      const files = await readdir(join(folder, collection)).catch((): string[] => []);
      const stored = files.filter((file) => file.endsWith(".json"));
      const keys = stored.map((file) => Buffer.from(file.slice(0, -".json".length), "hex").toString());
      return [...new Set([...keys, ...(inMemory.get(collection)?.keys() ?? [])])].toSorted();
    },
  };
}
