import { fold } from "../../../kernel/text.ts";
import { DAY, type Duration } from "../../../kernel/time.ts";
import { DEFAULT_DOMAIN } from "../../catalog/names.ts";
import { cast, id, Sql, sql, typedColumns } from "../../sql/fragment.ts";
import { timeText } from "../../sql/literal.ts";
import type { Dialect } from "../dialect.ts";
import { standardSql } from "../standard-sql.ts";
import { asInstant, asStored, asText, convert } from "./convert.ts";
import { Ddl } from "./ddl.ts";
import { hashOf } from "./hashes.ts";
import { catalogSchemaOf, type Places, pathOf, shortPath, spellPath } from "./names.ts";
import { readTrino } from "./sql/read.ts";
import { kindOf, storedType, TYPES } from "./types.ts";

/**
 * Trino adds no more than 2^31 of a unit, so whole days go first. It counts in milliseconds, so what is finer is added
 * to the last three digits of a time's text.
 */
function shift(time: Sql, { months, micros }: Duration): Sql {
  const inMonth = months === 0 ? time : sql`date_add('month', ${months}, ${time})`;
  const start = micros / DAY === 0n ? inMonth : sql`date_add('day', ${micros / DAY}, ${inMonth})`;
  const rest = ((micros % 1000n) + 1000n) % 1000n;
  const millis = ((micros % DAY) - rest) / 1000n;
  if (rest === 0n) return millis === 0n ? start : sql`date_add('millisecond', ${millis}, ${start})`;
  const exact = cast(start, TYPES.timestamp);
  const finer = sql`(cast(substr(cast(${exact} as varchar), -3) as integer) + ${rest})`;
  const coarse = sql`cast(date_add('millisecond', ${millis} + ${finer} / 1000, ${exact}) as varchar)`;
  return cast(sql`regexp_replace(${coarse}, '...$', lpad(cast(${finer} % 1000 as varchar), 3, '0'))`, TYPES.timestamp);
}

/** One text of JSON is planned far faster than a long VALUES list. */
function textRows(rows: readonly (readonly (string | null)[])[], columns: readonly string[]): Sql {
  return sql`select ${columns.map((name, index) => sql`cells[${index + 1}] as ${id(name)}`)}
    from unnest(cast(json_parse(${JSON.stringify(rows)}) as array(array(varchar)))) as r (cells)`;
}

/** A statement is built before it is known whether it names bookkeeping alone, and so goes to PostgreSQL. */
function orAsPostgres<Arguments extends unknown[]>(
  own: (...given: Arguments) => Sql,
  theirs: (postgres: Dialect) => (...given: Arguments) => Sql,
): (...given: Arguments) => Sql {
  return (...given) =>
    new Sql((dialect) => (dialect.name === "trino" ? own : theirs(dialect))(...given).render(dialect));
}

export function trinoDialect(places: Places): Dialect {
  const home = places.schema;
  return {
    ...standardSql,
    name: "trino",
    phrases: readTrino,
    dividesWhole: true,
    keepsOrder: false,
    freezesStars: true,
    laysOutHistories: true,
    mostListedKeys: 100,
    stagesSlowly: true,
    plansSlowly: true,
    sortsOnOneNode: true,
    // Each run adds stages to the query, of which a cluster allows 150.
    batches: { milliseconds: 20_000, most: 16 },
    catalogSchema: catalogSchemaOf(places),
    defaultSchema: home,
    shortPath: (written) => shortPath(places, written),
    schemaOf: (domain) => (fold(domain) === DEFAULT_DOMAIN ? home : `${home}__${fold(domain)}`),
    types: TYPES,
    kindOf,
    storedType,

    table: (name) => spellPath(pathOf(places, name)),
    instant: (at) => `timestamp '${timeText(at).replace("+00:00", "")}'`,
    currentInstant: cast(sql`at_timezone(current_timestamp(6), 'UTC')`, TYPES.timestamp),

    asInstant,
    asStored,
    asText,
    summable: (value, type) => (kindOf(type) === "integer" ? cast(value, TYPES.wideInteger) : value),
    inByteOrder: orAsPostgres(
      (text: Sql) => text,
      (postgres) => (text) => postgres.inByteOrder(text),
    ),
    // Trino copies a costly value into no more than one place.
    computedOnce: (select) => select,
    shift: orAsPostgres(shift, (postgres) => (time, by) => postgres.shift(time, by)),
    convert,
    digest: (alias, columns) => cast(sql`sum(${hashOf(typedColumns(alias, columns))})`, TYPES.text),
    rowHashes: { type: TYPES.wideInteger, of: hashOf, pack: (select) => select, unpack: (packed) => packed },
    hash: hashOf,
    textRows: orAsPostgres(textRows, (postgres) => (rows, columns) => postgres.textRows(rows, columns)),

    ensureSchema: (schema) => [new Ddl({ kind: "ensureSchema", schema })],
    createTable: (name, columns, layout) => new Ddl({ kind: "createTable", name, columns, ...layout }),
    createTableAs: (name, select) => new Ddl({ kind: "createTableAs", name, select }),
    addColumn: (name, column) => new Ddl({ kind: "addColumn", name, column }),
    dropColumn: (name, column) => new Ddl({ kind: "dropColumn", name, column }),
    retypeColumn: (name, column, type, using) => new Ddl({ kind: "retypeColumn", name, column, type, using }),
    dropTable: (name) => new Ddl({ kind: "dropTable", name }),
    dropView: (name) => new Ddl({ kind: "dropView", name }),
    rename: (of, name, to) => new Ddl({ kind: "rename", of, name, to }),
    replaceView: (name, select) => [new Ddl({ kind: "replaceView", name, select })],
    insertInParallel: (target, select) => [sql`insert into ${target} ${select}`],
    updateFrom: ({ target, set, from, where }) =>
      sql`merge into ${target} as v using ${from} as c on ${where} when matched then update set ${set}`,
  };
}
