import { groupBy } from "../../kernel/collections.ts";
import type { Dialect, Typed } from "../engines/dialect.ts";
import type { Value } from "../engines/engine.ts";
import { cast, integer, join, nothing, raw, type Sql, sql } from "../sql/fragment.ts";
import { layered } from "./layers.ts";
import type { Group } from "./preprocessor.ts";

export interface Grouping {
  readonly key: Typed;
  readonly measures: readonly Sql[];
  readonly limit: number;
  readonly order: "count" | "key";
}

/** Keys of different types go in columns of their own. */
const keyTypes = (dialect: Dialect, groupings: readonly Grouping[]): string[] => [
  ...new Set(groupings.map(({ key }) => dialect.storedType(key.type))),
];

function ranked(dialect: Dialect, { key, measures, order }: Grouping, source: Sql): Sql {
  const isText = dialect.kindOf(key.type) === "text";
  const exact = isText ? dialect.inByteOrder(dialect.asStored(key.value, key.type)) : key.value;
  const keys = isText && dialect.ignoresTrailingBlanks ? [exact, sql`character_length(${exact})`] : [exact];
  const { values, from } = layered(dialect, [...keys, sql`count(*)`, ...measures], source);
  const keyNames = keys.map((_, index) => `k${index}`);
  const names = [...keyNames, "n", ...measures.map((_, index) => `m${index}`)];
  const grouped = sql`select ${values.map((value, index) => raw(`${value} as ${names[index]}`))}
    from ${from} group by ${keys.map((_, index) => index + 1)}`;
  return sql`select g.*, row_number() over (order by ${order === "count" ? sql`n desc, ` : nothing}${keyNames.map(raw)}) as nth
    from (${grouped}) as g where k0 is not null`;
}

/** Gives a row for each group of each grouping: the grouping, the rank, the count, the keys, the measures. */
export function groupingSelect(dialect: Dialect, groupings: readonly Grouping[], source: Sql): Sql {
  const types = keyTypes(dialect, groupings);
  const width = Math.max(...groupings.map(({ measures }) => measures.length));
  const branches = groupings.map((grouping, index) => {
    const own = dialect.storedType(grouping.key.type);
    const cells = [
      integer(index),
      sql`nth`,
      sql`n`,
      ...types.map((type) => cast(type === own ? sql`k0` : null, type)),
      ...Array.from({ length: width }, (_, at) =>
        cast(at < grouping.measures.length ? raw(`m${at}`) : null, dialect.types.float),
      ),
    ];
    return sql`select ${cells.map((cell, at) => sql`${cell} as ${raw(`c${at}`)}`)}
      from (${ranked(dialect, grouping, source)}) as r where nth <= ${grouping.limit}`;
  });
  return join(branches, "\nunion all\n");
}

export function readGroups(dialect: Dialect, groupings: readonly Grouping[], rows: readonly Value[][]): Group[][] {
  const keys = keyTypes(dialect, groupings).length;
  const byGrouping = groupBy(
    rows.toSorted((a, b) => Number(a[1]) - Number(b[1])),
    ([index]) => Number(index),
  );
  return groupings.map(({ measures }, index) =>
    (byGrouping.get(index) ?? []).map(([, , count, ...cells]) => ({
      key: cells.find((cell) => cell !== null) ?? "",
      count: Number(count),
      measures: cells.slice(keys, keys + measures.length).map((cell) => (cell === null ? null : Number(cell))),
    })),
  );
}
