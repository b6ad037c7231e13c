import { AlmanacError } from "../../../../../kernel/errors.ts";
import type { FileOptions } from "../../../../files/formats.ts";
import { wrongEncoding } from "../copies/text.ts";
import { readHead, readTail } from "../file-ends.ts";
import { unguardName } from "../formula-guard.ts";
import { checkColumnCount, MAX_LINE_BYTES, type RawColumn, shown } from "../raw-table.ts";
import { type Footer, findFooter } from "./footer.ts";
import { findHeader } from "./header.ts";
import { type CsvRecord, isBlank, parseRecords, usualWidth } from "./records.ts";

/** Where the table is in a CSV file, as far as its head and tail tell. */
export interface CsvLayout {
  readonly delimiter: string;
  /** `undefined` where the file mixes them. */
  readonly lineEnd: string | undefined;
  readonly recordsAboveHeader: number;
  readonly columns: readonly RawColumn[];
  /** Whether a space follows each delimiter, and so is no part of the values. */
  readonly padded: boolean;
  readonly footer: Footer;
}

const DELIMITERS = [",", ";", "\t", "|"];
const HEAD_RECORDS = 60;
const SHORT_HEAD_BYTES = 16_384;
const LONG_HEAD_BYTES = 2 * MAX_LINE_BYTES;
const TAIL_BYTES = 2048;

export function lineTooLong(place: string): AlmanacError {
  return new AlmanacError(
    "LIMIT_EXCEEDED",
    `${place} has a row of more than ${MAX_LINE_BYTES / 1e6} MB, which is the limit. Check for a quote that is never closed, or use Parquet.`,
  );
}

export function strayQuoteError(file: string, line: number, text: string): AlmanacError {
  return new AlmanacError(
    "INVALID_FILE",
    `${file}, line ${line}: ${shown(text)} has a quote that is not closed, or text after a closing quote. Mend the line: a quote inside a quoted cell is written twice.`,
    { file, line },
  );
}

export function csvLayout(path: string, options: FileOptions): CsvLayout {
  const { text, whole } = headText(path, options);
  const announced = /^"?sep=(.)"?[\r\n]/i.exec(text)?.[1];
  const delimiter = options.delimiter?.replace(/^(tab|\\t)$/, "\t") ?? announced ?? findDelimiter(text, options);
  const head = parseRecords(text, delimiter, HEAD_RECORDS + (options.headerLine ?? 0));
  if (!whole && head.at(-1)?.lineEnd === "") head.pop();
  if (!whole && head.length === 0) throw lineTooLong(path);

  const header = headerOf(path, head.slice(announced ? 1 : 0), options.headerLine);
  checkSkippable(path, head.slice(0, head.indexOf(header) + 1));
  const body = head.slice(head.indexOf(header) + 1);
  const named = header.cells.findLastIndex((name) => name !== "") + 1;
  const rowWidth = usualWidth(body.filter((record) => !isBlank(record))).width;
  const names = header.cells.slice(0, Math.max(named, rowWidth));
  checkColumnCount(path, names.length);

  const tail = tailRecords(path, whole ? text : undefined, header, delimiter, options);
  const lineEnds = new Set([...head, ...tail].map(({ lineEnd }) => lineEnd).filter((end) => end !== ""));
  return {
    delimiter,
    lineEnd: lineEnds.size > 1 ? undefined : header.lineEnd || ([...lineEnds][0] ?? "\n"),
    recordsAboveHeader: head.indexOf(header),
    columns: names.map((name, index) =>
      name === ""
        ? { name: `column${index + 1}`, holds: "cells", unnamed: true }
        : { name: unguardName(name), holds: "cells" },
    ),
    padded: named > 1 && header.text.split(`${delimiter} `).length >= named,
    footer: findFooter(path, tail, names.length, options.footerRows),
  };
}

/** Enough of the file for its first rows, which is more only where they are long or far down. */
function headText(path: string, options: FileOptions): { text: string; whole: boolean } {
  const wanted = HEAD_RECORDS + (options.headerLine ?? 0);
  for (let length = SHORT_HEAD_BYTES; ; length *= 16) {
    const { bytes, whole } = readHead(path, Math.min(length, LONG_HEAD_BYTES));
    let text: string;
    try {
      text = new TextDecoder("utf-8", { fatal: true }).decode(bytes, { stream: !whole });
    } catch {
      throw wrongEncoding(path);
    }
    if (/^[^\r\n]*\0/.test(text)) throw wrongEncoding(path);
    // After a byte order mark DuckDB misses the opening quote, and would skip the wrong lines.
    const firstCell = /^ *"[^"]*(?:""[^"]*)*"/.exec(text)?.[0] ?? "";
    if (bytes[0] !== text.charCodeAt(0) && /[\r\n]|[,;\t|] *"/.test(firstCell)) {
      throw new AlmanacError(
        "INVALID_FILE",
        `${path}, line 1: the first cell, ${shown(firstCell)}, cannot be read after a byte order mark. Make it plain words on one line.`,
      );
    }
    if (whole || length >= LONG_HEAD_BYTES || text.split(/\r\n?|\n/, wanted).length === wanted) return { text, whole };
  }
}

/** The one that splits most rows alike. Where none splits the first row or most rows, there is one column. */
function findDelimiter(text: string, { headerLine = 1 }: FileOptions): string {
  const scored = DELIMITERS.filter((delimiter) => text.includes(delimiter)).flatMap((delimiter) => {
    const rows = parseRecords(text, delimiter, HEAD_RECORDS + headerLine).filter(
      (record) => record.line >= headerLine && !isBlank(record),
    );
    const split = rows.filter(({ cells }) => cells.length > 1);
    const splitsFirst = split.length > 0 && split[0] === rows[0];
    if (!splitsFirst && split.length * 2 <= rows.length) return [];
    const usual = usualWidth(split);
    return [{ delimiter, ...usual, fitsFirst: Number(rows[0]?.cells.length === usual.width) }];
  });
  const [best] = scored.toSorted((a, b) => b.rows - a.rows || b.fitsFirst - a.fitsFirst || b.width - a.width);
  return best?.delimiter ?? ",";
}

function headerOf(path: string, records: readonly CsvRecord[], headerLine: number | undefined): CsvRecord {
  if (records.every(isBlank)) {
    throw new AlmanacError("INVALID_FILE", `${path} is empty: it has no row of column names. Export it again.`);
  }
  if (headerLine === undefined) return findHeader(path, records);
  const header = records.find(({ line }) => line === headerLine);
  if (header && !isBlank(header)) return header;
  throw new AlmanacError(
    "INVALID_FILE",
    `${path} has no column names on line ${headerLine}. Correct the option "headerLine", which counts from 1.`,
  );
}

/** While it skips titles and the header, DuckDB runs past a stray quote and takes rows along without a word. */
function checkSkippable(path: string, records: readonly CsvRecord[]): void {
  const broken = records.find(({ strayQuote }) => strayQuote);
  if (broken) throw strayQuoteError(path, broken.line, broken.text);
}

/** The last rows, as far as they can be told apart without reading from the start. */
function tailRecords(
  path: string,
  wholeText: string | undefined,
  header: CsvRecord,
  delimiter: string,
  { footerRows = 0 }: FileOptions,
): CsvRecord[] {
  if (wholeText !== undefined) {
    return parseRecords(wholeText, delimiter, Infinity).filter(({ line }) => line > header.line);
  }
  const bytes = readTail(path, TAIL_BYTES * (1 + footerRows) + 32 * header.cells.length);
  const text = new TextDecoder().decode(bytes);
  // A line starts a row, and is not inside a quoted cell, if the quotes from there to the end pair up.
  let quotes = text.split('"').length - 1;
  for (const { 0: mark, index } of text.matchAll(/"|\r\n?|\n/g)) {
    if (mark === '"') quotes -= 1;
    else if (quotes % 2 === 0) return parseRecords(text.slice(index + mark.length), delimiter, Infinity);
  }
  return [];
}
