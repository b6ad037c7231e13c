import { type ReactNode, useMemo } from "react";
import type { Output } from "../../api/types.ts";
import { Bars, type Category } from "../../ui/charts/bars.tsx";

type Days = NonNullable<Output<"source.profile">["days"]>;

const DAY = 86_400_000;
const MOST_BARS = 200;

const dateOf = (day: number): string => new Date(day * DAY).toISOString().replace(/T.*/, "");

/** Bars of equal length, the empty ones too: a gap in the data must show as one. */
function barsOf(days: Days): { length: number; categories: Category[]; values: number[] } {
  // An infinite date has no place on an axis.
  const counts = days
    .map(({ day, rowCount }) => [Date.parse(day) / DAY, rowCount] as const)
    .filter(([day]) => Number.isFinite(day));
  const [first, last] = [counts[0]?.[0] ?? 0, counts.at(-1)?.[0] ?? -1];
  const span = last - first + 1;
  const length = span <= 2 * MOST_BARS ? 1 : 7 * Math.ceil(span / MOST_BARS / 7);
  const values = Array.from({ length: Math.ceil(span / length) }, () => 0);
  for (const [day, rowCount] of counts) {
    const bar = Math.floor((day - first) / length);
    values[bar] = (values[bar] ?? 0) + rowCount;
  }
  const categories = values.map((_, bar) => {
    const [from, to] = [first + bar * length, Math.min(last, first + (bar + 1) * length - 1)];
    return { label: dateOf(from), title: from === to ? dateOf(from) : `${dateOf(from)} to ${dateOf(to)}` };
  });
  return { length, categories, values };
}

export function RowsByDay({ days }: { readonly days: Days }): ReactNode {
  const { length, categories, values } = useMemo(() => barsOf(days), [days]);
  return (
    <>
      <Bars label="Rows by day" height={180} categories={categories} series={[{ label: "Rows", values }]} />
      {length > 1 && <p className="muted small">Each bar adds up {length} days.</p>}
    </>
  );
}
