import { CircleCheck } from "lucide-react";
import type { ReactNode } from "react";
import type { Output } from "../../api/types.ts";
import { Card } from "../../ui/card.tsx";
import { DataTable, type TableColumn } from "../../ui/data-table.tsx";
import { Empty } from "../../ui/empty.tsx";
import { formatNumber } from "../../ui/format.ts";

type Profile = Output<"source.profile">;

/** The end of a path tells files apart, and a narrow cell would cut just that off. */
const fileName = (path: string | null): ReactNode => path && <span title={path}>{path.split(/[\\/]/).at(-1)}</span>;
const partOf = (shown: number, all: number): string =>
  `${shown < all ? `The newest ${formatNumber(shown)} of ` : ""}${formatNumber(all)}`;

const FILES: readonly TableColumn<Profile["files"][number]>[] = [
  { label: "File", cell: ({ path }) => fileName(path), sortBy: ({ path }) => path },
  { label: "Folder", cell: ({ path }) => path.replace(/[\\/][^\\/]*$/, ""), optional: true },
  {
    label: "Rows",
    cell: ({ rowCount }) => formatNumber(rowCount),
    sortBy: ({ rowCount }) => rowCount,
    width: 120,
    numeric: true,
  },
];

export function Files({ profile: { files, fileCount } }: { readonly profile: Profile }): ReactNode {
  const none = <Empty title="No files on record">Its rows came from a program or an ingestion job.</Empty>;
  return (
    <Card title="Loaded files" note={partOf(files.length, fileCount)} flush>
      <DataTable label="Loaded files" rows={files} columns={FILES} empty={none} />
    </Card>
  );
}

const ROLES = { error: "Bad rows", warning: "Duplicates" };
const SET_ASIDE: readonly TableColumn<Profile["setAside"][number]["rows"][number]>[] = [
  { label: "File", cell: ({ file }) => fileName(file), width: 180, optional: true },
  { label: "Line", cell: ({ line }) => line, width: 70, optional: true },
  { label: "Column", cell: ({ column }) => column, width: 110 },
  { label: "Value", cell: ({ value }) => value, width: 110 },
  { label: "Why", cell: ({ cause }) => cause },
];

export function SetAside({ profile: { setAside } }: { readonly profile: Profile }): ReactNode {
  if (setAside.length === 0) {
    return (
      <Card flush>
        <Empty icon={CircleCheck} title="No row was set aside">
          A load keeps bad rows here when it is told to, in place of failing.
        </Empty>
      </Card>
    );
  }
  return setAside.map(({ role, table, rowCount, rows }) => (
    <Card key={role} title={ROLES[role]} note={`${partOf(rows.length, rowCount)}, kept in ${table}`} flush>
      <DataTable
        label={ROLES[role]}
        rows={rows}
        columns={rows.some(({ file }) => file) ? SET_ASIDE : SET_ASIDE.slice(1)}
      />
    </Card>
  ));
}
