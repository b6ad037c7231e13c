import { ArrowUpRight, Crosshair, X } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { pathOf } from "../../app/paths.ts";
import { Badge } from "../../ui/badge.tsx";
import { Button, LinkButton } from "../../ui/button.tsx";
import { FilterBox } from "../../ui/filter-box.tsx";
import { formatNumber } from "../../ui/format.ts";
import { Notice } from "../../ui/notice.tsx";
import { iconOf } from "../../ui/object-link.tsx";
import { type Graph, type Item, pathThrough } from "./graph.ts";
import styles from "./lineage.module.css";
import type { Actions, Stage } from "./stage.ts";
import { wireInWords } from "./wires.ts";

/** Longer lists are narrowed by typing. */
const MOST = 30;

interface ListingProps<Entry> {
  readonly title: string;
  readonly entries: readonly Entry[];
  readonly textOf: (entry: Entry) => string;
  readonly children: (entry: Entry) => ReactNode;
}

function Listing<Entry>({ title, entries, textOf, children }: ListingProps<Entry>): ReactNode {
  const [filter, setFilter] = useState("");
  const [most, setMost] = useState(MOST);
  if (entries.length === 0) return null;
  const fitting = entries.filter((entry) => textOf(entry).toLowerCase().includes(filter.trim().toLowerCase()));
  return (
    <div className={styles.listing}>
      <h3>
        {title} <span className="muted number">{formatNumber(entries.length)}</span>
      </h3>
      {entries.length > MOST && (
        <FilterBox label={`Filter: ${title}`} placeholder="Filter" value={filter} onChange={setFilter} />
      )}
      <ul aria-label={title}>
        {fitting.slice(0, most).map((entry) => (
          <li key={textOf(entry)}>{children(entry)}</li>
        ))}
      </ul>
      {fitting.length > most && (
        <Button look="quiet" onClick={() => setMost(most * 3)}>
          Show more of {formatNumber(fitting.length)}
        </Button>
      )}
    </div>
  );
}

interface DetailsProps {
  readonly graph: Graph;
  readonly item: Item;
  readonly troubleOf: Stage["troubleOf"];
  readonly actions: Required<Actions>;
  readonly onFocus: (item: Item) => void;
}

function Lists({ graph, item, troubleOf, actions }: DetailsProps): ReactNode {
  const neighbours = (title: string, items: readonly Item[]): ReactNode => (
    <Listing title={title} entries={items} textOf={({ name }) => name}>
      {(other) => {
        const [Icon, trouble] = [iconOf(other.kind), troubleOf(other)];
        return (
          <button type="button" title={`${other.kind} ${other.name}`} onClick={() => actions.onSelect(other)}>
            <Icon aria-hidden size={14} />
            <span className="truncate">{other.name}</span>
            {trouble && <Badge tone={trouble.tone}>{trouble.label}</Badge>}
          </button>
        );
      }}
    </Listing>
  );
  const wires = graph.links.flatMap(({ from, to, wires: own }) => (from === item || to === item ? own : []));
  return (
    <>
      <Listing title="On this column's way" entries={wires} textOf={wireInWords}>
        {(wire) => <p>{wireInWords(wire)}</p>}
      </Listing>
      {neighbours("Reads", item.reads)}
      {neighbours("Read by", item.readBy)}
      <Listing title="Columns" entries={item.columns} textOf={String}>
        {(column) => (
          <button
            type="button"
            title={`Follow ${column}`}
            aria-current={item === graph.start && column === graph.column}
            onClick={() => actions.onFollow(item, column)}
          >
            <span className="truncate">{column}</span>
          </button>
        )}
      </Listing>
    </>
  );
}

/** The selected node. Its lists lead from node to node, so the whole graph can be walked here. */
export function Details(props: DetailsProps): ReactNode {
  const { graph, item, troubleOf, actions, onFocus } = props;
  const heading = useRef<HTMLHeadingElement>(null);
  const [opener] = useState(document.activeElement);
  // biome-ignore lint/correctness/useExhaustiveDependencies: each new node is read from its top
  useEffect(() => {
    // In the graph, the arrow keys go on from where they are.
    if (!document.activeElement?.closest(".react-flow")) heading.current?.focus();
  }, [item.name]);
  const close = (): void => {
    actions.onSelect(undefined);
    if (opener instanceof HTMLElement) opener.focus();
  };
  const { above, below } = pathThrough(item);
  const [page, trouble] = [pathOf(item.kind, item.name), troubleOf(item)];
  return (
    <section aria-label="Selected node" className={styles.details} onKeyDown={({ key }) => key === "Escape" && close()}>
      <div className={styles.title}>
        <h2 ref={heading} tabIndex={-1}>
          {item.name}
        </h2>
        <Button look="quiet" icon={X} label="Close" onClick={close} />
      </div>
      <div className="row">
        <Badge>{item.kind}</Badge>
        {trouble && <Badge tone={trouble.tone}>{trouble.label}</Badge>}
        <span className="muted small">
          {formatNumber(above.size - 1)} upstream, {formatNumber(below.size - 1)} downstream
          {graph.start && " here"}
        </span>
      </div>
      <div className="row">
        {(item !== graph.start || graph.column !== undefined) && (
          <Button look="primary" icon={Crosshair} onClick={() => onFocus(item)}>
            Focus
          </Button>
        )}
        {page !== undefined && (
          <LinkButton to={page} icon={ArrowUpRight}>
            Open {item.kind}
          </LinkButton>
        )}
      </div>
      {item.unknown.size > 0 && (
        <Notice tone="warn">Not all that it reads is known: {[...item.unknown].join("; ")}</Notice>
      )}
      <Lists key={item.name} {...props} />
    </section>
  );
}
