import type { ReactNode } from "react";
import type { Output } from "../../api/types.ts";
import { Card } from "../../ui/card.tsx";
import { formatNumber, formatShare } from "../../ui/format.ts";
import { ObjectLink } from "../../ui/object-link.tsx";
import styles from "./builder.module.css";

export type Built = Output<"dataset.join" | "dataset.export">;
type Counts = Built["processes"][number];

function inWords(counts: Counts, rowCount: number): string {
  const parts: [number, string][] =
    "withValues" in counts
      ? [
          [counts.withValues, "with values"],
          [rowCount - counts.withValues, "without"],
        ]
      : [
          [counts.matched, "matched"],
          [counts.absent, "had no value at their time"],
          [counts.beforeFirstRun, "before its first run"],
          [counts.afterLastRun, "of all after its last run"],
        ];
  return parts
    .flatMap(([count, words], index) => (count > 0 || index === 0 ? `${formatNumber(count)} ${words}` : []))
    .join(" · ");
}

export function Coverage({ built: { processes, rowCount } }: { readonly built: Built }): ReactNode {
  if (rowCount === 0) return null;
  return (
    <Card title="Coverage" note="The rows that each process has values for">
      <ul className={styles.coverage} tabIndex={processes.length > 5 ? 0 : undefined}>
        {processes.map((counts) => {
          const share = ("withValues" in counts ? counts.withValues : counts.matched) / rowCount;
          return (
            <li key={`${counts.process} ${counts.offset}`}>
              <span className="truncate">
                <ObjectLink kind="process" name={counts.process} /> <span className="muted small">{counts.offset}</span>
              </span>
              <span aria-hidden className={styles.bar}>
                <span style={{ width: `${share * 100}%` }} />
              </span>
              <strong className="number">{formatShare(share)}</strong>
              <span className="muted small">{inWords(counts, rowCount)}</span>
            </li>
          );
        })}
      </ul>
    </Card>
  );
}
