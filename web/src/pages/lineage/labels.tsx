import { useViewportStore } from "@xyflow/react";
import { type ReactNode, useMemo } from "react";
import { HEAD, WIDTH } from "./box.ts";
import styles from "./canvas.module.css";
import { type Item, isOnPath } from "./graph.ts";
import { useStage } from "./stage.ts";
import type { Scene } from "./use-scene.ts";

/** In pixels of the screen. */
const [LETTER, LINE, LONGEST, AIR] = [6.6, 22, 190, 16];
const MOST = 48;

/** From afar, a node is too small for its name. As on a map, those that matter most get a label where there is room. */
export function Labels({ scene }: { scene: Scene }): ReactNode {
  const { selected, path, troubleOf, onSelect } = useStage();
  const { transform, width, height } = useViewportStore();
  const [left, top, zoom] = transform;
  const ranked = useMemo(() => {
    const weightOf = (item: Item): number =>
      item === (selected ?? scene.graph.start)
        ? Number.MAX_SAFE_INTEGER
        : item.reads.length + item.readBy.length + (troubleOf(item)?.tone === "bad" ? 1e6 : 0);
    return [...scene.placed.values()]
      .filter(({ item }) => !path || isOnPath(path, item))
      .toSorted((a, b) => weightOf(b.item) - weightOf(a.item));
  }, [scene, selected, path, troubleOf]);

  const air = path || ranked.length <= MOST ? 0 : AIR;
  const labels: { item: Item; x: number; y: number; half: number }[] = [];
  for (const { item, ...box } of ranked) {
    const [middle, y] = [(box.x + WIDTH / 2) * zoom, (box.y + HEAD / 2) * zoom];
    if (middle + left < 0 || middle + left > width || y + top < 0 || y + top > height) continue;
    const half = Math.min(item.name.length * LETTER + 16, LONGEST) / 2;
    const x = Math.min(Math.max(middle, half - left), width - left - half);
    const isInTheWay = (other: (typeof labels)[number]): boolean =>
      Math.abs(other.x - x) < other.half + half + air && Math.abs(other.y - y) < LINE + air;
    if (!labels.some(isInTheWay) && labels.push({ item, x, y, half }) === MOST) break;
  }
  return labels.map(({ item, x, y }) => (
    <button
      key={item.name}
      type="button"
      tabIndex={-1}
      className={styles.label}
      data-selected={item === selected}
      data-trouble={troubleOf(item)?.tone}
      style={{ transform: `scale(${1 / zoom}) translate(${x}px, ${y}px) translate(-50%, -50%)` }}
      onClick={(event) => {
        event.stopPropagation();
        onSelect(item);
      }}
    >
      {item.name}
    </button>
  ));
}
