import type { ReactNode } from "react";
import { useRead } from "../../api/hooks.ts";
import type { Output } from "../../api/types.ts";
import { Badge } from "../../ui/badge.tsx";
import { Card } from "../../ui/card.tsx";
import { Code } from "../../ui/code.tsx";
import { DocsCard } from "../../ui/docs-card.tsx";
import { Facts } from "../../ui/facts.tsx";
import { formatNumber } from "../../ui/format.ts";
import { LineageLink } from "../../ui/lineage-link.tsx";
import { Loaded } from "../../ui/loaded.tsx";
import { Page } from "../../ui/page.tsx";
import { RowsTable } from "../../ui/rows-table.tsx";
import { Tabs } from "../../ui/tabs.tsx";
import { Time } from "../../ui/time.tsx";
import { useName } from "../../ui/use-param.ts";
import { ORIGINS } from "./origins.ts";
import { Relatives } from "./parts.tsx";
import { RowsByDay } from "./rows-by-day.tsx";
import { SourceColumns } from "./source-columns.tsx";
import { Files, SetAside } from "./source-loads.tsx";

type Source = Output<"source.show">;

function About({ source }: { readonly source: Source }): ReactNode {
  const { time, inclusive, from, to, table, folder } = source;
  const facts = {
    Rows: formatNumber(source.rowCount),
    "Time column": time ? `${time}${inclusive ? ", seen from its own instant" : ""}` : "None: every run sees all rows",
    "First row": from && <Time at={from} />,
    "Last row": to && <Time at={to} />,
    Table: table && <span className="mono">{table}</span>,
    Folder: folder && <span className="mono">{folder}</span>,
    Partitions: source.partitions?.join(" / ") || undefined,
    "Read by": <Relatives of={source.usedBy} />,
  };
  return (
    <Card title="Details" note={`Version ${source.version}`}>
      <Facts facts={facts} />
    </Card>
  );
}

function Contents({ source }: { readonly source: Source }): ReactNode {
  const read = useRead("source.profile", { name: source.name, limit: 100 }, { costly: true });
  const profiled = (draw: (profile: Output<"source.profile">) => ReactNode): ReactNode => (
    <Loaded read={read}>{draw}</Loaded>
  );
  const overview = (
    <>
      <div className="columns">
        <DocsCard kind="source" subject={source} />
        <About source={source} />
      </div>
      {source.time && source.rowCount > 0 && (
        <Card title="Rows by day" note={`By ${source.time}, in UTC`}>
          {profiled(({ days = [] }) => (
            <RowsByDay days={days} />
          ))}
        </Card>
      )}
      <SourceColumns source={source} />
    </>
  );
  const sample = (
    <Card title="Sample rows" note={`Of ${formatNumber(source.rowCount)}, whichever the engine finds first`} flush>
      {profiled(({ columns, rows }) => (
        <RowsTable label="Sample rows" columns={columns} rows={rows} />
      ))}
    </Card>
  );
  const setAside = read.data?.setAside.reduce((sum, { rowCount }) => sum + rowCount, 0);
  const loads = [
    {
      id: "files",
      label: "Files",
      count: read.data?.fileCount,
      content: profiled((profile) => <Files profile={profile} />),
    },
    {
      id: "rejected",
      label: "Rejected",
      count: setAside,
      content: profiled((profile) => <SetAside profile={profile} />),
    },
  ];
  return (
    <Tabs
      label="About the source"
      tabs={[
        { id: "overview", label: "Overview", content: overview },
        { id: "rows", label: "Sample rows", content: sample },
        ...(source.origin === "loaded" ? loads : []),
        ...(source.sql === undefined ? [] : [{ id: "sql", label: "SQL", content: <Code>{source.sql}</Code> }]),
      ]}
    />
  );
}

export default function SourcePage(): ReactNode {
  const name = useName();
  const read = useRead("source.show", { name });
  const source = read.data;
  return (
    <Page
      title={source?.name ?? name}
      parent={{ to: "/sources", label: "Sources" }}
      badges={source && <Badge>{ORIGINS[source.origin].toLowerCase()}</Badge>}
      actions={source && <LineageLink name={source.name} />}
    >
      <Loaded read={read}>{(found) => <Contents key={found.name} source={found} />}</Loaded>
    </Page>
  );
}
