import { useEffect, useState } from "react";
import { heightOf, type Rows, rowsOf } from "./box.ts";
import type { Graph, Item } from "./graph.ts";
import type { Box, Layout, Sketch } from "./layout.ts";

export interface Placed extends Box {
  readonly item: Item;
  readonly rows: Rows;
  readonly isOpen: boolean;
}

/** A graph that is laid out. */
export interface Scene {
  readonly graph: Graph;
  readonly placed: ReadonlyMap<Item, Placed>;
  readonly lanes: Layout["lanes"];
}

/** Lays a graph out in a worker, so that the page never waits. The last scene stays until the next is ready. */
export function useScene(graph: Graph, open: readonly string[]): { scene?: Scene; error?: string } {
  const [state, setState] = useState<{ scene?: Scene; error?: string }>({});
  useEffect(() => {
    const nodes = graph.items.map((item) => {
      const isOpen = open.includes(item.name);
      return { item, isOpen, rows: rowsOf(item, isOpen) };
    });
    const indexes = new Map(graph.items.map((item, index) => [item, index]));
    const sketch: Sketch = {
      heights: nodes.map(({ rows }) => heightOf(rows)),
      links: graph.links.map(({ from, to }) => [indexes.get(from) ?? 0, indexes.get(to) ?? 0]),
    };
    const worker = new Worker(new URL("./layout-worker.ts", import.meta.url), { type: "module" });
    worker.addEventListener("message", ({ data: { boxes, lanes } }: MessageEvent<Layout>) => {
      worker.terminate();
      const placed = nodes.map((node, index): [Item, Placed] => [node.item, { ...node, ...(boxes[index] as Box) }]);
      setState({ scene: { graph, placed: new Map(placed), lanes } });
    });
    worker.addEventListener("error", ({ message }) => setState({ error: message ?? "its script did not load" }));
    worker.postMessage(sketch, []);
    return () => worker.terminate();
  }, [graph, open]);
  return state;
}
