import { safeLine } from "../../kernel/safe-text.ts";
import type { Screen } from "./screen.ts";
import { cut, widthOf } from "./width.ts";

// Laid out here, in linear time: cli-table3 takes 2 s for 5,000 rows, and grows with their square.

const GAP = "  ";
const NULL = "NULL";
/** Text is cut no shorter than this. */
const NARROWEST = 20;
/** Off a terminal, a cell wider than this overhangs, so that one long value does not pad every row. */
const WIDEST_PADDING = 200;
/** Decimals, large integers and the infinities arrive as text. */
const NUMERAL = /^(-?(\d+(\.\d+)?|Infinity)|NaN)$/;
const TIME = /^\d{4}-\d\d-\d\dT[\d:.]+Z$/;

interface Column {
  readonly name: string;
  readonly cells: readonly string[];
  readonly numeric: boolean;
  readonly width: number;
  readonly leastWidth: number;
}

/** A value as a person reads it. It is not yet safe to print. */
export function textOf(value: unknown): string {
  if (value === null) return NULL;
  if (value === undefined) return "";
  if (typeof value === "string") return value === NULL ? `"${NULL}"` : value;
  if (typeof value === "number" || typeof value === "bigint") return String(value);
  const isFlatList = Array.isArray(value) && value.every((item) => typeof item !== "object" || item === null);
  return isFlatList ? value.map(textOf).join(", ") : JSON.stringify(value);
}

export function renderTable(names: readonly string[], rows: readonly (readonly unknown[])[], screen: Screen): string {
  const columns = names.map((name, index) =>
    columnOf(
      name,
      rows.map((row) => row[index]),
    ),
  );
  if (screen.width === undefined) return renderPanel(columns, screen);
  const { width } = screen;
  return panelsOf(columns, width)
    .map((panel) => renderPanel(narrowed(panel, width), screen))
    .join("\n\n");
}

function columnOf(rawName: string, values: readonly unknown[]): Column {
  const name = safeLine(rawName);
  const cells = values.map((value) => safeLine(textOf(value)));
  const all = (test: (cell: string, index: number) => boolean): boolean =>
    cells.every((cell, index) => cell === "" || cell === NULL || test(cell, index));
  const numeric = all((cell, index) => typeof values[index] === "number" || NUMERAL.test(cell));
  const cellWidth = cells.reduce((most, cell) => Math.max(most, widthOf(cell)), 1);
  const width = Math.max(cellWidth, widthOf(name));
  // Part of a number or a time would mislead.
  const whole = numeric || all((cell) => TIME.test(cell));
  const leastWidth = Math.min(width, Math.max(NARROWEST, whole ? cellWidth : 0));
  return { name, cells, numeric: numeric && cells.some((cell) => cell !== ""), width, leastWidth };
}

function span(widths: readonly number[]): number {
  return widths.reduce((sum, width) => sum + width + GAP.length, -GAP.length);
}

/** Columns that do not fit side by side go on below, where the first is repeated to tell the rows apart. */
function panelsOf(columns: readonly Column[], room: number): Column[][] {
  const fits = (panel: readonly Column[]): boolean => span(panel.map(({ leastWidth }) => leastWidth)) <= room;
  const panels: Column[][] = [];
  for (const column of columns) {
    const last = panels.at(-1);
    const keyed = [...columns.slice(0, 1), column];
    if (last && fits([...last, column])) last.push(column);
    else panels.push(last && fits(keyed) ? keyed : [column]);
  }
  return panels;
}

/** Takes from the widest columns first. */
function narrowed(panel: readonly Column[], room: number): Column[] {
  const capped = ({ width, leastWidth }: Column, cap: number): number =>
    Math.min(width, room, Math.max(leastWidth, cap));
  let cap = room;
  while (cap > 1 && span(panel.map((column) => capped(column, cap))) > room) cap--;
  return panel.map((column) => ({ ...column, width: capped(column, cap) }));
}

function renderPanel(columns: readonly Column[], { paint, width: room }: Screen): string {
  const paddedWidth = ({ width }: Column): number => (room === undefined ? Math.min(width, WIDEST_PADDING) : width);
  const line = (cellOf: (column: Column) => string, style: (text: string) => string): string =>
    columns
      .map((column) => {
        const cell = cellOf(column);
        const text = widthOf(cell) > column.width ? cut(cell, column.width) : cell;
        const padding = " ".repeat(Math.max(0, paddedWidth(column) - widthOf(text)));
        return column.numeric ? padding + style(text) : style(text) + padding;
      })
      .join(GAP)
      .trimEnd();
  const header = line(
    ({ name }) => name,
    (text) => paint("bold", text),
  );
  const rule = paint("dim", columns.map((column) => "─".repeat(paddedWidth(column))).join(GAP));
  const body = (columns[0]?.cells ?? []).map((_, row) =>
    line(
      ({ cells }) => cells[row] ?? "",
      (text) => (text === NULL ? paint("dim", text) : text),
    ),
  );
  return [header, rule, ...body].join("\n");
}
