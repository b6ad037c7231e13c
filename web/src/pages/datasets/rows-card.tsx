import type { ReactNode } from "react";
import type { Output } from "../../api/types.ts";
import { Card } from "../../ui/card.tsx";
import { formatNumber, plural } from "../../ui/format.ts";
import { RowsTable } from "../../ui/rows-table.tsx";

/** Each costs a cell in every row drawn. */
const MOST_COLUMNS = 60;

export function RowsCard(props: Pick<Output<"dataset.export">, "rowCount" | "columns" | "rows">): ReactNode {
  const { rowCount, columns, rows = [] } = props;
  const part = (shown: number, all: number, noun: string): string =>
    `${shown < all ? `${formatNumber(shown)} of ` : ""}${plural(all, noun)}`;
  return (
    <Card
      flush
      title="Rows"
      note={`${part(rows.length, rowCount, "row")}, ${part(MOST_COLUMNS, columns.length, "column")}`}
    >
      <RowsTable label="First rows" columns={columns.slice(0, MOST_COLUMNS)} rows={rows} />
    </Card>
  );
}
