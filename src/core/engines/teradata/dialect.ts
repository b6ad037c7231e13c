import { AlmanacError } from "../../../kernel/errors.ts";
import { fold, sameName } from "../../../kernel/text.ts";
import { DAY, type Duration, END_OF_TIME, SECOND, START_OF_TIME } from "../../../kernel/time.ts";
import { DEFAULT_DOMAIN } from "../../catalog/names.ts";
import { cast, id, instant, join, Sql, sql, typedColumns } from "../../sql/fragment.ts";
import { timeText } from "../../sql/literal.ts";
import type { Dialect, TableName } from "../dialect.ts";
import { standardSql } from "../standard-sql.ts";
import { convert, inUnicode, inUtc, spelled } from "./convert.ts";
import { Ddl } from "./ddl.ts";
import { HASH_TYPE, hashOf } from "./hashes.ts";
import { readArt } from "./sql/art.ts";
import { readSelect } from "./sql/read.ts";
import { exactStandard } from "./sql/standard.ts";
import { ONE_ROW, textRows } from "./text-rows.ts";
import { kindOf, rangeOf, spellType, storedType, TYPES, textType } from "./types.ts";

/** A store's database, and the one that holds its views if that is another. */
interface Databases {
  readonly database: string;
  readonly viewDatabase?: string | undefined;
}

/** No database of this name is ever read: it stands for the prefix. */
export const CATALOG_SCHEMA = "almanac_catalog";
export const CATALOG_PREFIX = "almanac_";

const LONGEST_NAME = 128;
/** A literal holds 31,000 UTF-16 units, and each of these characters may take two. */
const LITERAL_PIECES = /.{1,15000}/gsu;
const LONGEST_LITERAL = 31_000;
const COMPARED = 30_000;
const MOST_DAYS = 9999n;

/** Teradata has no schemas, so the catalog's and each domain's are prefixes. In the result, `schema` is a real database. */
export function placeOf(database: string, { schema, name }: TableName): TableName {
  if (sameName(schema, CATALOG_SCHEMA)) return { schema: database, name: CATALOG_PREFIX + name };
  const isDomain = fold(schema).startsWith(`${fold(database)}__`);
  return isDomain ? { schema: database, name: `${schema.slice(database.length + 2)}__${name}` } : { schema, name };
}

function quote(name: string): string {
  if (name.length > LONGEST_NAME) {
    throw new AlmanacError(
      "LIMIT_EXCEEDED",
      `The name "${name.slice(0, 40)}…" is longer than the ${LONGEST_NAME} characters that Teradata allows. Shorten it.`,
    );
  }
  return standardSql.quote(name);
}

function text(value: string): string {
  if (value.includes("\0")) {
    throw new AlmanacError("INVALID_VALUE", "A statement for Teradata cannot hold a NUL character. Remove it.");
  }
  if (value.length <= LONGEST_LITERAL) return standardSql.text(value);
  const pieces = value.match(LITERAL_PIECES) ?? [];
  return `(${pieces.map((piece) => `cast(${standardSql.text(piece)} as ${spellType(TYPES.longText)})`).join(" || ")})`;
}

/** An interval of months fails on a day that the month lacks, and no field of an interval has over four digits. */
function shift(time: Sql, { months, micros }: Duration): Sql {
  const length = micros < 0n ? -micros : micros;
  const intervals: Sql[] = [];
  for (let days = length / DAY; days > 0n; days -= MOST_DAYS) {
    intervals.push(sql`interval ${String(days < MOST_DAYS ? days : MOST_DAYS)} day`);
  }
  if (length % DAY > 0n) {
    const clock = new Date(Number((length % DAY) / SECOND) * 1000).toISOString().slice(11, 19);
    intervals.push(sql`interval ${`${clock}.${String(length % SECOND).padStart(6, "0")}`} hour to second`);
  }
  const start = months === 0 ? time : sql`add_months(${inUtc(time)}, ${months})`;
  const shifted = sql`(${join([start, ...intervals], micros < 0n ? " - " : " + ")})`;
  // Open periods end on the last day that Teradata has, and a time past either end is an error.
  const reach = BigInt(months) * 31n * DAY + micros;
  if (reach > END_OF_TIME - START_OF_TIME || reach < START_OF_TIME - END_OF_TIME) {
    return sql`case when ${time} is not null then ${instant(reach > 0n ? END_OF_TIME : START_OF_TIME)} end`;
  }
  return reach > 0n
    ? sql`case when ${time} > ${instant(END_OF_TIME - reach)} then ${instant(END_OF_TIME)} else ${shifted} end`
    : sql`case when ${time} < ${instant(START_OF_TIME - reach)} then ${instant(START_OF_TIME)} else ${shifted} end`;
}

function differs(a: Sql, b: Sql, type?: string): Sql {
  // Comparing pads the shorter text with blanks.
  const same =
    type !== undefined && kindOf(type) === "text"
      ? sql`${a} = ${b} and character_length(${a}) = character_length(${b})`
      : sql`${a} = ${b}`;
  return sql`(case when ${same} or ${a} is null and ${b} is null then 0 else 1 end = 1)`;
}

function firstRows(select: Sql, count: number): Sql {
  return new Sql((dialect) => {
    const query = select.render(dialect);
    const start = /^\s*select\s+(?!\s|distinct\b|top\b)/i.exec(query)?.[0];
    return start === undefined
      ? `select top ${count} * from (${query}\n) as all_rows`
      : `select top ${count} ${query.slice(start.length)}`;
  });
}

export function teradataDialect({ database }: Databases): Dialect {
  return {
    name: "teradata",
    phrases: (query) => readSelect(query).root,
    standardText: exactStandard,
    readCall: readArt,
    dividesWhole: true,
    ignoresTrailingBlanks: true,
    inUnicode,
    laysOutHistories: true,
    grantsViews: true,
    mostListedKeys: 100,
    keepsOrder: false,
    hasNaN: false,
    hasArrays: false,
    freezesStars: true,
    mostTables: 128,
    catalogSchema: CATALOG_SCHEMA,
    catalogPrefix: CATALOG_PREFIX,
    defaultSchema: database,
    schemaOf: (domain) => (fold(domain) === DEFAULT_DOMAIN ? database : `${database}__${fold(domain)}`),
    types: TYPES,
    kindOf,
    storedType,
    spellType,

    quote,
    text,
    table: (name) => {
      const place = placeOf(database, name);
      return `${quote(place.schema)}.${quote(place.name)}`;
    },
    instant: (at) => `timestamp '${timeText(at)}'`,
    currentInstant: sql`current_timestamp(6)`,
    fromNowhere: sql`from ${ONE_ROW}`,

    asInstant: (value, type) => (type === TYPES.timestamp ? value : cast(value, TYPES.timestamp)),
    asStored: (value, type) =>
      cast(kindOf(type) === "text" ? spelled(value, type) : inUnicode(value, type), storedType(type)),
    asText: (value, type) => cast(spelled(value, type), kindOf(type) === "text" ? storedType(type) : TYPES.text),
    comparable: (long) => cast(sql`substr(${long}, 1, ${COMPARED})`, textType(COMPARED)),
    // A sum of integers keeps their type.
    summable: (value, type) => {
      const scale = rangeOf(type)?.scale;
      return scale === undefined ? value : cast(value, `DECIMAL(38,${scale})`);
    },
    inByteOrder: (value) => value,
    anyRow: (from) => sql`(select count(*) from ${from}) > 0`,
    computedOnce: (select) => select,
    // A WITH may hold neither another nor a table function.
    sharing: (_name, shared, use) => use(sql`(${shared})`),
    shift,
    differs,
    convert,
    digest: (alias, columns) => {
      const hash = hashOf(typedColumns(alias, columns));
      return convert(sql`sum(${cast(hash, TYPES.wideInteger)})`, TYPES.wideInteger, TYPES.text);
    },
    rowHashes: { type: HASH_TYPE, of: hashOf, pack: (select) => select, unpack: (packed) => packed },
    hash: (values) => cast(hashOf(values), TYPES.wideInteger),
    firstRows,
    textRows,

    ensureSchema: () => [],
    createTable: (name, columns, layout) => new Ddl({ kind: "createTable", name, columns, ...layout }),
    createTableAs: (name, select, layout) => new Ddl({ kind: "createTableAs", name, select, ...layout }),
    addColumn: (name, column) => new Ddl({ kind: "addColumn", name, column }),
    dropColumn: (name, column) => new Ddl({ kind: "dropColumn", name, column }),
    retypeColumn: (name, column, type, using) =>
      new Ddl({ kind: "retypeColumn", name, column, type: spellType(type), using }),
    dropTable: (name) => new Ddl({ kind: "dropTable", name }),
    dropView: (name) => new Ddl({ kind: "dropView", name }),
    rename: (of, name, to) => new Ddl({ kind: "rename", of, name, to }),
    temporaryName: (name) => /^ml__.*\d{8,}.*/is.exec(placeOf(database, name).name)?.[0],
    analyze: (target) => sql`collect summary statistics on ${target}`,
    replaceView: (name, select) => [new Ddl({ kind: "replaceView", name, select })],

    // The statements of one request are planned and done together.
    insertRows: (target, columns, rows) =>
      join(
        rows.map((row) => sql`insert into ${target} (${columns.map((name) => id(name))}) values (${row})`),
        ";\n",
      ),
    insertInParallel: (target, select) => [sql`insert into ${target} ${select}`],
    updateFrom: ({ target, set, from, where }) =>
      sql`update v from ${target} as v, ${from} as c set ${set} where ${where}`,
  };
}
