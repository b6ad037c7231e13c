import type { ReactNode } from "react";
import type { Output, Value } from "../../api/types.ts";
import { DataTable, type TableColumn } from "../../ui/data-table.tsx";
import { Facts } from "../../ui/facts.tsx";
import { formatInstant, formatNumber, plural } from "../../ui/format.ts";
import { Notice, Warnings } from "../../ui/notice.tsx";
import { spellRange, spellValues } from "./model.ts";

type Run = Output<"process.run">["runs"][number];
type Example = NonNullable<Run["examples"]>[number];
type Plan = Output<"process.plan">;

const spellSide = (values: Value | undefined): ReactNode =>
  values ? spellValues(values as Record<string, Value>) : <span className="muted">none</span>;

const EXAMPLE_COLUMNS: readonly TableColumn<Example>[] = [
  { label: "For example", cell: ({ key }) => spellSide(key) },
  { label: "Before", cell: ({ before }) => spellSide(before) },
  { label: "After", cell: ({ after }) => spellSide(after) },
];

/** What runs or undos would do to the entities' values. */
export function ChangesPreview({ runs, noun }: { readonly runs: readonly Run[]; readonly noun: string }): ReactNode {
  const instants = runs.map(({ at }) => at).toSorted();
  const [first, last] = [instants[0], instants.at(-1)];
  if (first === undefined || last === undefined) return <Notice>There is no {noun}.</Notice>;
  const total = (count: "appeared" | "changed" | "vanished"): string =>
    formatNumber(runs.reduce((sum, run) => sum + run[count], 0));
  const examples = runs.find((run) => run.examples?.length)?.examples;
  return (
    <>
      <p>
        <strong>{plural(runs.length, noun, noun.replace("run", "runs"))}</strong>, {spellRange(first, last)}.
      </p>
      <Facts
        look="tiles"
        facts={{
          "Entities appear": total("appeared"),
          "Entities change": total("changed"),
          "Entities vanish": total("vanished"),
        }}
      />
      {examples && <DataTable label="Examples" rows={examples} columns={EXAMPLE_COLUMNS} maxHeight={190} />}
    </>
  );
}

export const toCompute = ({ plan: [lane] }: Plan): number => (lane ? lane.missing + lane.outdated : 0);

export const spellWaiting = ({ at, reason }: Plan["waiting"][number]): string =>
  `It waits from ${formatInstant(at)}: ${reason}.`;

export function PlanPreview({ plan: [lane], waiting }: Plan): ReactNode {
  if (!lane) return null;
  const { missing, outdated, upToDate, from, to, error } = lane;
  if (error !== undefined) return <Notice tone="bad">{error}</Notice>;
  return (
    <>
      {from !== undefined && to !== undefined ? (
        <p>
          <strong>{plural(missing + outdated, "run")} to compute</strong>, {spellRange(from, to)}.
        </p>
      ) : (
        <Notice>There is nothing to compute.</Notice>
      )}
      <Facts
        look="tiles"
        facts={{
          New: formatNumber(missing),
          "Done again": formatNumber(outdated),
          "Up to date": formatNumber(upToDate),
        }}
      />
      <Warnings warnings={waiting.map(spellWaiting)} />
    </>
  );
}
