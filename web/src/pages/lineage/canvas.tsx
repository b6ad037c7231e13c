import "@xyflow/react/base.css";
import { MiniMap, Panel, ReactFlow, ReactFlowProvider, useViewportStore, ViewportPortal } from "@xyflow/react";
import { Maximize, Minus, Plus } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useId, useMemo } from "react";
import { Button } from "../../ui/button.tsx";
import { Skeleton } from "../../ui/loaded.tsx";
import { Notice } from "../../ui/notice.tsx";
import { WIDTH } from "./box.ts";
import { useCamera, ZOOM } from "./camera.ts";
import styles from "./canvas.module.css";
import { Edges } from "./edges.tsx";
import { type Graph, type Item, pathThrough } from "./graph.ts";
import { Labels } from "./labels.tsx";
import { type ItemNode, NodeCard } from "./node.tsx";
import { type Actions, type Stage, StageContext } from "./stage.ts";
import { stepFrom } from "./steps.ts";
import { type Scene, useScene } from "./use-scene.ts";

const NODE_TYPES = { item: NodeCard };
const NONE: readonly string[] = [];

interface CanvasProps {
  readonly graph: Graph;
  /** The names of the nodes that show their columns. Like `actions`, keep it the same between renders. */
  readonly open?: readonly string[];
  readonly selected?: string;
  readonly troubleOf: Stage["troubleOf"];
  readonly actions: Actions;
  /** Within a page that scrolls, so the wheel is left to that. */
  readonly embedded?: boolean;
}

function nodesOf({ placed }: Scene): ItemNode[] {
  return [...placed.values()].map((one) => {
    const size = { width: WIDTH, height: one.height };
    // With its size and handles stated, a node that is out of sight need not be drawn to be measured.
    const stated = { ...size, measured: size, handles: [] };
    return { id: one.item.name, type: "item", position: { x: one.x, y: one.y }, data: { placed: one }, ...stated };
  });
}

function Flow({ scene, troubleOf, actions, embedded, ...props }: CanvasProps & { readonly scene: Scene }): ReactNode {
  const { start, column, named } = scene.graph;
  const selected = props.selected === undefined ? undefined : named.get(props.selected);
  const detail = useViewportStore(({ transform: [, , zoom] }): Stage["detail"] =>
    zoom < ZOOM.names ? "blocks" : zoom < ZOOM.details ? "names" : "all",
  );
  const nodes = useMemo(() => nodesOf(scene), [scene]);
  const path = useMemo(() => selected && pathThrough(selected), [selected]);
  const stage = useMemo(
    () => ({ ...actions, start, column, selected, path, detail, troubleOf }),
    [actions, start, column, selected, path, detail, troubleOf],
  );
  const { showAll, zoomIn, zoomOut, seesAll } = useCamera(scene, selected);
  const hint = useId();

  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.target !== event.currentTarget || event.altKey || event.ctrlKey || event.metaKey) return;
    const step = (): void => actions.onSelect(stepFrom(scene, selected, event.key) ?? selected);
    const toggle = (item: Item | undefined): void => item && actions.onToggle?.(item);
    const keys: Record<string, () => void> = {
      "+": zoomIn,
      "=": zoomIn,
      "-": zoomOut,
      "0": showAll,
      Enter: () => toggle(selected),
      Escape: () => actions.onSelect(undefined),
    };
    const act = event.key.startsWith("Arrow") && !embedded ? step : keys[event.key];
    if (!act) return;
    event.preventDefault();
    act();
  };
  return (
    <StageContext value={stage}>
      <ReactFlow
        className={styles.flow}
        data-detail={detail}
        aria-label="Lineage graph"
        aria-describedby={embedded ? undefined : hint}
        tabIndex={embedded ? undefined : 0}
        onKeyDown={onKeyDown}
        nodes={nodes}
        nodeTypes={NODE_TYPES}
        minZoom={ZOOM.least}
        maxZoom={ZOOM.most}
        onlyRenderVisibleElements
        nodesDraggable={false}
        nodesConnectable={false}
        nodesFocusable={false}
        elementsSelectable={false}
        disableKeyboardA11y
        deleteKeyCode={null}
        selectionKeyCode={null}
        panActivationKeyCode={null}
        zoomOnScroll={!embedded}
        preventScrolling={!embedded}
        onNodeClick={(_, { data }) => actions.onSelect(data.placed.item)}
        onPaneClick={() => actions.onSelect(undefined)}
      >
        <ViewportPortal>
          <Edges scene={scene} path={path} />
          {detail === "blocks" && <Labels scene={scene} />}
        </ViewportPortal>
        <Panel position="bottom-left" className={styles.zoom}>
          <Button icon={Plus} label="Zoom in" onClick={zoomIn} />
          <Button icon={Minus} label="Zoom out" onClick={zoomOut} />
          <Button icon={Maximize} label="Show all" onClick={showAll} />
        </Panel>
        {!embedded && (!seesAll || detail === "blocks") && (
          <MiniMap className={styles.map} ariaLabel="Map of the graph" width={160} height={104} pannable zoomable />
        )}
      </ReactFlow>
      <p id={hint} hidden>
        The arrow keys go from node to node, and Enter shows a node's columns. Plus and minus zoom, and zero shows all.
        The list view has the same graph as a table.
      </p>
      <p role="status" className="unseen">
        {selected &&
          `${selected.kind} ${selected.name}: reads ${selected.reads.length}, read by ${selected.readBy.length}`}
      </p>
    </StageContext>
  );
}

/** A graph that pans and zooms. It fills its parent. */
export function Canvas(props: CanvasProps): ReactNode {
  const { scene, error } = useScene(props.graph, props.open ?? NONE);
  if (error !== undefined) {
    return <Notice tone="bad">The graph could not be laid out: {error}. Use the list, or focus on a part.</Notice>;
  }
  if (!scene) return <Skeleton />;
  return (
    <div className={styles.canvas} aria-busy={scene.graph !== props.graph}>
      <ReactFlowProvider>
        <Flow {...props} scene={scene} />
      </ReactFlowProvider>
    </div>
  );
}
