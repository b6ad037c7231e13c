import { groupBy } from "../../../kernel/collections.ts";
import { fold } from "../../../kernel/text.ts";
import { Flow } from "./flow.ts";

export interface TracedColumn {
  /** Empty where the engine makes one up. */
  readonly name: string;
  readonly flow: Flow;
  /** It is a table's own column, and not made from one. */
  readonly isStored?: boolean;
  /** What the FROM clause calls its table. */
  readonly owner?: string | undefined;
}

/** A table, or the result of a query. */
export interface Shape {
  readonly columns: readonly TracedColumn[];
  /** What decides which rows it has. */
  readonly rows: Flow;
  /** Set when it can have more columns, whose names are not known: what would flow into one of that name. */
  readonly rest?: Rest | undefined;
}

export type Rest = (name: string) => Flow;

const indexes = new WeakMap<object, Map<string, TracedColumn[]>>();

/** Letter case decides only between columns that differ in nothing else. */
export function columnNamed(columns: readonly TracedColumn[], name: string): TracedColumn | undefined {
  const index = indexes.get(columns) ?? groupBy(columns, (column) => fold(column.name));
  indexes.set(columns, index);
  const alike = index.get(fold(name));
  return alike?.find((column) => column.name === name) ?? alike?.[0];
}

export function flowNamed({ columns, rest }: Shape, name: string): Flow | undefined {
  return columnNamed(columns, name)?.flow ?? rest?.(name);
}

/** All of its columns at once. */
export function wholeRow({ columns, rest }: Shape): Flow {
  return Flow.merge([...columns.map(({ flow }) => flow), rest?.("*") ?? Flow.NONE]);
}

/** A name that several open tables could have belongs to one of them, and which is not known. */
export function eitherRest(rests: readonly (Rest | undefined)[]): Rest | undefined {
  const open = rests.filter((rest) => rest !== undefined);
  if (open.length < 2) return open[0];
  return (name) =>
    name === "*"
      ? Flow.merge(open.map((rest) => rest(name)))
      : Flow.unknown(`"${name}" can come from more than one table whose columns are not known`);
}

/** Gives its first columns other names. */
export function renamed(shape: Shape, names: readonly string[] = []): Shape {
  if (names.length === 0) return shape;
  const lost = (name: string): Flow => shape.rest?.("*") ?? Flow.unknown(`no column stands in the place of "${name}"`);
  const columns = names.map((name, index) => ({ name, flow: shape.columns[index]?.flow ?? lost(name) }));
  return { ...shape, columns: [...columns, ...shape.columns.slice(names.length)] };
}

/**
 * The shape under the names that the engine gives its columns, which settle those that the SQL leaves open.
 *
 * @param certainty - `in order` when they are all of the columns, as the engine gives them now.
 */
export function withNames(shape: Shape, names: readonly string[], certainty?: "in order"): Shape {
  const { columns, rows, rest } = shape;
  const flowOf = (name: string, index: number): Flow => {
    const placed = names.length === columns.length ? columns[index] : undefined;
    if (placed && (placed.name === name || (certainty && !rest))) return placed.flow;
    const found = columnNamed(columns, name)?.flow ?? (placed?.name === "" ? placed.flow : rest?.(name));
    return found ?? Flow.unknown(`the SQL gives no column "${name}"`);
  };
  return { rows, columns: names.map((name, index) => ({ name, flow: flowOf(name, index) })) };
}
