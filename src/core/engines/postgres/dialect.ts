import { AlmanacError } from "../../../kernel/errors.ts";
import { fold } from "../../../kernel/text.ts";
import { DAY, SECOND } from "../../../kernel/time.ts";
import { DEFAULT_DOMAIN } from "../../catalog/names.ts";
import { id, raw, Sql, sql, table } from "../../sql/fragment.ts";
import { readPostgresLike } from "../../sql/phrases/postgres-queries.ts";
import type { Dialect } from "../dialect.ts";
import { standardSql } from "../standard-sql.ts";
import { convert, createTryCast, TRY_CAST } from "./convert.ts";
import { refuseLongName } from "./names.ts";
import { STATE_COLUMNS, STATE_TABLE } from "./state.ts";
import { kindOf, storedType, WIDE_INTEGER } from "./types.ts";

function quote(name: string): string {
  refuseLongName(name);
  return standardSql.quote(name);
}

function text(value: string): string {
  if (value.includes("\0")) {
    throw new AlmanacError("INVALID_VALUE", "PostgreSQL's text cannot hold a NUL character. Remove it.");
  }
  return standardSql.text(value);
}

/** A piece of SQL as a text literal. */
export function asText(piece: Sql): Sql {
  return new Sql((dialect) => dialect.text(piece.render(dialect)));
}

/** IF NOT EXISTS would need the right to create the thing even where an administrator has made it. */
function onlyIfMissing(found: Sql, create: Sql): Sql {
  return sql`do ${asText(sql`begin if ${found} is null then ${create}; end if; end`)}`;
}

/** One array parses far faster than a long VALUES list. */
function arrayOf(cells: readonly (string | null | undefined)[]): Sql {
  const items = cells.map((cell) => (typeof cell === "string" ? `"${cell.replaceAll(/["\\]/g, "\\$&")}"` : "NULL"));
  return sql`cast(${`{${items.join(",")}}`} as varchar[])`;
}

/** @param home - The default domain's schema. */
export function postgresDialect(home: string): Dialect {
  const catalogSchema = `${home}_catalog`;
  const tryCast = id(catalogSchema, TRY_CAST);
  const state = { schema: catalogSchema, name: STATE_TABLE };
  const furnish = onlyIfMissing(
    sql`to_regclass(${asText(table(state))})`,
    sql`${createTryCast(tryCast)}; ${standardSql.createTable(state, [raw(STATE_COLUMNS)])}`,
  );
  return {
    ...standardSql,
    name: "postgres",
    phrases: readPostgresLike,
    dividesWhole: true,
    // A parallel scan would mix the rows, but their places on disk keep the order.
    // No parallel worker may call `random`, so one scan gives the rows as they lie, in half the time of sorting them.
    numberedTable: (name) => sql`select row_number() over (), * from ${table(name)} where random() < 2`,
    catalogSchema,
    defaultSchema: "public",
    schemaOf: (domain) => (fold(domain) === DEFAULT_DOMAIN ? home : `${home}__${fold(domain)}`),
    types: {
      integer: "BIGINT",
      wideInteger: WIDE_INTEGER,
      float: "DOUBLE PRECISION",
      text: "VARCHAR",
      longText: "VARCHAR",
      date: "DATE",
      timestamp: "TIMESTAMP",
    },
    kindOf,
    storedType,

    quote,
    text,
    table: ({ schema, name }) => `${quote(schema)}.${quote(name)}`,
    currentInstant: sql`(now() at time zone 'UTC')`,

    // Before version 15, each field of an interval must fit in 32 bits.
    shift: (time, { months, micros }) =>
      sql`(${time} + interval ${`${months} months ${micros / DAY} days ${(micros % DAY) / SECOND} seconds ${micros % SECOND} microseconds`})`,
    convert: (value, from, to) => convert(tryCast, value, from, to),
    digest: (alias) => sql`cast(sum(hashtextextended(cast(row(${id(alias)}.*) as text), 0)) as varchar)`,
    rowHashes: {
      type: "BIGINT[]",
      of: (values) => sql`hashtextextended(cast(row(${values.map(({ value }) => value)}) as text), 0)`,
      // A row costs many times what an array's item does. OFFSET has each hash computed once, and the eight
      // shares keep an array under its limit of 1 GB.
      pack: (select, keys) =>
        sql`select ${keys}, array_agg(row_hash) from (${select} offset 0) as h group by ${keys}, row_hash & 7`,
      unpack: (packed) => sql`unnest(${packed})`,
    },
    // A record's hash is linear in its fields, so a sum of those would miss values that moved between rows.
    hash: (values) => sql`hashint8extended(hash_record_extended(row(${values.map(({ value }) => value)}), 1), 1)`,
    textRows: (rows, columns) => sql`
      select ${columns.map((name, index) => sql`${id(`c${index}`)} as ${id(name)}`)}
      from unnest(${columns.map((_, index) => arrayOf(rows.map((row) => row[index])))})
        as r (${columns.map((_, index) => id(`c${index}`))})`,

    ensureSchema: (schema) => [
      onlyIfMissing(sql`to_regnamespace(${asText(id(schema))})`, sql`create schema ${id(schema)}`),
      ...(schema === catalogSchema ? [furnish] : []),
    ],
    // An INSERT gets no parallel plan, and CREATE TABLE AS does, once the planner stops overrating what it costs to
    // gather narrow rows.
    insertInParallel: (target, select) => [
      sql`set local parallel_tuple_cost = 0`,
      sql`create table pg_temp.almanac_gathered as ${select}`,
      sql`set local parallel_tuple_cost = default`,
      sql`insert into ${target} select * from pg_temp.almanac_gathered`,
      sql`drop table pg_temp.almanac_gathered`,
    ],
    // Replacing keeps the view's grants and readers, but PostgreSQL allows it only while the columns stay.
    replaceView: (name, select) => [
      sql`do ${asText(sql`declare creation text := ${asText(sql`create or replace view ${table(name)} as ${select}`)};
        begin execute creation;
        exception when invalid_table_definition then drop view ${table(name)}; execute creation;
        end`)}`,
    ],
  };
}
