import type { ReactNode } from "react";
import { groupBy } from "../../../../src/kernel/collections.ts";
import { formatNumber } from "../../ui/format.ts";
import type { Graph, Kind } from "./graph.ts";
import styles from "./lineage.module.css";
import type { Stage } from "./stage.ts";

/** In the order that data passes through them. */
const PLURALS: Readonly<Record<Kind, string>> = {
  ingestion: "ingestion jobs",
  file: "files",
  table: "tables",
  source: "sources",
  view: "views",
  calendar: "calendars",
  segments: "lists of segments",
  process: "processes",
  pipeline: "pipelines",
  dataset: "datasets",
};
const SINGULARS: Readonly<Record<string, string>> = { ingestion: "ingestion job", segments: "list of segments" };

/** What the colours and lines mean, with how many there are of each. */
export function Legend({ graph, troubleOf }: { readonly graph: Graph } & Pick<Stage, "troubleOf">): ReactNode {
  const kinds = groupBy(graph.items, ({ kind }): string => kind);
  const troubles = groupBy(graph.items, troubleOf);
  return (
    <ul className={styles.legend} aria-label="Legend">
      {Object.entries(PLURALS).map(([kind, many]) => {
        const count = kinds.get(kind)?.length;
        return (
          count && (
            <li key={kind} data-kind={kind}>
              {formatNumber(count)} {count === 1 ? (SINGULARS[kind] ?? kind) : many}
            </li>
          )
        );
      })}
      {[...troubles].map(
        ([trouble, { length }]) =>
          trouble && (
            <li key={trouble.label} data-kind="process" data-trouble={trouble.tone}>
              {formatNumber(length)} {trouble.label}
            </li>
          ),
      )}
      {graph.column !== undefined && (
        <>
          <li data-line="solid">gives a value</li>
          <li data-line="dashed">only decides the rows</li>
        </>
      )}
    </ul>
  );
}
