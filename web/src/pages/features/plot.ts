import { groupBy } from "../../../../src/kernel/collections.ts";
import type { Value } from "../../api/types.ts";
import { formatTick } from "../../ui/charts/frame.tsx";
import { DAY, numberTicks, timeTicks } from "../../ui/charts/ticks.ts";
import { type History, isNumeric, isTime, type Period } from "./types.ts";
import { spellValue } from "./words.ts";

const MOST_LANES = 7;
/** The shares of the history's length that are drawn before it and after it. */
const [LEAD, TAIL] = [0.02, 0.05];

/** Places are percentages of the plot, from its top left corner. */
export interface Mark {
  readonly period: Period;
  readonly left: number;
  readonly right: number;
  /** Missing for what has no place on the axis: NULL, NaN and the infinities. */
  readonly level: number | undefined;
}

interface Axis {
  readonly labels: readonly { readonly level: number; readonly text: string }[];
  readonly levelOf: (value: Value) => number | undefined;
  /** Where the area under the values ends. Lanes have none. */
  readonly floor?: number;
}

export interface Plot extends Pick<Axis, "labels" | "floor"> {
  readonly marks: readonly Mark[];
  /** In milliseconds. */
  readonly span: readonly [from: number, to: number];
  readonly placeOf: (time: number) => number;
  /** From here on, no run has confirmed the open period. */
  readonly knownUntil: number;
}

function scaleOf(values: readonly Value[], ofTimes: boolean): Axis {
  const read = (value: Value): number => (ofTimes && typeof value === "string" ? Date.parse(value) : Number(value));
  const numbers = values.map(read).filter((number) => Number.isFinite(number));
  const [least, most] = numbers.length > 0 ? [Math.min(...numbers), Math.max(...numbers)] : [0, 1];
  const round = ofTimes ? [] : numberTicks(Math.min(0, least), Math.max(0, most), 5);
  const [low = least - DAY, high = most + DAY] = [round[0], round.at(-1)];
  const ticks = ofTimes ? timeTicks(low, high, 4) : new Map(round.map((tick) => [tick, formatTick(tick)]));
  const levelOf = (number: number): number => 96 - (92 * (number - low)) / (high - low);
  return {
    labels: (numbers.length > 0 ? [...ticks] : []).map(([tick, text]) => ({ level: levelOf(tick), text })),
    levelOf: (value) => (Number.isFinite(read(value)) ? levelOf(read(value)) : undefined),
    floor: levelOf(ofTimes ? low : 0),
  };
}

/** One lane for each value. Those that held for the shortest time share the last. */
function lanesOf(stretches: readonly Omit<Mark, "level">[], type: string): Axis {
  const length = (own: typeof stretches): number => own.reduce((sum, { left, right }) => sum + right - left, 0);
  const texts = [...groupBy(stretches, ({ period }) => spellValue(period.value, type))]
    .toSorted(([, a], [, b]) => length(b) - length(a))
    .map(([text]) => text);
  const own = texts.length > MOST_LANES ? texts.slice(0, MOST_LANES - 1) : texts;
  const names = own === texts ? own : [...own, `${texts.length - own.length} others`];
  const levelOf = (lane: number): number => (100 * (lane + 0.5)) / names.length;
  return {
    labels: names.map((text, lane) => ({ level: levelOf(lane), text })),
    levelOf(value) {
      const lane = own.indexOf(spellValue(value, type));
      return levelOf(lane < 0 ? own.length : lane);
    },
  };
}

/** @param periods - Oldest first. */
export function plotOf({ kind, type }: History, periods: readonly Period[], lastRunAt: string | undefined): Plot {
  const starts = periods.flatMap(({ from }) => (from === null ? [] : Date.parse(from)));
  const [first = 0, latest = first] = [starts[0], starts.at(-1)];
  const last = lastRunAt === undefined ? latest : Math.max(latest, Date.parse(lastRunAt));
  const span =
    last === first
      ? ([first - DAY, last + 9 * DAY] as const)
      : ([first - (last - first) * LEAD, last + (last - first) * TAIL] as const);
  const placeOf = (time: number): number => (100 * (time - span[0])) / (span[1] - span[0]);

  const stretches = periods.map((period) => ({
    period,
    left: period.from === null ? 0 : placeOf(Date.parse(period.from)),
    right: period.to === null ? 100 : placeOf(Date.parse(period.to)),
  }));
  const valued = stretches.filter(({ period }) => period.value !== null);
  const { levelOf, ...axis } =
    isTime(kind) || isNumeric(kind)
      ? scaleOf(
          valued.map(({ period }) => period.value),
          isTime(kind),
        )
      : lanesOf(valued, type);
  const marks = stretches.map((own) => ({
    ...own,
    level: own.period.value === null ? undefined : levelOf(own.period.value),
  }));
  return { ...axis, marks, span, placeOf, knownUntil: placeOf(last) };
}

const pathOf = (marks: readonly Mark[], draw: (mark: Mark, index: number) => string): string =>
  marks.map(draw).join("");
const box = ({ left, right }: Mark, top: number, bottom: number): string =>
  `M${left} ${top}H${right}V${bottom}H${left}Z`;

/** Joins a value to the one before. Where the two share a lane, a notch parts them. */
function riser(before: Mark | undefined, { left, level = 0 }: Mark): string {
  if (before?.right !== left) return "";
  return before.level === level ? `M${left} ${level - 6}v12` : `M${left} ${before.level}V${level}`;
}

export type Shapes = Readonly<Record<"gaps" | "blanks" | "area" | "risers" | "values" | "defaults" | "open", string>>;

/** One SVG path for each kind of stretch, however many periods there are. An empty one has nothing to draw. */
export function shapesOf({ marks, floor, knownUntil }: Plot): Shapes {
  const isStored = ({ period }: Mark): boolean => period.status === "stored";
  const [stored, gaps] = [marks.filter(isStored), marks.filter((mark) => !isStored(mark))];
  const placed = stored.filter(({ level }) => level !== undefined);
  const line = ({ left, right, level }: Mark): string => (level === undefined ? "" : `M${left} ${level}H${right}`);
  return {
    gaps: pathOf(gaps, (mark) => box(mark, 0, 100)),
    blanks: pathOf(stored, (mark) => (mark.level === undefined ? box(mark, 0, 100) : "")),
    area: floor === undefined ? "" : pathOf(placed, (mark) => box(mark, mark.level ?? floor, floor)),
    risers: pathOf(placed, (mark, index) => riser(placed[index - 1], mark)),
    values: pathOf(placed, (mark) => line(mark.period.to === null ? { ...mark, right: knownUntil } : mark)),
    defaults: pathOf(gaps, line),
    open: pathOf(placed, (mark) => (mark.period.to === null ? line({ ...mark, left: knownUntil }) : "")),
  };
}
