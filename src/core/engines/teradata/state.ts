import { type Sql, sql } from "../../sql/fragment.ts";
import type { StateTable } from "../table-state.ts";
import { WORKING_STATE } from "./own-tables.ts";
import { FAILURE, failedWith, type Run } from "./server.ts";

export function stateTable(run: Run): StateTable {
  const record = (collection: string, key: string): Sql =>
    sql`${WORKING_STATE} where state_group = ${collection} and state_key = ${key}`;
  const insert = (...row: string[]): Sql =>
    sql`insert into ${WORKING_STATE} (state_group, state_key, state_value) values (${row})`;
  const texts = async (select: Sql): Promise<string[]> =>
    (await run(select)).rows.flat().filter((cell) => typeof cell === "string");
  return {
    async get(collection, keys) {
      const wanted = sql`state_group = ${collection} and state_key in (${keys})`;
      return (await run(sql`select state_key, state_value from ${WORKING_STATE} where ${wanted}`)).rows;
    },
    // The statements of one request are one transaction.
    put: (collection, key, text) => run(sql`delete from ${record(collection, key)};\n${insert(collection, key, text)}`),
    async add(...row) {
      try {
        await run(insert(...row));
        return true;
      } catch (error) {
        if (failedWith(error, FAILURE.duplicateKey)) return false;
        throw error;
      }
    },
    remove: (...key) => run(sql`delete from ${record(...key)}`),
    keys: (collection) => texts(sql`select state_key from ${WORKING_STATE} where state_group = ${collection}`),
  };
}
