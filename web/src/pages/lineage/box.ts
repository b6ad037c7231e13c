import type { Item } from "./graph.ts";

/** In pixels. canvas.module.css has the same heights. */
export const [WIDTH, HEAD, ROW] = [200, 44, 24];
const MOST_ROWS = 12;

/** What a node shows under its name. */
export interface Rows {
  readonly columns: readonly string[];
  /** How many more there are, which take one row together. */
  readonly more: number;
}

/** Followed columns always show, and come first. */
export function rowsOf({ columns, followed }: Item, isOpen: boolean): Rows {
  const all = [...followed, ...(isOpen ? columns.filter((column) => !followed.has(column)) : [])];
  const shown = all.length > MOST_ROWS ? all.slice(0, MOST_ROWS - 1) : all;
  return { columns: shown, more: all.length - shown.length };
}

export const heightOf = ({ columns, more }: Rows): number => HEAD + ROW * (columns.length + Math.sign(more));

/** How far below a node's top an edge meets it. */
export function portOf({ columns }: Rows, column: string | undefined): number {
  if (column === undefined) return HEAD / 2;
  const row = columns.indexOf(column);
  return HEAD + ROW * ((row < 0 ? columns.length : row) + 0.5);
}
