import { AlmanacError } from "../../kernel/errors.ts";
import { formatInstant } from "../../kernel/time.ts";
import { sql, table } from "../sql/fragment.ts";
import type { Dialect } from "./dialect.ts";

/** What the engines spell alike. A dialect starts from this, and overrides where its engine differs. */
export const standardSql = {
  quote: (name) => {
    if (name === "" || name.includes("\0")) {
      throw new AlmanacError("INVALID_INPUT", "A name cannot be empty or hold a NUL character. Rename it.");
    }
    return `"${name.replaceAll('"', '""')}"`;
  },
  text: (value) => `'${value.replaceAll("'", "''")}'`,
  instant: (at) => `timestamp '${formatInstant(at).replace("T", " ").slice(0, -1)}'`,
  asInstant: (value) => sql`cast(${value} as timestamp)`,
  differs: (a, b) => sql`(${a} is distinct from ${b})`,
  firstRows: (select, count) => sql`${select} limit ${count}`,
  createTable: (name, columns) => sql`create table ${table(name)} (${columns})`,
  createTableAs: (name, select) => sql`create table ${table(name)} as ${select}`,
  updateFrom: ({ target, set, from, where }) => sql`update ${target} as v set ${set} from ${from} as c where ${where}`,
} satisfies Partial<Dialect>;
