import { type ReactNode, useState } from "react";
import { Link } from "react-router";
import { withQuery } from "../../app/paths.ts";
import { Button } from "../../ui/button.tsx";
import { Card } from "../../ui/card.tsx";
import { DataTable, type TableColumn } from "../../ui/data-table.tsx";
import { Empty } from "../../ui/empty.tsx";
import { FilterBox } from "../../ui/filter-box.tsx";
import { formatNumber } from "../../ui/format.ts";
import { Time } from "../../ui/time.tsx";
import { useParam } from "../../ui/use-param.ts";
import styles from "./pipeline.module.css";
import { inWords, keyInWords, originInWords, type Pipeline } from "./words.ts";

const AT_FIRST = 100;

interface Entry {
  readonly name: string;
  readonly note: string;
  readonly text: string;
}

/** Texts that are too long for a table's single line. */
function Entries({ label, entries }: { readonly label: string; readonly entries: readonly Entry[] }): ReactNode {
  const [filter, setFilter] = useParam("column");
  const [most, setMost] = useState(AT_FIRST);
  const fitting = entries.filter(({ name }) => name.toLowerCase().includes(filter.toLowerCase()));
  const search = <FilterBox label="Filter by column" defaultValue={filter} onChange={setFilter} />;
  return (
    <Card title={label} actions={search} flush>
      {fitting.length === 0 && <Empty title={entries.length === 0 ? "There are none" : "No column has that name"} />}
      <dl className={styles.entries}>
        {fitting.slice(0, most).map(({ name, note, text }, index) => (
          <div key={index}>
            <dt>
              {name} <span className="muted small">{note}</span>
            </dt>
            <dd>{text}</dd>
          </div>
        ))}
      </dl>
      {fitting.length > most && (
        <Button look="quiet" onClick={() => setMost(most * 3)}>
          Show more of {formatNumber(fitting.length)}
        </Button>
      )}
    </Card>
  );
}

export function Outputs({ pipeline }: { readonly pipeline: Pipeline }): ReactNode {
  const entries = pipeline.outputs.map(({ name, kind, text }) => ({ name, note: kind, text }));
  return <Entries label="How each output is made" entries={entries} />;
}

export function Fitted({ pipeline }: { readonly pipeline: Pipeline }): ReactNode {
  const entries = pipeline.fitted.map(({ step, kind, columns, values }) => ({
    name: inWords(columns),
    note: `step ${step}, ${keyInWords(kind)}`,
    text: inWords(values),
  }));
  return <Entries label="What each step learned" entries={entries.filter(({ text }) => text !== "")} />;
}

const VERSION_COLUMNS: TableColumn<Pipeline["versions"][number]>[] = [
  {
    label: "Version",
    width: 110,
    cell: ({ version }) => <Link to={withQuery("", { version: String(version) })}>Version {version}</Link>,
  },
  { label: "Fitted on", cell: originInWords },
  { label: "Author", width: 160, optional: true, cell: ({ author }) => author },
  { label: "Fitted", width: 130, optional: true, cell: ({ definedAt }) => <Time at={definedAt} ago /> },
  { label: "Hash", width: 150, optional: true, cell: ({ hash }) => <code title={hash}>{hash.slice(0, 12)}</code> },
];

export function Versions({ pipeline }: { readonly pipeline: Pipeline }): ReactNode {
  return (
    <Card flush>
      <DataTable
        label="Versions"
        rows={pipeline.versions.toReversed()}
        columns={VERSION_COLUMNS}
        isSelected={({ version }) => version === pipeline.version}
      />
    </Card>
  );
}
