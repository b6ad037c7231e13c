import { Pencil } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useAccess } from "../../api/hooks.ts";
import type { Output } from "../../api/types.ts";
import { Badge } from "../../ui/badge.tsx";
import { Button } from "../../ui/button.tsx";
import { Card } from "../../ui/card.tsx";
import { DataTable, type TableColumn } from "../../ui/data-table.tsx";
import { Dialog } from "../../ui/dialog.tsx";
import { DocsEditor } from "../../ui/docs-card.tsx";
import { formatNumber } from "../../ui/format.ts";
import { TypeName } from "../../ui/type-name.tsx";

type Source = Output<"source.show">;
type Column = Source["columns"][number];

function Description({ description, provenance }: Column): ReactNode {
  return (
    <span title={description}>
      {provenance?.stale && <Badge tone="warn">outdated</Badge>}{" "}
      {provenance && provenance.writer !== "person" && <Badge>by a model</Badge>} {description}
    </span>
  );
}

export function SourceColumns({ source }: { readonly source: Source }): ReactNode {
  const [edited, setEdited] = useState<Column>();
  const close = (): void => setEdited(undefined);
  const editable = useAccess() !== "read" && source.store === undefined;
  const columns: TableColumn<Column>[] = [
    {
      label: "Column",
      cell: ({ name }) => (
        <>
          {name} {name === source.time && <Badge tone="accent">time</Badge>}
        </>
      ),
      sortBy: ({ name }) => name,
      width: 170,
    },
    {
      label: "Type",
      cell: ({ type }) => <TypeName type={type} />,
      width: 150,
    },
    { label: "Description", cell: (column) => <Description {...column} /> },
  ];
  const edit: TableColumn<Column> = {
    label: "Edit",
    cell: (column) => (
      <Button look="quiet" icon={Pencil} label={`Describe ${column.name}`} onClick={() => setEdited(column)} />
    ),
    width: 64,
    numeric: true,
  };
  return (
    <Card title="Columns" note={formatNumber(source.columns.length)} flush>
      <DataTable label="Columns" rows={source.columns} columns={editable ? [...columns, edit] : columns} />
      {edited && (
        <Dialog title={`Describe ${edited.name}`} onClose={close}>
          <DocsEditor kind="column" subject={{ ...edited, name: `${source.name}.${edited.name}` }} onDone={close} />
        </Dialog>
      )}
    </Card>
  );
}
