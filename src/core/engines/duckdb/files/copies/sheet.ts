import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { AlmanacError } from "../../../../../kernel/errors.ts";
import { doubleQuoted, quoteList, sameName } from "../../../../../kernel/text.ts";
import type { FileOptions } from "../../../../files/formats.ts";
import type { Scratch } from "../../scratch.ts";
import { guardName } from "../formula-guard.ts";
import { type Cell, readWorkbook, type Sheet, UNCOMPUTED } from "./workbook.ts";

const DAY_ZERO = Date.UTC(1899, 11, 30);
/** Spreadsheets count a 29 February 1900, so the days before this one come out one too early. */
const FIRST_TRUE_DAY = Date.UTC(1900, 2, 1);
const DAY_MS = 86_400_000;

/** Writes a workbook's sheet as CSV with commas, so that titles, footers and types follow one set of rules. */
export async function sheetAsCsv(path: string, scratch: Scratch, options: FileOptions): Promise<string> {
  const { name, rows } = chooseSheet(path, await readWorkbook(path), options.sheet);
  const { headerLine = 1, decimal } = options;
  function* lines(): Generator<string> {
    for (const [index, row] of rows.entries()) {
      // A line break in a title would make lines count differently from the sheet's rows.
      const cells = index + 1 < headerLine ? [] : row;
      if (cells.includes(UNCOMPUTED)) {
        throw new AlmanacError(
          "INVALID_FILE",
          `${path}, sheet "${name}", line ${index + 1}: cell ${cells.indexOf(UNCOMPUTED) + 1} has a formula whose result was never saved. Open the workbook in a spreadsheet and save it, or write values in place of formulas.`,
          { file: path, line: index + 1 },
        );
      }
      yield `${cells.map((cell) => quoted(textOf(cell, decimal))).join(",")}\n`;
    }
  }
  const copy = await scratch.newPath();
  await pipeline(lines, createWriteStream(copy), { signal: scratch.signal });
  return copy;
}

function chooseSheet(path: string, sheets: readonly Sheet[], wanted: string | undefined): Sheet {
  const filled = sheets.filter(({ rows }) => rows.some((row) => row.some((cell) => cell !== null)));
  const names = filled.map(({ name }) => name);
  const refuse = (problem: string): AlmanacError =>
    new AlmanacError("INVALID_FILE", `${path} ${problem}`, { file: path });
  if (filled.length === 0) throw refuse("is empty: no sheet has a value. Export it again.");
  const [sheet, other] = filled.filter(({ name }) => wanted === undefined || sameName(name.trim(), wanted.trim()));
  if (sheet && !other) return sheet;
  const problem = sheet ? `has data in ${filled.length} sheets` : `has no sheet "${wanted}" with data`;
  throw refuse(`${problem}. Set the option "sheet" to ${quoteList(names, "or")}.`);
}

function textOf(cell: Cell, decimal: FileOptions["decimal"]): string {
  if (cell === null) return "";
  // The CSV reader takes one guarding apostrophe off.
  if (typeof cell === "string") return cell.startsWith("'") ? guardName(cell) : cell;
  if (typeof cell === "boolean" || typeof cell === "bigint") return String(cell);
  if (cell instanceof Date) return timeText(cell.getTime());
  // The option is meant for numbers that were typed as text, and must not change the real ones.
  return numberText(cell).replace(".", decimal === "comma" ? "," : ".");
}

/** Cells hold doubles. With an exponent, a long one is not taken for an exact decimal. */
function numberText(value: number): string {
  return Number.isSafeInteger(value) || String(value).length <= 16 ? String(value) : value.toExponential();
}

function timeText(floored: number): string {
  // The parser rounds the fraction of a day down, which leaves many whole seconds a millisecond short.
  const at = (floored + 1) % 1000 === 0 ? floored + 1 : floored;
  const isClock = at >= DAY_ZERO && at < DAY_ZERO + DAY_MS;
  const date = new Date(at > DAY_ZERO && at < FIRST_TRUE_DAY - DAY_MS ? at + DAY_MS : at);
  if (Number.isNaN(date.getTime())) return "#NUM!";
  const [day = "", clock = ""] = date
    .toISOString()
    .replace(/(\.000)?Z$/, "")
    .split("T");
  if (isClock) return clock;
  return clock === "00:00:00" ? day : `${day} ${clock}`;
}

function quoted(text: string): string {
  return /[",\r\n]/.test(text) ? doubleQuoted(text) : text;
}
