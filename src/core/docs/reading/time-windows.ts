import { DAY, parseDuration } from "../../../kernel/time.ts";
import { argumentsOf, call, type StoredColumn, type Table, type Value, within } from "./model.ts";

/** One end of a window, as a distance back from the instant. Without `ago` it is the instant itself. */
export interface Bound {
  readonly column: StoredColumn;
  readonly end: "from" | "to";
  readonly ago: string | undefined;
  readonly included: boolean;
}

const COMPARISONS: Readonly<Record<string, readonly [Bound["end"], boolean]>> = {
  gt: ["from", false],
  gte: ["from", true],
  lt: ["to", false],
  lte: ["to", true],
};

function distanceBack(value: Value | undefined): { ago?: string } | undefined {
  if (value?.kind === "instant") return {};
  const [from, length] = value ? argumentsOf(value, "sub") : [];
  return from?.kind === "instant" && length?.kind === "literal" && length.type === "duration"
    ? { ago: length.text }
    : undefined;
}

/** The bounds that a condition sets, if it does nothing but compare a column with the instant. */
export function boundsOf(condition: Value): Bound[] {
  if (condition.kind !== "call") return [];
  const [a, b, c] = condition.args;
  if (condition.name === "between" && a && b && c) {
    const both = [call("gte", a, b), call("lte", a, c)].flatMap(boundsOf);
    return both.length === 2 ? both : [];
  }
  const [end, included = false] = COMPARISONS[condition.name] ?? [];
  const [column, limit] = a?.kind === "column" ? [a, b] : [b, a];
  const distance = distanceBack(limit);
  if (!end || !distance || column?.kind !== "column") return [];
  return [{ column, end: (end === "from") === (column === a) ? "from" : "to", ago: distance.ago, included }];
}

/** Whether a condition picks rows by their distance from the instant, in whatever way it is written. */
export function isWindow(condition: Value): boolean {
  const bounds = boundsOf(condition);
  if (bounds.length > 0) return bounds.some(({ ago }) => ago);
  const kinds = new Set(within(condition).map(({ kind }) => kind));
  return kinds.has("instant") && kinds.has("column") && !kinds.has("aggregate") && !kinds.has("window");
}

/** The times of a timed source's rows that count. */
export class TimeWindow {
  readonly #table: Table;
  readonly #lookback: string | undefined;
  readonly #bounds: { from?: Bound; to?: Bound } = {};

  constructor(table: Table, lookback: string | undefined) {
    this.#table = table;
    this.#lookback = lookback;
  }

  /** Takes a condition in, if the window can say all that it says. */
  absorbs(condition: Value): boolean {
    const bounds = boundsOf(condition);
    const fits = (bound: Bound): boolean => {
      const { column, end, ago } = bound;
      if (column.table !== this.#table || column.name !== this.#table.time?.column) return false;
      const held = this.#bounds[end];
      return (end === "to" || ago !== undefined) && (!held || implies(held, bound) || implies(bound, held));
    };
    if (bounds.length === 0 || !bounds.every(fits)) return false;
    for (const bound of bounds) {
      const held = this.#bounds[bound.end];
      if (!held || implies(bound, held)) this.#bounds[bound.end] = bound;
    }
    return true;
  }

  /** Such as "in the 30 days before the instant". */
  toString(): string {
    const [lookback, { from: written, to }] = [this.#lookback, this.#bounds];
    const from = lookback && written?.ago && isLonger(written.ago, lookback) ? undefined : written;
    const both = from?.ago && lookback && from.ago !== lookback && !isLonger(lookback, from.ago);
    const cap = both ? ` (and within the lookback of ${lookback})` : "";
    const [length, included] = from ? [from.ago, from.included] : [lookback, true];
    if (to?.ago !== undefined || !included) {
      const ages = [
        to?.ago && `${to.included ? "at least" : "more than"} ${to.ago}`,
        length && `${included ? "at most" : "less than"} ${length}`,
      ];
      return `${ages.filter(Boolean).join(" and ")} old at the instant${cap}`;
    }
    const end = this.#table.time?.inclusive && to?.included !== false ? "up to" : "before";
    return `${length === undefined ? "" : `in the ${length.replace(/^1 (?=\w+$)/, "")} `}${end} the instant${cap}`;
  }
}

/** Whether every time within one bound is within another on the same end. */
function implies(a: Bound, b: Bound): boolean {
  if (a.ago === b.ago) return b.included || !a.included;
  const [inner, outer] = [a.ago ?? "0 days", b.ago ?? "0 days"];
  return a.end === "from" ? isLonger(outer, inner) : isLonger(inner, outer);
}

/** True only if it is so at every instant, whatever the lengths of the months. */
function isLonger(a: string, b: string): boolean {
  const [x, y] = [parseDuration(a), parseDuration(b)];
  const months = BigInt(x.months - y.months);
  return months * (months > 0n ? 28n : 31n) * DAY + x.micros - y.micros > 0n;
}
