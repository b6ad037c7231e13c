import { cast, raw, type Sql, sql } from "../../sql/fragment.ts";
import { isNumeric } from "../dialect.ts";
import { digitsOf, kindOf } from "./types.ts";

export const TRY_CAST = "try_cast";

/** PostgreSQL has no cast that gives NULL for bad text. With its zone fixed, this one depends on its arguments alone. */
export function createTryCast(name: Sql): Sql {
  return sql`create function ${name} (written text, inout typed anyelement) immutable language plpgsql
    set timezone = 'UTC' set datestyle = 'ISO, YMD'
    as 'begin typed := written; exception when data_exception or check_violation then typed := null; end'`;
}

const BITS: Readonly<Record<string, bigint>> = { SMALLINT: 15n, INTEGER: 31n, BIGINT: 63n };
/** Bounded, since NUMERIC refuses text with too many digits. */
const PLAIN_NUMBER = String.raw`^ *[+-]?([0-9]{1,200}([.][0-9]{0,200})?|[.][0-9]{1,200}) *$`;

const onlyIf = (condition: Sql, value: Sql): Sql => sql`case when ${condition} then ${value} end`;

/** See `Dialect.convert`. Every cast that can fail stands behind a CASE, the one thing that fixes their order. */
export function convert(tryCast: Sql, value: Sql, from: string, to: string): Sql {
  if (from === to) return value;
  const [fromKind, toKind] = [kindOf(from), kindOf(to)];
  const text = cast(value, "TEXT");
  const attempt = (written: Sql, type: string): Sql => cast(sql`${tryCast}(${written}, ${cast(null, type)})`, type);
  if (toKind === "text") {
    // An id that passed through a decimal, 42.0, is the text 42.
    return cast(fromKind === "decimal" ? sql`regexp_replace(${text}, '[.]0+$', '')` : value, to);
  }
  if (isNumeric(fromKind) && isNumeric(toKind)) return convertNumber(value, from, to);
  if (fromKind !== "text") {
    const times = [fromKind, toKind].every((kind) => kind === "date" || kind === "timestamp");
    const converted = times ? cast(value, to) : attempt(text, to);
    const back = times ? cast(converted, from) : attempt(cast(converted, "TEXT"), from);
    return onlyIf(sql`${cast(back, "TEXT")} = ${text}`, converted);
  }
  if (toKind === "timestamp" || toKind === "date") {
    // PostgreSQL would guess at 03-04-05, and read 'today' off the clock.
    const time = onlyIf(sql`${text} ~ '^ *[0-9]{4}[-/]'`, attempt(text, "TIMESTAMP WITH TIME ZONE"));
    return to.endsWith("ZONE") ? time : convert(tryCast, sql`(${time} at time zone 'UTC')`, "TIMESTAMP", to);
  }
  if (!isNumeric(toKind)) return attempt(text, to);
  const plain = sql`${text} ~ ${PLAIN_NUMBER}`;
  if (toKind !== "float") return onlyIf(plain, convertNumber(cast(text, "NUMERIC"), "NUMERIC", to));
  return to === "REAL"
    ? attempt(text, to)
    : sql`case when ${plain} then ${cast(text, to)} else ${attempt(text, to)} end`;
}

function convertNumber(value: Sql, from: string, to: string): Sql {
  const [fromBits, toBits] = [BITS[from], BITS[to]];
  const converted = cast(value, to);
  if (fromBits && (toBits ? toBits > fromBits : to === "DOUBLE PRECISION" && from !== "BIGINT")) return converted;
  if (from === "REAL" && to === "DOUBLE PRECISION") return converted;
  if (toBits) {
    // Powers of two are exact as floats too. NaN is larger than any number.
    const inRange = sql`${value} >= ${-(2n ** toBits)} and ${value} < ${2n ** toBits}`;
    return onlyIf(fromBits ? inRange : sql`${inRange} and ${value} = trunc(${value})`, converted);
  }
  const exact = exactly(value, from);
  if (kindOf(to) === "float") {
    const [least, most] = to === "REAL" ? ["1e-37", "1e38"] : ["1e-307", "1e308"];
    const fits = sql`abs(${exact}) between ${raw(least)} and ${raw(most)} or abs(${exact}) in (0, 'NaN', 'Infinity')`;
    return onlyIf(fits, onlyIf(sql`${exactly(converted, to)} = ${exact}`, converted));
  }
  const digits = digitsOf(to);
  if (!digits) return exact;
  const { precision, scale } = digits;
  return onlyIf(sql`abs(${exact}) < 1e${precision - scale} and ${exact} = round(${exact}, ${scale})`, cast(exact, to));
}

/** A float's own cast to NUMERIC keeps only 15 digits. Its text has them all. */
function exactly(value: Sql, type: string): Sql {
  return cast(kindOf(type) === "float" ? cast(value, "TEXT") : value, "NUMERIC");
}
