import { isA } from "../../core/catalog/definitions.ts";
import type { Lineage } from "../../core/lineage/graph.ts";
import { type Spot, upstream } from "../../core/lineage/walk.ts";
import { PROCESS } from "../../core/processes/process.ts";
import { uniqueBy } from "../../kernel/collections.ts";
import { type Item, keyOf, type Link } from "./item.ts";

function linkTo({ node, column }: Spot): Link {
  const { definition } = node;
  const isFeature = isA(PROCESS, definition) && definition.spec.features.some(({ name }) => name === column);
  return { kind: isFeature ? "feature" : "column", name: `${node.name}.${column}` };
}

/** The nearest columns that give a column its value or choose its rows. Views are no items, so they are seen through. */
export async function columnReads(lineage: Lineage, start: Spot): Promise<Pick<Item, "reads" | "untraced">> {
  const [reads, reasons] = [[] as Link[], new Set<string>()];
  const pending = new Map([["", start]]);
  for (const spot of pending.values()) {
    const { edges, gaps } = await upstream(lineage, spot, { depth: 1 });
    for (const { reason } of gaps) reasons.add(reason);
    for (const { from } of edges) {
      if (from.node.kind === "view") pending.set(`${from.node.key} ${from.column}`, from);
      else if (from.column !== undefined) reads.push(linkTo(from));
    }
  }
  return { reads: uniqueBy(reads, keyOf), untraced: reasons.size > 0 ? [...reasons] : undefined };
}
