import { cast, countWhere, id, type Sql, sql } from "../../../sql/fragment.ts";
import { cell } from "../../duckdb/files/raw-table.ts";
import { beyondStandard, type Misfit, refuseMisfits } from "../../duckdb/files/server-limits.ts";
import type { Column, RowSource, Session, Value } from "../../engine.ts";
import type { Bound } from "../driver/teradatasql.ts";
import { TYPES, textType } from "../types.ts";
import { fixedTypeOf } from "./type-map.ts";

const ROWS = "almanac_outgoing";
const LONGEST_VARBYTE = 64_000;
/** Characters that only a session with Unicode pass-through takes. Those past U+FFFF are two UTF-16 units. */
const [TWO_UNITS, PASSED_THROUGH] = [String.raw`[\x{10000}-\x{10FFFF}]`, String.raw`[\x{FFFD}-\x{10FFFF}]`];
const BATCH_BYTES = 32_000_000;
const BYTES_A_CELL = 24;
/** Rows are turned into JavaScript on the event loop, so few at a time. */
const SLICE_CELLS = 50_000;

/** Rows that wait in the local DuckDB, measured and known to fit. */
export interface Outgoing {
  /** In Teradata's types. */
  readonly columns: readonly Column[];
  readonly count: number;
  readonly needsPassThrough: boolean;
  /** In order, each row after its position from 1. Batches of long rows are smaller than asked. */
  batches(size: number): AsyncIterable<Bound[][]>;
}

export async function prepareRows(local: Session, { columns: given, select }: RowSource): Promise<Outgoing> {
  const cells = given.map((_, index) => cell(index));
  const kept = given.map(({ type }, index) => sql`${asKept(cell(index), type)} as ${cell(index)}`);
  const count = await local.stage(
    ROWS,
    sql`select row_number() over () as n, ${kept} from (${select}) as r (${cells})`,
  );
  await refuseMisfits(local, id(ROWS), given, "Teradata", misfitOf);

  const measures = given.map(({ type }, index) => measure(cell(index), type));
  const [measured = []] = (await local.query(sql`select ${measures} from ${id(ROWS)}`)).rows;
  const sizes = measured as [longest: number | null, meanBytes: number | null, passedThrough: number | null][];
  const columns = given.map(({ name, type }, index) => ({ name, type: serverTypeOf(type, sizes[index]?.[0] ?? 0) }));
  const rowBytes = sizes.reduce((sum, [, meanBytes]) => sum + BYTES_A_CELL + (meanBytes ?? 0), 0);

  const sent = given.map(({ type }, index) => asSent(cell(index), type));
  const binary = given.flatMap(({ type }, index) => (type === "BLOB" ? [index + 1] : []));
  const slice = Math.ceil(SLICE_CELLS / given.length);
  const read = async (after: number, last: number): Promise<Bound[][]> => {
    const range = sql`n > ${after} and n <= ${last}`;
    const { rows } = await local.query(
      sql`select cast(n as varchar), ${sent} from ${id(ROWS)} where ${range} order by n`,
    );
    return rows.map((row) => withBytes(row, binary));
  };
  async function* batches(size: number): AsyncGenerator<Bound[][]> {
    const step = Math.min(size, Math.ceil(BATCH_BYTES / rowBytes));
    for (let start = 0; start < count; start += step) {
      const [end, slices] = [Math.min(start + step, count), [] as Bound[][][]];
      for (let at = start; at < end; at += slice) slices.push(await read(at, Math.min(at + slice, end)));
      yield slices.flat();
    }
  }
  return { columns, count, needsPassThrough: sizes.some(([, , passedThrough]) => passedThrough), batches };
}

function serverTypeOf(local: string, longest: number): string {
  if (local === "BLOB") return longest > LONGEST_VARBYTE ? "BLOB" : `VARBYTE(${Math.max(longest, 1)})`;
  return fixedTypeOf(local) ?? textType(longest);
}

/** What Teradata has no type for becomes text: JSON, if it nests. */
function asKept(value: Sql, type: string): Sql {
  // Casting would round nanoseconds up, into an instant at which the row did not yet exist.
  if (fixedTypeOf(type) === TYPES.timestamp) return cast(sql`date_trunc('microsecond', ${value})`, "TIMESTAMP");
  if (type === "BLOB" || fixedTypeOf(type)) return value;
  return cast(/\]$|^(STRUCT|MAP|UNION|TUPLE|VARIANT)\b/.test(type) ? sql`to_json(${value})` : value, "VARCHAR");
}

function measure(value: Sql, type: string): Sql {
  if (fixedTypeOf(type)) return sql`[0, 0, 0]`;
  if (type === "BLOB") return sql`[max(octet_length(${value})), avg(octet_length(${value})), 0]`;
  // A VARCHAR travels as at most so many bytes of UTF-8, so a longer text needs a CLOB, however few its characters.
  const byBytes = sql`strlen(${value}) = length(${value}) or strlen(${value}) > ${LONGEST_VARBYTE}`;
  const units = sql`case when ${byBytes} then strlen(${value}) else length(regexp_replace(${value}, ${TWO_UNITS}, '..', 'g')) end`;
  return sql`[max(${units}), avg(strlen(${value})), ${countWhere(sql`regexp_matches(${value}, ${PASSED_THROUGH})`)}]`;
}

/** Exact values go as text. Floats go as numbers, since Teradata reads only 15 digits of one. */
function asSent(value: Sql, type: string): Sql {
  const server = fixedTypeOf(type);
  if (server === "FLOAT") return cast(value, "DOUBLE");
  if (server === TYPES.timestamp) return sql`strftime(${value}, '%Y-%m-%d %H:%M:%S.%f+00:00')`;
  if (type === "BLOB") return sql`hex(${value})`;
  return cast(type === "BOOLEAN" ? cast(value, "TINYINT") : value, "VARCHAR");
}

function withBytes(row: Value[], binary: readonly number[]): Bound[] {
  const bound = row as Bound[];
  for (const index of binary) {
    const hex = bound[index];
    if (typeof hex === "string") bound[index] = Uint8Array.from(Buffer.from(hex, "hex"));
  }
  return bound;
}

function misfitOf(value: Sql, type: string): Misfit | undefined {
  if (fixedTypeOf(type) === "FLOAT") return { when: sql`not isfinite(${value})`, why: "has no NaN or infinity" };
  return beyondStandard(value, type);
}
