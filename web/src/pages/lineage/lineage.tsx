import { List, Network, X } from "lucide-react";
import { type ReactNode, useMemo } from "react";
import { useSearchParams } from "react-router";
import { Button } from "../../ui/button.tsx";
import { Empty } from "../../ui/empty.tsx";
import { Loaded } from "../../ui/loaded.tsx";
import { Failure, Notice } from "../../ui/notice.tsx";
import { Page } from "../../ui/page.tsx";
import { useParam, useSetParams } from "../../ui/use-param.ts";
import { Canvas } from "./canvas.tsx";
import { Details } from "./details.tsx";
import { Finder } from "./finder.tsx";
import type { Graph, Item } from "./graph.ts";
import { GraphTable } from "./graph-table.tsx";
import { Legend } from "./legend.tsx";
import styles from "./lineage.module.css";
import type { Actions } from "./stage.ts";
import { useGraph, useTroubles } from "./use-graph.ts";
import { endInWords } from "./wires.ts";

const DIRECTIONS = { both: "Both ways", upstream: "Upstream", downstream: "Downstream" };
const DEPTHS = ["1", "2", "3", "5"];

/** The page's state, all of which is in its URL. */
function useView(): {
  input: Parameters<typeof useGraph>[0] & object;
  open: readonly string[];
  actions: Required<Actions>;
  focusOn: (item?: Item, column?: string) => void;
} {
  const [query] = useSearchParams();
  const set = useSetParams();
  const [focus, direction, depth] = [query.get("focus"), query.get("direction"), Number(query.get("depth"))];
  const opened = JSON.stringify(query.getAll("open"));
  const open = useMemo(() => JSON.parse(opened) as string[], [opened]);
  const changes = useMemo(() => {
    const focusOn = (item?: Item, column?: string): void =>
      set({ focus: item?.name, column, selected: undefined, open: undefined }, { push: true });
    const actions: Required<Actions> = {
      onSelect: (item) => set({ selected: item?.name }),
      onToggle: ({ name }) => set({ open: open.includes(name) ? open.filter((one) => one !== name) : [...open, name] }),
      onFollow: focusOn,
    };
    return { actions, focusOn };
  }, [set, open]);
  const input = focus
    ? ({
        name: endInWords({ name: focus, column: query.get("column") ?? undefined }),
        direction: direction === "upstream" || direction === "downstream" ? direction : "both",
        depth: depth >= 1 ? depth : undefined,
        valuesOnly: query.has("values"),
      } as const)
    : {};
  return { input, open, ...changes };
}

function Reach({ graph }: { readonly graph: Graph | undefined }): ReactNode {
  const [direction, setDirection] = useParam("direction", "both");
  const [depth, setDepth] = useParam("depth");
  const [values, setValues] = useParam("values");
  return (
    <>
      <select aria-label="Direction" value={direction} onChange={({ target }) => setDirection(target.value)}>
        {Object.entries(DIRECTIONS).map(([value, label]) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
      </select>
      <select aria-label="Depth" value={depth} onChange={({ target }) => setDepth(target.value)}>
        {[...new Set([...DEPTHS, depth, ""])].map((steps) => (
          <option key={steps} value={steps}>
            {steps === "" ? "All steps" : steps === "1" ? "1 step" : `${steps} steps`}
          </option>
        ))}
      </select>
      {graph?.column !== undefined && (
        <Button aria-pressed={values !== ""} onClick={() => setValues(values === "" ? "only" : undefined)}>
          Values only
        </Button>
      )}
    </>
  );
}

export default function LineagePage(): ReactNode {
  const { input, open, actions, focusOn } = useView();
  const { read, graph } = useGraph(input);
  const { troubleOf, error } = useTroubles();
  const [view, setView] = useParam("view", "graph");
  const [name] = useParam("selected");
  const selected = graph?.named.get(name);
  const warnings = read.data?.warnings ?? [];
  const onFind = (item: Item, column: string | undefined): void =>
    column === undefined && graph?.named.has(item.name) ? actions.onSelect(item) : focusOn(item, column);

  const body = (shown: Graph): ReactNode => (
    <div className={styles.body} aria-busy={read.isPlaceholderData}>
      <div className={styles.view}>
        {view === "list" ? (
          <GraphTable graph={shown} selected={selected} troubleOf={troubleOf} onSelect={actions.onSelect} />
        ) : (
          <Canvas graph={shown} open={open} selected={selected?.name} troubleOf={troubleOf} actions={actions} />
        )}
      </div>
      {selected && <Details graph={shown} item={selected} troubleOf={troubleOf} actions={actions} onFocus={focusOn} />}
      <Legend graph={shown} troubleOf={troubleOf} />
    </div>
  );
  const views = (
    <>
      <Button icon={Network} aria-pressed={view !== "list"} onClick={() => setView("graph")}>
        Graph
      </Button>
      <Button icon={List} aria-pressed={view === "list"} onClick={() => setView("list")}>
        List
      </Button>
    </>
  );
  return (
    <Page title="Lineage" fill>
      <div className={styles.tools}>
        <Finder graph={graph} onFind={onFind} />
        {input.name !== undefined && (
          <>
            <span className={styles.focus}>
              <span className="truncate">{input.name}</span>
              <Button look="quiet" icon={X} label="Show the whole store" onClick={() => focusOn()} />
            </span>
            <Reach graph={graph} />
          </>
        )}
        <div className={styles.views}>{views}</div>
      </div>
      <Failure error={error} />
      {warnings.length > 0 && (
        <Notice tone="warn">
          {warnings.length === 1 ? (
            warnings[0]
          ) : (
            <details className={styles.warnings}>
              <summary>{warnings.length} warnings</summary>
              {warnings.map((warning) => (
                <p key={warning}>{warning}</p>
              ))}
            </details>
          )}
        </Notice>
      )}
      <div className={styles.room}>
        <Loaded read={read}>
          {() =>
            graph?.items.length ? (
              body(graph)
            ) : (
              <Empty title="Nothing to trace yet" icon={Network} command="almanac source load NAME FILE">
                Lineage shows how data flows from tables and sources through processes to datasets, column by column.
              </Empty>
            )
          }
        </Loaded>
      </div>
    </Page>
  );
}
