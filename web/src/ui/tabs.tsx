import type { ReactNode } from "react";
import { Link, useSearchParams } from "react-router";
import styles from "./tabs.module.css";

export interface Tab {
  readonly id: string;
  readonly label: string;
  readonly count?: number;
  /** Only the chosen one is mounted. */
  readonly content: ReactNode;
}

interface TabsProps {
  readonly label: string;
  readonly tabs: readonly Tab[];
  /** The name of the choice in the URL. */
  readonly param?: string;
}

/** On a phone the tabs scroll sideways, and the chosen one may be past the edge. */
function reveal(link: HTMLElement | null): void {
  link?.parentElement?.scrollTo({ left: link.offsetLeft + link.offsetWidth - link.parentElement.clientWidth });
}

/** Links, since each tab has a URL. */
export function Tabs({ label, tabs, param = "tab" }: TabsProps): ReactNode {
  const [query] = useSearchParams();
  const chosen = tabs.find(({ id }) => id === query.get(param)) ?? tabs[0];
  const searchFor = (tab: Tab): string => {
    const next = new URLSearchParams(query);
    if (tab === tabs[0]) next.delete(param);
    else next.set(param, tab.id);
    return next.toString();
  };
  return (
    <div className="stack">
      <nav aria-label={label} className={styles.tabs}>
        {tabs.map((tab) => (
          <Link
            key={tab.id}
            to={{ search: searchFor(tab) }}
            ref={tab === chosen ? reveal : undefined}
            aria-current={tab === chosen ? "true" : undefined}
          >
            {tab.label}
            {tab.count !== undefined && <span className={styles.count}>{tab.count.toLocaleString("en")}</span>}
          </Link>
        ))}
      </nav>
      <div key={chosen?.id} className="stack">
        {chosen?.content}
      </div>
    </div>
  );
}
