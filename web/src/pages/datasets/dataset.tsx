import { History } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useRead } from "../../api/hooks.ts";
import type { Output } from "../../api/types.ts";
import { Badge } from "../../ui/badge.tsx";
import { Button } from "../../ui/button.tsx";
import { Card } from "../../ui/card.tsx";
import { Code } from "../../ui/code.tsx";
import { DataTable, type TableColumn } from "../../ui/data-table.tsx";
import { DocsCard } from "../../ui/docs-card.tsx";
import { Facts } from "../../ui/facts.tsx";
import { formatInstant } from "../../ui/format.ts";
import { LineageLink } from "../../ui/lineage-link.tsx";
import { Loaded } from "../../ui/loaded.tsx";
import { Failure } from "../../ui/notice.tsx";
import { ObjectLink } from "../../ui/object-link.tsx";
import { Page } from "../../ui/page.tsx";
import { Tabs } from "../../ui/tabs.tsx";
import { Time } from "../../ui/time.tsx";
import { TypeName } from "../../ui/type-name.tsx";
import { useName } from "../../ui/use-param.ts";
import { DatasetBenchmark } from "./benchmark.tsx";
import { Findings } from "./check.tsx";
import { DownloadButtons, type RowsCall, useDownload } from "./download.tsx";
import { KIND_NAMES, timeOf } from "./kinds.ts";
import { Rebuild } from "./rebuild.tsx";
import { ReceiptCard } from "./receipt.tsx";
import { Reproduce } from "./reproduce.tsx";
import { RowsCard } from "./rows-card.tsx";

type Shown = Output<"dataset.show">;

const COLUMNS: readonly TableColumn<Shown["columns"][number]>[] = [
  { label: "Column", cell: ({ name }) => name },
  { label: "Type", optional: true, cell: ({ type }) => type && <TypeName type={type} /> },
  { label: "Feature", cell: ({ feature }) => feature && <ObjectLink kind="feature" name={feature} /> },
];

function Rows({ name }: { readonly name: string }): ReactNode {
  const rows = useRead("dataset.export", { name }, { costly: true });
  return <Loaded read={rows}>{(found) => <RowsCard {...found} />}</Loaded>;
}

function About({ dataset, intact }: { readonly dataset: Shown; readonly intact: boolean }): ReactNode {
  const { type, table, join, spine, onto, labelling, definedAt, version } = dataset;
  const splits = Object.entries(labelling?.splits ?? {}).map(
    ([split, start]) => `${split} from ${formatInstant(start)}`,
  );
  return (
    <div className="columns">
      <DocsCard kind="dataset" subject={dataset} />
      <Card title="Details">
        <Facts
          facts={{
            [type === "history" ? "From" : "As of"]: timeOf(dataset),
            Keeps: join && (join === "inner" ? "Entities that every process has" : "Entities that any process has"),
            Spine: spine,
            "Added to": onto,
            Horizon: labelling?.horizon,
            Splits: splits.length > 0 && splits.join(", "),
            "In SQL": <code>{table}</code>,
            Changed: (
              <>
                <Time at={definedAt} ago />, to version {version}
              </>
            ),
            Check: intact && <Badge tone="good">no faults found</Badge>,
          }}
        />
      </Card>
    </div>
  );
}

function Parts({ dataset: { name, store, features, columns, receipt, sql } }: { readonly dataset: Shown }): ReactNode {
  const own = store === undefined;
  const tabs = [
    own && { id: "rows", label: "Rows", content: <Rows name={name} /> },
    {
      id: "columns",
      label: "Columns",
      count: columns.length,
      content: (
        <Card flush>
          <DataTable label="Columns" columns={COLUMNS} rows={columns} />
        </Card>
      ),
    },
    receipt && {
      id: "receipt",
      label: "Receipt",
      content: (
        <>
          <ReceiptCard receipt={receipt} of={name} />
          {own && <Reproduce name={name} />}
        </>
      ),
    },
    sql !== undefined && { id: "sql", label: "SQL", content: <Code>{sql}</Code> },
    own && features > 0 && { id: "benchmark", label: "Benchmark", content: <DatasetBenchmark name={name} /> },
  ];
  return <Tabs label="Parts of the dataset" tabs={tabs.filter((tab) => !!tab)} />;
}

function DatasetPage({ name }: { readonly name: string }): ReactNode {
  const shown = useRead("dataset.show", { name, sql: true, receipt: true });
  const dataset = shown.data;
  const own = dataset !== undefined && dataset.store === undefined;
  // One whose table is gone cannot be shown, and the check then says why.
  const check = useRead("dataset.check", own || shown.error ? { names: [name] } : undefined);
  const download = useDownload<RowsCall>();
  const [rebuilding, setRebuilding] = useState(false);
  const broken = check.data?.ok === false;
  return (
    <Page
      title={name}
      parent={{ to: "/datasets", label: "Datasets" }}
      badges={dataset && <Badge>{KIND_NAMES[dataset.type]}</Badge>}
      summary={dataset?.store && `In the attached store ${dataset.store}. Open that one to read its rows.`}
      actions={
        own && (
          <>
            <LineageLink name={name} />
            {(dataset.type === "snapshot" || dataset.type === "history") && (
              <Button needs="write" icon={History} onClick={() => setRebuilding(true)}>
                Rebuild…
              </Button>
            )}
            <DownloadButtons download={download} call={{ operation: "dataset.export", input: { name }, stem: name }} />
          </>
        )
      }
    >
      <Failure error={download.error ?? (own ? check.error : null)} />
      {check.data && <Findings name={name} check={check.data} />}
      {!(broken && shown.error) && (
        <Loaded read={shown}>
          {(found) => (
            <>
              <About dataset={found} intact={check.data?.findings.length === 0} />
              <Parts dataset={found} />
            </>
          )}
        </Loaded>
      )}
      {rebuilding && dataset && <Rebuild dataset={dataset} onClose={() => setRebuilding(false)} />}
    </Page>
  );
}

export default function Dataset(): ReactNode {
  const name = useName();
  return <DatasetPage key={name} name={name} />;
}
