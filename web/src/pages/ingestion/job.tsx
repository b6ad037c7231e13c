import { Play, Square } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { hasCode } from "../../api/client.ts";
import { useRead, useWrite } from "../../api/hooks.ts";
import type { Output } from "../../api/types.ts";
import { Status } from "../../ui/badge.tsx";
import { Button } from "../../ui/button.tsx";
import { Card } from "../../ui/card.tsx";
import { Loaded } from "../../ui/loaded.tsx";
import { Failure, Notice, Warnings } from "../../ui/notice.tsx";
import { Page } from "../../ui/page.tsx";
import { Progress } from "../../ui/progress.tsx";
import { Time } from "../../ui/time.tsx";
import { useName } from "../../ui/use-param.ts";
import { LiveLog } from "./live-log.tsx";
import { isUnderWay, Tables } from "./tables.tsx";

type Run = Output<"ingestion.status">;

/** An idle job is watched too, since any program may start a run. */
const pace = (running: boolean | undefined): number => (running ? 600 : 2500);

function RunProgress({ tables }: Pick<Run, "tables">): ReactNode {
  const due = tables.filter(({ status }) => status !== "disabled" && status !== "skipped");
  const left = due.filter(isUnderWay);
  const message = `Copying ${left.map(({ target }) => target).join(", ")}`;
  return <Progress label="Tables copied" progress={{ done: due.length - left.length, total: due.length, message }} />;
}

function Remarks({ tables }: Pick<Run, "tables">): ReactNode {
  return (
    <>
      {tables.map(
        ({ target, error }) => error && <Notice key={target} tone="bad">{`${target}: ${error.message}`}</Notice>,
      )}
      <Warnings
        warnings={tables.flatMap(({ target, warnings = [] }) => warnings.map((text) => `${target}: ${text}`))}
      />
    </>
  );
}

function Job({ name }: { readonly name: string }): ReactNode {
  const [start, cancel, stop] = [useWrite("ingestion.run"), useWrite("job.cancel"), useWrite("ingestion.stop")];
  const shown = useRead("ingestion.show", { name });
  const { data: job, refetch } = shown;
  // A load holds the store, but not the record of its run: so that is read without waiting for the definition.
  const isOurs = job ? job.store === undefined : !shown.error && !name.includes(":");
  const status = useRead("ingestion.status", isOurs ? { name } : undefined, {
    every: (last) => pace(start.pending || last?.running),
  });
  const run = status.data;
  const running = start.pending || run?.running === true;
  const ended = run?.running ? undefined : run?.job;
  useEffect(() => {
    if (ended !== undefined) void refetch({ cancelRefetch: false });
  }, [ended, refetch]);

  const id = start.pending ? start.job : run?.job;
  const isTold =
    hasCode(start.error, "CANCELLED") ||
    run?.tables.some(({ error }) => error && start.error?.message.includes(error.message));
  const action = running ? (
    <Button
      icon={Square}
      needs="write"
      busy={cancel.pending || id === undefined}
      onClick={() => id && cancel.run({ id })}
    >
      Stop
    </Button>
  ) : (
    <Button look="primary" icon={Play} needs="write" onClick={() => start.run({ name })}>
      Run
    </Button>
  );
  const note = run?.startedAt ? (
    <>
      {run.running ? "This run" : "The last run"} started <Time at={run.startedAt} ago />
    </>
  ) : (
    run && "No run is on record"
  );
  return (
    <Page
      title={job?.name ?? name}
      parent={{ to: "/ingestion", label: "Ingestion jobs" }}
      badges={running && <Status status="running" />}
      summary={job?.description}
      actions={isOurs && action}
    >
      {job?.store && <Notice>It is in the attached store {job.store}. Run and follow it there.</Notice>}
      <Failure error={cancel.error ?? stop.error ?? (isTold ? undefined : start.error) ?? (job && status.error)} />
      {run?.running ? (
        <RunProgress tables={run.tables} />
      ) : (
        running && <Progress label="Running" progress={start.progress} />
      )}
      {run && <Remarks tables={run.tables} />}
      <Card title="Tables" note={note} flush>
        {run?.running || job ? (
          <Tables
            defined={job?.tables}
            copied={run?.tables}
            onRun={isOurs && !running ? (table) => start.run({ name, tables: [table] }) : undefined}
            onStop={isOurs ? (table) => stop.run({ name, table }) : undefined}
          />
        ) : (
          <Loaded read={shown}>{() => null}</Loaded>
        )}
      </Card>
      {run?.job && (
        <LiveLog name={name} tables={run.tables.map(({ target }) => target)} live={run.running} every={pace(running)} />
      )}
    </Page>
  );
}

export default function JobPage(): ReactNode {
  const name = useName();
  return <Job key={name} name={name} />;
}
