import { SlidersHorizontal } from "lucide-react";
import type { ReactNode } from "react";
import { useRead } from "../../api/hooks.ts";
import type { Output } from "../../api/types.ts";
import { Card } from "../../ui/card.tsx";
import { DataTable, type TableColumn } from "../../ui/data-table.tsx";
import { Empty } from "../../ui/empty.tsx";
import { formatNumber } from "../../ui/format.ts";
import { Loaded } from "../../ui/loaded.tsx";
import { Warnings } from "../../ui/notice.tsx";
import { ObjectLink } from "../../ui/object-link.tsx";
import { Page } from "../../ui/page.tsx";
import { Time } from "../../ui/time.tsx";
import { originInWords } from "./words.ts";

type Row = Output<"prep.list">["pipelines"][number];

const count = (label: string, of: (row: Row) => number, optional = false): TableColumn<Row> => ({
  label,
  width: 90,
  numeric: true,
  optional,
  cell: (row) => formatNumber(of(row)),
  sortBy: of,
});

const COLUMNS: TableColumn<Row>[] = [
  { label: "Name", cell: ({ name }) => <ObjectLink kind="pipeline" name={name} bare />, sortBy: ({ name }) => name },
  { label: "Description", optional: true, cell: ({ description }) => description },
  { label: "Fitted on", optional: true, cell: originInWords },
  count("Inputs", ({ inputs }) => inputs),
  count("Outputs", ({ outputs }) => outputs),
  count("Version", ({ version }) => version, true),
  {
    label: "Fitted",
    width: 130,
    optional: true,
    cell: ({ definedAt }) => <Time at={definedAt} ago />,
    sortBy: ({ definedAt }) => definedAt,
  },
];

export default function PipelinesPage(): ReactNode {
  const read = useRead("prep.list", { limit: 100_000 });
  const empty = (
    <Empty title="No pipelines yet" icon={SlidersHorizontal} command="almanac prep fit --help">
      A pipeline learns how to impute, scale and encode columns, and then does so as one query.
    </Empty>
  );
  return (
    <Page title="Pipelines" summary="Preprocessing that was fitted once, and is applied alike in training and serving.">
      <Loaded read={read}>
        {({ pipelines, warnings }) => (
          <>
            <Warnings warnings={warnings} />
            <Card flush>
              <DataTable label="Pipelines" rows={pipelines} columns={COLUMNS} sortParam="sort" empty={empty} />
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}
