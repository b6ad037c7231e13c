import type { ReactNode } from "react";
import { EVERYTHING, useRead } from "../../api/hooks.ts";
import type { Output } from "../../api/types.ts";
import { Badge } from "../../ui/badge.tsx";
import type { TableColumn } from "../../ui/data-table.tsx";
import { Loaded } from "../../ui/loaded.tsx";
import { Page } from "../../ui/page.tsx";
import { Time } from "../../ui/time.tsx";
import { useName } from "../../ui/use-param.ts";
import { CursorList } from "./cursor-list.tsx";

const COLUMNS: readonly TableColumn<Output<"calendar.show">["instants"][number]>[] = [
  { label: "Business date", cell: ({ businessDate }) => <span className="number">{businessDate}</span> },
  { label: "Instant, in UTC", cell: ({ at }) => <Time at={at} />, optional: true },
];

export default function CalendarPage(): ReactNode {
  const name = useName();
  const read = useRead("calendar.show", { name, ...EVERYTHING });
  return (
    <Page
      title={read.data?.name ?? name}
      badges={<Badge>{read.data?.default ? "default calendar" : "calendar"}</Badge>}
      summary="Named instants to run at, with a cursor that datasets can follow."
    >
      <Loaded read={read}>
        {(calendar) => (
          <CursorList
            kind="calendar"
            list={calendar}
            facts={{ Cursor: calendar.businessDate, Span: `${calendar.first} to ${calendar.last}` }}
            title="Instants"
            rows={calendar.instants}
            columns={COLUMNS}
          />
        )}
      </Loaded>
    </Page>
  );
}
