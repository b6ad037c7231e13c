import { CalendarDays, CircleCheck, PaintBucket, Play, RefreshCw, Undo2 } from "lucide-react";
import type { ReactNode } from "react";
import { useAccess, useRead } from "../../api/hooks.ts";
import { Status } from "../../ui/badge.tsx";
import { Button } from "../../ui/button.tsx";
import { Card } from "../../ui/card.tsx";
import { DataTable, type TableColumn } from "../../ui/data-table.tsx";
import { Empty } from "../../ui/empty.tsx";
import { formatInstant, formatNumber } from "../../ui/format.ts";
import { Loaded } from "../../ui/loaded.tsx";
import { Notice } from "../../ui/notice.tsx";
import { ObjectLink } from "../../ui/object-link.tsx";
import { useParam } from "../../ui/use-param.ts";
import { CalendarCard } from "./calendar.tsx";
import type { Actions } from "./dialogs.tsx";
import {
  type Calendar,
  isAttached,
  type Process,
  type SegmentChoice,
  STATE_NAMES,
  STATES,
  spellRange,
  spellValues,
} from "./model.ts";
import { spellWaiting } from "./previews.tsx";
import { RunLog } from "./run-log.tsx";
import { SegmentSelect } from "./segment-select.tsx";

type Place = NonNullable<Calendar["instants"]>[number];
type Gap = Calendar["gaps"][number];

const LIST_HEIGHT = 300;

const timeOfDay = (at: string): string => formatInstant(at).split(" ")[1] ?? "00:00";

interface PartProps extends Actions {
  readonly process: Process;
  readonly segment: SegmentChoice | undefined;
}

function DayCard({ process, segment, day, open, work }: PartProps & { readonly day: string }): ReactNode {
  const read = useRead("process.calendar", { name: process.name, segment, day });
  const isOurs = !isAttached(process);
  const actionOf = ({ at, state, run, segment: own }: Place): ReactNode =>
    state === "succeeded" && run !== undefined ? (
      <Button look="quiet" icon={Undo2} disabled={work.pending} onClick={() => open({ kind: "undo", id: run })}>
        Undo…
      </Button>
    ) : (
      <Button
        look="quiet"
        icon={Play}
        disabled={work.pending}
        onClick={() => open({ kind: "run", at, segment: own as SegmentChoice })}
      >
        Run…
      </Button>
    );
  const columns: (TableColumn<Place> | false)[] = [
    {
      label: "Time",
      width: 84,
      cell: ({ at, run }) =>
        run !== undefined && isOurs ? (
          <ObjectLink kind="run" name={run} bare>
            {timeOfDay(at)}
          </ObjectLink>
        ) : (
          timeOfDay(at)
        ),
    },
    Boolean(read.data?.segments.length) && { label: "Segment", cell: (place) => spellValues(place.segment) },
    { label: "Status", cell: ({ state }) => <Status status={STATE_NAMES[state]} /> },
    isOurs && { label: "Action", cell: actionOf, width: 116, numeric: true },
  ];
  return (
    <Card title={day} note={(read.data?.instants?.length ?? 0) > 1 && "What needs attention comes first"} flush>
      <Loaded read={read} lines={1}>
        {({ instants = [] }) => (
          <DataTable
            label="Runs of the day"
            rows={instants.toSorted((a, b) => STATES.indexOf(a.state) - STATES.indexOf(b.state))}
            columns={columns.filter((column) => column !== false)}
            maxHeight={LIST_HEIGHT}
            empty={<Empty title="No run on this day" />}
          />
        )}
      </Loaded>
    </Card>
  );
}

function GapsCard({ process, segment, gaps, work }: PartProps & { readonly gaps: readonly Gap[] }): ReactNode {
  const note = useAccess() === "read" ? "Filling them needs write access" : "Reads there give older values, or none";
  const fill = ({ from, to, every }: Gap): ReactNode => (
    <Button
      look="quiet"
      icon={PaintBucket}
      needs="write"
      aria-label={`Fill ${spellRange(from, to)}`}
      disabled={work.pending}
      onClick={() => work.start("process.backfill", { names: [process.name], from, to, every, segment })}
    >
      Fill
    </Button>
  );
  const columns: TableColumn<Gap>[] = [
    { label: "No run at", cell: ({ from, to }) => spellRange(from, to) },
    { label: "Instants", cell: ({ instants }) => formatNumber(instants), width: 80, numeric: true, optional: true },
    ...(isAttached(process) ? [] : [{ label: "Action", cell: fill, width: 96, numeric: true }]),
  ];
  return (
    <Card title="Gaps" note={gaps.length > 0 && note} flush>
      <DataTable
        label="Gaps"
        rows={gaps}
        columns={columns}
        maxHeight={LIST_HEIGHT}
        empty={<Empty title="No gaps" icon={CircleCheck} />}
      />
    </Card>
  );
}

export function Runs({ process, ...actions }: Actions & { readonly process: Process }): ReactNode {
  const { name } = process;
  const every = actions.work.pending && 2500;
  const whole = useRead("process.calendar", { name }, { every });
  const [segmentText, setSegment] = useParam("segment");
  const segments = whole.data?.segments ?? [];
  const segment = segments.find((one) => JSON.stringify(one) === segmentText) as SegmentChoice | undefined;
  const read = useRead("process.calendar", { name, segment }, { every, keepPrevious: true });
  const [chosenDay, setDay] = useParam("day");
  const parts = { process, segment, ...actions };
  return (
    <Loaded read={read} lines={8}>
      {(calendar) => {
        const { days, counts, gaps, waiting, error } = calendar;
        const day = days.some((one) => one.day === chosenDay) ? chosenDay : days.at(-1)?.day;
        const isOwed = counts.outdated > 0 || (process.every !== undefined && gaps.length + counts.missing > 0);
        const tools = (
          <>
            <SegmentSelect segments={segments} value={segment} onChange={(one) => setSegment(JSON.stringify(one))} />
            {isOwed && !isAttached(process) && (
              <Button
                icon={RefreshCw}
                disabled={actions.work.pending}
                onClick={() => actions.open({ kind: "refresh" })}
              >
                Bring up to date…
              </Button>
            )}
          </>
        );
        return (
          <>
            {error !== undefined && <Notice tone="bad">{error}</Notice>}
            {waiting && <Notice>{spellWaiting(waiting)}</Notice>}
            {day === undefined ? (
              <Empty title="It has not run yet" icon={CalendarDays}>
                Run it at one instant, or backfill a range. Its features have values from the first run on.
              </Empty>
            ) : (
              <>
                <CalendarCard calendar={calendar} day={day} onSelect={setDay} actions={tools} />
                <div className="columns">
                  <DayCard {...parts} day={day} />
                  <GapsCard {...parts} gaps={gaps} />
                </div>
                <RunLog process={process} segment={segment} />
              </>
            )}
          </>
        );
      }}
    </Loaded>
  );
}
