import type { ReactNode } from "react";
import styles from "./badge.module.css";

export type Tone = "plain" | "accent" | "good" | "warn" | "bad";

interface BadgeProps {
  readonly tone?: Tone;
  readonly title?: string;
  readonly children: ReactNode;
}

export function Badge({ tone = "plain", title, children }: BadgeProps): ReactNode {
  return (
    <span className={styles.badge} data-tone={tone} title={title}>
      {children}
    </span>
  );
}

const TONES = new Map<string, Tone>(
  Object.entries({
    good: ["succeeded", "ok"],
    accent: ["running", "reading", "loading"],
    warn: ["out of date", "missing", "interrupted", "cancelled", "stopped"],
    bad: ["failed"],
  }).flatMap(([tone, statuses]) => statuses.map((status) => [status, tone as Tone])),
);

/** The state of a run or a job, in its usual colour. A process has a `HealthBadge`. */
export function Status({ status }: { readonly status: string }): ReactNode {
  return <Badge tone={TONES.get(status)}>{status}</Badge>;
}
