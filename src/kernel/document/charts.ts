import { type ScaleLogarithmic, scaleLog } from "d3-scale";
import type { Chart } from "./document.ts";
import { element } from "./html.ts";

// Across, every position is a percentage. A chart then fits any width with no script, and its text keeps its size.
// Scales are logarithmic, so values must be above zero.

type Scale = ScaleLogarithmic<number, number>;
type Spell = (value: number) => string;
type Range = readonly [low: number, high: number];

export interface Series {
  readonly name: string;
  readonly tone: "accent" | "good" | "warning";
  readonly points: readonly { readonly x: number; readonly y: number }[];
}

export interface RangeRow {
  readonly label: string;
  readonly note: string;
  readonly tone: Series["tone"];
  readonly value: number;
  readonly inner: Range | undefined;
  readonly outer: Range;
}

const [ROW, AXIS, PLOT, LEGEND] = [46, 24, 190, 34];
const MOST_TICKS = 6;

const percent = (share: number): string => `${share.toFixed(2)}%`;
const attributes = (values: Readonly<Record<string, string | number>>): string =>
  Object.entries(values)
    .map(([name, value]) => ` ${name}="${typeof value === "number" ? Number(value.toFixed(1)) : value}"`)
    .join("");
const shape = (tag: string, values: Parameters<typeof attributes>[0]): string => `<${tag}${attributes(values)}/>`;
const text = (words: string, values: Parameters<typeof attributes>[0]): string =>
  element("text", words, attributes(values));

/** From one power of ten to another, around the values. */
function decadesAround(values: readonly number[], range: Range): { scale: Scale; ticks: number[] } {
  const low = Math.floor(Math.log10(Math.min(...values)));
  const high = Math.max(low + 1, Math.ceil(Math.log10(Math.max(...values))));
  const step = Math.ceil((high - low + 1) / MOST_TICKS);
  const powers = Array.from({ length: Math.ceil((high - low) / step) + 1 }, (_, index) => 10 ** (low + index * step));
  const ticks = high - low === 1 ? [1, 2, 5, 10].map((times) => times * 10 ** low) : powers;
  return { scale: scaleLog([Math.min(...ticks), Math.max(...ticks)], range), ticks };
}

function chart(caption: string, height: number, parts: readonly string[], layout: Chart["layout"]): Chart {
  const svg = `<svg role="img" width="100%" height="${height}">${element("title", caption)}${parts.join("")}</svg>`;
  return { kind: "chart", caption, svg, layout };
}

/** A row for each value, with the ranges around it. */
export function rangeChart(caption: string, rows: readonly RangeRow[], spell: Spell): Chart {
  const { scale, ticks } = decadesAround(
    rows.flatMap(({ outer }) => outer),
    [0, 100],
  );
  const x = (value: number): string => percent(scale(value));
  const marks = rows.flatMap(({ label, note, tone, value, inner, outer }, index) => {
    const [top, y] = [index * ROW + 14, index * ROW + 28];
    const line = ([low, high]: Range, kind: string): string =>
      shape("line", { class: kind, x1: x(low), x2: x(high), y1: y, y2: y });
    return [
      text(label, { class: "label", x: 0, y: top }),
      text(note, { x: "100%", y: top, "text-anchor": "end" }),
      shape("line", { class: "grid", x1: 0, x2: "100%", y1: y, y2: y }),
      ...ticks.map((tick) => shape("line", { class: "grid", x1: x(tick), x2: x(tick), y1: y - 5, y2: y + 5 })),
      `<g class="${tone}">${line(outer, "")}${inner ? line(inner, "band") : ""}${shape("circle", { cx: x(value), cy: y, r: 4.5 })}</g>`,
    ];
  });
  const anchorOf = (index: number): string => ({ 0: "start", [ticks.length - 1]: "end" })[index] ?? "middle";
  const y = rows.length * ROW + 8;
  const axis = ticks.map((tick, index) => text(spell(tick), { x: x(tick), y, "text-anchor": anchorOf(index) }));
  return chart(caption, y + 8, [...marks, ...axis], "wide");
}

/** A line for each series, with a tick under each of their points. */
export function lineChart(caption: string, series: readonly Series[], spellX: Spell, spellY: Spell): Chart {
  const points = series.flatMap((one) => one.points);
  const across = [...new Set(points.map(({ x }) => x))].toSorted((a, b) => a - b);
  const position = scaleLog([Math.min(...across), Math.max(...across)], [19, 94]);
  const x = (value: number): string => percent(position(value));
  const { scale: y, ticks } = decadesAround(
    points.map((point) => point.y),
    [LEGEND + PLOT, LEGEND],
  );
  const grid = ticks.flatMap((tick) => [
    shape("line", { class: "grid", x1: "15%", x2: "100%", y1: y(tick), y2: y(tick) }),
    text(spellY(tick), { x: "13%", y: y(tick) + 4, "text-anchor": "end" }),
  ]);
  // A tick too close to the next would overlap it.
  const axis = across
    .filter(
      (value, index) => index === across.length - 1 || position(across[index + 1] ?? value) - position(value) > 11,
    )
    .map((value) => text(spellX(value), { x: x(value), y: LEGEND + PLOT + AXIS - 4, "text-anchor": "middle" }));
  const lines = series.map(({ name, tone, points: own }, nth) => {
    const marks = own.flatMap((point, index) => {
      const next = own[index + 1] ?? point;
      return [
        shape("line", { x1: x(point.x), y1: y(point.y), x2: x(next.x), y2: y(next.y) }),
        shape("circle", { cx: x(point.x), cy: y(point.y), r: 3.5 }),
      ];
    });
    const left = percent(2 + nth * 36);
    const key = shape("circle", { cx: left, cy: 12, r: 4 }) + text(name, { x: left, dx: 9, y: 16 });
    return `<g class="${tone}">${key}${marks.join("")}</g>`;
  });
  return chart(caption, LEGEND + PLOT + AXIS, [...grid, ...axis, ...lines], "half");
}
