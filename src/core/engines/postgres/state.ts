import type { WorkingState } from "../../../kernel/working-state.ts";
import type { Server } from "./server.ts";

export const STATE_TABLE = "working_state";
export const STATE_COLUMNS = "collection text, key text, value text not null, primary key (collection, key)";

/** One row a record, written outside every session and lock. Where the table cannot be written, they stay in memory. */
export function tableState(server: Server, table: string): WorkingState {
  const inMemory = new Map<string, Map<string, string>>();
  const ask = (text: string, ...values: string[]): Promise<(string | null)[][] | undefined> =>
    server.aside(text, values).catch(() => undefined);
  const record = "collection = $1 and key = $2";
  const remember = (collection: string, key: string, text: string): void =>
    void inMemory.set(collection, (inMemory.get(collection) ?? new Map<string, string>()).set(key, text));

  return {
    async get(collection, key) {
      const text =
        inMemory.get(collection)?.get(key) ??
        (await ask(`select value from ${table} where ${record}`, collection, key))?.[0]?.[0];
      return typeof text === "string" ? (JSON.parse(text) as unknown) : undefined;
    },
    async put(collection, key, value) {
      const text = JSON.stringify(value);
      const upsert = `insert into ${table} values ($1, $2, $3) on conflict (collection, key) do update set value = $3`;
      if (await ask(upsert, collection, key, text)) inMemory.get(collection)?.delete(key);
      else remember(collection, key, text);
    },
    async add(collection, key, value) {
      const text = JSON.stringify(value);
      const insert = `insert into ${table} values ($1, $2, $3) on conflict do nothing returning key`;
      const added = await ask(insert, collection, key, text);
      if (added) return added.length > 0;
      if (inMemory.get(collection)?.has(key)) return false;
      remember(collection, key, text);
      return true;
    },
    async remove(collection, key) {
      inMemory.get(collection)?.delete(key);
      await ask(`delete from ${table} where ${record}`, collection, key);
    },
    async keys(collection) {
      const rows = (await ask(`select key from ${table} where collection = $1`, collection)) ?? [];
      return [...new Set([...rows.map(([key]) => key ?? ""), ...(inMemory.get(collection)?.keys() ?? [])])].toSorted();
    },
  };
}
