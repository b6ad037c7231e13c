import type { ReactNode } from "react";
import { EVERYTHING, useRead } from "../../api/hooks.ts";
import type { Output } from "../../api/types.ts";
import { Badge } from "../../ui/badge.tsx";
import { formatValue } from "../../ui/format.ts";
import { Loaded } from "../../ui/loaded.tsx";
import { Page } from "../../ui/page.tsx";
import { useName } from "../../ui/use-param.ts";
import { CursorList } from "./cursor-list.tsx";

type Segment = Output<"segments.show">["segments"][number];

export default function SegmentsPage(): ReactNode {
  const name = useName();
  const read = useRead("segments.show", { name, ...EVERYTHING });
  return (
    <Page
      title={read.data?.name ?? name}
      badges={<Badge>{read.data?.dated ? "dated segments" : "segments"}</Badge>}
      summary="Slices that a process is computed in, one by one."
    >
      <Loaded read={read}>
        {(set) => (
          <CursorList
            kind="segments"
            list={set}
            facts={{
              Cursor: Object.entries(set.values)
                .map(([column, value]) => `${column} = ${formatValue(value)}`)
                .join(", "),
            }}
            title="Segments"
            rows={set.segments}
            columns={Object.keys(set.values).map((label) => ({
              label,
              cell: ({ values }: Segment) => formatValue(values[label]),
            }))}
          />
        )}
      </Loaded>
    </Page>
  );
}
