import pg from "pg";
import { SECOND } from "../../../kernel/time.ts";
import { encodeFloat, encodeInteger, encodeTime } from "../encoding.ts";
import type { Value } from "../engine.ts";
import { ResultSize, VALUE_BYTES } from "../result-size.ts";
import { kindOf } from "./types.ts";

type Encoder = (text: string) => Value;
type Nested = string | null | Nested[];

const TEXT_ARRAY: number = 1009;
const splitArray = pg.types.getTypeParser(TEXT_ARRAY) as (text: string) => Nested[];
/** As a session prints it: in UTC and in ISO style. */
const TIME = /^(\d+)-(\d\d)-(\d\d)(?: (\d\d):(\d\d):(\d\d)(?:\.(\d+))?(?:\+00)?)?( BC)?$/;

/** Gives what PostgreSQL prints for a type in the one encoding of results. JSON stays the text that it is. */
export function encoderOf(type: string): Encoder {
  if (type.endsWith("[]")) {
    const encode = encoderOf(type.slice(0, -2));
    const each = (item: Nested): Value => (item === null ? null : Array.isArray(item) ? item.map(each) : encode(item));
    return (text) => each(splitArray(text));
  }
  // The sum of BIGINTs is a bare NUMERIC, and only its lack of decimal places tells that it is an integer.
  if (type === "NUMERIC") return (text) => (/^-?\d+$/.test(text) ? encodeInteger(text) : text);
  if (type === "INTERVAL") return (text) => text.replace(" mon", " month");
  const kind = kindOf(type);
  if (kind === "integer") return encodeInteger;
  if (kind === "float") return (text) => encodeFloat(type === "REAL" ? Math.fround(Number(text)) : Number(text));
  if (kind === "boolean") return (text) => text === "t";
  if (kind === "date" || kind === "timestamp") return (text) => timeOf(text, kind === "date");
  return (text) => text;
}

/** An item of an array is sent in two bytes, so a result that was small enough to receive can be too large to read. */
export function measureLists(types: readonly string[], rows: readonly (readonly (string | null)[])[]): void {
  const size = new ResultSize();
  for (const [index, type] of types.entries()) {
    if (!type.endsWith("[]")) continue;
    for (const text of rows.map((row) => row[index] ?? "")) {
      for (let at = text.indexOf(","); at >= 0; at = text.indexOf(",", at + 1)) size.add(VALUE_BYTES);
    }
  }
}

function timeOf(text: string, isDate: boolean): Value {
  const [, year, month, day, hour = 0, minute = 0, second = 0, fraction = "", era] = TIME.exec(text) ?? [];
  const midnight = new Date(0).setUTCFullYear(era ? 1 - Number(year) : Number(year), Number(month) - 1, Number(day));
  if (Number.isNaN(midnight)) return encodeTime(text.startsWith("-") ? -1n : 1n, { isDate, isFinite: false });
  const seconds = midnight / 1000 + Number(hour) * 3600 + Number(minute) * 60 + Number(second);
  return encodeTime(BigInt(seconds) * SECOND + BigInt(fraction.padEnd(6, "0")), { isDate, isFinite: true });
}
