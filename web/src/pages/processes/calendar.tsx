import type { ReactNode } from "react";
import { Button } from "../../ui/button.tsx";
import { Card } from "../../ui/card.tsx";
import { formatNumber } from "../../ui/format.ts";
import { useParam } from "../../ui/use-param.ts";
import { HeatMap, Swatch, sumOf } from "./heat-map.tsx";
import { type Calendar, STATE_NAMES, type State, spellCadence, worstOf } from "./model.ts";
import styles from "./processes.module.css";

const YEAR_MS = 366 * 86_400_000;

interface CalendarCardProps {
  readonly calendar: Calendar;
  readonly day: string;
  readonly onSelect: (day: string) => void;
  readonly actions: ReactNode;
}

/** Months for a monthly rhythm, and otherwise days: all of them, or a year at a time where they span more. */
export function CalendarCard({
  calendar: { days, every, counts },
  day,
  onSelect,
  actions,
}: CalendarCardProps): ReactNode {
  const [asked, setYear] = useParam("year");
  const unit = /month|quarter|year/.test(every ?? "") ? "month" : "day";
  const isLong = unit === "day" && Date.parse(days.at(-1)?.day ?? "") - Date.parse(days[0]?.day ?? "") > YEAR_MS;
  const years = isLong ? [...new Set(days.map((one) => one.day.slice(0, 4)))] : [];
  const year = years.find((one) => one === asked) ?? years.find((one) => day.startsWith(one)) ?? years.at(-1) ?? "";
  const inYear = (wanted: string): Calendar["days"] => days.filter((one) => one.day.startsWith(wanted));
  const inMonth = unit === "month" ? days.filter((one) => one.day.slice(0, 7) === day.slice(0, 7)) : [];
  const choice = (label: string, state: State, pressed: boolean, choose: (label: string) => void): ReactNode => (
    <Button key={label} look={pressed ? "plain" : "quiet"} aria-pressed={pressed} onClick={() => choose(label)}>
      <Swatch state={state} />
      {label}
    </Button>
  );
  return (
    <Card
      title="Calendar"
      note={every ? `Its rhythm is ${spellCadence(every)}; days are in UTC` : "Days are in UTC"}
      actions={actions}
    >
      {years.length > 0 && (
        <div className="row" role="group" aria-label="Year">
          {years.map((one) => choice(one, worstOf(sumOf(inYear(one))), one === year, setYear))}
        </div>
      )}
      <HeatMap days={inYear(year)} unit={unit} selected={day} onSelect={onSelect} />
      {inMonth.length > 1 && (
        <div className="row" role="group" aria-label="Day">
          {inMonth.map((one) => choice(one.day, worstOf(one), one.day === day, onSelect))}
        </div>
      )}
      <ul className={styles.legend} aria-label="Totals">
        {(Object.keys(STATE_NAMES) as State[]).map((state) => (
          <li key={state}>
            <Swatch state={state} />
            {`${formatNumber(counts[state])} ${STATE_NAMES[state]}`}
          </li>
        ))}
      </ul>
    </Card>
  );
}
