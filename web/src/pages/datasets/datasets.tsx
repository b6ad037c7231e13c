import { Table2 } from "lucide-react";
import type { ReactNode } from "react";
import { EVERYTHING, useRead } from "../../api/hooks.ts";
import { Badge } from "../../ui/badge.tsx";
import { LinkButton } from "../../ui/button.tsx";
import { type TableColumn } from "../../ui/data-table.tsx";
import { Empty } from "../../ui/empty.tsx";
import { formatNumber } from "../../ui/format.ts";
import { ListPage } from "../../ui/list-page.tsx";
import { Time } from "../../ui/time.tsx";
import { KIND_NAMES, type Listed, timeOf } from "./kinds.ts";

const COLUMNS: readonly TableColumn<Listed>[] = [
  {
    label: "Kind",
    width: 130,
    cell: ({ type }) => <Badge>{KIND_NAMES[type]}</Badge>,
    sortBy: ({ type }) => KIND_NAMES[type],
  },
  { label: "Time", width: 180, optional: true, cell: timeOf },
  {
    label: "Features",
    width: 100,
    numeric: true,
    optional: true,
    cell: ({ features }) => formatNumber(features),
    sortBy: ({ features }) => features,
  },
  {
    label: "Changed",
    width: 140,
    numeric: true,
    optional: true,
    cell: ({ definedAt }) => <Time at={definedAt} ago />,
    sortBy: ({ definedAt }) => definedAt,
  },
];

export default function Datasets(): ReactNode {
  const list = useRead("dataset.list", EVERYTHING);
  return (
    <ListPage
      title="Datasets"
      summary="Training sets, spines, snapshots and histories that are kept in the store."
      actions={
        <LinkButton look="primary" icon={Table2} to="/build">
          Build a dataset
        </LinkButton>
      }
      kind="dataset"
      read={list}
      rowsOf={({ datasets }) => datasets}
      wordsOf={({ type }) => KIND_NAMES[type]}
      columns={COLUMNS}
      empty={
        <Empty icon={Table2} title="No datasets yet" command="almanac dataset snapshot NAME --features PROCESS">
          A dataset puts features side by side. Build one here and save it, or define one in the terminal.
        </Empty>
      }
    />
  );
}
