import { readFile, stat } from "node:fs/promises";
import { unzipSync, zipSync } from "fflate";
import readSheets from "read-excel-file/universal";
import { AlmanacError } from "../../../../../kernel/errors.ts";

/** A workbook is held in memory, at several times the size of its XML. */
const MAX_BYTES = 100_000_000;
/** The parser fills the gaps between cells, so one far-off cell can cost more than a full sheet. */
const MAX_CELLS = 20_000_000;
const MAX_ROWS = 1_048_576;
/** A text is stored once, however many cells hold it. */
const MAX_CHARACTERS = 500_000_000;

/** Stands for a formula that no spreadsheet has worked out yet. */
export const UNCOMPUTED = "almanac:formula-without-result";

const ROW = /<(?:\w+:)?row\s[^<>]*?\br\s*=\s*["']([^"'<>]*)/g;
const FILLED_CELL = /<(?:\w+:)?c\s[^<>]*?\br\s*=\s*["']([A-Z]+)(\d+)["'][^<>]*(?<!\/)>/g;
const ERROR_OR_ISO_DATE = /(<(?:\w+:)?c\s[^<>]*?\bt=)"[ed]"/g;
const BARE_FORMULA = /<c (r="\w+")(?![^<>]*t="str")[^<>]*><f\b[^<>]*(?:\/>|>[^<]*<\/f>)(?:<v ?\/>|<v><\/v>)?<\/c>/g;

export type Cell = string | boolean | Date | number | bigint | null;

export interface Sheet {
  readonly name: string;
  readonly rows: readonly (readonly Cell[])[];
}

export async function readWorkbook(path: string): Promise<Sheet[]> {
  if ((await stat(path)).size > MAX_BYTES) throw tooLarge(path, `is larger than ${MAX_BYTES / 1e6} MB`);
  const packed = await readFile(path);
  try {
    const sheets = await readSheets(zipSync(checkedParts(path, packed), { level: 0 }), {
      trim: false,
      parseNumber: (digits) => (/^-?\d{16,}$/.test(digits) ? BigInt(digits) : Number(digits)),
    });
    // The package's types say `typeof Date` where it gives a date, and omit that a chart's sheet has no data.
    const read = sheets.map(({ sheet, data }) => ({ name: sheet, rows: (data as Cell[][] | undefined) ?? [] }));
    if (read.some((sheet) => charactersIn(sheet) > MAX_CHARACTERS))
      throw tooLarge(path, `has a sheet of more than ${MAX_CHARACTERS / 1e6} million characters`);
    return read;
  } catch (error) {
    if (error instanceof AlmanacError) throw error;
    // The parser recurses once for each slice of a sheet, and takes thinner slices on a busy machine.
    if (error instanceof RangeError && error.message.includes("call stack"))
      throw tooLarge(path, "outgrew the parser's stack");
    const cause = error instanceof Error ? error.message.slice(0, 200) : "unknown fault";
    const message = `${path} cannot be read as an xlsx workbook (${cause}). Save it again as .xlsx without a password, or set the option "format" if it is something else.`;
    throw new AlmanacError("INVALID_FILE", message, { file: path }, error);
  }
}

/** The parser has no limits of its own, so it is given only parts that were unpacked within ours. */
function checkedParts(path: string, packed: Uint8Array): Record<string, Uint8Array> {
  let bytes = 0;
  // No part is unpacked past the size that it declares.
  const isWanted = (name: string): boolean => /^xl\/.*\.xml(\.rels)?$/.test(name) && !/^xl\/(pivot|calc)/.test(name);
  unzipSync(packed, {
    filter({ name, size, originalSize }) {
      if (isWanted(name)) bytes += Math.max(size, originalSize);
      return false;
    },
  });
  if (bytes > MAX_BYTES) throw tooLarge(path, `unpacks to more than ${MAX_BYTES / 1e6} MB`);
  const parts = unzipSync(packed, { filter: ({ name }) => isWanted(name) });
  let cells = 0;
  for (const [name, part] of Object.entries(parts)) {
    const xml = new TextDecoder().decode(part);
    cells += spannedCells(xml);
    if (cells > MAX_CELLS)
      throw tooLarge(path, `spans more than ${MAX_CELLS / 1e6} million cells, empty ones included`);
    const mended = withoutMisreads(xml);
    if (mended !== xml) parts[name] = Buffer.from(mended);
  }
  return parts;
}

function charactersIn({ rows }: Sheet): number {
  let characters = 0;
  for (const row of rows) for (const cell of row) if (typeof cell === "string") characters += cell.length;
  return characters;
}

function spannedCells(xml: string): number {
  let [lastRow, rows, columns] = [0, 0, 0];
  for (const [, row] of xml.matchAll(ROW)) lastRow = Math.max(lastRow, Number(row) || 0);
  for (const [, letters = "", row] of xml.matchAll(FILLED_CELL)) {
    let column = 0;
    for (const letter of letters) column = column * 26 + Number.parseInt(letter, 36) - 9;
    [rows, columns] = [Math.max(rows, Number(row)), Math.max(columns, column)];
  }
  return lastRow > MAX_ROWS ? Infinity : Math.max(lastRow, rows * columns);
}

/**
 * Left alone, the parser empties cells such as #DIV/0! and formulas without a result, reads ISO dates in the local
 * zone, and misses LibreOffice's way to say that days count from 1904.
 */
function withoutMisreads(xml: string): string {
  return xml
    .replace(BARE_FORMULA, `<c $1 t="str"><v>${UNCOMPUTED}</v></c>`)
    .replace(ERROR_OR_ISO_DATE, '$1"str"')
    .replace(/(<(?:\w+:)?workbookPr\s[^<>]*?date1904=)"true"/, '$1"1"');
}

function tooLarge(path: string, excess: string): AlmanacError {
  const message = `${path} ${excess}, which is the limit for a workbook. Save the sheet as CSV, which has no such limit.`;
  return new AlmanacError("LIMIT_EXCEEDED", message, { file: path });
}
