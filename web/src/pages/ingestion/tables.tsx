import { Play, Square } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { useAccess } from "../../api/hooks.ts";
import type { Output } from "../../api/types.ts";
import { pathOf } from "../../app/paths.ts";
import { Status } from "../../ui/badge.tsx";
import { Button } from "../../ui/button.tsx";
import { DataTable, type TableColumn } from "../../ui/data-table.tsx";
import { formatInstant, formatNumber } from "../../ui/format.ts";
import { ObjectLink } from "../../ui/object-link.tsx";

type Defined = Output<"ingestion.show">["tables"][number];
type Copied = Output<"ingestion.status">["tables"][number];
type Row = Partial<Defined & Omit<Copied, "cursor">> & { readonly target: string };

export const isUnderWay = ({ status }: Pick<Row, "status">): boolean =>
  status === "waiting" || status === "reading" || status === "loading";

const count = (value: number | undefined): string => (value === undefined ? "" : formatNumber(value));

function rejected({ source, rowsBad }: Row): ReactNode {
  return source && rowsBad ? (
    <Link to={`${pathOf("source", source)}?tab=rejected`}>{count(rowsBad)}</Link>
  ) : (
    count(rowsBad)
  );
}

function reached({ cursor, reached: value }: Row): ReactNode {
  return value !== undefined && <span title={`${cursor} = ${value}`}>{formatInstant(String(value))}</span>;
}

const COLUMNS: readonly TableColumn<Row>[] = [
  {
    label: "Table",
    cell: ({ source, target }) =>
      source ? (
        <ObjectLink kind="source" name={source} bare>
          {target}
        </ObjectLink>
      ) : (
        target
      ),
  },
  {
    label: "Status",
    cell: ({ status, enabled }) => <Status status={status ?? (enabled ? "not run" : "disabled")} />,
    width: 104,
  },
  { label: "Reads", cell: ({ reads, from }) => <span title={`${reads} from ${from}`}>{reads}</span>, optional: true },
  { label: "Mode", cell: ({ load, write }) => load && `${load} ${write}`, width: 144, optional: true },
  { label: "Cursor", cell: reached, width: 150, optional: true },
  {
    label: "Loaded",
    cell: (row) =>
      row.status === "reading" && row.rowsFetched ? `${count(row.rowsFetched)} read` : count(row.rowsLoaded),
    width: 110,
    numeric: true,
    optional: true,
  },
  { label: "Rejected", cell: rejected, width: 76, numeric: true },
  { label: "Total", cell: ({ rowCount }) => count(rowCount), width: 90, numeric: true, optional: true },
];

interface TablesProps {
  /** Not known while a load holds the store. */
  readonly defined: readonly Defined[] | undefined;
  /** Not known for an attached store. */
  readonly copied: readonly Copied[] | undefined;
  readonly onRun: ((table: string) => void) | undefined;
  readonly onStop: ((table: string) => void) | undefined;
}

export function Tables({ defined, copied, onRun, onStop }: TablesProps): ReactNode {
  const states = new Map(copied?.map(({ cursor: _value, ...state }) => [state.target, state]));
  const rows: Row[] = defined?.map((table) => ({ ...states.get(table.target), ...table })) ?? [...states.values()];
  const action: TableColumn<Row> = {
    label: "Run",
    cell: ({ target, status }) =>
      isUnderWay({ status }) ? (
        <Button look="quiet" icon={Square} label={`Stop ${target}`} onClick={() => onStop?.(target)} />
      ) : (
        onRun && <Button look="quiet" icon={Play} label={`Run ${target} alone`} onClick={() => onRun(target)} />
      ),
    width: 60,
    numeric: true,
  };
  const known = COLUMNS.filter(({ label, numeric }) => copied ?? (label !== "Status" && !numeric));
  return (
    <DataTable label="Tables" rows={rows} columns={useAccess() === "read" || !onStop ? known : [...known, action]} />
  );
}
