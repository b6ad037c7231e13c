import { type ReactNode, useState } from "react";
import { useRead } from "../../api/hooks.ts";
import { Diff } from "../../ui/diff.tsx";
import { Field, Fields } from "../../ui/field.tsx";
import { formatInstant, plural } from "../../ui/format.ts";
import { Notice, Warnings } from "../../ui/notice.tsx";
import { Confirm } from "./confirm.tsx";
import type { Process, SegmentChoice } from "./model.ts";
import { ChangesPreview, PlanPreview, toCompute } from "./previews.tsx";
import { SegmentSelect } from "./segment-select.tsx";
import type { Work } from "./work.tsx";

/** A change that the user has asked to see before it is made. */
export type Draft =
  | { readonly kind: "run"; readonly at?: string; readonly segment?: SegmentChoice }
  | { readonly kind: "backfill" | "refresh" | "undoRange" }
  | { readonly kind: "undo"; readonly id: number }
  | { readonly kind: "revert"; readonly to: number }
  | { readonly kind: "accept"; readonly report: string };

/** What a part of a page needs to change its process. */
export interface Actions {
  readonly open: (draft: Draft) => void;
  readonly work: Work;
}

interface Props {
  readonly process: Process;
  readonly work: Work;
  readonly onClose: () => void;
}

const given = (text: string): string | undefined => text.trim() || undefined;

/** A time without an offset would be read in the process's own zone. */
const forField = ({ timeZone }: Process, at = ""): string => (timeZone === undefined ? formatInstant(at) : at);

function useText(label: string, hint: string, initial = ""): [string | undefined, ReactNode] {
  const [text, setText] = useState(initial);
  return [
    given(text),
    <Field key={label} label={label} hint={hint}>
      <input value={text} spellCheck={false} onChange={({ target }) => setText(target.value)} />
    </Field>,
  ];
}

function useForce(): [boolean, ReactNode] {
  const [force, setForce] = useState(false);
  return [
    force,
    <label key="force" className="row">
      <input type="checkbox" checked={force} onChange={({ target }) => setForce(target.checked)} />
      Compute again even what is up to date
    </label>,
  ];
}

function useSegment({ name, inputs }: Process, initial?: SegmentChoice): [SegmentChoice | undefined, ReactNode] {
  const [segment, setSegment] = useState(initial);
  const isSegmented = inputs.some(({ kind }) => kind === "segments");
  const segments = useRead("process.calendar", isSegmented ? { name } : undefined).data?.segments ?? [];
  return [segment, <SegmentSelect key="segment" segments={segments} value={segment} onChange={setSegment} />];
}

const timeHint = ({ timeZone = "UTC" }: Process): string => `Such as 2024-03-31 18:00, in ${timeZone}`;

function RunDialog({ process, work, onClose, ...draft }: Props & { at?: string; segment?: SegmentChoice }): ReactNode {
  const hint = `${timeHint(process)}. Left empty, the calendar's cursor or now.`;
  const [at, atField] = useText("Instant", hint, forField(process, draft.at));
  const [segment, segmentField] = useSegment(process, draft.segment);
  const [force, forceField] = useForce();
  const input = { names: [process.name], at, segment, force };
  return (
    <Confirm
      title={`Run ${process.name}`}
      preview="process.run"
      input={{ ...input, dryRun: true }}
      blank={draft.at === undefined}
      form={[atField, segmentField, forceField]}
      verb={({ runs, skipped }) => (runs.length > skipped ? "Run" : undefined)}
      onConfirm={({ runs }) => {
        // "Now" has moved on since the preview. Dated segments bring instants of their own.
        const [only, other] = new Set(runs.map((run) => run.at));
        work.start("process.run", { ...input, at: other === undefined ? only : at });
      }}
      onClose={onClose}
    >
      {({ runs, skipped, warnings }) => (
        <>
          {runs.length > skipped ? (
            <ChangesPreview runs={runs.filter(({ status }) => status === "previewed")} noun="run to compute" />
          ) : (
            <Notice>It is up to date at that instant.</Notice>
          )}
          <Warnings warnings={warnings} />
        </>
      )}
    </Confirm>
  );
}

const computeVerb = (count: number): string | undefined => (count > 0 ? `Compute ${plural(count, "run")}` : undefined);

function BackfillDialog({ process, work, onClose }: Props): ReactNode {
  const [from, fromField] = useText("From", timeHint(process), forField(process, process.firstRunAt));
  const [to, toField] = useText("To", "Included", forField(process, process.lastRunAt));
  const usual = useRead("process.calendar", { name: process.name }).data?.every;
  const [step, everyField] = useText("Every", usual ? `Left empty, ${usual}` : "Such as 6 hours or 1 month");
  const [segment, segmentField] = useSegment(process);
  const [force, forceField] = useForce();
  const input = { names: [process.name], from, to, every: step ?? usual, segment, force };
  return (
    <Confirm
      title={`Backfill ${process.name}`}
      preview="process.plan"
      input={input}
      blank
      form={[<Fields key="range">{[fromField, toField, everyField]}</Fields>, segmentField, forceField]}
      // With no range at all, the plan is that of a refresh.
      verb={(plan) => ((from ?? to ?? input.every) === undefined ? undefined : computeVerb(toCompute(plan)))}
      onConfirm={() => work.start("process.backfill", input)}
      onClose={onClose}
    >
      {(plan) =>
        (from ?? to ?? input.every) === undefined ? <Notice>Give the range to fill.</Notice> : <PlanPreview {...plan} />
      }
    </Confirm>
  );
}

function RefreshDialog({ process, work, onClose }: Props): ReactNode {
  const input = { names: [process.name] };
  return (
    <Confirm
      title={`Bring ${process.name} up to date`}
      preview="process.plan"
      input={input}
      form={<p className="muted">Computes each run that is out of date, and each that its cadence has missed.</p>}
      verb={(plan) => computeVerb(toCompute(plan))}
      onConfirm={() => work.start("refresh", input)}
      onClose={onClose}
    >
      {(plan) => <PlanPreview {...plan} />}
    </Confirm>
  );
}

function UndoDialog({ process, work, onClose, id }: Props & { id?: number }): ReactNode {
  const [from, fromField] = useText("From", timeHint(process), forField(process, process.lastRunAt));
  const [to, toField] = useText("To", "Included. Left empty, the last run.");
  const [segment, segmentField] = useSegment(process);
  const input = id === undefined ? { process: process.name, from, to, segment } : { id };
  return (
    <Confirm
      title={id === undefined ? `Undo runs of ${process.name}` : `Undo run ${id}`}
      preview="run.undo"
      input={{ ...input, dryRun: true }}
      blank={id === undefined}
      form={[
        <p key="meaning" className="muted">
          The history becomes what it would be without the run. Nothing is deleted, and running that instant again
          brings its values back.
        </p>,
        id === undefined && [<Fields key="range">{[fromField, toField]}</Fields>, segmentField],
      ]}
      verb={({ runs }) => (runs.length > 0 ? `Undo ${plural(runs.length, "run")}` : undefined)}
      danger
      onConfirm={() => work.start("run.undo", input)}
      onClose={onClose}
    >
      {({ runs }) => <ChangesPreview runs={runs} noun="run to take back" />}
    </Confirm>
  );
}

function RevertDialog({ process, work, onClose, to }: Props & { to: number }): ReactNode {
  const input = { name: process.name, to };
  return (
    <Confirm
      title={`Go back to version ${to}`}
      preview="process.revert"
      input={input}
      verb={({ plan }) => (plan.some(({ action }) => action !== "none") ? "Go back" : undefined)}
      onConfirm={() => work.start("process.revert", { ...input, confirm: true })}
      onClose={onClose}
    >
      {({ version, plan, sql, warnings }) => (
        <>
          <p>
            Version {version} {plan[0]?.detail}.
          </p>
          {sql !== process.sql && <Diff before={process.sql} after={sql} />}
          <Warnings warnings={warnings} />
        </>
      )}
    </Confirm>
  );
}

function AcceptDialog({ work, onClose, report }: Props & { report: string }): ReactNode {
  const input = { id: report, apply: true };
  return (
    <Confirm
      title="Accept the rewrite"
      preview="sql.report"
      input={input}
      form={<p className="muted">It is compared and timed once more. The runs are kept, and you can revert it.</p>}
      verb={({ rewrite }) => rewrite && `Make version ${rewrite.version}`}
      onConfirm={() => work.start("sql.report", { ...input, confirm: true })}
      onClose={onClose}
    >
      {({ rewrite, sql, recommended, warnings }) => (
        <>
          <p>
            Version {rewrite?.version} will be {rewrite?.plan[0]?.detail}.
          </p>
          <Diff before={sql} after={recommended?.sql ?? sql} />
          <Warnings warnings={warnings} />
        </>
      )}
    </Confirm>
  );
}

export function DraftDialog({ draft, ...props }: Props & { readonly draft: Draft }): ReactNode {
  if (draft.kind === "run") return <RunDialog {...props} at={draft.at} segment={draft.segment} />;
  if (draft.kind === "undo") return <UndoDialog {...props} id={draft.id} />;
  if (draft.kind === "revert") return <RevertDialog {...props} to={draft.to} />;
  if (draft.kind === "accept") return <AcceptDialog {...props} report={draft.report} />;
  const Chosen = { backfill: BackfillDialog, refresh: RefreshDialog, undoRange: UndoDialog }[draft.kind];
  return <Chosen {...props} />;
}
