import { X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { hasCode } from "../../api/client.ts";
import { useWrite, type Write } from "../../api/hooks.ts";
import type { Input, Output } from "../../api/types.ts";
import { Button } from "../../ui/button.tsx";
import { formatNumber, plural } from "../../ui/format.ts";
import { Notice, Warnings } from "../../ui/notice.tsx";
import { Progress } from "../../ui/progress.tsx";

export type Kind = "process.run" | "process.backfill" | "refresh" | "run.undo" | "process.revert" | "sql.report";

export const DOING: Readonly<Record<Kind, string>> = {
  "process.run": "Running",
  "process.backfill": "Backfilling",
  refresh: "Bringing it up to date",
  "run.undo": "Undoing",
  "process.revert": "Going back",
  "sql.report": "Trying the rewrite once more",
};
export const STOPPED = "Stopped. What was finished is kept, and doing it again does only the rest.";

const spellComputed = (computed: number, skipped: number): string =>
  `${plural(computed, "run")} computed${skipped > 0 ? `, ${formatNumber(skipped)} already up to date` : ""}.`;

const DONE: { readonly [K in Kind]: (result: Output<K>) => string } = {
  "process.run": ({ computed, skipped }) => spellComputed(computed, skipped),
  "process.backfill": ({ computed, skipped }) => spellComputed(computed, skipped),
  refresh: ({ computed, upToDate }) => spellComputed(computed, upToDate),
  "run.undo": ({ runs }) => `Took back ${plural(runs.length, "run")}.`,
  "process.revert": ({ version }) => `Went back, as version ${version}.`,
  "sql.report": ({ rewrite }) => `Accepted the rewrite, as version ${rewrite?.version}. Its runs are kept.`,
};

/** The changes that a page makes to a process, one at a time. They outlive the dialog or the tab that began them. */
export interface Work {
  readonly start: <K extends Kind>(kind: K, input: Input<K>) => void;
  readonly pending: boolean;
  readonly job: string | undefined;
  /** The progress or the outcome of the last one. */
  readonly status: ReactNode;
}

export function Dismiss({ onClick }: { readonly onClick: () => void }): ReactNode {
  return <Button look="quiet" icon={X} label="Dismiss" onClick={onClick} />;
}

function statusOf<K extends Kind>(kind: K, write: Write<K>): ReactNode {
  const { pending, progress, job, cancel, reset, error, result } = write;
  // Without a job, giving up the call would not stop the write.
  if (pending) return <Progress label={DOING[kind]} progress={progress} onStop={job ? cancel : undefined} />;
  const dismiss = <Dismiss onClick={reset} />;
  if (error) {
    const stopped = hasCode(error, "CANCELLED");
    return (
      <Notice tone={stopped ? "warn" : "bad"} action={dismiss}>
        {stopped ? STOPPED : write.error?.message}
      </Notice>
    );
  }
  return (
    result && (
      <>
        <Notice tone="good" action={dismiss}>
          {DONE[kind](result)}
        </Notice>
        <Warnings warnings={(result as { warnings?: string[] }).warnings} />
      </>
    )
  );
}

export function useWork(): Work {
  const writes: { readonly [K in Kind]: Write<K> } = {
    "process.run": useWrite("process.run"),
    "process.backfill": useWrite("process.backfill"),
    refresh: useWrite("refresh"),
    "run.undo": useWrite("run.undo"),
    "process.revert": useWrite("process.revert"),
    "sql.report": useWrite("sql.report"),
  };
  const [last, setLast] = useState<Kind>("process.run");
  const show = <K extends Kind>(kind: K): ReactNode => statusOf(kind, writes[kind]);
  return {
    start(kind, input) {
      setLast(kind);
      writes[kind].run(input);
    },
    pending: writes[last].pending,
    job: writes[last].job,
    status: show(last),
  };
}
