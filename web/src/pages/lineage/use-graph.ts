import { useMemo } from "react";
import { EVERYTHING, type Read, useRead } from "../../api/hooks.ts";
import type { Input, Output } from "../../api/types.ts";
import { HEALTH, type Health } from "../../ui/health.tsx";
import { type Graph, graphOf, type Item } from "./graph.ts";

export type Trouble = (typeof HEALTH)[Health];

export function useGraph(input: Input<"lineage.show"> | undefined): {
  read: Read<Output<"lineage.show">>;
  graph: Graph | undefined;
} {
  const read = useRead("lineage.show", input && { ...input, listColumns: true }, { keepPrevious: true, costly: true });
  return { read, graph: useMemo(() => read.data && graphOf(read.data), [read.data]) };
}

/** What is wrong with a process. The graph does not wait for it. */
export function useTroubles(): { troubleOf: (item: Item) => Trouble | undefined; error: Error | null } {
  const { data, error } = useRead("process.list", { health: true, ...EVERYTHING });
  const troubleOf = useMemo(() => {
    const states = data?.processes.map(({ name, health = "current" }) => [name, HEALTH[health]] as const);
    const troubles = new Map(states?.filter(([, { tone }]) => tone === "bad" || tone === "warn"));
    return ({ name, kind }: Item) => (kind === "process" ? troubles.get(name) : undefined);
  }, [data]);
  return { troubleOf, error };
}
