import {
  CalendarDays,
  ChartSpline,
  Circle,
  Columns3,
  Database,
  Import,
  KeyRound,
  Layers,
  type LucideIcon,
  Play,
  SlidersHorizontal,
  Table2,
  Workflow,
} from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { pathOf } from "../app/paths.ts";
import styles from "./object-link.module.css";

const ICONS = new Map(
  Object.entries({
    feature: ChartSpline,
    process: Workflow,
    run: Play,
    source: Database,
    table: Database,
    view: Database,
    column: Columns3,
    entity: KeyRound,
    calendar: CalendarDays,
    segments: Layers,
    dataset: Table2,
    ingestion: Import,
    pipeline: SlidersHorizontal,
  }),
);

export function iconOf(kind: string): LucideIcon {
  return ICONS.get(kind) ?? Circle;
}

interface ObjectLinkProps {
  readonly kind: string;
  readonly name: string | number;
  /** Leaves the icon out, where the kind is plain from the place. */
  readonly bare?: boolean;
  /** In place of the name. */
  readonly children?: ReactNode;
}

/** Plain text for a kind that has no page, such as a table outside the catalog. */
export function ObjectLink({ kind, name, bare = false, children = name }: ObjectLinkProps): ReactNode {
  const Icon = iconOf(kind);
  const to = pathOf(kind, name);
  const shown = { className: styles.object, title: `${kind} ${name}` };
  const content = (
    <>
      {!bare && <Icon aria-hidden size={14} />}
      {children}
    </>
  );
  return to === undefined ? (
    <span {...shown}>{content}</span>
  ) : (
    <Link to={to} {...shown}>
      {content}
    </Link>
  );
}
