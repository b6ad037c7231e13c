import { ChartSpline, SearchX, Table2 } from "lucide-react";
import { type ReactNode, useDeferredValue, useMemo } from "react";
import { EVERYTHING, useRead } from "../../api/hooks.ts";
import type { Output } from "../../api/types.ts";
import { Button, LinkButton } from "../../ui/button.tsx";
import { Card } from "../../ui/card.tsx";
import { DataTable, type TableColumn } from "../../ui/data-table.tsx";
import { Empty } from "../../ui/empty.tsx";
import { FilterBox } from "../../ui/filter-box.tsx";
import { columnOf, formatNumber } from "../../ui/format.ts";
import { LongListPage } from "../../ui/long-list-page.tsx";
import { ObjectLink } from "../../ui/object-link.tsx";
import { Time } from "../../ui/time.tsx";
import { TypeName } from "../../ui/type-name.tsx";
import { useParam, useSetParams } from "../../ui/use-param.ts";
import { useQuickParam } from "../../ui/use-quick-param.ts";
import { matcherOf } from "../../ui/words.ts";
import styles from "./features.module.css";

type Listed = Output<"feature.list">["features"][number];

const entityOf = ({ entity }: Listed): string => entity.join(" + ");

const COLUMNS: readonly TableColumn<Listed>[] = [
  {
    label: "Feature",
    width: 210,
    sortBy: columnOf,
    cell: (row) => (
      <ObjectLink bare kind="feature" name={row.name}>
        {columnOf(row)}
      </ObjectLink>
    ),
  },
  { label: "Process", width: 140, sortBy: ({ process }) => process, cell: ({ process }) => process },
  { label: "Entity", width: 130, optional: true, sortBy: entityOf, cell: entityOf },
  {
    label: "Type",
    width: 125,
    optional: true,
    sortBy: ({ type }) => type,
    cell: ({ type }) => <TypeName type={type} />,
  },
  {
    label: "Description",
    optional: true,
    sortBy: ({ description }) => description,
    cell: ({ description }) => description,
  },
  {
    label: "Computed to",
    width: 125,
    optional: true,
    sortBy: ({ lastRunAt }) => lastRunAt,
    cell: ({ lastRunAt }) => (lastRunAt ? <Time at={lastRunAt} /> : <span className="muted">never run</span>),
  },
];

interface ChoiceProps {
  readonly param: string;
  readonly label: string;
  readonly any: string;
  readonly options: readonly string[];
}

function Choice({ param, label, any, options }: ChoiceProps): ReactNode {
  const [value, setValue] = useParam(param);
  return (
    <select aria-label={label} value={value} onChange={({ target }) => setValue(target.value)}>
      <option value="">{any}</option>
      {[...new Set([...options, value])].filter(Boolean).map((option) => (
        <option key={option} value={option}>
          {option}
        </option>
      ))}
    </select>
  );
}

function Filtered({ features }: { readonly features: readonly Listed[] }): ReactNode {
  const [typed, setTyped] = useQuickParam("q");
  const [[process], [entity], [type]] = [useParam("process"), useParam("entity"), useParam("type")];
  const setParams = useSetParams();
  const words = useDeferredValue(typed);
  const { texts, choices } = useMemo(() => {
    const distinct = (pick: (row: Listed) => string): string[] => [...new Set(features.map(pick))].toSorted();
    return {
      texts: features.map(({ name, description = "" }) => `${name} ${description}`.toLowerCase()),
      choices: (
        <>
          <Choice param="process" label="Process" any="Any process" options={distinct((row) => row.process)} />
          <Choice param="entity" label="Entity" any="Any entity" options={distinct(entityOf)} />
          <Choice param="type" label="Type" any="Any type" options={distinct((row) => row.type.toLowerCase())} />
        </>
      ),
    };
  }, [features]);
  const rows = useMemo(() => {
    const fits = matcherOf(words);
    return features.filter(
      (row, index) =>
        (!process || row.process === process) &&
        (!entity || entityOf(row) === entity) &&
        (!type || row.type.toLowerCase() === type) &&
        fits(texts[index] ?? ""),
    );
  }, [features, texts, words, process, entity, type]);
  const clear = (): void => {
    setTyped("");
    setParams({ process: undefined, entity: undefined, type: undefined });
  };
  const all = `${formatNumber(features.length)} ${features.length === 1 ? "feature" : "features"}`;
  return (
    <>
      <div role="search" aria-label="Filters" className={`row ${styles.filters}`}>
        <FilterBox label="Filter by name or description" value={typed} onChange={setTyped} />
        {choices}
        <span role="status" className="muted number">
          {rows.length === features.length ? all : `${formatNumber(rows.length)} of ${all}`}
        </span>
      </div>
      <div className={styles.listing}>
        <Card flush>
          <DataTable
            label="Features"
            rows={rows}
            columns={COLUMNS}
            maxHeight="fill"
            sortParam="sort"
            empty={
              <Empty title="No feature matches" icon={SearchX}>
                <Button onClick={clear}>Clear the filters</Button>
              </Empty>
            }
          />
        </Card>
      </div>
    </>
  );
}

export default function FeatureList(): ReactNode {
  const list = useRead("feature.list", EVERYTHING);
  const build = (
    <LinkButton to="/build" icon={Table2} look="primary">
      Build a dataset
    </LinkButton>
  );
  return (
    <LongListPage
      title="Features"
      summary="What is known of each entity, with its whole history."
      actions={build}
      read={list}
      rowsOf={({ features }) => features}
      empty={
        <Empty title="No features yet" icon={ChartSpline} command="almanac process define --help">
          A process is SQL that gives one row for each entity. Its other columns are features.
        </Empty>
      }
    >
      {(features) => <Filtered features={features} />}
    </LongListPage>
  );
}
