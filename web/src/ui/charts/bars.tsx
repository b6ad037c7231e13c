import type { ReactNode } from "react";
import { Bar, BarChart, CartesianGrid, Tooltip, XAxis, YAxis } from "recharts";
import { formatNumber } from "../format.ts";
import { AXIS, type ChartProps, colourOf, Frame, formatTick, GRID, MARGIN, type Series, Tip } from "./frame.tsx";

export interface Category {
  /** On the axis. */
  readonly label: string;
  /** In the tip, where there is more room. */
  readonly title?: string;
}

interface BarsProps extends ChartProps {
  readonly categories: readonly Category[];
  /** Each has one value for each category. */
  readonly series: readonly (Series & { readonly values: readonly number[] })[];
  readonly stacked?: boolean;
}

/** Upright bars. The arrow keys move its tip. */
export function Bars({ label, height = 220, format, categories, series, stacked = false }: BarsProps): ReactNode {
  const tipOf = (index: number): ReactNode => (
    <Tip
      title={categories[index]?.title ?? categories[index]?.label ?? ""}
      series={series}
      values={series.map(({ values }) => (format ?? formatNumber)(values[index] ?? 0))}
    />
  );
  return (
    <Frame series={series}>
      <BarChart
        responsive
        width="100%"
        height={height}
        margin={MARGIN}
        // A whole pixel would leave nothing of many bars on a phone.
        barCategoryGap={categories.length > 60 ? "6%" : 1}
        barGap={0}
        aria-label={label}
        data={categories.map((_, index) => ({ index }))}
      >
        <CartesianGrid {...GRID} />
        <XAxis
          {...AXIS}
          dataKey="index"
          height={24}
          minTickGap={18}
          interval="equidistantPreserveStart"
          tickFormatter={(index: number) => categories[index]?.label ?? ""}
        />
        <YAxis {...AXIS} width={54} tickFormatter={(value: number) => (format ?? formatTick)(value)} />
        <Tooltip
          isAnimationActive={false}
          cursor={{ fill: "var(--hover)" }}
          content={({ active, label: index }) => active && tipOf(Number(index))}
        />
        {series.map((one, place) => (
          <Bar
            key={place}
            dataKey={({ index }: { index: number }) => one.values[index]}
            fill={colourOf(one, place)}
            maxBarSize={56}
            isAnimationActive={false}
            {...(stacked ? { stackId: "all" } : { radius: [2, 2, 0, 0] })}
          />
        ))}
      </BarChart>
    </Frame>
  );
}
