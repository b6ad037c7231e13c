import { SearchX } from "lucide-react";
import { type ReactNode, useMemo } from "react";
import type { Read } from "../api/hooks.ts";
import { Card } from "./card.tsx";
import { DataTable, type TableColumn } from "./data-table.tsx";
import { Empty } from "./empty.tsx";
import { FilterBox } from "./filter-box.tsx";
import { formatNumber } from "./format.ts";
import styles from "./list-page.module.css";
import { Loaded } from "./loaded.tsx";
import { Warnings } from "./notice.tsx";
import { ObjectLink } from "./object-link.tsx";
import { Page } from "./page.tsx";
import { useParam } from "./use-param.ts";
import { matcherOf } from "./words.ts";

interface Listed {
  readonly name: string;
  readonly description?: string | undefined;
}

interface ListPageProps<Data, Row> {
  readonly title: string;
  readonly summary: string;
  readonly kind: string;
  readonly read: Read<Data>;
  readonly rowsOf: (data: Data) => readonly Row[];
  /** Those after the name and the description. */
  readonly columns: readonly TableColumn<Row>[];
  /** What else the filter looks in. */
  readonly wordsOf?: (row: Row) => string;
  readonly empty: ReactNode;
  readonly actions?: ReactNode;
}

/** Every object of one kind, to sort and to filter by name and description. */
export function ListPage<Data extends { readonly warnings?: string[] | undefined }, Row extends Listed>(
  props: ListPageProps<Data, Row>,
): ReactNode {
  const { title, summary, kind, read, rowsOf, columns, wordsOf, empty, actions } = props;
  const [filter, setFilter] = useParam("q");
  const all = read.data ? rowsOf(read.data) : [];
  const fits = matcherOf(filter);
  const rows = all.filter((row) => fits([row.name, row.description, wordsOf?.(row)].join(" ").toLowerCase()));
  const shown = useMemo(
    (): TableColumn<Row>[] => [
      {
        label: "Name",
        cell: ({ name }) => <ObjectLink kind={kind} name={name} bare />,
        sortBy: ({ name }) => name,
        width: 200,
      },
      { label: "Description", cell: ({ description }) => description, optional: true },
      ...columns,
    ],
    [kind, columns],
  );
  const search = (
    <div className={`row ${styles.filter}`}>
      <FilterBox
        label={`Filter ${title.toLowerCase()}`}
        placeholder="Filter by name or description"
        defaultValue={filter}
        onChange={setFilter}
      />
      {rows.length < all.length && (
        <span className="muted number">{`${formatNumber(rows.length)} of ${formatNumber(all.length)}`}</span>
      )}
    </div>
  );
  return (
    <Page title={title} summary={summary} actions={actions}>
      {all.length > 0 && search}
      <Warnings warnings={read.data?.warnings} />
      <Card flush>
        <Loaded read={read}>
          {() => (
            <DataTable
              label={title}
              rows={rows}
              columns={shown}
              sortParam="sort"
              maxHeight={720}
              empty={all.length === 0 ? empty : <Empty icon={SearchX} title="Nothing matches the filter" />}
            />
          )}
        </Loaded>
      </Card>
    </Page>
  );
}
