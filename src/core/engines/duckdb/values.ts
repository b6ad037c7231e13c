import {
  DuckDBDateValue,
  DuckDBTimestampMillisecondsValue,
  DuckDBTimestampNanosecondsValue,
  DuckDBTimestampSecondsValue,
  DuckDBTimestampTZValue,
  DuckDBTimestampValue,
  type DuckDBType,
  DuckDBTypeId,
  type DuckDBValue,
  JsonDuckDBValueConverter,
} from "@duckdb/node-api";
import { DAY, formatDay, formatInstant, type Instant, SECOND } from "../../../kernel/time.ts";
import type { Value } from "../engine.ts";

/** What `Date`, and so `formatInstant`, can hold. */
const PRINTABLE = 8_640_000_000_000n * SECOND;

/** Gives a DuckDB value in the one encoding of results. */
export function encodeValue(value: DuckDBValue, type: DuckDBType): Value {
  if (value === null || typeof value === "string" || typeof value === "boolean") return value;
  if (typeof value === "number") return Number.isFinite(value) ? value : String(value);
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (type.typeId === DuckDBTypeId.INTERVAL) return value.toString();
  const at = instantOf(value);
  if (at === undefined) return JsonDuckDBValueConverter(value, type, encodeValue);
  if (("isFinite" in value && !value.isFinite) || at > PRINTABLE || at < -PRINTABLE) {
    return at > 0n ? "infinity" : "-infinity";
  }
  return value instanceof DuckDBDateValue ? formatDay(at) : formatInstant(at);
}

function instantOf(value: DuckDBValue): Instant | undefined {
  if (value instanceof DuckDBTimestampValue || value instanceof DuckDBTimestampTZValue) return value.micros;
  if (value instanceof DuckDBDateValue) return BigInt(value.days) * DAY;
  if (value instanceof DuckDBTimestampSecondsValue) return value.seconds * SECOND;
  if (value instanceof DuckDBTimestampMillisecondsValue) return value.millis * 1000n;
  return value instanceof DuckDBTimestampNanosecondsValue ? value.nanos / 1000n : undefined;
}
