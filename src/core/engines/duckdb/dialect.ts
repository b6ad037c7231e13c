import { sameName } from "../../../kernel/text.ts";
import { cast, id, raw, type Sql, sql, table } from "../../sql/fragment.ts";
import { readPostgresLike } from "../../sql/phrases/postgres-queries.ts";
import { type Dialect, isNumeric, type TypeKind } from "../dialect.ts";
import { kindByPattern, standardSql } from "../standard-sql.ts";
import { inMicroseconds } from "./precision.ts";

const KINDS: readonly (readonly [RegExp, TypeKind])[] = [
  [/^U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)$/, "integer"],
  [/^DECIMAL\([\d, ]+\)$/, "decimal"],
  [/^(FLOAT|DOUBLE)$/, "float"],
  [/^(VARCHAR|ENUM\(.*\))$/s, "text"],
  [/^BOOLEAN$/, "boolean"],
  [/^DATE$/, "date"],
  [/^TIMESTAMP[A-Z_ ]*$/, "timestamp"],
];

function kindOf(type: string): TypeKind {
  return kindByPattern(KINDS, type);
}

function text(value: string): string {
  const quoted = standardSql.text(value);
  // A NUL would end the statement where it crosses into C.
  return value.includes("\0") ? `(${quoted.replaceAll("\0", "' || chr(0) || '")})` : quoted;
}

function convert(value: Sql, from: string, to: string): Sql {
  if (from === to) return value;
  const [fromKind, toKind] = [kindOf(from), kindOf(to)];
  const converted = sql`try_cast(${value} as ${raw(to)})`;
  if (toKind === "text" && isNumeric(fromKind) && fromKind !== "integer") {
    // An id that passed through a float, 42.0, is the text 42.
    return sql`regexp_replace(${converted}, '[.]0+$', '')`;
  }
  if (toKind === "text") return converted;
  // DuckDB's own casts round: '17.5' becomes the integer 18, and a time becomes its day.
  if (fromKind !== "text")
    return sql`case when try_cast(${converted} as ${raw(from)}) = ${value} then ${converted} end`;
  if (toKind === "timestamp" || toKind === "date") {
    // DuckDB would read 03-04-05 as a day in the year 3.
    const time = sql`case when regexp_matches(${value}, '^\\s*\\d{4}[-/]') then try_cast(${value} as timestamptz) end`;
    return toKind === "date" ? convert(time, "TIMESTAMP WITH TIME ZONE", to) : cast(time, to);
  }
  if (toKind !== "integer" && toKind !== "decimal") return converted;
  const scale = /, ?(\d+)\)$/.exec(to)?.[1] ?? "0";
  return sql`case when regexp_full_match(${value}, ${`\\s*[+-]?\\d*([.]\\d{0,${scale}}0*)?\\s*`}) then ${converted} end`;
}

/** @param database - DuckDB's name for the open file, which it confuses with a schema of the same name. */
export function duckdbDialect(database: string): Dialect {
  return {
    ...standardSql,
    name: "duckdb",
    phrases: readPostgresLike,
    dividesWhole: false,
    hasAsOfJoin: true,
    catalogSchema: "almanac_catalog",
    defaultSchema: "main",
    schemaOf: (domain) => (domain === "default" ? "main" : domain),
    types: {
      integer: "BIGINT",
      wideInteger: "HUGEINT",
      float: "DOUBLE",
      text: "VARCHAR",
      longText: "VARCHAR",
      date: "DATE",
      timestamp: "TIMESTAMP",
    },
    kindOf,
    storedType: (type) => (/^"?(SQL)?NULL"?$/.test(type) ? "INTEGER" : kindOf(type) === "text" ? "VARCHAR" : type),

    text,
    table: ({ schema, name }) =>
      [...(sameName(schema, database) ? [database] : []), schema, name].map(standardSql.quote).join("."),
    currentInstant: sql`make_timestamp(epoch_us(now()))`,

    asInstant: (value, type) => cast(inMicroseconds(value, type), "TIMESTAMP"),
    shift: (time, { months, micros }) => sql`(${time} + to_months(${months}) + to_microseconds(${micros}))`,
    convert,
    digest: (alias) => sql`cast(sum(hash(*columns(${id(alias)}.*))) as varchar)`,
    rowHashes: {
      type: "UBIGINT",
      of: (values) => sql`hash(${values.map(({ value }) => value)})`,
      pack: (select) => select,
      unpack: (packed) => packed,
    },
    hash: (values) => sql`hash(${values.map(({ value }) => value)})`,
    // One JSON text parses far faster than a long VALUES list.
    textRows: (rows, columns) => sql`
      select ${columns.map((name, index) => sql`r[${index + 1}] as ${id(name)}`)}
      from (select unnest(from_json(${JSON.stringify(rows)}, '[["VARCHAR"]]')) as r)`,

    numberedTable: (name) => sql`select row_number() over (), * from ${table(name)}`,
    insertInParallel: (target, select) => [sql`insert into ${target} ${select}`],
    // An update is 50 times slower when the join hands it rows out of their stored order.
    updateFrom: ({ target, set, from, where }) => sql`update ${target} as v set ${set}
      from (select v.rowid as row_id, c.* from ${target} as v join ${from} as c on ${where} order by 1) as c
      where v.rowid = c.row_id`,
    ensureSchema: (schema) => (schema === "main" ? [] : [sql`create schema if not exists ${id(database, schema)}`]),
    replaceView: (name, select) => [sql`create or replace view ${table(name)} as ${select}`],
  };
}
