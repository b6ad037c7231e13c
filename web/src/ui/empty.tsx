import { Inbox, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { Command } from "./command.tsx";
import styles from "./empty.module.css";

interface EmptyProps {
  readonly title: string;
  readonly icon?: LucideIcon;
  /** The command line that would fill it. */
  readonly command?: string;
  readonly children?: ReactNode;
}

export function Empty({ title, icon: Icon = Inbox, command, children }: EmptyProps): ReactNode {
  return (
    <div className={styles.empty}>
      <Icon aria-hidden size={22} className="muted" />
      <strong>{title}</strong>
      {children && <div className="muted">{children}</div>}
      {command !== undefined && <Command>{command}</Command>}
    </div>
  );
}
