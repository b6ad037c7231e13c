import type { ReactNode } from "react";
import { useRead } from "../../api/hooks.ts";
import type { Output } from "../../api/types.ts";
import { formatInstant, plural } from "../../ui/format.ts";
import { Loaded } from "../../ui/loaded.tsx";
import { ObjectLink } from "../../ui/object-link.tsx";

interface ReasonProps {
  readonly process: Output<"process.list">["processes"][number];
}

function WhyFailing({ run, at, error }: NonNullable<ReasonProps["process"]["failure"]>): ReactNode {
  return (
    <p>
      <ObjectLink kind="run" name={run} bare>
        The run at {formatInstant(at)}
      </ObjectLink>{" "}
      failed. {error}
    </p>
  );
}

function spellStaleness({ counts, days, waiting, error }: Output<"process.calendar">): string {
  const firstDay = (state: "outdated" | "missing"): string => days.find((day) => day[state] > 0)?.day ?? "";
  const reasons = [
    error,
    counts.outdated > 0 &&
      `Its SQL or its inputs have changed under ${plural(counts.outdated, "run")}, from ${firstDay("outdated")}.`,
    counts.missing > 0 && `It lacks ${plural(counts.missing, "run")}, from ${firstDay("missing")}.`,
    waiting && `Its run at ${formatInstant(waiting.at)} waits: ${waiting.reason}.`,
  ];
  return reasons.filter(Boolean).join(" ") || "A process that it reads is out of date.";
}

function WhyStale({ process: { name } }: ReasonProps): ReactNode {
  return (
    <Loaded read={useRead("process.calendar", { name })} lines={1}>
      {(calendar) => <p>{spellStaleness(calendar)}</p>}
    </Loaded>
  );
}

export function Reason({ process }: ReasonProps): ReactNode {
  if (process.health === "new") return <p>Its features have no values until it runs.</p>;
  return process.failure ? <WhyFailing {...process.failure} /> : <WhyStale process={process} />;
}
