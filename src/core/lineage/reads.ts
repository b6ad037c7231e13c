import { shortHash } from "../../kernel/hash.ts";
import type { Definition } from "../catalog/definitions.ts";
import type { Lineage } from "./graph.ts";
import type { Node } from "./node.ts";
import type { Role } from "./trace/flow.ts";
import { type Spot, upstream } from "./walk.ts";

interface ColumnRead {
  readonly table: string;
  readonly column: string;
  /** `value` only where the value is carried all the way to what was asked about. */
  readonly role: Role;
  /** Whether its own SQL or definition reads this, and not only something upstream. */
  readonly direct: boolean;
}

export interface UpstreamReads {
  /** Nearest first. `depth` is 1 for what it reads itself. */
  readonly tables: readonly { readonly name: string; readonly kind: Node["kind"]; readonly depth: number }[];
  readonly columns: readonly ColumnRead[];
  /** Why there may be more. Empty when the lineage is complete. */
  readonly unknown: readonly string[];
  /** Changes when any of this does, or the SQL of a view on the way. The same from every domain. */
  readonly fingerprint: string;
}

/** All that a definition or a node reads, or one of its columns, through everything upstream. */
export async function readsOf(lineage: Lineage, of: Definition | Node, column?: string): Promise<UpstreamReads> {
  const node = "key" in of ? of : await lineage.nodeOf(of);
  const { nodes, edges, gaps } = await upstream(lineage, { node, column });
  const keyOf = (spot: Spot): string => JSON.stringify([spot.node.key, spot.column]);
  // Edges come nearest first, but a longer way to a column may be the one that carries its value.
  const carried = new Set<string>();
  const carries = ({ to }: (typeof edges)[number]): boolean => to.node === node || carried.has(keyOf(to));
  for (let size = -1; carried.size > size; ) {
    size = carried.size;
    for (const edge of edges) if (edge.role === "value" && carries(edge)) carried.add(keyOf(edge.from));
  }
  const columns = new Map<string, ColumnRead>();
  const purposes = new Map<string, Role>();
  for (const edge of edges) {
    const { from, to } = edge;
    if (from.column === undefined) continue;
    const role = edge.role !== "value" || carries(edge) ? edge.role : (purposes.get(keyOf(to)) ?? "filter");
    if (role !== "value" && !purposes.has(keyOf(from))) purposes.set(keyOf(from), role);
    const read = { table: from.node.name, column: from.column, role, direct: to.node === node };
    if (!columns.has(keyOf(from) + role)) columns.set(keyOf(from) + role, read);
  }
  const facts = [
    ...edges.map(({ from, to, role }) => keyOf(from) + keyOf(to) + role),
    ...gaps.map(keyOf),
    ...[...nodes.keys()].map(({ key, relation }) => key + (relation?.definition ?? "")),
  ];
  return {
    tables: [...nodes].slice(1).map(([{ name, kind }, depth]) => ({ name, kind, depth })),
    columns: [...columns.values()],
    unknown: [...new Set(gaps.map((gap) => `${gap.node.name}: ${gap.reason}`))],
    fingerprint: shortHash(facts.toSorted().join("\n")),
  };
}
