import { useCombobox } from "downshift";
import { type ReactNode, useMemo, useState } from "react";
import { iconOf } from "../../ui/object-link.tsx";
import { matcherOf } from "../../ui/words.ts";
import type { Graph, Item } from "./graph.ts";
import styles from "./lineage.module.css";
import { useGraph } from "./use-graph.ts";
import { endInWords } from "./wires.ts";

const MOST = 10;

interface Hit {
  readonly item: Item;
  readonly column?: string;
  readonly label: string;
}

function hitsIn(items: readonly Item[], typed: string): Hit[] {
  const fits = matcherOf(typed);
  const fitting = (hits: readonly Hit[]): Hit[] =>
    hits.filter(({ label }) => fits(label.toLowerCase())).toSorted((a, b) => a.label.length - b.label.length);
  const columnsOf = (item: Item): Hit[] =>
    item.columns.map((column) => ({ item, column, label: endInWords({ name: item.name, column }) }));
  const nodes = fitting(items.map((item) => ({ item, label: item.name })));
  return [...nodes, ...(nodes.length < MOST ? fitting(items.flatMap(columnsOf)) : [])].slice(0, MOST);
}

interface FinderProps {
  readonly graph: Graph | undefined;
  readonly onFind: (item: Item, column: string | undefined) => void;
}

/** Finds a node or a column in the graph that is shown, or else anywhere in the store. */
export function Finder({ graph, onFind }: FinderProps): ReactNode {
  const [text, setText] = useState("");
  const typed = text.trim();
  const { graph: whole, read } = useGraph(typed === "" ? undefined : {});
  const hits = useMemo(() => {
    const others = whole?.items.filter(({ name }) => !graph?.named.has(name)) ?? [];
    return typed === "" ? [] : hitsIn([...(graph?.items ?? []), ...others], typed);
  }, [graph, whole, typed]);
  const { isOpen, getInputProps, getMenuProps, getItemProps } = useCombobox<Hit>({
    items: hits,
    inputValue: text,
    selectedItem: null,
    defaultHighlightedIndex: 0,
    itemToString: (hit) => hit?.label ?? "",
    onStateChange({ type, selectedItem }) {
      const { InputKeyDownEnter, ItemClick, InputKeyDownEscape } = useCombobox.stateChangeTypes;
      const chosen = type === InputKeyDownEnter || type === ItemClick ? selectedItem : undefined;
      if (chosen || type === InputKeyDownEscape) setText("");
      if (chosen) onFind(chosen.item, chosen.column);
    },
  });
  const isShown = isOpen && typed !== "";
  const label = "Find a node or a column";
  return (
    <div className={styles.finder}>
      <input
        {...getInputProps({
          "aria-label": label,
          placeholder: label,
          onChange: ({ currentTarget }) => setText(currentTarget.value),
        })}
      />
      <div className={styles.hits} hidden={!isShown}>
        <ul {...getMenuProps({ "aria-label": "Nodes and columns" })}>
          {hits.map((hit, index) => {
            const kind = hit.column === undefined ? hit.item.kind : "column";
            const Icon = iconOf(kind);
            return (
              <li key={`${kind} ${hit.label}`} {...getItemProps({ item: hit, index })}>
                <Icon aria-hidden size={14} />
                <span className="truncate">{hit.label}</span> <span className="muted small">{kind}</span>
              </li>
            );
          })}
        </ul>
        {hits.length === 0 && <p role="status">{read.isFetching ? "Looking…" : "Nothing has that name."}</p>}
      </div>
    </div>
  );
}
