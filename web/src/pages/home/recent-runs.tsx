import type { ReactNode } from "react";
import { useRead } from "../../api/hooks.ts";
import type { Output } from "../../api/types.ts";
import { Status } from "../../ui/badge.tsx";
import { Card } from "../../ui/card.tsx";
import { DataTable, type TableColumn } from "../../ui/data-table.tsx";
import { Empty } from "../../ui/empty.tsx";
import { formatDuration, formatInstant, formatNumber } from "../../ui/format.ts";
import { Loaded } from "../../ui/loaded.tsx";
import { ObjectLink } from "../../ui/object-link.tsx";
import { Time } from "../../ui/time.tsx";

type Run = Output<"run.list">["runs"][number];

const count = (value: number | undefined): string => (value === undefined ? "" : formatNumber(value));

const COLUMNS: readonly TableColumn<Run>[] = [
  { label: "Process", cell: (run) => <ObjectLink kind="process" name={run.process} bare /> },
  {
    label: "Instant",
    cell: (run) => (
      <ObjectLink kind="run" name={run.id} bare>
        {formatInstant(run.at)}
      </ObjectLink>
    ),
    width: 110,
  },
  { label: "Status", cell: (run) => <Status status={run.undoes === undefined ? run.status : "undo"} />, width: 110 },
  { label: "Rows", cell: (run) => count(run.rows), width: 100, numeric: true, optional: true },
  { label: "Changed", cell: (run) => count(run.changed), width: 100, numeric: true, optional: true },
  { label: "Took", cell: (run) => formatDuration(run.durationMs), width: 100, numeric: true, optional: true },
  { label: "Started", cell: (run) => <Time at={run.startedAt} ago />, width: 150, numeric: true, optional: true },
];

export function RecentRuns(): ReactNode {
  const read = useRead("run.list", { limit: 8 }, { every: 15_000 });
  return (
    <Card title="Recent runs" flush>
      <Loaded read={read}>
        {({ runs }) => (
          <DataTable label="Recent runs" rows={runs} columns={COLUMNS} empty={<Empty title="Nothing has run yet" />} />
        )}
      </Loaded>
    </Card>
  );
}
