import { getViewportForBounds, type Rect, useReactFlow, useViewportStore, type Viewport } from "@xyflow/react";
import { useEffectEvent, useLayoutEffect, useMemo, useRef } from "react";
import { HEAD, WIDTH } from "./box.ts";
import type { Item } from "./graph.ts";
import type { Placed, Scene } from "./use-scene.ts";

export const ZOOM = { least: 0.02, names: 0.44, details: 0.72, most: 1.5 };

const STEP = 1.5;
const MOST_MET_IN_PART = 40;

function isInSight(rect: Rect, { x, y, zoom }: Viewport, width: number, height: number): boolean {
  const [left, top] = [x + rect.x * zoom, y + rect.y * zoom];
  return left >= 0 && top >= 0 && left + rect.width * zoom <= width && top + rect.height * zoom <= height;
}

function boundsOf(boxes: readonly Placed[]): Rect {
  const least = (of: (box: Placed) => number): number => boxes.reduce((a, box) => Math.min(a, of(box)), Infinity);
  const [x, y] = [least((box) => box.x), least((box) => box.y)];
  const [right, bottom] = [-least((box) => -box.x - WIDTH), -least((box) => -box.y - box.height)];
  return { x, y, width: right - x, height: bottom - y };
}

function centring(box: Placed, width: number, height: number, zoom: number): Viewport {
  return { x: width / 2 - (box.x + WIDTH / 2) * zoom, y: height / 2 - (box.y + HEAD / 2) * zoom, zoom };
}

interface Camera {
  readonly showAll: () => void;
  /** Towards the selection, if there is one. */
  readonly zoomIn: () => void;
  readonly zoomOut: () => void;
  readonly seesAll: boolean;
}

/** Frames each new graph, holds still a node that opens, and keeps the selection in sight. */
export function useCamera(scene: Scene, selected: Item | undefined): Camera {
  const { zoomTo, setViewport, getViewport, viewportInitialized } = useReactFlow();
  const width = useViewportStore((store) => store.width);
  const height = useViewportStore((store) => store.height);
  const last = useRef<Scene>(undefined);
  const boxes = [...scene.placed.values()];
  const bounds = useMemo(() => boundsOf([...scene.placed.values()]), [scene]);
  const chosen = selected && scene.placed.get(selected);
  const seesAll = useViewportStore(({ transform: [x, y, zoom] }) => isInSight(bounds, { x, y, zoom }, width, height));
  /** Until the user moves away from the view of everything, that view follows the room there is. */
  const overview = useRef<Viewport>(undefined);
  const frameAll = (): Viewport =>
    (overview.current = getViewportForBounds(bounds, width, height, ZOOM.least, 1, "20px"));

  const viewportFor = (before: Scene | undefined): Viewport | undefined => {
    if (before?.graph !== scene.graph) {
      const whole = frameAll();
      if (whole.zoom >= ZOOM.names) return whole;
      // Only a large store is better met from afar than in part, and readable.
      const first = scene.graph.start ? scene.placed.get(scene.graph.start) : undefined;
      if (!first && boxes.length > MOST_MET_IN_PART) return whole;
      const box = chosen ?? first ?? boxes.toSorted((a, b) => b.item.readBy.length - a.item.readBy.length)[0];
      return box && centring(box, width, height, ZOOM.details);
    }
    const { x, y, zoom } = getViewport();
    const toggled = boxes.find(({ item, isOpen }) => before.placed.get(item)?.isOpen !== isOpen);
    const was = toggled && before.placed.get(toggled.item);
    if (toggled && was) return { x: x + (was.x - toggled.x) * zoom, y: y + (was.y - toggled.y) * zoom, zoom };
    if (overview.current?.x === x && overview.current.y === y && overview.current.zoom === zoom) {
      const whole = frameAll();
      if (whole.zoom >= ZOOM.names || zoom < ZOOM.names) return whole;
    }
    if (!chosen) return undefined;
    const head = { x: chosen.x, y: chosen.y, width: WIDTH, height: HEAD };
    return isInSight(head, { x, y, zoom }, width, height) ? undefined : centring(chosen, width, height, zoom);
  };
  const aim = useEffectEvent(() => {
    const viewport = viewportFor(last.current);
    last.current = scene;
    if (viewport) void setViewport(viewport);
  });
  // biome-ignore lint/correctness/useExhaustiveDependencies: these are the changes that move the camera
  useLayoutEffect(() => {
    if (viewportInitialized && width > 0 && height > 0) aim();
  }, [scene, selected, width, height, viewportInitialized]);
  return {
    seesAll,
    showAll: () => void setViewport(frameAll()),
    zoomIn() {
      const zoom = Math.min(getViewport().zoom * STEP, ZOOM.most);
      void (chosen ? setViewport(centring(chosen, width, height, zoom)) : zoomTo(zoom));
    },
    zoomOut: () => void zoomTo(getViewport().zoom / STEP),
  };
}
