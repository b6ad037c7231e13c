import { AlmanacError } from "../../../kernel/errors.ts";
import { type Dialect, type EngineName, isNumeric, type TypeKind } from "../../engines/dialect.ts";
import { cast, flagOf, raw, type Sql, sql } from "../../sql/fragment.ts";
import { float } from "../float.ts";
import type { Input } from "../preprocessor.ts";
import { intermediate } from "../terms.ts";

// Each engine's casts read other text, round in their own way, and fail on other values. Here one pattern says what
// text is read, and every cast that could fail stands behind a CASE.

const MONTH_AND_DAY = "(0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31";
const LEAP_YEAR = "[1-9][0-9](0[48]|[2468][048]|[13579][26])|([2468][048]|[13579][26])00";
/** The days that exist, in the years 1000 to 9999. */
export const DATE_PATTERN = `[1-9][0-9]{3}-(${MONTH_AND_DAY})|(${LEAP_YEAR})-02-29`;
const OFFSET = "Z|[+-](0[0-9]|1[0-3])(:?[0-5][0-9])?";
const TIME = `(${DATE_PATTERN})([T ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]{1,6})?(${OFFSET})?)?)?`;
const WHOLE = "[+-]?[0-9]{1,100}([.]0{0,100})?";
const PLAIN = "[+-]?([0-9]{1,100}([.][0-9]{0,100})?|[.][0-9]{1,100})";
const FLOAT = `${PLAIN}([eE][+-]?[0-9]{1,3})?`;

/** In the replacement of a pattern, where that is not `'\1'`. */
const FIRST_GROUP: Partial<Record<EngineName, string>> = { postgres: String.raw`E'\\1'`, trino: "'$1'" };

export interface NeutralType {
  readonly kind: Exclude<TypeKind, "other">;
  /** Of a decimal. */
  readonly digits?: readonly [precision: number, scale: number] | undefined;
}

export interface Conversion {
  /** NULL where the value does not fit. */
  readonly value: Sql;
  readonly type: string;
  /** Whether every value fits. */
  readonly isTotal: boolean;
}

const onlyIf = (condition: Sql, value: Sql): Sql => sql`case when ${condition} then ${value} end`;

function matches(text: Sql, pattern: string, { name }: Dialect): Sql {
  if (name === "teradata") return sql`regexp_similar(${text}, ${`^(${pattern})$`}, 'c') = 1`;
  if (name === "trino") return sql`regexp_like(${text}, ${String.raw`\A(${pattern})\z`})`;
  return name === "duckdb" ? sql`regexp_full_match(${text}, ${pattern})` : sql`${text} ~ ${`^(${pattern})$`}`;
}

/** Teradata has no booleans, so there they are 1 and 0. */
function spellNeutral({ kind, digits }: NeutralType, dialect: Dialect): string {
  if (kind === "boolean") return dialect.name === "teradata" ? "BYTEINT" : "BOOLEAN";
  if (kind !== "decimal") return dialect.types[kind];
  return `${dialect.name === "postgres" ? "NUMERIC" : "DECIMAL"}(${digits?.join(",")})`;
}

/** A date or a timestamp as a timestamp in UTC, whatever the zone of whoever runs the query. */
function inUtc(value: Sql, type: string, dialect: Dialect): Sql {
  if (!type.endsWith("WITH TIME ZONE") || /^(teradata|trino)$/.test(dialect.name))
    return dialect.asInstant(value, type);
  return dialect.name === "duckdb" ? sql`make_timestamp(epoch_us(${value}))` : sql`(${value} at time zone 'UTC')`;
}

/** A value as the text that every engine gives for it: `42`, `1.5`, `true`, `2024-01-31 09:30:00.000000`. */
export function textOf({ kind, type, value, number }: Input, dialect: Dialect): Sql {
  const { name, types } = dialect;
  if (kind === "boolean") return cast(sql`case ${number} when 1 then 'true' when 0 then 'false' end`, types.text);
  if (kind === "float") return dialect.convert(number, types.float, types.text);
  if (name === "teradata" || kind === "text" || kind === "integer") return dialect.asText(value, type);
  if (kind === "decimal")
    return cast(
      sql`regexp_replace(${cast(value, types.text)}, '[.]0*$|([.][0-9]*[1-9])0+$', ${raw(FIRST_GROUP[name] ?? String.raw`'\1'`)})`,
      types.text,
    );
  const time = inUtc(value, type, dialect);
  if (name === "trino") return cast(kind === "date" ? value : time, types.text);
  if (name === "duckdb") return sql`strftime(${time}, ${kind === "date" ? "%Y-%m-%d" : "%Y-%m-%d %H:%M:%S.%f"})`;
  return cast(sql`to_char(${time}, ${kind === "date" ? "YYYY-MM-DD" : "YYYY-MM-DD HH24:MI:SS.US"})`, types.text);
}

/** @param isText - Whether `value` is plain digits, and not a number. */
function toDecimal(value: Sql, isText: boolean, to: NeutralType, dialect: Dialect): Sql {
  const [precision, scale] = to.digits ?? [38, 0];
  const type = spellNeutral(to, dialect);
  if (dialect.name === "duckdb" || dialect.name === "trino") return sql`try_cast(${value} as ${raw(type)})`;
  if (dialect.name === "teradata" && isText) return sql`trycast(${value} as ${raw(type)})`;
  const exact = dialect.name === "postgres" ? cast(value, "NUMERIC") : value;
  const rounded = sql`round(${exact}, ${scale})`;
  return onlyIf(sql`abs(${rounded}) < 1e${precision - scale}`, cast(rounded, type));
}

function readFloat(text: Sql, dialect: Dialect): Sql {
  if (dialect.name === "teradata") return sql`trycast(${text} as float)`;
  const read = cast(text, dialect.types.float);
  if (dialect.name === "duckdb") return onlyIf(sql`isfinite(${read})`, read);
  if (dialect.name === "trino") return onlyIf(sql`is_finite(${read})`, read);
  const size = sql`abs(${cast(text, "NUMERIC")})`;
  return sql`case when ${size} < 3e-324 then ${float(0)} when ${size} <= 1.7976931348623157e308 then ${read} end`;
}

function readTime(text: Sql, dialect: Dialect): Sql {
  const { name, types } = dialect;
  if (name === "teradata") return dialect.convert(text, types.text, types.timestamp);
  const zoned = name === "trino" ? "TIMESTAMP(6) WITH TIME ZONE" : "TIMESTAMP WITH TIME ZONE";
  const read = name === "trino" ? sql`replace(${text}, 'T', ' ')` : text;
  return sql`case when ${matches(text, `.{19}.*(${OFFSET})`, dialect)} then ${inUtc(cast(read, zoned), zoned, dialect)} else ${cast(read, types.timestamp)} end`;
}

function dayOf(time: Sql, dialect: Dialect): Sql {
  return cast(dialect.name === "teradata" ? sql`(${time} at time zone 'GMT')` : time, dialect.types.date);
}

function fromText(input: Input, to: NeutralType, dialect: Dialect): Sql {
  const plain = textOf(input, dialect);
  const text = intermediate(
    dialect,
    "trimmed",
    sql`trim(${dialect.inByteOrder(plain)}${raw(dialect.name === "teradata" ? "" : ", ' '")})`,
  );
  const read = (pattern: string, value: Sql): Sql => onlyIf(matches(text, pattern, dialect), value);
  switch (to.kind) {
    case "integer":
      return read(WHOLE, dialect.convert(text, dialect.types.text, dialect.types.integer));
    case "decimal":
      return read(PLAIN, toDecimal(text, true, to, dialect));
    case "float":
      return read(FLOAT, readFloat(text, dialect));
    case "boolean": {
      const among = (words: string[]): Sql => sql`lower(${text}) in (${words})`;
      const flag = sql`case when ${among(["true", "t", "yes", "y", "1"])} then 1 when ${among(["false", "f", "no", "n", "0"])} then 0 end`;
      return cast(flag, spellNeutral(to, dialect));
    }
    case "date":
      return read(TIME, dayOf(readTime(text, dialect), dialect));
    default:
      return read(TIME, readTime(text, dialect));
  }
}

function fromNumber(input: Input, to: NeutralType, dialect: Dialect): Omit<Conversion, "type"> {
  const { kind, number } = input;
  const type = spellNeutral(to, dialect);
  if (to.kind === "float") return { value: number, isTotal: true };
  if (to.kind === "boolean") {
    return { value: cast(onlyIf(sql`${number} is not null`, flagOf(sql`${number} <> 0`)), type), isTotal: true };
  }
  const exact = kind === "float" || kind === "boolean" ? number : input.value;
  if (to.kind === "decimal") return { value: toDecimal(exact, false, to, dialect), isTotal: false };
  if (kind === "boolean" || /^(BYTEINT|TINYINT|SMALLINT|INTEGER|BIGINT)$/.test(input.type)) {
    return { value: cast(exact, type), isTotal: true };
  }
  const whole = kind === "integer" ? exact : sql`${raw(dialect.name === "trino" ? "truncate" : "trunc")}(${exact})`;
  if (dialect.name === "duckdb" || dialect.name === "trino")
    return { value: sql`try_cast(${whole} as bigint)`, isTotal: false };
  return {
    value: onlyIf(sql`${whole} >= ${-(2n ** 63n)} and ${whole} < ${2n ** 63n}`, cast(whole, type)),
    isTotal: false,
  };
}

/** @throws {AlmanacError} `INVALID_INPUT` between a time and a number, for which there is no one rule. */
export function convert(input: Input, to: NeutralType, dialect: Dialect): Conversion {
  const { kind } = input;
  const type = spellNeutral(to, dialect);
  if (to.kind === "text") {
    return {
      value: textOf(input, dialect),
      type: kind === "text" ? dialect.storedType(input.type) : type,
      isTotal: true,
    };
  }
  if (kind === "text") return { value: fromText(input, to, dialect), type, isTotal: false };
  const isNumber = (one: TypeKind): boolean => isNumeric(one) || one === "boolean";
  if (isNumber(kind) !== isNumber(to.kind)) {
    throw new AlmanacError(
      "INVALID_INPUT",
      `There is no cast from ${kind} to ${to.kind}. Say how to convert it with the kind "sql".`,
    );
  }
  if (isNumber(kind)) return { ...fromNumber(input, to, dialect), type };
  const time = inUtc(input.value, input.type, dialect);
  const value = to.kind === "timestamp" ? time : kind === "date" ? input.value : dayOf(time, dialect);
  return { value, type, isTotal: true };
}
