import { SearchX } from "lucide-react";
import { type ReactNode, useEffect, useMemo } from "react";
import { useSearchParams } from "react-router";
import { useRead } from "../../api/hooks.ts";
import { Card } from "../../ui/card.tsx";
import { DataTable, type TableColumn } from "../../ui/data-table.tsx";
import { Empty } from "../../ui/empty.tsx";
import { formatInstant, formatNumber } from "../../ui/format.ts";
import { Loaded } from "../../ui/loaded.tsx";
import { Notice } from "../../ui/notice.tsx";
import { useSetParams } from "../../ui/use-param.ts";
import { useQuickParam } from "../../ui/use-quick-param.ts";
import { Explanation } from "./explanation.tsx";
import styles from "./features.module.css";
import { KeyForm, useExamples } from "./key-form.tsx";
import { keyParam, lookUpQuery, readKey, spellKey, type TypedKey, writeKey } from "./keys.ts";
import { Timeline } from "./timeline.tsx";
import { type Feature, type History, isNumeric, type Period } from "./types.ts";
import { spellReading } from "./words.ts";

const MOST_PERIODS = 20_000;

/** An instant within a period, which names it in the URL. */
function instantOf({ from, to }: Period): string {
  return from ?? new Date(to === null ? 0 : Date.parse(to) - 1000).toISOString();
}

/** Of periods that come newest first, the one that holds `at`. Without one, the last that has a stored value. */
function periodAt(periods: readonly Period[], at: string): Period | undefined {
  const time = Date.parse(at);
  if (Number.isNaN(time)) return periods.find(({ status }) => status === "stored");
  // Starts may differ by microseconds, which only their text tells apart.
  return (
    periods.find(({ from }) => from === at) ??
    periods.find(({ from }) => from === null || Date.parse(from) <= time) ??
    periods.at(-1)
  );
}

interface PeriodsProps {
  readonly history: History;
  readonly selected: Period;
  readonly onSelect: (period: Period) => void;
}

function PeriodTable({ history: { periods, type, kind }, selected, onSelect }: PeriodsProps): ReactNode {
  const columns: TableColumn<Period>[] = [
    {
      label: "From",
      cell: (period) => (
        <button
          type="button"
          className={styles.pick}
          aria-pressed={period === selected}
          onClick={() => onSelect(period)}
        >
          {period.from === null ? "The beginning" : formatInstant(period.from)}
        </button>
      ),
    },
    {
      label: "Until",
      optional: true,
      cell: ({ to }) => <span className="number muted">{to === null ? "Open" : formatInstant(to)}</span>,
    },
    {
      label: "Value",
      numeric: isNumeric(kind),
      cell: (period) => {
        const text = spellReading(period, type);
        return period.status === "stored" && period.value !== null ? (
          text
        ) : (
          <i className="muted" title={text}>
            {text}
          </i>
        );
      },
    },
  ];
  return (
    <DataTable
      label="Periods, newest first"
      rows={periods}
      columns={columns}
      maxHeight={490}
      isSelected={(period) => period === selected}
    />
  );
}

interface EntityProps {
  readonly feature: Feature;
  readonly entity: TypedKey;
}

function Periods({ feature, entity, history }: EntityProps & { readonly history: History }): ReactNode {
  const [at, setAt, settledAt] = useQuickParam("at");
  const { periods, total } = history;
  const inOrder = useMemo(() => periods.toReversed(), [periods]);
  const [selected, explained] = [periodAt(periods, at), periodAt(periods, settledAt)];
  if (!selected || !explained || !periods.some(({ status }) => status === "stored")) {
    return (
      <Card>
        <Empty title={`${spellKey(entity)} has never had a value`} icon={SearchX}>
          No run that stands has returned it. Check the key, or try one of the examples.
        </Empty>
      </Card>
    );
  }
  const select = (period: Period): void => setAt(instantOf(period));
  return (
    <>
      {total > periods.length && (
        <Notice>
          These are the newest {formatNumber(periods.length)} of {formatNumber(total)} periods.
        </Notice>
      )}
      <Timeline
        title={spellKey(entity)}
        history={history}
        periods={inOrder}
        lastRunAt={feature.lastRunAt}
        selected={selected}
        onSelect={select}
      />
      <div className={styles.inspecting}>
        <Explanation
          feature={feature}
          entity={entity}
          asOf={Number.isNaN(Date.parse(settledAt)) ? instantOf(explained) : settledAt}
        />
        <Card title="Periods" note={formatNumber(total)} flush>
          <PeriodTable history={history} selected={selected} onSelect={select} />
        </Card>
      </div>
    </>
  );
}

function EntityHistory({ feature, entity }: EntityProps): ReactNode {
  const read = useRead("feature.history", { feature: feature.name, key: readKey(entity), limit: MOST_PERIODS });
  return (
    <Loaded read={read} lines={6}>
      {(history) => <Periods feature={feature} entity={entity} history={history} />}
    </Loaded>
  );
}

/** One entity's values through time. Until one is asked for, it shows the first example. */
export function LookUp({ feature }: { readonly feature: Feature }): ReactNode {
  const [query] = useSearchParams();
  const example = useExamples(feature).data?.entities[0]?.key;
  const asked = feature.entity.map((column) => [column, query.get(keyParam(column)) ?? ""] as const);
  const entity = asked.every(([, typed]) => typed !== "") ? Object.fromEntries(asked) : undefined;
  const setParams = useSetParams();
  const isAsked = entity !== undefined;
  // The example goes into the URL, so that a link keeps its entity when the examples change.
  useEffect(() => {
    if (!isAsked && example) setParams(lookUpQuery(writeKey(example)));
  }, [isAsked, example, setParams]);
  return (
    <>
      <KeyForm feature={feature} current={entity} />
      {entity && <EntityHistory key={spellKey(entity)} feature={feature} entity={entity} />}
    </>
  );
}
