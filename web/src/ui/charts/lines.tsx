import type { ReactNode } from "react";
import { Area, CartesianGrid, ComposedChart, Line, ReferenceLine, Tooltip, XAxis, YAxis } from "recharts";
import { formatInstant, formatNumber } from "../format.ts";
import { AXIS, type ChartProps, colourOf, Frame, formatTick, GRID, MARGIN, type Series, Tip } from "./frame.tsx";
import { numberTicks, timeTicks } from "./ticks.ts";

/** A point of a line, the two ends of a band, or a gap. */
export type Reading = number | readonly [low: number, high: number] | undefined;

interface LinesProps extends ChartProps {
  /** ISO times, in order. */
  readonly times: readonly string[];
  /** Each has one reading for each time. */
  readonly series: readonly (Series & { readonly values: readonly Reading[] })[];
  /** Levels to draw across it. */
  readonly limits?: readonly { readonly value: number; readonly label: string }[];
  /** A time to mark. */
  readonly marked?: string | undefined;
  /** Told the time that is clicked. Give the keyboard another way to choose it. */
  readonly onPick?: (time: string) => void;
}

/** Leaves room for the label above a limit. */
const HEADROOM = 1.1;
const DASHED = { stroke: "var(--line-strong)", strokeDasharray: "4 3" };

/** Lines and bands through time. The arrow keys move its tip. */
export function Lines({
  label,
  height = 220,
  format,
  times,
  series,
  limits = [],
  marked,
  onPick,
}: LinesProps): ReactNode {
  const data = times.map((time, index) => ({ at: Date.parse(time), index }));
  const ticks = timeTicks(data[0]?.at ?? 0, data.at(-1)?.at ?? 0, 7);
  const levels = [
    0,
    ...limits.map(({ value }) => value * HEADROOM),
    ...series.flatMap(({ values }) => values.flatMap((value) => value ?? [])),
  ];
  const steps = numberTicks(Math.min(...levels), Math.max(...levels), 5);
  const top = Math.max(...steps);
  // Limits far below the values would write their labels over each other.
  const legible = limits.filter(({ value }) => value > top / 15);
  const tipOf = (index: number): ReactNode => (
    <Tip
      title={formatInstant(times[index] ?? "")}
      series={series}
      values={series.map(({ values }) =>
        values[index] === undefined
          ? undefined
          : [values[index]]
              .flat()
              .map((value) => (format ?? formatNumber)(value))
              .join(" to "),
      )}
    />
  );
  return (
    <Frame series={series}>
      <ComposedChart
        responsive
        width="100%"
        height={height}
        margin={MARGIN}
        aria-label={label}
        data={data}
        style={{ cursor: onPick && "pointer" }}
        onClick={({ activeIndex }) => {
          const time = times[Number(activeIndex ?? -1)];
          if (time !== undefined) onPick?.(time);
        }}
      >
        <CartesianGrid {...GRID} />
        <XAxis
          {...AXIS}
          dataKey="at"
          type="number"
          height={24}
          domain={["dataMin", "dataMax"]}
          padding={{ left: 6, right: 6 }}
          interval="equidistantPreserveStart"
          ticks={[...ticks.keys()]}
          tickFormatter={(at: number) => ticks.get(at) ?? ""}
        />
        <YAxis
          {...AXIS}
          width={54}
          ticks={steps}
          domain={[Math.min(...steps), top]}
          tickFormatter={(value: number) => (format ?? formatTick)(value)}
        />
        <Tooltip
          isAnimationActive={false}
          cursor={{ stroke: DASHED.stroke }}
          content={({ active, activeIndex }) => active && tipOf(Number(activeIndex))}
        />
        {legible.map(({ value, label: text }) => (
          <ReferenceLine
            key={text}
            {...DASHED}
            y={value}
            label={{ ...AXIS.tick, value: text, position: "insideBottomRight" }}
          />
        ))}
        {marked !== undefined && <ReferenceLine {...DASHED} stroke="var(--series-3)" x={Date.parse(marked)} />}
        {series.map((one, place) => {
          const colour = colourOf(one, place);
          const common = {
            dataKey: ({ index }: { index: number }) => one.values[index] ?? null,
            isAnimationActive: false,
          };
          return one.values.some(Array.isArray) ? (
            <Area key={place} {...common} stroke="none" fill={colour} fillOpacity={1} activeDot={false} />
          ) : (
            <Line
              key={place}
              {...common}
              stroke={colour}
              strokeWidth={1.75}
              dot={times.length <= 40 && { r: 2, fill: colour, strokeWidth: 0 }}
              activeDot={{ r: 4, stroke: "var(--surface)" }}
            />
          );
        })}
      </ComposedChart>
    </Frame>
  );
}
