import { CircleAlert, CircleCheck, Info, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import type { Tone } from "./badge.tsx";
import styles from "./notice.module.css";

const ICONS = { plain: Info, accent: Info, good: CircleCheck, warn: TriangleAlert, bad: CircleAlert };

interface NoticeProps {
  readonly tone?: Tone;
  readonly action?: ReactNode;
  readonly children: ReactNode;
}

export function Notice({ tone = "plain", action, children }: NoticeProps): ReactNode {
  const Icon = ICONS[tone];
  return (
    <div className={styles.notice} data-tone={tone} role={tone === "bad" ? "alert" : "status"}>
      <Icon aria-hidden size={16} />
      <div className={styles.text}>{children}</div>
      {action}
    </div>
  );
}

/** A call's failure, if it failed. */
export function Failure({ error }: { readonly error: Error | null | undefined }): ReactNode {
  return error && <Notice tone="bad">{error.message}</Notice>;
}

export function Warnings({ warnings = [] }: { readonly warnings: readonly string[] | undefined }): ReactNode {
  return [...new Set(warnings)].map((warning) => (
    <Notice key={warning} tone="warn">
      {warning}
    </Notice>
  ));
}
