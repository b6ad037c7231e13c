import { AlmanacError, required } from "../../../../kernel/errors.ts";
import type { FileOptions, FileReading } from "../../../files/formats.ts";
import type { RowSource, Session } from "../../engine.ts";
import { csvTable } from "./csv/table.ts";
import { jsonTable } from "./json.ts";
import { parquetTable } from "./parquet.ts";
import { typedRows } from "./typing/typed-rows.ts";

type Format = NonNullable<FileOptions["format"]>;

const EXTENSIONS: readonly (readonly [RegExp, Format])[] = [
  [/\.(csv|tsv|txt)(\.gz)?$/i, "csv"],
  [/\.(jsonl|ndjson|json)(\.gz)?$/i, "jsonl"],
  [/\.(parquet|pq)$/i, "parquet"],
];
const TABLES = { csv: csvTable, jsonl: jsonTable, parquet: parquetTable };

/** Checks every row, then gives a query that reads them in order. The files must not change in between. */
export async function readFiles(session: Session, reading: FileReading): Promise<RowSource> {
  const { paths, remembered } = reading;
  const format = sharedFormat(paths, reading.options);
  // Other formats have numbers of their own, which a decimal mark meant for earlier CSV files would misread.
  const { dateFormat = remembered?.dateFormat, decimal = format === "csv" ? remembered?.decimal : undefined } =
    reading.options;
  const options = { ...reading.options, dateFormat, decimal };
  const table = await TABLES[format](session, paths, options);
  try {
    return await typedRows(session, table, { ...reading, options });
  } catch (error) {
    throw table.explain?.(error) ?? error;
  }
}

function sharedFormat(paths: readonly string[], options: FileOptions): Format {
  const first = required(paths[0], "a file to read");
  const format = formatOf(first, options);
  const other = paths.find((path) => formatOf(path, options) !== format);
  if (other === undefined) return format;
  throw new AlmanacError(
    "INVALID_FILE",
    `${first} is ${format} and ${other} is ${formatOf(other, options)}. Read files of one format at a time.`,
  );
}

function formatOf(path: string, options: FileOptions): Format {
  if (/\.(xls[xmb]?|ods)$/i.test(path)) {
    throw new AlmanacError("INVALID_FILE", `${path} is a workbook, which cannot be read. Save its sheet as CSV.`);
  }
  const format = options.format ?? EXTENSIONS.find(([pattern]) => pattern.test(path))?.[1];
  if (format) return format;
  throw new AlmanacError(
    "INVALID_FILE",
    `The extension of ${path} does not tell its format. Set the option "format" to "csv", "jsonl" or "parquet".`,
  );
}
