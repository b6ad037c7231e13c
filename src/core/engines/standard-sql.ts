import { AlmanacError } from "../../kernel/errors.ts";
import { doubleQuoted } from "../../kernel/text.ts";
import { formatInstant } from "../../kernel/time.ts";
import { cast, id, nothing, raw, Sql, sql, table } from "../sql/fragment.ts";
import type { Dialect } from "./dialect.ts";
import { type TypeKind } from "./dialect.ts";

/** What the engines spell alike. A dialect starts from this, and overrides where its engine differs. */
export const standardSql = {
  ignoresTrailingBlanks: false,
  keepsOrder: true,
  hasNaN: true,
  hasArrays: true,
  mostTables: Number.POSITIVE_INFINITY,
  spellType: (type) => type,
  quote: (name) => {
    if (name === "" || name.includes("\0")) {
      throw new AlmanacError("INVALID_INPUT", "A name cannot be empty or hold a NUL character. Rename it.");
    }
    return doubleQuoted(name);
  },
  text: (value) => `'${value.replaceAll("'", "''")}'`,
  instant: (at) => `timestamp '${formatInstant(at).replace("T", " ").slice(0, -1)}'`,
  fromNowhere: nothing,
  asText: (value) => cast(value, "VARCHAR"),
  comparable: (text) => text,
  summable: (value) => value,
  inByteOrder: (text) => sql`${text} collate "C"`,
  anyRow: (from) => sql`exists (select 1 from ${from})`,
  computedOnce: (select) => sql`${select} offset 0`,
  sharing: (name, shared, use) => sql`with ${id(name)} as (${shared}) ${use(id(name))}`,
  asStored: (value, type) => new Sql((dialect) => cast(value, dialect.storedType(type)).render(dialect)),
  asInstant: (value) => sql`cast(${value} as timestamp)`,
  differs: (a, b) => sql`(${a} is distinct from ${b})`,
  firstRows: (select, count) => sql`${select} limit ${count}`,
  createTable: (name, columns) => sql`create table ${table(name)} (${columns})`,
  createTableAs: (name, select) => sql`create table ${table(name)} as ${select}`,
  addColumn: (name, column) => sql`alter table ${table(name)} add ${column}`,
  dropColumn: (name, column) => sql`alter table ${table(name)} drop column ${column}`,
  retypeColumn: (name, column, type, using) =>
    sql`alter table ${table(name)} alter column ${id(column)} type ${raw(type)} using ${using}`,
  dropTable: (name) => sql`drop table if exists ${table(name)}`,
  dropView: (name) => sql`drop view ${table(name)}`,
  rename: (kind, name, to) => sql`alter ${raw(kind)} ${table(name)} rename to ${id(to)}`,
  analyze: (target) => sql`analyze ${target}`,
  insertRows: (target, columns, rows) =>
    sql`insert into ${target} (${columns.map((name) => id(name))}) values ${rows.map((row) => sql`(${row})`)}`,
  updateFrom: ({ target, set, from, where }) => sql`update ${target} as v set ${set} from ${from} as c where ${where}`,
} satisfies Partial<Dialect>;

/** The kind beside the first pattern that a type's name matches. */
export function kindByPattern(kinds: readonly (readonly [RegExp, TypeKind])[], type: string): TypeKind {
  return kinds.find(([pattern]) => pattern.test(type))?.[1] ?? "other";
}
