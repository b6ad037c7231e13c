import { useQueryClient } from "@tanstack/react-query";
import { type ReactNode, useEffect, useState } from "react";
import { permits } from "../../../../src/kernel/access.ts";
import { useAccess, useRead, useWrite } from "../../api/hooks.ts";
import type { Output } from "../../api/types.ts";
import { Failure, Notice } from "../../ui/notice.tsx";
import { Progress } from "../../ui/progress.tsx";
import styles from "./processes.module.css";
import { Dismiss, DOING, type Kind, STOPPED, type Work } from "./work.tsx";

type Job = Output<"job.show">;
interface Subject {
  readonly name: string;
  readonly domain?: string;
  readonly run?: number;
}

function concerns({ operation, input, domain: setting }: Job, { name, domain, run }: Subject): boolean {
  const given = input as { names?: string[]; process?: string; id?: number; domain?: string };
  const within = given.domain ?? setting;
  if (given.id !== undefined) return given.id === run;
  const named = operation === "run.undo" ? [given.process] : given.names;
  const wanted = [name, `${domain}.${name}`].map((one) => one.toLowerCase());
  const isIt = (one = ""): boolean => wanted.includes((one.includes(".") ? one : `${within}.${one}`).toLowerCase());
  return named ? named.some(isIt) : within === domain;
}

function Followed({ id, subject }: { readonly id: string; readonly subject: Subject }): ReactNode {
  const { data: job } = useRead(
    "job.show",
    { id },
    { every: (known) => (known?.status ?? "running") === "running" && 700 },
  );
  const cancel = useWrite("job.cancel");
  const mayStop = permits(useAccess(), "write");
  const [dismissed, dismiss] = useState(false);
  const cache = useQueryClient();
  const isOurs = job !== undefined && concerns(job, subject);
  const ended = isOurs && job.status !== "running";
  useEffect(() => {
    if (ended) void cache.invalidateQueries();
  }, [ended, cache]);
  if (!isOurs || dismissed) return null;
  if (!ended) {
    const stop = mayStop ? () => cancel.run({ id }) : undefined;
    return (
      <>
        <Progress label={DOING[job.operation as Kind]} progress={job.progress} onStop={stop} />
        <Failure error={cancel.error} />
      </>
    );
  }
  const [tone, text] =
    job.status === "succeeded"
      ? (["good", "The job has finished."] as const)
      : job.status === "failed"
        ? (["bad", job.error?.message] as const)
        : (["warn", STOPPED] as const);
  return (
    <Notice tone={tone} action={<Dismiss onClick={() => dismiss(true)} />}>
      {text}
    </Notice>
  );
}

/** This page's own work, and any job on its process that began before a reload or in another program. */
export function Activity({ work, ...subject }: Subject & { readonly work: Work }): ReactNode {
  const running = useRead("job.list", { status: "running" }, { every: 4000 }).data?.jobs ?? [];
  // A job stays after it has ended, to say how.
  const [seen, setSeen] = useState<readonly string[]>([]);
  const [own, setOwn] = useState<readonly string[]>([]);
  const found = running.filter(({ id, operation }) => Object.hasOwn(DOING, operation) && !seen.includes(id));
  if (found.length > 0) setSeen([...seen, ...found.map(({ id }) => id)]);
  if (work.job !== undefined && !own.includes(work.job)) setOwn([...own, work.job]);
  return (
    <div className={styles.activity}>
      {work.status}
      {seen.map((id) => !own.includes(id) && <Followed key={id} id={id} subject={subject} />)}
    </div>
  );
}
