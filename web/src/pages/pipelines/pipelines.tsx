import { SlidersHorizontal } from "lucide-react";
import type { ReactNode } from "react";
import { EVERYTHING, useRead } from "../../api/hooks.ts";
import type { Output } from "../../api/types.ts";
import { type TableColumn } from "../../ui/data-table.tsx";
import { Empty } from "../../ui/empty.tsx";
import { formatNumber } from "../../ui/format.ts";
import { ListPage } from "../../ui/list-page.tsx";
import { Time } from "../../ui/time.tsx";
import { originInWords } from "./words.ts";

type Row = Output<"prep.list">["pipelines"][number];

const count = (label: string, of: (row: Row) => number, optional = false): TableColumn<Row> => ({
  label,
  width: 76,
  numeric: true,
  optional,
  cell: (row) => formatNumber(of(row)),
  sortBy: of,
});

const COLUMNS: TableColumn<Row>[] = [
  { label: "Fitted on", width: 210, optional: true, cell: originInWords },
  count("Inputs", ({ inputs }) => inputs),
  count("Outputs", ({ outputs }) => outputs),
  count("Version", ({ version }) => version, true),
  {
    label: "Fitted",
    width: 130,
    numeric: true,
    optional: true,
    cell: ({ definedAt }) => <Time at={definedAt} ago />,
    sortBy: ({ definedAt }) => definedAt,
  },
];

export default function PipelinesPage(): ReactNode {
  const read = useRead("prep.list", EVERYTHING);
  const empty = (
    <Empty title="No pipelines yet" icon={SlidersHorizontal} command="almanac prep fit --help">
      A pipeline learns how to impute, scale and encode columns, and then does so as one query.
    </Empty>
  );
  return (
    <ListPage
      title="Pipelines"
      summary="Preprocessing that was fitted once, and is applied alike in training and serving."
      kind="pipeline"
      read={read}
      rowsOf={({ pipelines }) => pipelines}
      columns={COLUMNS}
      empty={empty}
    />
  );
}
