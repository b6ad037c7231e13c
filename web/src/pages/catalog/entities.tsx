import type { ReactNode } from "react";
import { EVERYTHING, useRead } from "../../api/hooks.ts";
import type { Output } from "../../api/types.ts";
import type { TableColumn } from "../../ui/data-table.tsx";
import { Empty } from "../../ui/empty.tsx";
import { formatNumber } from "../../ui/format.ts";
import { ListPage } from "../../ui/list-page.tsx";
import { iconOf } from "../../ui/object-link.tsx";
import { TypeName } from "../../ui/type-name.tsx";

const COLUMNS: readonly TableColumn<Output<"entity.list">["entities"][number]>[] = [
  {
    label: "Key types",
    cell: ({ keys }) => <TypeName type={keys.map(({ type }) => type).join(", ")} />,
    width: 220,
    optional: true,
  },
  {
    label: "Processes",
    cell: ({ processes }) => formatNumber(processes.length),
    sortBy: ({ processes }) => processes.length,
    width: 110,
    numeric: true,
  },
];

export default function Entities(): ReactNode {
  return (
    <ListPage
      title="Entities"
      summary="The things that features describe, each known by its key columns."
      kind="entity"
      read={useRead("entity.list", EVERYTHING)}
      rowsOf={({ entities }) => entities}
      columns={COLUMNS}
      empty={
        <Empty icon={iconOf("entity")} title="No entities yet" command="almanac process define --help">
          Each process names the keys of its rows, and those are its entity.
        </Empty>
      }
    />
  );
}
