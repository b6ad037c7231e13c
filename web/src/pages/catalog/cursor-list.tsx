import type { ReactNode } from "react";
import { useAccess, useWrite } from "../../api/hooks.ts";
import type { Output } from "../../api/types.ts";
import { Badge } from "../../ui/badge.tsx";
import { Button } from "../../ui/button.tsx";
import { Card } from "../../ui/card.tsx";
import { DataTable, type TableColumn } from "../../ui/data-table.tsx";
import { DocsCard } from "../../ui/docs-card.tsx";
import { Facts } from "../../ui/facts.tsx";
import { formatNumber } from "../../ui/format.ts";
import { Failure } from "../../ui/notice.tsx";
import { Relatives } from "./parts.tsx";

interface CursorListProps<Row> {
  readonly kind: "calendar" | "segments";
  readonly list: Output<"calendar.show" | "segments.show">;
  readonly facts: Readonly<Record<string, ReactNode>>;
  /** What its items are called. */
  readonly title: string;
  readonly rows: readonly Row[];
  readonly columns: readonly TableColumn<Row>[];
}

/** What calendars and segments share: items in order, and a cursor on one of them. */
export function CursorList<Row extends { readonly position: number }>(props: CursorListProps<Row>): ReactNode {
  const { kind, list, facts, title, rows, columns } = props;
  const { name, cursor, count } = list;
  const move = useWrite(`${kind}.move`);
  const movable = useAccess() !== "read" && list.store === undefined;
  const cursorCell = ({ position }: Row): ReactNode => {
    const isHere = position === cursor;
    if (!movable) return isHere && <Badge tone="accent">here</Badge>;
    return (
      <Button look="quiet" aria-pressed={isHere} onClick={() => move.run({ name, position })}>
        {isHere ? "Here" : "Move here"}
      </Button>
    );
  };
  return (
    <>
      <div className="columns">
        <DocsCard kind={kind} subject={list} />
        <Card title="Details" note={`Version ${list.version}`}>
          <Facts
            facts={{
              ...facts,
              "Time zone": list.timeZone,
              View: <span className="mono">{list.view}</span>,
              "Read by": <Relatives of={list.readers} />,
            }}
          />
        </Card>
      </div>
      <Failure error={move.error} />
      <Card
        title={title}
        note={`${rows.length < count ? `The first ${formatNumber(rows.length)} of ` : ""}${formatNumber(count)}`}
        flush
      >
        <DataTable
          label={title}
          rows={rows}
          columns={[
            { label: "#", cell: ({ position }) => <span className="muted number">{position}</span>, width: 70 },
            ...columns,
            { label: "Cursor", cell: cursorCell, width: 120, numeric: true },
          ]}
          isSelected={({ position }) => position === cursor}
        />
      </Card>
    </>
  );
}
