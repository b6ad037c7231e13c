import { createContext, use } from "react";
import type { Item, Path } from "./graph.ts";
import type { Trouble } from "./use-graph.ts";

/** What can be done to a graph. Without the last two it is only looked at. */
export interface Actions {
  readonly onSelect: (item: Item | undefined) => void;
  readonly onToggle?: (item: Item) => void;
  readonly onFollow?: (item: Item, column: string) => void;
}

/** What every node needs to draw itself. It is kept out of the nodes, so that a selection does not rebuild them. */
export interface Stage extends Actions {
  readonly start: Item | undefined;
  readonly column: string | undefined;
  readonly selected: Item | undefined;
  readonly path: Path | undefined;
  readonly detail: "blocks" | "names" | "all";
  readonly troubleOf: (item: Item) => Trouble | undefined;
}

export const StageContext = createContext<Stage | undefined>(undefined);
export const useStage = (): Stage => use(StageContext) as Stage;
