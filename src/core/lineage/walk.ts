import { groupBy, uniqueBy } from "../../kernel/collections.ts";
import type { Lineage } from "./graph.ts";
import type { Node, Trace } from "./node.ts";
import type { Flow, Role } from "./trace/flow.ts";
import { columnNamed } from "./trace/shape.ts";

/** A column or, without one, the node's rows. */
export interface Spot {
  readonly node: Node;
  readonly column?: string | undefined;
}

export interface Edge {
  readonly from: Spot;
  readonly to: Spot;
  readonly role: Role;
}

/** Where lineage is incomplete. */
export interface Gap extends Spot {
  readonly reason: string;
}

/** A part of the graph. */
export interface Walk {
  /** Each with the fewest steps from the start, which has 0. */
  readonly nodes: ReadonlyMap<Node, number>;
  readonly links: readonly { readonly from: Node; readonly to: Node }[];
  readonly edges: readonly Edge[];
  readonly gaps: readonly Gap[];
}

export interface Reach {
  readonly depth?: number | undefined;
  /** Leaves out what only decides rows. */
  readonly valuesOnly?: boolean | undefined;
}

const spotKey = ({ node, column }: Spot): string => `${node.key}\0${column}`;

/** What flows into one of its columns and its rows or, without a column, into all of it. */
function flowsInto(trace: Trace, column?: string): { column?: string; flow: Flow }[] {
  const columns = column === undefined ? trace.columns : [columnNamed(trace.columns, column) ?? []].flat();
  const unlisted = columns.length === 0 && trace.rest ? [{ column, flow: trace.rest(column ?? "*") }] : [];
  return [...columns.map(({ name, flow }) => ({ column: name, flow })), ...unlisted, { flow: trace.rows }];
}

function arrivals(lineage: Lineage, node: Node, flows: ReturnType<typeof flowsInto>): Pick<Walk, "edges" | "gaps"> {
  const edges = flows.flatMap(({ column, flow }) =>
    flow.uses.map(({ table, column: read, role }) => ({
      from: { node: lineage.node(table), column: read },
      to: { node, column },
      role,
    })),
  );
  // What is unknown of the rows is unknown of every column, and is said once.
  const ofRows = new Set(flows.find(({ column }) => column === undefined)?.flow.unknown);
  const gaps = flows.flatMap(({ column, flow }) =>
    flow.unknown
      .filter((reason) => column === undefined || !ofRows.has(reason))
      .map((reason) => ({ node, column, reason })),
  );
  return { edges, gaps };
}

/** Breadth first. Gives each item with its distance. */
async function spread<Item>(
  start: readonly Item[],
  keyOf: (item: Item) => string,
  depth: number,
  next: (item: Item) => Promise<readonly Item[]> | readonly Item[],
): Promise<[Item, number][]> {
  const reached = new Map<string, [Item, number]>(start.map((item) => [keyOf(item), [item, 0]]));
  for (const [item, distance] of reached.values()) {
    if (distance >= depth) break;
    for (const other of await next(item))
      if (!reached.has(keyOf(other))) reached.set(keyOf(other), [other, distance + 1]);
  }
  return [...reached.values()];
}

function gather(reached: readonly [Spot, number][], links: Walk["links"], edges: Edge[], gaps: Gap[]): Walk {
  return {
    nodes: new Map(uniqueBy(reached, ([{ node }]) => node).map(([{ node }, distance]) => [node, distance])),
    links: uniqueBy(
      [...links, ...edges.map(({ from, to }) => ({ from: from.node, to: to.node }))],
      ({ from, to }) => `${from.key}\0${to.key}`,
    ),
    edges: uniqueBy(edges, ({ from, to, role }) => `${spotKey(from)}\0${spotKey(to)}\0${role}`),
    gaps: uniqueBy(gaps, (gap) => `${spotKey(gap)}\0${gap.reason}`),
  };
}

export function mergeWalks(walks: readonly Walk[]): Walk {
  return gather(
    walks.flatMap(({ nodes }) => [...nodes].map(([node, distance]): [Spot, number] => [{ node }, distance])),
    walks.flatMap(({ links }) => links),
    walks.flatMap(({ edges }) => edges),
    walks.flatMap(({ gaps }) => gaps),
  );
}

/** All that a node, or one of its columns, is made from. */
export async function upstream(
  lineage: Lineage,
  start: Spot,
  { depth = Infinity, valuesOnly }: Reach = {},
): Promise<Walk> {
  const whole = start.column === undefined;
  const [links, edges, gaps]: [Walk["links"][number][], Edge[][], Gap[][]] = [[], [], []];
  const reached = await spread([start], spotKey, depth, async ({ node, column }) => {
    const trace = await lineage.trace(node);
    const flows = whole || column !== undefined ? flowsInto(trace, column) : [{ flow: trace.rows }];
    const found = arrivals(lineage, node, flows);
    const followed = found.edges.filter(({ role }) => !valuesOnly || role === "value");
    edges.push(followed);
    gaps.push([...found.gaps]);
    if (!whole) return followed.map(({ from }) => from);
    links.push(...trace.inputs.map((from) => ({ from, to: node })));
    return [...trace.inputs, ...followed.map(({ from }) => from.node)].map((input) => ({ node: input }));
  });
  return gather(reached, links, edges.flat(), gaps.flat());
}

/** All that is made from a node, or from one of its columns. Its gaps are all that may read it without that being known. */
export async function downstream(
  lineage: Lineage,
  start: Spot,
  { depth = Infinity, valuesOnly }: Reach = {},
): Promise<Walk> {
  const traces = new Map<Node, Trace>();
  for (const node of await lineage.everything()) traces.set(node, await lineage.trace(node));
  const all = [...traces].flatMap(([to, { inputs }]) => inputs.map((from) => ({ from, to })));
  const readers = groupBy(all, ({ from }) => from);
  const arriving = new Map([...traces].map(([node, trace]) => [node, arrivals(lineage, node, flowsInto(trace))]));
  const whole = start.column === undefined;
  const leaving = groupBy(
    [...arriving.values()].flatMap((found) => found.edges),
    ({ from }) => (whole ? from.node.key : spotKey(from)),
  );

  const [links, edges]: [Walk["links"][], Edge[][]] = [[], []];
  const reached = await spread([start], spotKey, depth, (spot) => {
    const found = leaving.get(whole ? spot.node.key : spotKey(spot)) ?? [];
    const followed = found.filter(({ role }) => !valuesOnly || role === "value");
    edges.push(followed);
    if (!whole) return followed.map(({ to }) => to);
    const direct = readers.get(spot.node) ?? [];
    links.push(direct);
    return [...direct.map(({ to }) => to), ...followed.map(({ to }) => to.node)].map((node) => ({ node }));
  });
  const nodes = new Set(reached.map(([{ node }]) => node));
  const mayRead = ([node, { inputs }]: [Node, Trace]): boolean =>
    node !== start.node && (inputs.length === 0 || inputs.some((input) => nodes.has(input)));
  const gaps = [...traces].filter(mayRead).flatMap(([node]) => arriving.get(node)?.gaps ?? []);
  return gather(reached, links.flat(), edges.flat(), gaps);
}

/** The whole store. It has no start, so every node is at 0. */
export async function wholeGraph(lineage: Lineage, { valuesOnly }: Reach, byColumn: boolean): Promise<Walk> {
  const nodes = await lineage.withOrigins();
  const [links, edges, gaps]: [Walk["links"][], Edge[][], Walk["gaps"][]] = [[], [], []];
  for (const node of nodes) {
    const trace = await lineage.trace(node);
    const found = arrivals(lineage, node, flowsInto(trace));
    links.push(trace.inputs.map((from) => ({ from, to: node })));
    if (byColumn) edges.push(found.edges.filter(({ role }) => !valuesOnly || role === "value"));
    gaps.push(found.gaps);
  }
  const reached = nodes.map((node): [Spot, number] => [{ node }, 0]);
  return gather(reached, links.flat(), edges.flat(), gaps.flat());
}
