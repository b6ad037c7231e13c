import type { ReactNode } from "react";
import styles from "./card.module.css";

interface CardProps {
  readonly title?: string;
  /** Beside the title, in a quieter voice. */
  readonly note?: ReactNode;
  readonly actions?: ReactNode;
  /** No padding, for a table or a list that reaches its edges. */
  readonly flush?: boolean;
  readonly children: ReactNode;
}

export function Card({ title, note, actions, flush = false, children }: CardProps): ReactNode {
  return (
    <section className={styles.card} aria-label={title}>
      {title !== undefined && (
        <div className={styles.head}>
          <h2>{title}</h2>
          <span className={styles.note}>{note}</span>
          {actions && <div className="row">{actions}</div>}
        </div>
      )}
      <div className={flush ? styles.flush : styles.body}>{children}</div>
    </section>
  );
}
