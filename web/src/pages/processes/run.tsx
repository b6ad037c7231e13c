import { CalendarDays, Play, Undo2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useParams } from "react-router";
import { useRead } from "../../api/hooks.ts";
import type { Output } from "../../api/types.ts";
import { pathOf, withQuery } from "../../app/paths.ts";
import { Status } from "../../ui/badge.tsx";
import { Button, LinkButton } from "../../ui/button.tsx";
import { Card } from "../../ui/card.tsx";
import { Code } from "../../ui/code.tsx";
import { Empty } from "../../ui/empty.tsx";
import { Facts } from "../../ui/facts.tsx";
import { formatDuration, formatInstant, formatNumber } from "../../ui/format.ts";
import { Loaded } from "../../ui/loaded.tsx";
import { Notice } from "../../ui/notice.tsx";
import { ObjectLink } from "../../ui/object-link.tsx";
import { Page } from "../../ui/page.tsx";
import { Time } from "../../ui/time.tsx";
import { Activity } from "./activity.tsx";
import { type Draft, DraftDialog } from "./dialogs.tsx";
import { type SegmentChoice, spellValues } from "./model.ts";
import { statusOf } from "./run-log.tsx";
import { useWork } from "./work.tsx";

type Run = Output<"run.show">;

const count = (value: number | undefined): ReactNode => value !== undefined && formatNumber(value);
const runLink = (id: number): ReactNode => (
  <ObjectLink kind="run" name={id} bare>
    run {id}
  </ObjectLink>
);

/** What has become of its place since. */
function Standing({ run }: { readonly run: Run }): ReactNode {
  const { instants } = useRead("process.calendar", { name: run.process, day: run.at }).data ?? {};
  const place = instants?.find(({ at, segment }) => at === run.at && spellValues(segment) === spellValues(run.segment));
  if (place?.run === undefined || run.undoes !== undefined) return null;
  if (place.run === run.id) {
    return (
      place.state === "outdated" && <Notice tone="warn">It is out of date: its SQL or what it read has changed.</Notice>
    );
  }
  if (place.state === "undone" || place.run < run.id) return null;
  return (
    <Notice>
      This instant was run again, as {runLink(place.run)}
      {place.state === "failed" ? ", which failed." : "."}
    </Notice>
  );
}

function Details({ run }: { readonly run: Run }): ReactNode {
  const { process, version, at, segment, undoes, error, startedAt, publishedAt, sql } = run;
  const facts = {
    Process: <ObjectLink kind="process" name={process} />,
    Instant: <Time at={at} />,
    Segment: segment && spellValues(segment),
    "Takes back": undoes !== undefined && runLink(undoes),
    Started: <Time at={startedAt.replace(/\.\d+/, "")} />,
    Published: publishedAt && <Time at={publishedAt.replace(/\.\d+/, "")} />,
    Took: formatDuration(run.durationMs),
  };
  return (
    <>
      {error !== undefined && <Notice tone="bad">{error}</Notice>}
      <Standing run={run} />
      {error === undefined && (
        <Facts
          look="tiles"
          facts={{
            Rows: undoes === undefined && count(run.rows),
            Appeared: count(run.appeared),
            Changed: count(run.changed),
            Vanished: count(run.vanished),
          }}
        />
      )}
      <div className="columns">
        <Card title="Details">
          <Facts facts={facts} />
        </Card>
        {undoes === undefined && (
          <Card title="The SQL that it ran" note={`Version ${version}`}>
            <Code>{sql}</Code>
          </Card>
        )}
      </div>
    </>
  );
}

function Numbered({ id }: { readonly id: number }): ReactNode {
  const read = useRead("run.show", { id });
  const run = read.data;
  const process = useRead("process.show", run && { name: run.process }).data;
  const work = useWork();
  const [draft, open] = useState<Draft>();
  const home = (run && pathOf("process", run.process)) ?? "/processes";
  const again = (): void => open({ kind: "run", at: run?.at, segment: run?.segment as SegmentChoice | undefined });
  const actions = run && (
    <>
      <LinkButton look="quiet" icon={CalendarDays} to={withQuery(home, { day: run.at.slice(0, 10) })}>
        Calendar
      </LinkButton>
      {["succeeded", "failed"].includes(statusOf(run)) && (
        <Button icon={Undo2} disabled={work.pending} onClick={() => open({ kind: "undo", id })}>
          Undo…
        </Button>
      )}
      <Button icon={Play} disabled={work.pending} onClick={again}>
        Run again…
      </Button>
    </>
  );
  return (
    <Page
      title={run ? `${run.process} at ${formatInstant(run.at)}` : `Run ${id}`}
      parent={{ to: home, label: run?.process ?? "Processes" }}
      badges={run && <Status status={statusOf(run)} />}
      summary={run && `Run ${id}`}
      actions={actions}
    >
      {process && <Activity work={work} name={process.name} domain={process.domain} run={id} />}
      <Loaded read={read}>{(known) => <Details run={known} />}</Loaded>
      {process && draft && <DraftDialog draft={draft} process={process} work={work} onClose={() => open(undefined)} />}
    </Page>
  );
}

export default function RunPage(): ReactNode {
  const { id = "" } = useParams();
  if (/^[1-9]\d{0,14}$/.test(id)) return <Numbered key={id} id={Number(id)} />;
  return (
    <Page title="No such run" parent={{ to: "/processes", label: "Processes" }}>
      <Empty title="A run is named by its number" command="almanac run list" />
    </Page>
  );
}
