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
import { useParam } from "../../ui/use-param.ts";
import { isAttached, type Process, type SegmentChoice, spellValues } from "./model.ts";

type Run = Output<"run.list">["runs"][number];

const STATUSES = ["succeeded", "failed", "undone"] as const;

export function statusOf({ status, undoes, errorCode }: Run): string {
  if (errorCode === "CANCELLED") return "cancelled";
  return undoes === undefined ? status : "undo";
}

function count(label: string, field: "version" | "rows" | "appeared" | "changed" | "vanished"): TableColumn<Run> {
  const cell = ({ [field]: value, undoes }: Run): string =>
    value === undefined || (field === "rows" && undoes !== undefined) ? "" : formatNumber(value);
  return { label, cell, sortBy: (run) => run[field], width: 88, numeric: true, optional: true };
}

const COLUMNS: readonly TableColumn<Run>[] = [
  { label: "Status", cell: (run) => <Status status={statusOf(run)} />, width: 110 },
  count("Version", "version"),
  count("Rows", "rows"),
  count("Appeared", "appeared"),
  count("Changed", "changed"),
  count("Vanished", "vanished"),
  {
    label: "Took",
    cell: ({ durationMs }) => formatDuration(durationMs),
    sortBy: ({ durationMs }) => durationMs,
    width: 80,
    numeric: true,
    optional: true,
  },
  { label: "Started", cell: (run) => <Time at={run.startedAt} ago />, width: 136, numeric: true, optional: true },
];

export function RunLog({
  process,
  segment,
}: {
  readonly process: Process;
  readonly segment?: SegmentChoice;
}): ReactNode {
  const [asked, setStatus] = useParam("status");
  const status = STATUSES.find((one) => one === asked);
  const read = useRead("run.list", { process: process.name, status, segment }, { keepPrevious: true });
  const { runs = [], total = 0 } = read.data ?? {};
  const instant = ({ id, at }: Run): ReactNode => (
    <ObjectLink kind={isAttached(process) ? "attached run" : "run"} name={id} bare>
      {formatInstant(at)}
    </ObjectLink>
  );
  const columns: TableColumn<Run>[] = [
    { label: "Instant", cell: instant, sortBy: ({ at }) => at },
    ...(runs.some((run) => run.segment) ? [{ label: "Segment", cell: (run: Run) => spellValues(run.segment) }] : []),
    ...COLUMNS,
  ];
  const filter = (
    <select aria-label="Status" value={status ?? ""} onChange={({ target }) => setStatus(target.value)}>
      <option value="">Any status</option>
      {STATUSES.map((one) => (
        <option key={one}>{one}</option>
      ))}
    </select>
  );
  const note =
    total > runs.length ? `The newest ${formatNumber(runs.length)} of ${formatNumber(total)}` : "Newest first";
  return (
    <Card title="Log" note={note} actions={filter} flush>
      <Loaded read={read}>
        {() => (
          <DataTable label="Log" rows={runs} columns={columns} maxHeight={420} empty={<Empty title="No such run" />} />
        )}
      </Loaded>
    </Card>
  );
}
