import type { Item } from "./graph.ts";
import type { Placed, Scene } from "./use-scene.ts";

function nearest(boxes: readonly Placed[], to: Placed): Item | undefined {
  const distance = ({ x, y }: Placed): number => Math.hypot(x - to.x, y - to.y);
  return boxes.toSorted((a, b) => distance(a) - distance(b))[0]?.item;
}

/** Where an arrow key leads: left and right along an edge, up and down within a column. */
export function stepFrom({ graph, placed }: Scene, selected: Item | undefined, key: string): Item | undefined {
  const here = selected && placed.get(selected);
  if (!here) return graph.start ?? graph.items[0];
  const isTowards = ({ item, x, y }: Placed): boolean => {
    if (key === "ArrowLeft") return item.readBy.includes(here.item);
    if (key === "ArrowRight") return item.reads.includes(here.item);
    return x === here.x && (key === "ArrowUp" ? y < here.y : y > here.y);
  };
  return nearest([...placed.values()].filter(isTowards), here);
}
