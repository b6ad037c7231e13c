import { type ReactNode, useMemo } from "react";
import { useNavigate } from "react-router";
import { withQuery } from "../../app/paths.ts";
import { Loaded } from "../../ui/loaded.tsx";
import { Canvas } from "./canvas.tsx";
import styles from "./lineage.module.css";
import type { Actions } from "./stage.ts";
import { useGraph, useTroubles } from "./use-graph.ts";

/** A click on a node opens the full graph there. */
export default function SmallGraph({ name }: { readonly name: string }): ReactNode {
  const { read, graph } = useGraph({ name, valuesOnly: true });
  const { troubleOf } = useTroubles();
  const navigate = useNavigate();
  const actions = useMemo(
    (): Actions => ({
      onSelect: (item) => item && void navigate(withQuery("/lineage", { focus: name, selected: item.name })),
    }),
    [name, navigate],
  );
  return (
    <div className={styles.embedded}>
      <Loaded read={read}>
        {() => graph && <Canvas graph={graph} troubleOf={troubleOf} actions={actions} embedded />}
      </Loaded>
    </div>
  );
}
