import type { Output } from "../../api/types.ts";

type Shown = Output<"lineage.show">;
export type Wire = NonNullable<Shown["columns"]>[number];
export type Kind = Shown["nodes"][number]["kind"];

/** A node of the graph, with its neighbours. */
export interface Item {
  readonly name: string;
  readonly kind: Kind;
  readonly columns: readonly string[];
  /** Those of its columns that the followed one passes through. */
  readonly followed: Set<string>;
  readonly reads: Item[];
  readonly readBy: Item[];
  /** Why some of what it reads is not known. */
  readonly unknown: Set<string>;
}

export interface Link {
  readonly from: Item;
  readonly to: Item;
  /** The edges between their columns, while one is followed. */
  readonly wires: Wire[];
}

export interface Graph {
  readonly items: readonly Item[];
  readonly named: ReadonlyMap<string, Item>;
  readonly links: readonly Link[];
  /** What is focused; nothing for the whole store. */
  readonly start: Item | undefined;
  readonly column: string | undefined;
}

export function graphOf(shown: Shown): Graph {
  const items = shown.nodes.map(
    ({ name, kind, columns = [] }): Item => ({
      name,
      kind,
      columns,
      followed: new Set(),
      reads: [],
      readBy: [],
      unknown: new Set(),
    }),
  );
  const named = new Map(items.map((item) => [item.name, item]));
  const links = new Map<string, Link>();
  for (const edge of shown.edges) {
    const [from, to] = [named.get(edge.from), named.get(edge.to)];
    if (!from || !to) continue;
    from.readBy.push(to);
    to.reads.push(from);
    links.set(`${from.name}\0${to.name}`, { from, to, wires: [] });
  }
  const start = shown.name === undefined ? undefined : named.get(shown.name);
  if (shown.column !== undefined) start?.followed.add(shown.column);
  for (const wire of shown.columns ?? []) {
    links.get(`${wire.from.name}\0${wire.to.name}`)?.wires.push(wire);
    for (const { name, column } of [wire.from, wire.to])
      if (column !== undefined) named.get(name)?.followed.add(column);
  }
  for (const { name, reason } of shown.unknown) named.get(name)?.unknown.add(reason);
  return { items, named, links: [...links.values()], start, column: shown.column };
}

/** All that an item is made from, and all that is made from it. Both hold the item. */
export interface Path {
  readonly above: ReadonlySet<Item>;
  readonly below: ReadonlySet<Item>;
}

function reach(start: Item, side: "reads" | "readBy"): Set<Item> {
  const reached = new Set([start]);
  for (const item of reached) for (const next of item[side]) reached.add(next);
  return reached;
}

export const pathThrough = (item: Item): Path => ({ above: reach(item, "reads"), below: reach(item, "readBy") });
export const isOnPath = ({ above, below }: Path, item: Item): boolean => above.has(item) || below.has(item);
export const isAlongPath = ({ above, below }: Path, { from, to }: Link): boolean => above.has(to) || below.has(from);
