import type { Output, Value } from "../../api/types.ts";
import { formatInstant, formatValue } from "../../ui/format.ts";

export type Process = Output<"process.show">;
export type Calendar = Output<"process.calendar">;
export type Counts = Calendar["counts"];
export type State = keyof Counts;
export type Segment = Calendar["segments"][number];
/** Segments are made of plain values, so one that was given out can be given back. */
export type SegmentChoice = Record<string, string | number | boolean | null>;

/** The one that most needs attention comes first. */
export const STATES: readonly State[] = ["failed", "missing", "outdated", "undone", "succeeded"];
export const STATE_NAMES: Readonly<Record<State, string>> = {
  succeeded: "succeeded",
  outdated: "out of date",
  failed: "failed",
  undone: "undone",
  missing: "missing",
};

export const worstOf = (counts: Counts): State => STATES.find((state) => counts[state] > 0) ?? "succeeded";

/** An attached store is only read, and the ids of its runs are not ours. */
export const isAttached = (process: Process): boolean => "store" in process;

export const spellValues = (values: Readonly<Record<string, Value>> = {}): string =>
  Object.entries(values)
    .map(([name, value]) => `${name} ${formatValue(value)}`)
    .join(", ");

export const spellRange = (from: string, to: string): string =>
  from === to ? formatInstant(from) : `${formatInstant(from)} to ${formatInstant(to)}`;

export const spellCadence = (every: string): string => `every ${every.replace(/^1 /, "")}`;
