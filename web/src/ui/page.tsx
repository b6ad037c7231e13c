import type { ReactNode } from "react";
import { Link } from "react-router";
import styles from "./page.module.css";

interface PageProps {
  readonly title: string;
  /** The list that it belongs to. */
  readonly parent?: { readonly to: string; readonly label: string };
  /** Beside the title. */
  readonly badges?: ReactNode;
  /** A line under the title. */
  readonly summary?: ReactNode;
  readonly actions?: ReactNode;
  /** It is as large as the window, and its last child takes the room that is left. For graphs, chat and long lists. */
  readonly fill?: boolean;
  readonly children: ReactNode;
}

export function Page({ title, parent, badges, summary, actions, fill = false, children }: PageProps): ReactNode {
  return (
    <div className={styles.page} data-fill={fill}>
      <title>{`${title} · Almanac`}</title>
      <div className={styles.head}>
        <div className={styles.naming}>
          {parent && (
            <Link to={parent.to} className={styles.parent}>
              {parent.label}
            </Link>
          )}
          <div className="row">
            <h1>{title}</h1>
            {badges}
          </div>
          {summary && <div className="muted">{summary}</div>}
        </div>
        {actions && <div className="row">{actions}</div>}
      </div>
      {children}
    </div>
  );
}
