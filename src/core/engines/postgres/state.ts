import type { StateTable } from "../table-state.ts";
import type { Server } from "./server.ts";

export const STATE_TABLE = "working_state";
export const STATE_COLUMNS = "collection text, key text, value text not null, primary key (collection, key)";

export function stateTable(server: Server, table: string): StateTable {
  const insert = `insert into ${table} values ($1, $2, $3) on conflict`;
  return {
    get(collection, keys) {
      const places = keys.map((_, index) => `$${index + 2}`);
      const select = `select key, value from ${table} where collection = $1 and key in (${places.join()})`;
      return server.aside(select, [collection, ...keys]);
    },
    put: (...row) => server.aside(`${insert} (collection, key) do update set value = $3`, row),
    add: async (...row) => (await server.aside(`${insert} do nothing returning key`, row)).length > 0,
    remove: (...key) => server.aside(`delete from ${table} where collection = $1 and key = $2`, key),
    keys: async (collection) =>
      (await server.aside(`select key from ${table} where collection = $1`, [collection])).map(([key]) => key ?? ""),
  };
}
