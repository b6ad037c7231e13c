import type { ReactNode } from "react";
import styles from "./facts.module.css";

interface FactsProps {
  /** By label. One with no value is left out. */
  readonly facts: Readonly<Record<string, ReactNode>>;
  /** `tiles` puts a few figures side by side, in large type. */
  readonly look?: "list" | "tiles";
}

export function Facts({ facts, look = "list" }: FactsProps): ReactNode {
  const known = Object.entries(facts).filter(([, value]) => value !== undefined && value !== null && value !== false);
  return (
    <dl className={styles[look]}>
      {known.map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
