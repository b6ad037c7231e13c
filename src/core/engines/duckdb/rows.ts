import { type DuckDBDataChunk, type DuckDBResult, type DuckDBType, DuckDBTypeId } from "@duckdb/node-api";
import duckdb, { type Vector } from "@duckdb/node-bindings";
import type { ResultSet, Value } from "../engine.ts";
import { ResultSize, VALUE_BYTES } from "../result-size.ts";
import { encodeValue } from "./values.ts";

/** The first rows of a result. All are measured where DuckDB holds them, before any becomes a JavaScript value. */
export async function readRows(result: DuckDBResult, limit = Infinity, size = new ResultSize()): Promise<ResultSet> {
  const chunks: (readonly [DuckDBDataChunk, number])[] = [];
  try {
    const types = result.columnTypes();
    for (let left = limit; left > 0; ) {
      const chunk = await result.fetchChunk();
      const held = chunk?.rowCount ?? 0;
      if (!chunk || held === 0) break;
      const count = Math.min(held, left);
      chunks.push([chunk, count]);
      size.add(count * types.length * VALUE_BYTES);
      for (const [index, type] of types.entries()) {
        scaleOf(() => duckdb.data_chunk_get_vector(chunk.chunk, index), type, held, size)?.(0, count);
      }
      left -= count;
    }
    const rows: Value[][] = [];
    for (const [chunk, count] of chunks) {
      for (let row = 0; row < count; row++) rows.push(chunk.convertRowValues(row, encodeValue));
    }
    return { columns: result.columnNames().map((name, index) => ({ name, type: String(types[index]) })), rows };
  } catch (error) {
    // The garbage collector does not know how much they hold, and would be in no hurry.
    for (const [chunk] of chunks) chunk.reset();
    throw error;
  } finally {
    result.closeSync();
  }
}

/** Counts what some values of a vector hold within them: their text, or their items. */
type Scale = (first: number, count: number) => void;

/** @returns `undefined` for a type whose values hold nothing more. */
function scaleOf(vector: () => Vector, type: DuckDBType, held: number, size: ResultSize): Scale | undefined {
  const fields = (parent: () => Vector, types: readonly DuckDBType[], count: number, skipped = 0): Scale =>
    itemsOf(
      types.length,
      types.map((field, at) =>
        scaleOf(() => duckdb.struct_vector_get_child(parent(), at + skipped), field, count, size),
      ),
      size,
    );
  const child = (): Vector => duckdb.list_vector_get_child(vector());
  const lists = (items: Scale): Scale => eachEntry(vector(), held, items);
  switch (type.typeId) {
    case DuckDBTypeId.VARCHAR:
    case DuckDBTypeId.BLOB:
    case DuckDBTypeId.BIT:
    case DuckDBTypeId.BIGNUM:
      return eachEntry(vector(), held, (length) => size.add(length));
    case DuckDBTypeId.LIST:
      return lists(itemsOf(1, [scaleOf(child, type.valueType, duckdb.list_vector_get_size(vector()), size)], size));
    case DuckDBTypeId.MAP:
      return lists(fields(child, [type.keyType, type.valueType], duckdb.list_vector_get_size(vector())));
    case DuckDBTypeId.ARRAY: {
      const item = scaleOf(() => duckdb.array_vector_get_child(vector()), type.valueType, held * type.length, size);
      const items = itemsOf(1, [item], size);
      return (first, count) => items(first * type.length, count * type.length);
    }
    case DuckDBTypeId.STRUCT:
      return fields(vector, type.entryTypes, held);
    case DuckDBTypeId.UNION:
      return fields(vector, type.memberTypes, held, 1);
    default:
      return undefined;
  }
}

function itemsOf(width: number, scales: readonly (Scale | undefined)[], size: ResultSize): Scale {
  return (first, count) => {
    size.add(count * width * VALUE_BYTES);
    for (const scale of scales) scale?.(first, count);
  };
}

const ENTRY_BYTES = 16;

/** Each value that is not NULL has an entry of two halves. A text's opens with its length; a list's are offset and length. */
function eachEntry(vector: Vector, held: number, take: (firstHalf: number, secondHalf: number) => void): Scale {
  if (held === 0) return () => undefined;
  const { buffer, byteOffset, byteLength } = duckdb.vector_get_data(vector, held * ENTRY_BYTES);
  const entries = new DataView(buffer, byteOffset, byteLength);
  const valid: Uint8Array | null = duckdb.vector_get_validity(vector, Math.ceil(held / 64) * 8);
  return (first, count) => {
    for (let at = first; at < first + count; at++) {
      if (valid && !((valid[at >> 3] ?? 0) & (1 << (at & 7)))) continue;
      take(entries.getUint32(at * ENTRY_BYTES, true), entries.getUint32(at * ENTRY_BYTES + 8, true));
    }
  };
}
