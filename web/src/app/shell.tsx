import { Hammer, House, LogOut, Menu, MessageSquare, Network, Stethoscope } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { Link, NavLink, useLocation, useNavigationType } from "react-router";
import { useInfo } from "../api/hooks.ts";
import { savedToken } from "../api/token.ts";
import { Badge } from "../ui/badge.tsx";
import { Button } from "../ui/button.tsx";
import { iconOf } from "../ui/object-link.tsx";
import logo from "./logo.svg";
import { QuickSearch } from "./quick-search.tsx";
import styles from "./shell.module.css";
import { ThemeButton } from "./theme.tsx";

const SECTIONS = {
  Explore: [
    ["/", "Home", House],
    ["/chat", "Chat", MessageSquare],
    ["/lineage", "Lineage", Network],
    ["/build", "Build a dataset", Hammer],
  ],
  Catalog: [
    ["/features", "Features", iconOf("feature")],
    ["/processes", "Processes", iconOf("process")],
    ["/sources", "Sources", iconOf("source")],
    ["/entities", "Entities", iconOf("entity")],
    ["/datasets", "Datasets", iconOf("dataset")],
    ["/pipelines", "Pipelines", iconOf("pipeline")],
  ],
  Operate: [
    ["/ingestion", "Ingestion", iconOf("ingestion")],
    ["/doctor", "Doctor", Stethoscope],
  ],
} as const;

function signOut(): void {
  savedToken.forget();
  location.reload();
}

function StoreFooter(): ReactNode {
  const { data } = useInfo();
  return (
    <div className={styles.footer}>
      <div className={styles.store}>
        <span className="truncate" title={data?.location}>
          {data?.location.split(/[/\\]/).at(-1)}
        </span>
        {data && <Badge>{data.access === "read" ? "read-only" : `${data.access} access`}</Badge>}
      </div>
      {savedToken.get() !== null && <Button look="quiet" icon={LogOut} label="Sign out" onClick={signOut} />}
      <ThemeButton />
    </div>
  );
}

export function Shell({ children }: { readonly children: ReactNode }): ReactNode {
  const { pathname, key } = useLocation();
  const wentBack = useNavigationType() === "POP";
  const [menuOpenAt, openMenuAt] = useState<string>();
  const menuOpen = menuOpenAt === key;
  const main = useRef<HTMLElement>(null);
  const shown = useRef(pathname);
  useEffect(() => {
    if (shown.current === pathname) return;
    shown.current = pathname;
    // As a browser does for a new document, so that the keyboard and screen readers start there.
    if (!main.current?.contains(document.activeElement)) main.current?.focus({ preventScroll: true });
    if (!wentBack) scrollTo(0, 0);
  }, [pathname, wentBack]);

  return (
    <div className={styles.shell}>
      <header className={styles.side} data-open={menuOpen}>
        <button type="button" className={styles.skip} onClick={() => main.current?.focus()}>
          Skip to the page
        </button>
        <Link to="/" className={styles.brand}>
          <img src={logo} alt="" width={24} height={24} />
          Almanac
        </Link>
        <QuickSearch className={styles.search} />
        <Button
          className={styles.menu}
          look="quiet"
          icon={Menu}
          label="Menu"
          aria-expanded={menuOpen}
          onClick={() => openMenuAt(menuOpen ? undefined : key)}
        />
        <nav aria-label="Main" className={styles.nav}>
          {Object.entries(SECTIONS).map(([section, links]) => (
            <ul key={section} aria-label={section}>
              {links.map(([to, label, Icon]) => (
                <li key={to}>
                  <NavLink to={to} end={to === "/"}>
                    <Icon aria-hidden size={16} />
                    {label}
                  </NavLink>
                </li>
              ))}
            </ul>
          ))}
          <StoreFooter />
        </nav>
      </header>
      <main ref={main} tabIndex={-1} className={styles.main}>
        {children}
      </main>
    </div>
  );
}
