import type { ReactNode } from "react";
import { EVERYTHING, useRead } from "../../api/hooks.ts";
import type { Output } from "../../api/types.ts";
import type { TableColumn } from "../../ui/data-table.tsx";
import { Empty } from "../../ui/empty.tsx";
import { ListPage } from "../../ui/list-page.tsx";
import { iconOf } from "../../ui/object-link.tsx";
import { Time } from "../../ui/time.tsx";
import { ORIGINS } from "./origins.ts";

const COLUMNS: readonly TableColumn<Output<"source.list">["sources"][number]>[] = [
  { label: "Kind", cell: ({ origin }) => ORIGINS[origin], sortBy: ({ origin }) => origin, width: 130 },
  { label: "Time column", cell: ({ time }) => time ?? <span className="muted">None</span>, width: 150, optional: true },
  {
    label: "Defined",
    cell: ({ definedAt }) => <Time at={definedAt} ago />,
    sortBy: ({ definedAt }) => definedAt,
    width: 140,
    numeric: true,
    optional: true,
  },
];

export default function Sources(): ReactNode {
  return (
    <ListPage
      title="Sources"
      summary="The raw rows that features are computed from."
      kind="source"
      read={useRead("source.list", EVERYTHING)}
      rowsOf={({ sources }) => sources}
      columns={COLUMNS}
      empty={
        <Empty
          icon={iconOf("source")}
          title="No sources yet"
          command="almanac source load sales sales.csv --time sold_at"
        >
          Load a file, and name the column that says when each row happened.
        </Empty>
      }
    />
  );
}
