import { z } from "zod";
import { byName } from "../../kernel/record.ts";
import type { Sql } from "../sql/fragment.ts";
import type { BulkReading } from "./bulk.ts";

/** The files that a folder stands for. */
export const DATA_FILES = "*.{csv,tsv,parquet,jsonl,ndjson,xlsx,csv.gz,tsv.gz,jsonl.gz,ndjson.gz}";

/** What a user can say about files that are ambiguous. Loads and spines both take these fields. */
export const fileOptionsInput = {
  format: z
    .enum(["csv", "parquet", "jsonl", "xlsx"])
    .optional()
    .describe("The format, when the extension does not tell"),
  encoding: z.string().max(40).optional().describe("The encoding when it is not UTF-8, such as windows-1252"),
  sheet: z.string().min(1).max(200).optional().describe("The workbook's sheet, when several hold data"),
  delimiter: z
    .string()
    .regex(/^(tab|\\t|[^"\r\n\0])$/u, 'must be one character, or "tab"')
    .optional()
    .describe('The character between CSV cells, or "tab"'),
  headerLine: z.number().int().min(1).optional().describe("The line that holds the column names, from 1"),
  footerRows: z.number().int().min(0).max(100).optional().describe("Rows to leave out at the end of each file"),
  decimal: z.enum(["point", "comma"]).optional().describe("The decimal mark in numbers"),
  dateFormat: z
    .enum(["day-first", "month-first", "year-first", "unix-seconds", "unix-milliseconds", "excel"])
    .optional()
    .describe("How to read dates like 03/04/2024, or times that are numbers"),
  types: byName(z.string(), z.string()).optional().describe('SQL types by column, such as { "zip": "VARCHAR" }'),
};
export type FileOptions = z.output<z.ZodObject<typeof fileOptionsInput>>;
export type FileFormat = NonNullable<FileOptions["format"]>;

/** The options that say what values mean, as against how one file is laid out. */
export type ValueOptions = Pick<FileOptions, "types" | "decimal" | "dateFormat">;

export interface FileReading {
  /** Absolute paths of files that exist. */
  readonly paths: readonly string[];
  readonly options: FileOptions;
  /**
   * For the files of a folder source, which the session was not opened with and cannot touch afterwards either: it is
   * handed a copy of their rows, which lasts as long as it does.
   */
  readonly apart?: boolean;
  /**
   * Types by column name, whatever its case. A CSV or JSON column listed here is read as that type, never a guessed
   * one. Parquet keeps its own types. `options.types` wins.
   */
  readonly declared?: Readonly<Record<string, string>>;
  /** Stands in for what `options` leaves unsaid. Its types may name columns that the files lack. */
  readonly remembered?: ValueOptions | undefined;
  /** Adds a last column of this name: the position in `paths` of each row's file, from 0. */
  readonly fileColumn?: string | undefined;
  /**
   * Gives bad rows too, in no order, and tells them from the others by the columns of `VERDICT`. This says which rows
   * come with their raw text. It costs several times a plain reading.
   */
  readonly judge?: "bad" | "all" | undefined;
  /** For an engine without booleans: a TINYINT column may also say true and false. */
  readonly numericFlags?: boolean;
  /** Lets a declared integer column come back as a floating-point one, when its values need that. */
  readonly widen?: boolean;
  /** A column that must exist and hold dates or times. With `required`, a row without one fails with `NULL_TIME`. */
  readonly time?: { readonly column: string; readonly required: boolean } | undefined;
  readonly bulk?: BulkReading | undefined;
}

export interface FileWriting {
  readonly path: string;
  readonly format: "csv" | "parquet";
}

export interface FileWritten {
  readonly rows: number;
  /** How many of a column's values are NULL, where that is cheap to tell. */
  readonly nullsIn?: (column: string) => number | undefined | Promise<number>;
  /** Reads the file back, each row after its position, where that is exact and costs less than computing them again. */
  readonly numbered?: Sql | undefined;
  /** The sum of `RowSource.tally`, if it was taken. */
  readonly tally?: bigint | undefined;
}
