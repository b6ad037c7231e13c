import { type Instant, SECOND } from "../../../../kernel/time.ts";
import { type Zone, zoneOf } from "../../../../kernel/zones.ts";
import { encodeFloat, encodeInteger, encodeTime } from "../../encoding.ts";
import type { Value } from "../../engine.ts";
import type { Json, Signature } from "./protocol.ts";

type Encoder = (value: Json) => Value;

const TIME = /^([+-]?\d+)-(\d\d)-(\d\d)(?: (\d\d):(\d\d):(\d\d)(?:\.(\d+))?(?: (.+))?)?$/;

/** Gives what Trino sends for a type in the one encoding of results. */
export function encoderOf(type: Signature): Encoder {
  const encode = presentEncoderOf(type);
  return (value) => (value === null ? null : encode(value));
}

function presentEncoderOf({ rawType, arguments: parts }: Signature): Encoder {
  const inner = parts.flatMap((part) => {
    if (part.kind === "LONG") return [];
    return part.kind === "TYPE"
      ? { name: undefined, encode: encoderOf(part.value) }
      : { name: part.value.fieldName?.name, encode: encoderOf(part.value.typeSignature) };
  });
  const [first = asSent, second = asSent] = inner.map(({ encode }) => encode);
  switch (rawType) {
    // The keys of a map are sent as text, whatever their type.
    case "tinyint":
    case "smallint":
    case "integer":
    case "bigint":
      return (value) => (typeof value === "string" ? encodeInteger(value) : (value as number));
    case "boolean":
      return (value) => value === true || value === "true";
    case "double":
      return (value) => encodeFloat(Number(value));
    case "real":
      return (value) => encodeFloat(Math.fround(Number(value)));
    case "varbinary":
      return (value) => `\\x${Buffer.from(value as string, "base64").toString("hex")}`;
    case "time":
      return (value) => (value as string).replace(/\.0*$|(?<=\.\d*[1-9])0+$/, "");
    case "date":
    case "timestamp":
    case "timestamp with time zone":
      return timeEncoder(rawType === "date");
    case "array":
      return (value) => (value as Json[]).map(first);
    case "map":
      return (map) =>
        Object.entries(map as Record<string, Json>).map(([key, value]) => ({ key: first(key), value: second(value) }));
    case "row":
      return (row) => {
        const fields = inner.map(({ name, encode }, index) => [name, encode((row as Json[])[index] ?? null)] as const);
        const named = fields.every(([name]) => name !== undefined);
        return named ? (Object.fromEntries(fields) as Value) : fields.map(([, value]) => value);
      };
    default:
      return asSent;
  }
}

function asSent(value: Json): Value {
  return value as Value;
}

function timeEncoder(isDate: boolean): Encoder {
  const zones = new Map<string, Zone>();
  const inZone = (wall: Instant, name: string): Instant => {
    const [, sign, hours, minutes] = /^([+-])(\d\d):(\d\d)$/.exec(name) ?? [];
    if (sign) return wall - BigInt(Number(`${sign}1`) * (Number(hours) * 60 + Number(minutes)) * 60) * SECOND;
    const zone = zones.get(name) ?? zoneOf(name);
    zones.set(name, zone);
    return zone.instantOf(wall);
  };
  return (value) => {
    const text = value as string;
    // Nearly all, and ten times as fast.
    if (isDate && text.length === 10) return text;
    if (text.length === 26 && text[19] === "." && text[4] === "-" && !text.includes(" ", 11))
      return `${text.slice(0, 10)}T${text.slice(11).replace(/\.0{6}$|000$/, "")}Z`;
    const [, year, month, day, hour = 0, minute = 0, second = 0, fraction = "", zone] = TIME.exec(text) ?? [];
    const midnight = new Date(0).setUTCFullYear(Number(year), Number(month) - 1, Number(day));
    if (Number.isNaN(midnight)) return encodeTime(text.startsWith("-") ? -1n : 1n, { isDate, isFinite: false });
    const seconds = midnight / 1000 + Number(hour) * 3600 + Number(minute) * 60 + Number(second);
    const wall = BigInt(seconds) * SECOND + BigInt(fraction.padEnd(6, "0").slice(0, 6));
    return encodeTime(zone === undefined ? wall : inZone(wall, zone), { isDate, isFinite: true });
  };
}
