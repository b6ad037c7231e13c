import type { CSSProperties, KeyboardEvent, ReactNode } from "react";
import { formatNumber } from "../../ui/format.ts";
import styles from "./heat-map.module.css";
import { type Calendar, type Counts, STATE_NAMES, STATES, type State, worstOf } from "./model.ts";

type Day = Calendar["days"][number];

const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
const twoDigits = (number: number): string => String(number).padStart(2, "0");

/** Rows of periods, each named by how its days begin: `2024-03` or `2024-03-31`. */
interface Layout {
  readonly columns: readonly string[];
  readonly rows: readonly { readonly label: string; readonly periods: readonly string[] }[];
}

function numbersBetween(first: number, last: number): number[] {
  return Array.from({ length: last - first + 1 }, (_, offset) => first + offset);
}

function byMonth(days: readonly Day[]): Layout {
  const years = [...new Set(days.map(({ day }) => day.slice(0, 4)))];
  const rows = years.map((year) => ({ label: year, periods: MONTHS.map((_, at) => `${year}-${twoDigits(at + 1)}`) }));
  return { columns: MONTHS, rows };
}

function byDay(days: readonly Day[]): Layout {
  const [first = 0, last = 0] = [days[0], days.at(-1)].map((one) => {
    const [year = 0, month = 1] = one?.day.split("-").map(Number) ?? [];
    return year * 12 + month - 1;
  });
  const rows = numbersBetween(first, last).map((index) => {
    const [year, month] = [String(Math.floor(index / 12)).padStart(4, "0"), index % 12];
    const length = new Date(Date.UTC(Number(year), month + 1, 0)).getUTCDate();
    const periods = numbersBetween(1, length).map((day) => `${year}-${twoDigits(month + 1)}-${twoDigits(day)}`);
    return { label: `${MONTHS[month]} ${year}`, periods };
  });
  return { columns: numbersBetween(1, 31).map(String), rows };
}

export function sumOf(days: readonly Counts[]): Counts {
  return Object.fromEntries(STATES.map((state) => [state, days.reduce((sum, day) => sum + day[state], 0)])) as Counts;
}

const spellCounts = (counts: Counts): string =>
  STATES.flatMap((state) => (counts[state] > 0 ? `${formatNumber(counts[state])} ${STATE_NAMES[state]}` : [])).join(
    ", ",
  );

/** Each state has a mark of its own as well as a colour. */
export function Swatch({ state }: { readonly state: State }): ReactNode {
  return <span aria-hidden className={styles.swatch} data-state={state} />;
}

/** Arrows go to the nearest cell that way; Home and End to the first and the last. */
function moveFocus(event: KeyboardEvent<HTMLElement>): void {
  const cells = [...event.currentTarget.querySelectorAll("button")];
  const at = cells.indexOf(event.target as HTMLButtonElement);
  const column = cells[at]?.dataset.column;
  const isInLine = (cell: HTMLElement): boolean => cell.dataset.column === column;
  const targets: Record<string, HTMLElement | undefined> = {
    ArrowLeft: cells[at - 1],
    ArrowRight: cells[at + 1],
    ArrowUp: cells.slice(0, at).findLast(isInLine),
    ArrowDown: cells.slice(at + 1).find(isInLine),
    Home: cells[0],
    End: cells.at(-1),
  };
  if (!Object.hasOwn(targets, event.key) || event.altKey || event.metaKey) return;
  event.preventDefault();
  targets[event.key]?.focus();
}

interface HeatMapProps {
  readonly days: readonly Day[];
  readonly unit: "day" | "month";
  readonly selected: string;
  readonly onSelect: (day: string) => void;
}

export function HeatMap({ days, unit, selected, onSelect }: HeatMapProps): ReactNode {
  const { columns, rows } = unit === "day" ? byDay(days) : byMonth(days);
  const periodOf = (day: string): string => (unit === "day" ? day : day.slice(0, 7));
  const within = new Map<string, Day[]>();
  for (const one of days) within.set(periodOf(one.day), [...(within.get(periodOf(one.day)) ?? []), one]);
  const tabStop = within.has(periodOf(selected)) ? periodOf(selected) : [...within.keys()].at(-1);

  const cellOf = (period: string, column: number): ReactNode => {
    const own = within.get(period);
    if (!own) return <span className={styles.blank} data-column={column} />;
    const counts = sumOf(own);
    const state = worstOf(counts);
    const share = counts.succeeded / STATES.reduce((sum, one) => sum + counts[one], 0);
    const label = `${period}: ${spellCounts(counts)}`;
    return (
      <button
        type="button"
        className={styles.swatch}
        style={{ "--succeeded": `${share * 100}%` } as CSSProperties}
        data-state={state}
        data-column={column}
        aria-label={label}
        title={label}
        aria-pressed={period === periodOf(selected)}
        tabIndex={period === tabStop ? 0 : -1}
        onClick={() => onSelect(own.find((one) => one[state] > 0)?.day ?? "")}
      />
    );
  };
  return (
    <div className={styles.scroller}>
      <table role="grid" aria-label={`Runs by ${unit}`} data-unit={unit} onKeyDown={moveFocus}>
        <thead>
          <tr>
            <td />
            {columns.map((column) => (
              <th key={column} scope="col">
                {column}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map(({ label, periods }) => (
            <tr key={label}>
              <th scope="row">{label}</th>
              {periods.map((period, column) => (
                <td key={period}>{cellOf(period, column + 1)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
