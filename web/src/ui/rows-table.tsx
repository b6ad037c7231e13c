import { type ReactNode, useMemo } from "react";
import type { Column, Value } from "../api/types.ts";
import { DataTable, type TableColumn } from "./data-table.tsx";
import { Empty } from "./empty.tsx";
import { formatValue } from "./format.ts";

type Row = Readonly<Record<string, Value>>;

const NUMERIC = /^(u?(tiny|small|big|huge|byte)?int(eger|\d)?|decimal|numeric|number|double|float\d?|real)\b(?!.*\[)/i;
/** Roughly, in pixels. */
const CHARACTER_WIDTH = 8.2;

interface RowsTableProps {
  readonly label: string;
  readonly columns: readonly Column[];
  readonly rows: readonly Row[];
}

/** The rows of a query or a dataset, with every value as it is stored. */
export function RowsTable({ label, columns, rows }: RowsTableProps): ReactNode {
  const shown = useMemo(
    () =>
      columns.map(({ name, type }): TableColumn<Row> => {
        const lengths = rows.slice(0, 100).map((row) => formatValue(row[name], type).length);
        return {
          label: name,
          numeric: NUMERIC.test(type),
          width: 36 + CHARACTER_WIDTH * Math.min(40, Math.max(name.length, ...lengths)),
          cell: (row) => (row[name] === null ? <i className="muted">NULL</i> : formatValue(row[name], type)),
        };
      }),
    [columns, rows],
  );
  return <DataTable label={label} columns={shown} rows={rows} maxHeight={420} empty={<Empty title="No rows" />} />;
}
