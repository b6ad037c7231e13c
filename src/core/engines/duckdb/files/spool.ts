import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { doubleQuoted } from "../../../../kernel/text.ts";
import type { FileWriting, FileWritten } from "../../../files/formats.ts";
import { cast, type Sql, sql } from "../../../sql/fragment.ts";
import { selectRow } from "../../../sql/rows.ts";
import type { TypeKind } from "../../dialect.ts";
import type { Column, ResultSet, Session, Value } from "../../engine.ts";
import { cell } from "./raw-table.ts";

const LONGEST_ROW_BYTES = 32_000_000;
const DECIMAL_DIGITS = 38;

export interface ServerTypes {
  readonly kindOf: (type: string) => TypeKind;
  readonly localTypeOf: (type: string) => string | undefined;
}

/**
 * A server's rows as CSV with a header. Each starts with an integer, which keeps a row of one NULL from being a blank
 * line. NULL is an empty cell without quotes, bytes are `\x` and hexadecimal digits, and arrays are JSON.
 */
export interface Spooled {
  readonly spool: string;
  readonly columns: readonly Column[];
  readonly server: ServerTypes;
  /** Whether that integer is the row's `RowSource.tally`. */
  readonly tallied?: boolean;
}

/** Each batch goes to disk before the next is fetched. Gives the columns, with the types that the batches had. */
export async function spoolBatches(
  spool: string,
  expected: readonly Column[],
  batches: AsyncIterable<ResultSet>,
): Promise<readonly Column[]> {
  let columns = expected;
  async function* lines(): AsyncGenerator<string> {
    yield lineOf(columns.map((_, index) => index));
    for await (const batch of batches) {
      columns = expected.map(({ name, type }, index) => ({ name, type: batch.columns[index]?.type ?? type }));
      yield batch.rows.map(lineOf).join("");
    }
  }
  await pipeline(lines, createWriteStream(spool));
  return columns;
}

function lineOf(row: readonly Value[]): string {
  return `0,${row.map(cellOf).join(",")}\n`;
}

function cellOf(value: Value): string {
  if (value === null) return "";
  if (typeof value === "number" || typeof value === "boolean") return Object.is(value, -0) ? "-0.0" : String(value);
  return doubleQuoted(typeof value === "string" ? value : JSON.stringify(value));
}

export async function writeSpooled(
  local: Session,
  { spool, columns, server, tallied }: Spooled,
  writing: FileWriting,
): Promise<FileWritten> {
  const cells = columns.map((_, index) => cell(index));
  // Only text can hold a line break, which a parallel scan may take for the end of a row.
  const parallel = columns.every(({ type }) => !["text", "other"].includes(server.kindOf(type)));
  const rows = sql`read_csv(${spool}, columns = {lead: 'VARCHAR', ${cells.map((name) => sql`${name}: 'VARCHAR'`)}},
      auto_detect = false, header = true, delim = ',', quote = '"', escape = '"', new_line = '\\n',
      allow_quoted_nulls = false, parallel = ${parallel},
      max_line_size = ${LONGEST_ROW_BYTES}, buffer_size = ${LONGEST_ROW_BYTES})`;
  const types = await localTypesOf(local, rows, columns, server);
  const values = types.map((type, index) => typed(cell(index), type));
  const written = columns.map(({ name }, index) => ({ name, type: types[index] ?? "VARCHAR" }));
  const file = await local.writeFile({ columns: written, select: sql`select ${values} from ${rows}` }, writing);
  const sum = sql`select cast(coalesce(sum(cast(lead as bigint)), 0) as varchar) as total from ${rows}`;
  const tally = tallied ? BigInt((await selectRow<{ total: string }>(local, sum)).total) : undefined;
  return { ...file, numbered: undefined, tally };
}

function typed(text: Sql, type: string): Sql {
  if (type === "BLOB") return sql`unhex(substr(${text}, 3))`;
  if (!type.endsWith("[]")) return cast(text, type);
  const items = sql`from_json(${text}, '["VARCHAR"]')`;
  return sql`list_transform(${items}, lambda item: ${typed(sql`item`, type.slice(0, -2))})`;
}

/** A file needs a fixed number of digits, which a bare NUMERIC or NUMBER does not state, so its values are measured. */
async function localTypesOf(
  local: Session,
  rows: Sql,
  columns: readonly Column[],
  { kindOf, localTypeOf }: ServerTypes,
): Promise<string[]> {
  const elements = columns.map(({ type }) => type.replace(/\[\]$/, ""));
  const unsized = elements.flatMap((type, index) => (kindOf(type) === "decimal" && !localTypeOf(type) ? [index] : []));
  const longest = (index: number, digits: string): Sql =>
    sql`max(list_max(list_transform(regexp_extract_all(${cell(index)}, ${digits}, 1), lambda part: length(part))))`;
  const measures = unsized.map(
    (index) => sql`[${longest(index, String.raw`(\d+)[.]?\d*`)}, ${longest(index, String.raw`[.](\d+)`)},
      max(case when regexp_matches(${cell(index)}, 'NaN|Infinity') then 1 end)]`,
  );
  const [measured = []] = unsized.length === 0 ? [] : (await local.query(sql`select ${measures} from ${rows}`)).rows;
  return elements.map((element, index) => {
    const digits = measured[unsized.indexOf(index)] as (number | null)[] | undefined;
    const type = digits ? typeForDigits(digits) : (localTypeOf(element) ?? "VARCHAR");
    return columns[index]?.type === element ? type : `${type}[]`;
  });
}

function typeForDigits([whole, scale, notFinite]: readonly (number | null)[]): string {
  if (notFinite || (whole ?? 0) + (scale ?? 0) > DECIMAL_DIGITS) return "DOUBLE";
  return scale ? `DECIMAL(${DECIMAL_DIGITS},${scale})` : "HUGEINT";
}
