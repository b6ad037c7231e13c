import type { Node, NodeProps } from "@xyflow/react";
import { ChevronDown, ChevronUp, CircleAlert, TriangleAlert } from "lucide-react";
import type { MouseEvent, ReactNode } from "react";
import { formatNumber, plural } from "../../ui/format.ts";
import { iconOf } from "../../ui/object-link.tsx";
import styles from "./canvas.module.css";
import { isOnPath } from "./graph.ts";
import { useStage } from "./stage.ts";
import type { Placed } from "./use-scene.ts";

export type ItemNode = Node<{ placed: Placed }>;

const KEPT_AT_END = 6;

/** A click on a part of a node does not select the node too. */
const only = (act: () => void) => (event: MouseEvent) => {
  event.stopPropagation();
  act();
};

function Columns({ placed: { item, rows } }: { readonly placed: Placed }): ReactNode {
  const { start, column: followed, onFollow } = useStage();
  return (
    <>
      {rows.columns.map((column) => {
        const state = item === start && column === followed ? "start" : item.followed.has(column);
        const looks = { className: styles.column, "data-followed": state };
        return onFollow ? (
          <button
            key={column}
            type="button"
            tabIndex={-1}
            title={`Follow ${column}`}
            onClick={only(() => onFollow(item, column))}
            {...looks}
          >
            {column}
          </button>
        ) : (
          <div key={column} title={column} {...looks}>
            {column}
          </div>
        );
      })}
      {rows.more > 0 && <div className={styles.more}>and {formatNumber(rows.more)} more…</div>}
    </>
  );
}

/** Names often differ only at their end, so a long one loses its middle. */
function Name({ name }: { readonly name: string }): ReactNode {
  const letters = Array.from(name);
  return (
    <strong>
      <span>{letters.slice(0, -KEPT_AT_END).join("")}</span>
      {letters.slice(-KEPT_AT_END).join("")}
    </strong>
  );
}

function Head({ placed: { item, isOpen } }: { readonly placed: Placed }): ReactNode {
  const { detail, troubleOf, onToggle } = useStage();
  const trouble = troubleOf(item);
  const Icon = trouble ? (trouble.tone === "bad" ? CircleAlert : TriangleAlert) : iconOf(item.kind);
  const Chevron = isOpen ? ChevronUp : ChevronDown;
  const size = item.columns.length > 0 && plural(item.columns.length, "column");
  const note = trouble?.label ?? (item.unknown.size > 0 ? "not fully traced" : size);
  return (
    <div className={styles.head}>
      <Icon aria-hidden size={16} />
      <div className={styles.naming}>
        <Name name={item.kind === "file" ? item.name.replace(/^.*[/\\]/, "") : item.name} />
        {detail === "all" && <small>{note ? `${item.kind} · ${note}` : item.kind}</small>}
      </div>
      {detail === "all" && onToggle && item.columns.length > 0 && (
        <button
          type="button"
          tabIndex={-1}
          aria-label={`Columns of ${item.name}`}
          aria-expanded={isOpen}
          onClick={only(() => onToggle(item))}
        >
          <Chevron aria-hidden size={15} />
        </button>
      )}
    </div>
  );
}

export function NodeCard({ data: { placed } }: NodeProps<ItemNode>): ReactNode {
  const { start, selected, path, detail, troubleOf } = useStage();
  const { item } = placed;
  return (
    <div
      className={detail === "blocks" ? styles.block : styles.card}
      title={item.name}
      data-kind={item.kind}
      data-trouble={troubleOf(item)?.tone}
      data-start={item === start}
      data-selected={item === selected}
      data-on-path={path && isOnPath(path, item)}
    >
      {detail !== "blocks" && (
        <>
          <Head placed={placed} />
          <Columns placed={placed} />
        </>
      )}
    </div>
  );
}
