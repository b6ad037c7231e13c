import type { Dialect } from "../engines/dialect.ts";
import { type Sql, sql } from "../sql/fragment.ts";
import { float, floats } from "./float.ts";

/** Trino plans a search written as CASE for seconds at a hundred edges, and for minutes at a thousand. */
const MOST_CASES_ON_TRINO = 8;

type Closed = "below" | "above";

/** The `index` of `byInterval`, where the engine should search an array of the edges instead. */
export function intervalInArray(
  x: Sql,
  edges: readonly number[],
  dialect: Dialect,
  closed: Closed = "below",
): Sql | undefined {
  if (dialect.name !== "trino" || edges.length <= MOST_CASES_ON_TRINO) return undefined;
  if (closed === "below") return sql`width_bucket(${x}, ${floats(edges)})`;
  return sql`${edges.length} - width_bucket(-(${x}), ${floats(edges.map((edge) => -edge).toReversed())})`;
}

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
  closed: Closed = "below",
): Sql {
  const isBefore = closed === "below" ? sql`<` : sql`<=`;
  const search = (first: number, last: number): Sql => {
    if (first === last) return within(first);
    const middle = (first + last) >> 1;
    return sql`case when ${x} ${isBefore} ${float(edges[middle] ?? Number.NaN)} then ${search(first, middle)} else ${search(middle + 1, last)} end`;
  };
  return sql`case when ${x} is not null then ${search(0, edges.length)} end`;
}

/** `parts + 1` numbers from `low` to `high`, rounded as NumPy's `linspace` rounds, so that ties fall on the same side. */
export function evenlySpaced(low: number, high: number, parts: number): number[] {
  return Array.from({ length: parts + 1 }, (_, at) => (at === parts ? high : low + at * ((high - low) / parts)));
}
