import { AlmanacError, required } from "../../../../../kernel/errors.ts";
import { shown } from "../raw-table.ts";
import { isBlankWord, matcher, NOT_FINITE } from "../typing/spelling.ts";
import { type CsvRecord, filledCells, isBlank, isFigure, usualWidth } from "./records.ts";

const MAX_TITLE_ROWS = 20;
const YEAR = /^(19|20)\d\d$/;
const UNIT = /^([([].*[)\]]|[%$€£¥]|°[CF]?)$/;

/**
 * Finds the row of column names below any titles, and refuses where it could be another row.
 *
 * @param records - The start of the file. At least one is not blank.
 */
export function findHeader(path: string, records: readonly CsvRecord[]): CsvRecord {
  const rows = records.filter((record) => !isBlank(record));
  const first = required(rows[0], "the first row");
  const { width } = usualWidth(rows);
  const unclear = (record: CsvRecord, doubt: string): AlmanacError =>
    new AlmanacError(
      "INVALID_FILE",
      `${path}, line ${record.line}: ${shown(record.text)} ${doubt}. Mend the file, or set the option "headerLine" to the line that holds the column names; if the cells are split in the wrong places, set "delimiter".`,
      { file: path, line: record.line },
    );

  const setApart = (upper: CsvRecord, lower: CsvRecord): boolean =>
    records.slice(records.indexOf(upper), records.indexOf(lower)).some(isBlank);

  const position = rows.slice(0, MAX_TITLE_ROWS).findIndex((row, at) => !isTitle(row, rows.slice(at + 1), width));
  const header = rows[position] ?? first;
  const [next, ...rest] = rows.slice(rows.indexOf(header) + 1);
  const below = next ? [next, ...rest] : [];
  if (header !== first) {
    // Where the rows that follow look like the supposed header, the first row may be a header with gaps.
    const standsOut = setApart(first, header) || below.some(({ cells }) => cells.some(isFigure));
    if (!standsOut || header.cells.some((text) => isFigure(text) && !YEAR.test(text))) {
      throw unclear(first, "does not name every column, and no row below it is clearly the header");
    }
  }
  if (looksLikeData(header, next)) throw unclear(header, "looks like a row of data, not like column names");
  if (next && looksLikeLabels(next, rest, setApart(header, next) ? 1 : 2))
    throw unclear(next, "looks like units or a second header, not like data");
  return header;
}

/** A title leaves columns of the table without a name. Only the first may lack one: pandas writes its index so. */
function isTitle(row: CsvRecord, below: readonly CsvRecord[], width: number): boolean {
  const table = below.filter(({ cells }) => cells.length === width);
  if (table.length === 0) return row.cells.length < width;
  const [label = "", value = ""] = row.cells;
  if (label.endsWith(":") && filledCells(row).length <= 2 && !value.endsWith(":")) return true;
  const lacksName = (index: number): boolean => !row.cells[index] && table.some(({ cells }) => cells[index]);
  return Array.from({ length: width }).some((_, index) => index > 0 && lacksName(index));
}

function looksLikeData({ cells }: CsvRecord, next: CsvRecord | undefined): boolean {
  const aboveFigures = cells.filter((text, index) => text !== "" && isFigure(next?.cells[index] ?? text));
  return aboveFigures.every(isFigure) && aboveFigures.some((text) => !YEAR.test(text));
}

/** Whether a row has no figures, and words or units above columns of figures. */
function looksLikeLabels({ cells }: CsvRecord, below: readonly CsvRecord[], enoughWords: number): boolean {
  if (cells.some(isFigure)) return false;
  const labels = cells.filter((_, index) => {
    const values = below.map((row) => row.cells[index] ?? "").filter((text) => text !== "");
    return values.length > 0 && values.every(isFigure);
  });
  const words = labels.filter((text) => /^\p{L}/u.test(text) && !isBlankWord(text) && !matcher(NOT_FINITE).test(text));
  return words.length >= enoughWords || labels.some((text) => UNIT.test(text));
}
