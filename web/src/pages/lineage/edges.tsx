import { memo, type ReactNode } from "react";
import { portOf, WIDTH } from "./box.ts";
import styles from "./canvas.module.css";
import { isAlongPath, type Path, type Wire } from "./graph.ts";
import type { Lane } from "./layout.ts";
import type { Placed, Scene } from "./use-scene.ts";

const ARROW = "m-5,-4l5,4l-5,4";
/** More edges than this are drawn faintly, so that they do not drown the nodes. */
const MANY = 150;

function curve(from: Placed, to: Placed, lanes: readonly Lane[], wire?: Wire): string {
  let [x, y] = [from.x + WIDTH, from.y + portOf(from.rows, wire?.from.column)];
  let path = `M${x},${y}`;
  for (const [left, right, level] of [
    ...lanes,
    [to.x - 6, to.x - 1, to.y + portOf(to.rows, wire?.to.column)] as const,
  ]) {
    const middle = (x + left) / 2;
    path += `C${middle},${y} ${middle},${level} ${left},${level}H${right}`;
    [x, y] = [right, level];
  }
  return path + ARROW;
}

/** All edges that look alike are one path: thousands of elements would make panning slow. */
export const Edges = memo(function Edges({ scene, path }: { scene: Scene; path: Path | undefined }): ReactNode {
  const { graph, placed, lanes } = scene;
  // The faint ones come first, to lie under the others.
  const drawn = new Map([[`${styles.faint}`, new Set<string>()]]);
  for (const [index, link] of graph.links.entries()) {
    const [from, to] = [placed.get(link.from), placed.get(link.to)];
    if (!from || !to) continue;
    const isLit = path ? isAlongPath(path, link) : graph.column !== undefined;
    const tone = isLit ? styles.lit : path || graph.links.length > MANY ? styles.faint : styles.plain;
    for (const wire of link.wires.length > 0 ? link.wires : [undefined]) {
      const givesValue = graph.column === undefined || wire?.role === "value";
      const look = givesValue ? `${tone}` : `${tone} ${styles.decides}`;
      drawn.set(look, (drawn.get(look) ?? new Set<string>()).add(curve(from, to, lanes[index] ?? [], wire)));
    }
  }
  return (
    <svg className={styles.edges} aria-hidden="true">
      {[...drawn].map(([look, curves]) => (
        <path key={look} className={look} d={[...curves].join("")} />
      ))}
    </svg>
  );
});
