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
    good: ["succeeded", "fresh", "ok"],
    accent: ["running", "reading", "loading"],
    warn: ["stale", "out of date", "missing", "behind", "interrupted", "cancelled", "stopped"],
    bad: ["failed", "failing"],
  }).flatMap(([tone, statuses]) => statuses.map((status) => [status, tone as Tone])),
);

/** The state of a run, a job or a process, in its usual colour. */
export function Status({ status }: { readonly status: string }): ReactNode {
  return <Badge tone={TONES.get(status)}>{status}</Badge>;
}
