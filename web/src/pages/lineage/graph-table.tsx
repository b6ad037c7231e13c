import { type ReactNode, useMemo } from "react";
import { Badge } from "../../ui/badge.tsx";
import { DataTable, type TableColumn } from "../../ui/data-table.tsx";
import type { Graph, Item } from "./graph.ts";
import styles from "./lineage.module.css";
import type { Stage } from "./stage.ts";

interface GraphTableProps extends Pick<Stage, "selected" | "troubleOf" | "onSelect"> {
  readonly graph: Graph;
}

const neighbours = (label: string, side: "reads" | "readBy"): TableColumn<Item> => ({
  label,
  optional: true,
  cell: (item) => item[side].map(({ name }) => name).join(", "),
  sortBy: (item) => item[side].length,
});

/** The same graph without the picture. */
export function GraphTable({ graph, selected, troubleOf, onSelect }: GraphTableProps): ReactNode {
  const columns = useMemo(
    (): TableColumn<Item>[] => [
      {
        label: "Name",
        sortBy: ({ name }) => name,
        cell: (item) => (
          <button type="button" className={styles.name} title={item.name} onClick={() => onSelect(item)}>
            {item.name}
          </button>
        ),
      },
      {
        label: "Kind",
        width: 170,
        sortBy: (item) => `${troubleOf(item)?.tone ?? "well"} ${item.kind}`,
        cell(item) {
          const trouble = troubleOf(item);
          return (
            <>
              {item.kind} {trouble && <Badge tone={trouble.tone}>{trouble.label}</Badge>}
            </>
          );
        },
      },
      ...(graph.column === undefined
        ? []
        : [{ label: "Columns", cell: (item: Item) => [...item.followed].join(", ") }]),
      neighbours("Reads", "reads"),
      neighbours("Read by", "readBy"),
    ],
    [graph, troubleOf, onSelect],
  );
  return (
    <DataTable
      label="Nodes"
      rows={graph.items}
      columns={columns}
      maxHeight="fill"
      sortParam="sort"
      isSelected={(item) => item === selected}
    />
  );
}
