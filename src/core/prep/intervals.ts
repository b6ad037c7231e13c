import { type Sql, sql } from "../sql/fragment.ts";
import { float } from "./float.ts";
import { compiledApart } from "./terms.ts";

/** So many intervals fit in one piece of compiled code. */
const AT_ONCE = 32;

/**
 * Finds `x` among rising `edges` by binary search, and gives NULL for NULL.
 *
 * @param within - The value for the interval that starts at `edges[index - 1]` and ends just before `edges[index]`.
 * @param closed - With `"above"`, an interval holds its upper edge instead of its lower one.
 */
export function byInterval(
  x: Sql,
  edges: readonly number[],
  within: (index: number) => Sql,
  closed: "below" | "above" = "below",
): Sql {
  const isBefore = closed === "below" ? sql`<` : sql`<=`;
  const search = (first: number, last: number): Sql => {
    if (first === last) return within(first);
    const middle = (first + last) >> 1;
    const half = (from: number, to: number): Sql =>
      last - first >= AT_ONCE && to - from < AT_ONCE ? compiledApart(search(from, to)) : search(from, to);
    return sql`case when ${x} ${isBefore} ${float(edges[middle] ?? Number.NaN)} then ${half(first, middle)} else ${half(middle + 1, last)} end`;
  };
  return sql`case when ${x} is not null then ${search(0, edges.length)} end`;
}

/** `parts + 1` numbers from `low` to `high`, rounded as NumPy's `linspace` rounds, so that ties fall on the same side. */
export function evenlySpaced(low: number, high: number, parts: number): number[] {
  return Array.from({ length: parts + 1 }, (_, at) => (at === parts ? high : low + at * ((high - low) / parts)));
}
