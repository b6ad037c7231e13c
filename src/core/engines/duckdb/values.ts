import {
  type DuckDBDataChunk,
  DuckDBDateValue,
  DuckDBTimestampMillisecondsValue,
  DuckDBTimestampNanosecondsValue,
  DuckDBTimestampSecondsValue,
  DuckDBTimestampTZNanosecondsValue,
  DuckDBTimestampTZValue,
  DuckDBTimestampValue,
  type DuckDBType,
  DuckDBTypeId,
  type DuckDBValue,
  JsonDuckDBValueConverter,
} from "@duckdb/node-api";
import { DAY, floorTo, type Instant, SECOND } from "../../../kernel/time.ts";
import { encodeFloat, encodeInteger, encodeTime } from "../encoding.ts";
import type { Value } from "../engine.ts";
import { ColumnPacker, type PackedColumn } from "../packed.ts";

/** Gives a DuckDB value in the one encoding of results. */
export function encodeValue(value: DuckDBValue, type: DuckDBType): Value {
  if (value === null || typeof value === "string" || typeof value === "boolean") return value;
  if (typeof value === "number") return encodeFloat(value);
  if (typeof value === "bigint") return encodeInteger(value);
  if (type.typeId === DuckDBTypeId.INTERVAL) return value.toString();
  const at = instantOf(value);
  if (at === undefined) return JsonDuckDBValueConverter(value, type, encodeValue);
  return encodeTime(at, {
    isDate: value instanceof DuckDBDateValue,
    isFinite: !("isFinite" in value) || value.isFinite,
  });
}

export function encodeColumns(chunks: readonly DuckDBDataChunk[], types: readonly DuckDBType[]): PackedColumn[] {
  const rows = chunks.reduce((sum, { rowCount }) => sum + rowCount, 0);
  return types.map((type, index) => {
    const packer = new ColumnPacker(rows);
    for (const chunk of chunks) {
      const vector = chunk.getColumnVector(index);
      for (let row = 0, end = vector.itemCount; row < end; row++) packer.add(encodeValue(vector.getItem(row), type));
    }
    return packer.column;
  });
}

function instantOf(value: DuckDBValue): Instant | undefined {
  if (value instanceof DuckDBTimestampValue || value instanceof DuckDBTimestampTZValue) return value.micros;
  if (value instanceof DuckDBDateValue) return BigInt(value.days) * DAY;
  if (value instanceof DuckDBTimestampSecondsValue) return value.seconds * SECOND;
  if (value instanceof DuckDBTimestampMillisecondsValue) return value.millis * 1000n;
  const fine = value instanceof DuckDBTimestampNanosecondsValue || value instanceof DuckDBTimestampTZNanosecondsValue;
  return fine ? floorTo(value.nanos, 1000n) / 1000n : undefined;
}
