import { cast, type Sql, sql, typeName } from "../../sql/fragment.ts";
import { isNumeric } from "../dialect.ts";
import { digitsOf, kindOf, storedType, TYPES, ZONED } from "./types.ts";

const FLOAT = String.raw`^ *[+-]?((\d+[.]?\d*|[.]\d+)([eE][+-]?\d+)?|NaN|Infinity) *$`;

const onlyIf = (condition: Sql, value: Sql): Sql => sql`if(${condition}, ${value})`;
const attempt = (value: Sql, type: string): Sql => sql`try_cast(${value} as ${typeName(type)})`;
const isTime = (type: string): boolean => kindOf(type) === "date" || kindOf(type) === "timestamp";

/** Trino's own cast drops a zone without applying it, and rounds what is finer than a microsecond. */
export function asInstant(value: Sql, type: string): Sql {
  if (type === TYPES.timestamp) return value;
  const inUtc = type.endsWith("ZONE") ? sql`at_timezone(${value}, 'UTC')` : value;
  const isFiner = Number(/\((\d+)\)/.exec(type)?.[1]) > 6;
  return cast(isFiner ? sql`substr(${cast(inUtc, TYPES.text)}, 1, 26)` : inUtc, TYPES.timestamp);
}

export function asStored(value: Sql, type: string): Sql {
  if (type === "JSON") return sql`json_format(${value})`;
  if (type.startsWith("CHAR")) return sql`rtrim(${cast(value, TYPES.text)})`;
  return storedType(type) === type ? value : cast(value, storedType(type));
}

export function asText(value: Sql, type: string): Sql {
  if (type === "VARBINARY") return sql`to_hex(${value})`;
  if (/^(ARRAY|MAP|ROW|JSON)/.test(type)) return sql`json_format(${cast(value, "JSON")})`;
  // A cast gives 1.5E0.
  if (kindOf(type) === "float") return onlyIf(sql`${value} is not null`, sql`format('%s', ${value})`);
  return cast(kindOf(type) === "timestamp" ? asInstant(value, type) : value, TYPES.text);
}

/** See `Dialect.convert`. Trino's own casts round, and read `1d` as a number and neither `42.0` nor ISO 8601. */
export function convert(value: Sql, from: string, to: string): Sql {
  if (from === to) return value;
  const [fromKind, toKind] = [kindOf(from), kindOf(to)];
  if (from === "UNKNOWN") return cast(null, to);
  if (toKind === "text") {
    const text = asText(value, from);
    // An id that passed through a decimal, 42.0, is the text 42.
    return cast(isNumeric(fromKind) && fromKind !== "integer" ? sql`regexp_replace(${text}, '[.]0+$')` : text, to);
  }
  if (isTime(from) && isTime(to)) return convertTime(asInstant(value, from), to);
  if (isNumeric(fromKind) && isNumeric(toKind)) return convertNumber(value, from, to);
  if (fromKind !== "text") return storedType(from) === storedType(to) ? attempt(value, to) : cast(null, to);
  if (isTime(to)) return convertTime(readTime(value), to);
  if (isNumeric(toKind)) return readNumber(value, to);
  if (to === "VARBINARY") return sql`try(from_hex(regexp_replace(${value}, ${String.raw`^\\x`})))`;
  return /^(ARRAY|MAP|ROW)/.test(to) ? attempt(sql`try(json_parse(${value}))`, to) : attempt(value, to);
}

function convertTime(instant: Sql, to: string): Sql {
  if (to === TYPES.timestamp) return instant;
  const converted = to.endsWith("ZONE") ? cast(sql`with_timezone(${instant}, 'UTC')`, to) : cast(instant, to);
  return to === ZONED ? converted : onlyIf(sql`${converted} = ${instant}`, converted);
}

function readTime(text: Sql): Sql {
  const iso = String.raw`^ *(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[T ]|$)(?:([\d:]+)([.]\d{1,6})?\d*)?(.*?) *$`;
  const spelled = sql`trim(regexp_replace(${text}, ${iso}, '$1-$2-$3 $4$5$6'))`;
  return asInstant(attempt(spelled, ZONED), ZONED);
}

function convertNumber(value: Sql, from: string, to: string): Sql {
  const converted = attempt(value, to);
  // Compared in the first type, since one that both are coerced to may have fewer digits than either.
  return onlyIf(sql`${attempt(converted, from)} = ${value}`, converted);
}

function readNumber(text: Sql, to: string): Sql {
  if (kindOf(to) === "float") return onlyIf(sql`regexp_like(${text}, ${FLOAT})`, attempt(text, to));
  const scale = digitsOf(to)?.scale ?? 0;
  const exact = String.raw`^ *[+-]?(?=[.]?\d)\d*([.]\d{0,${scale}}0*)? *$`;
  const bare = scale === 0 ? sql`regexp_replace(${text}, '[.]0*| ')` : sql`trim(${text})`;
  return onlyIf(sql`regexp_like(${text}, ${exact})`, attempt(bare, to));
}
