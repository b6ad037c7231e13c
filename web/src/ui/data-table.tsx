import { useVirtualizer } from "@tanstack/react-virtual";
import { ArrowDown, ArrowUp } from "lucide-react";
import { type ReactNode, useEffect, useMemo, useRef, useState } from "react";
import styles from "./data-table.module.css";
import { useParam } from "./use-param.ts";

const ROW_HEIGHT = 38;
/** Shorter tables are drawn whole, so that the browser's own search finds every row. */
const LONGEST_WHOLE = 100;
const collator = new Intl.Collator("en", { numeric: true });

type SortKey = string | number | undefined;

export interface TableColumn<Row> {
  readonly label: string;
  readonly cell: (row: Row) => ReactNode;
  /** Makes it sortable. */
  readonly sortBy?: (row: Row) => SortKey;
  /** In pixels. Columns without one share what is left. */
  readonly width?: number;
  readonly numeric?: boolean;
  /** Left out on a phone. */
  readonly optional?: boolean;
}

/** Of a column that gives no width. */
const LEAST_WIDTH = 116;

interface DataTableProps<Row> {
  readonly label: string;
  readonly rows: readonly Row[];
  /** Give the same array on each render where the rows are many: a new one sorts them again. */
  readonly columns: readonly TableColumn<Row>[];
  /** Shown in place of a table with no rows. */
  readonly empty?: ReactNode;
  /** In pixels. `fill` takes the height of its parent. */
  readonly maxHeight?: number | "fill";
  /** The name under which the order is kept in the URL. */
  readonly sortParam?: string;
  readonly isSelected?: (row: Row) => boolean;
}

function compare(a: SortKey, b: SortKey): number {
  if (a === undefined || b === undefined) return Number(b === undefined) - Number(a === undefined);
  return typeof a === "number" && typeof b === "number" ? a - b : collator.compare(String(a), String(b));
}

/** One line for each row, and only the rows in view are drawn. */
export function DataTable<Row>(props: DataTableProps<Row>): ReactNode {
  const { label, rows, columns, empty, maxHeight = 520, sortParam, isSelected } = props;
  const [inUrl, inMemory] = [useParam(sortParam ?? ""), useState("")];
  const [order, setOrder] = sortParam === undefined ? inMemory : inUrl;
  const descending = order.startsWith("-");
  const sorted = columns.find((column) => column.label === order.replace(/^-/, ""));
  const sortBy = sorted?.sortBy;
  const ordered = useMemo(
    () => (sortBy ? rows.toSorted((a, b) => compare(sortBy(a), sortBy(b)) * (descending ? -1 : 1)) : rows),
    [rows, sortBy, descending],
  );
  const scroller = useRef<HTMLDivElement>(null);
  const virtual = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: rows.length > LONGEST_WHOLE ? 12 : LONGEST_WHOLE,
    initialRect: { width: 0, height: 520 },
  });
  const selected = isSelected ? ordered.findIndex(isSelected) : -1;
  useEffect(() => {
    const view = scroller.current;
    if (!view || selected < 0) return;
    const below = selected * ROW_HEIGHT - view.scrollTop;
    if (below < 0 || below > view.clientHeight - 2 * ROW_HEIGHT)
      view.scrollTop += below - view.clientHeight / 2 + ROW_HEIGHT;
  }, [selected]);
  if (rows.length === 0 && empty) return empty;

  const items = virtual.getVirtualItems();
  const spacer = (height: number): ReactNode => height > 0 && <tr aria-hidden style={{ height }} />;
  const looks = ({ numeric, optional }: TableColumn<Row>): object => ({
    "data-numeric": numeric,
    "data-optional": optional,
  });
  const widthOf = (shown: readonly TableColumn<Row>[]): string =>
    `${shown.reduce((sum, { width = LEAST_WIDTH }) => sum + width, 0)}px`;
  const widths = { "--wide": widthOf(columns), "--narrow": widthOf(columns.filter(({ optional }) => !optional)) };
  const Arrow = descending ? ArrowDown : ArrowUp;
  return (
    <div
      ref={scroller}
      className={styles.scroller}
      style={{ ...widths, maxHeight: maxHeight === "fill" ? "100%" : maxHeight }}
      role="group"
      aria-label={label}
      tabIndex={0}
    >
      <table aria-label={label} aria-rowcount={rows.length + 1}>
        <thead>
          <tr aria-rowindex={1}>
            {columns.map((column, index) => (
              <th
                key={index}
                scope="col"
                style={{ width: column.width }}
                title={column.label}
                aria-sort={column === sorted ? (descending ? "descending" : "ascending") : undefined}
                {...looks(column)}
              >
                {column.sortBy ? (
                  <button type="button" onClick={() => setOrder(`${order === column.label ? "-" : ""}${column.label}`)}>
                    {column.label}
                    {column === sorted && <Arrow aria-hidden size={12} />}
                  </button>
                ) : (
                  column.label
                )}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {spacer(items[0]?.start ?? 0)}
          {items.map(({ index }) => {
            const row = ordered[index] as Row;
            return (
              <tr
                key={index}
                aria-rowindex={index + 2}
                data-selected={isSelected?.(row)}
                style={{ height: ROW_HEIGHT }}
              >
                {columns.map((column, place) => {
                  const content = column.cell(row);
                  return (
                    <td key={place} title={typeof content === "string" ? content : undefined} {...looks(column)}>
                      {content}
                    </td>
                  );
                })}
              </tr>
            );
          })}
          {spacer(virtual.getTotalSize() - (items.at(-1)?.end ?? 0))}
        </tbody>
      </table>
    </div>
  );
}
