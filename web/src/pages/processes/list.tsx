import { Workflow } from "lucide-react";
import { type ReactNode, useDeferredValue, useMemo } from "react";
import { EVERYTHING, useRead } from "../../api/hooks.ts";
import type { Output } from "../../api/types.ts";
import { Card } from "../../ui/card.tsx";
import { DataTable, type TableColumn } from "../../ui/data-table.tsx";
import { Empty } from "../../ui/empty.tsx";
import { FilterBox } from "../../ui/filter-box.tsx";
import { formatNumber, plural } from "../../ui/format.ts";
import { HEALTH, HealthBadge, rankOf } from "../../ui/health.tsx";
import { LongListPage } from "../../ui/long-list-page.tsx";
import { ObjectLink } from "../../ui/object-link.tsx";
import { Time } from "../../ui/time.tsx";
import { useParam } from "../../ui/use-param.ts";
import { matcherOf } from "../../ui/words.ts";
import styles from "./processes.module.css";

type Listed = Output<"process.list">["processes"][number];

const COLUMNS: readonly TableColumn<Listed>[] = [
  {
    label: "Name",
    cell: ({ name }) => <ObjectLink kind="process" name={name} bare />,
    sortBy: ({ name }) => name,
    width: 200,
  },
  {
    label: "State",
    cell: ({ health }) => <HealthBadge health={health} />,
    sortBy: ({ health }) => rankOf(health),
    width: 116,
  },
  { label: "Description", cell: ({ description }) => description, optional: true },
  { label: "Entity", cell: ({ entity }) => entity.join(", "), width: 140, optional: true },
  {
    label: "Cadence",
    cell: ({ every }) => every ?? <span className="muted">on request</span>,
    width: 96,
    optional: true,
  },
  {
    label: "Features",
    cell: ({ features }) => formatNumber(features),
    sortBy: ({ features }) => features,
    width: 86,
    numeric: true,
    optional: true,
  },
  {
    label: "Computed to",
    cell: ({ lastRunAt }) => lastRunAt && <Time at={lastRunAt} />,
    sortBy: ({ lastRunAt }) => lastRunAt,
    width: 150,
    numeric: true,
    optional: true,
  },
];

function Listing({ processes }: { readonly processes: readonly Listed[] }): ReactNode {
  const [text, setText] = useParam("q");
  const [state, setState] = useParam("state");
  const sought = useDeferredValue(text);
  const shown = useMemo(() => {
    const fits = matcherOf(sought);
    return processes.filter(
      ({ name, description = "", entity, health }) =>
        (state === "" || health === state) && fits(`${name} ${description} ${entity.join(" ")}`.toLowerCase()),
    );
  }, [processes, sought, state]);
  return (
    <div className={styles.listing}>
      <div className="row">
        <FilterBox
          label="Filter processes"
          placeholder="Filter by name, description or entity"
          defaultValue={text}
          onChange={setText}
        />
        <select aria-label="State" value={state} onChange={({ target }) => setState(target.value)}>
          <option value="">Any state</option>
          {Object.entries(HEALTH).map(([health, { label }]) => (
            <option key={health} value={health}>
              {`${label} (${formatNumber(processes.filter((one) => one.health === health).length)})`}
            </option>
          ))}
        </select>
        <span className="muted" role="status">
          {plural(shown.length, "process", "processes")}
        </span>
      </div>
      <Card flush>
        <DataTable
          label="Processes"
          rows={shown}
          columns={COLUMNS}
          maxHeight="fill"
          sortParam="sort"
          empty={<Empty title="No process matches" />}
        />
      </Card>
    </div>
  );
}

export default function Processes(): ReactNode {
  const read = useRead("process.list", { health: true, ...EVERYTHING });
  return (
    <LongListPage
      title="Processes"
      summary="The SQL that computes features, and how its runs stand."
      read={read}
      rowsOf={({ processes }) => processes}
      empty={
        <Empty title="No processes yet" icon={Workflow} command="almanac process define --help">
          A process is SQL that gives one row for each entity. Its other columns become features.
        </Empty>
      }
    >
      {(processes) => <Listing processes={processes} />}
    </LongListPage>
  );
}
