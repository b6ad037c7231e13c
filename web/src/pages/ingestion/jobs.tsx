import type { ReactNode } from "react";
import { EVERYTHING, useRead } from "../../api/hooks.ts";
import type { Output } from "../../api/types.ts";
import { Status } from "../../ui/badge.tsx";
import type { TableColumn } from "../../ui/data-table.tsx";
import { Empty } from "../../ui/empty.tsx";
import { ListPage } from "../../ui/list-page.tsx";
import { iconOf } from "../../ui/object-link.tsx";
import { Time } from "../../ui/time.tsx";

const COLUMNS: readonly TableColumn<Output<"ingestion.list">["ingestions"][number]>[] = [
  { label: "Tables", cell: ({ targets }) => targets.join(", "), optional: true },
  {
    label: "Last run",
    cell: ({ lastRun, store }) => store === undefined && <Status status={lastRun?.status ?? "never run"} />,
    sortBy: ({ lastRun }) => lastRun?.status,
    width: 120,
  },
  {
    label: "Started",
    cell: ({ lastRun }) => lastRun && <Time at={lastRun.startedAt} ago />,
    sortBy: ({ lastRun }) => lastRun?.startedAt,
    width: 140,
    numeric: true,
    optional: true,
  },
];

export default function Jobs(): ReactNode {
  return (
    <ListPage
      title="Ingestion jobs"
      summary="Each copies tables from files, a database or an API into sources."
      kind="ingestion"
      read={useRead("ingestion.list", EVERYTHING, { every: 5000 })}
      rowsOf={({ ingestions }) => ingestions}
      columns={COLUMNS}
      empty={
        <Empty
          icon={iconOf("ingestion")}
          title="No ingestion jobs yet"
          command="almanac ingestion define nightly --from exports --tables target=orders"
        >
          A job keeps sources up to date, reading only what is new.
        </Empty>
      }
    />
  );
}
