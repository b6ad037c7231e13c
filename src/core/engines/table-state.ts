import { inChunks } from "../../kernel/collections.ts";
import type { WorkingState } from "../../kernel/working-state.ts";

/** A server's table of one row a record. Each call stands alone, outside every session and lock, and may fail. */
export interface StateTable {
  /** The key and the text of each of these that has a row. */
  get(collection: string, keys: readonly string[]): Promise<readonly (readonly unknown[])[]>;
  put(collection: string, key: string, text: string): Promise<unknown>;
  /** Says whether it added the row, which it does only if there is none. */
  add(collection: string, key: string, text: string): Promise<boolean>;
  remove(collection: string, key: string): Promise<unknown>;
  keys(collection: string): Promise<string[]>;
}

const KEYS_AT_ONCE = 500;

const failed = (): undefined => undefined;

/** Where the table cannot be written, records stay in memory. */
export function tableState(rows: StateTable): WorkingState {
  const inMemory = new Map<string, Map<string, string>>();
  const remember = (collection: string, key: string, text: string): void =>
    void inMemory.set(collection, (inMemory.get(collection) ?? new Map<string, string>()).set(key, text));

  async function getEach(collection: string, keys: readonly string[]): Promise<unknown[]> {
    const texts = new Map<unknown, unknown>(keys.map((key) => [key, inMemory.get(collection)?.get(key)]));
    const stored = keys.filter((key) => texts.get(key) === undefined);
    for (const chunk of inChunks(stored, KEYS_AT_ONCE))
      for (const [key, text] of (await rows.get(collection, chunk).catch(failed)) ?? []) texts.set(key, text);
    return keys
      .map((key) => texts.get(key))
      .map((text) => (typeof text === "string" ? (JSON.parse(text) as unknown) : undefined));
  }

  return {
    get: async (collection, key) => (await getEach(collection, [key]))[0],
    getEach,
    async put(collection, key, value) {
      const text = JSON.stringify(value);
      await rows.put(collection, key, text).then(
        () => inMemory.get(collection)?.delete(key),
        () => remember(collection, key, text),
      );
    },
    async add(collection, key, value) {
      const text = JSON.stringify(value);
      const added = await rows.add(collection, key, text).catch(failed);
      if (added !== undefined) return added;
      if (inMemory.get(collection)?.has(key)) return false;
      remember(collection, key, text);
      return true;
    },
    async remove(collection, key) {
      inMemory.get(collection)?.delete(key);
      await rows.remove(collection, key).catch(failed);
    },
    async keys(collection) {
      const stored = (await rows.keys(collection).catch(failed)) ?? [];
      return [...new Set([...stored, ...(inMemory.get(collection)?.keys() ?? [])])].toSorted();
    },
    unsaved: (collection) => [...(inMemory.get(collection)?.keys() ?? [])],
  };
}
