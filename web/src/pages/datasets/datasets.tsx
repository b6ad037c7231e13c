import { Plus, Table2 } from "lucide-react";
import type { ReactNode } from "react";
import { useRead } from "../../api/hooks.ts";
import { Badge } from "../../ui/badge.tsx";
import { LinkButton } from "../../ui/button.tsx";
import { Card } from "../../ui/card.tsx";
import { DataTable, type TableColumn } from "../../ui/data-table.tsx";
import { Empty } from "../../ui/empty.tsx";
import { formatNumber, plural } from "../../ui/format.ts";
import { Loaded } from "../../ui/loaded.tsx";
import { Warnings } from "../../ui/notice.tsx";
import { ObjectLink } from "../../ui/object-link.tsx";
import { Page } from "../../ui/page.tsx";
import { Time } from "../../ui/time.tsx";
import { useQuickParam } from "../../ui/use-quick-param.ts";
import { matcherOf } from "../../ui/words.ts";
import { KIND_NAMES, type Listed, timeOf } from "./kinds.ts";

const COLUMNS: readonly TableColumn<Listed>[] = [
  {
    label: "Name",
    width: 210,
    cell: ({ name }) => <ObjectLink kind="dataset" name={name} />,
    sortBy: ({ name }) => name,
  },
  {
    label: "Kind",
    width: 130,
    cell: ({ type }) => <Badge>{KIND_NAMES[type]}</Badge>,
    sortBy: ({ type }) => KIND_NAMES[type],
  },
  { label: "Time", width: 180, optional: true, cell: timeOf },
  {
    label: "Features",
    width: 100,
    numeric: true,
    optional: true,
    cell: ({ features }) => formatNumber(features),
    sortBy: ({ features }) => features,
  },
  { label: "Description", optional: true, cell: ({ description }) => description },
  {
    label: "Changed",
    width: 140,
    optional: true,
    cell: ({ definedAt }) => <Time at={definedAt} ago />,
    sortBy: ({ definedAt }) => definedAt,
  },
];

export default function Datasets(): ReactNode {
  const list = useRead("dataset.list", { limit: 100_000 });
  const [query, search] = useQuickParam("q");
  const fits = matcherOf(query);
  return (
    <Page
      title="Datasets"
      summary="Training sets, spines, snapshots and histories that are kept in the store."
      actions={
        <LinkButton look="primary" icon={Plus} to="/build">
          Build a dataset
        </LinkButton>
      }
    >
      <Loaded read={list}>
        {({ datasets, warnings }) => (
          <>
            <Warnings warnings={warnings} />
            {datasets.length === 0 ? (
              <Card>
                <Empty icon={Table2} title="No datasets yet" command="almanac dataset snapshot NAME --features PROCESS">
                  A dataset puts features side by side. Build one here and save it, or define one in the terminal.
                </Empty>
              </Card>
            ) : (
              <Card
                flush
                title={plural(datasets.length, "dataset")}
                actions={
                  <input
                    type="search"
                    aria-label="Filter the datasets"
                    placeholder="Filter"
                    value={query}
                    onChange={({ target }) => search(target.value)}
                  />
                }
              >
                <DataTable
                  label="Datasets"
                  sortParam="sort"
                  columns={COLUMNS}
                  rows={datasets.filter(({ name, type, description = "" }) =>
                    fits(`${name} ${KIND_NAMES[type]} ${description}`.toLowerCase()),
                  )}
                  empty={<Empty title="No dataset fits that filter" />}
                />
              </Card>
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}
