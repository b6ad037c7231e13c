import { Check, History } from "lucide-react";
import type { ReactNode } from "react";
import { outcomeOf } from "../../../../../src/agent/optimizer/outcome.ts";
import type { Output } from "../../../api/types.ts";
import { Badge } from "../../../ui/badge.tsx";
import { Button } from "../../../ui/button.tsx";
import { Card } from "../../../ui/card.tsx";
import { Code } from "../../../ui/code.tsx";
import { plural } from "../../../ui/format.ts";
import { Notice, Warnings } from "../../../ui/notice.tsx";
import type { Actions } from "../dialogs.tsx";
import type { Process } from "../model.ts";
import { authorOf, CandidateView, speedOf } from "./candidate.tsx";
import styles from "./report.module.css";

type Report = Output<"sql.report">;
type Explanation = NonNullable<Report["before"]>;

const SEVERITY_TONES = { high: "bad", medium: "warn", low: "plain" } as const;

function Findings({
  title,
  of: { findings, plan, notes },
}: {
  readonly title: string;
  readonly of: Explanation;
}): ReactNode {
  return (
    <Card
      title={title}
      note={findings.length > 0 ? plural(findings.length, "finding") : "Nothing to improve was found"}
    >
      {findings.map(({ title: name, severity, place, evidence, remedy, statements }, index) => (
        <div key={index} className="stack tight">
          <div className="row">
            <h3>{name}</h3>
            <Badge tone={SEVERITY_TONES[severity]}>{severity}</Badge>
            {place && <span className="muted small">line {place.line}</span>}
          </div>
          {place && <Code>{place.excerpt}</Code>}
          <p>
            {evidence} <span className="muted">{remedy}</span>
          </p>
          {statements && <Code>{statements.join("\n")}</Code>}
        </div>
      ))}
      <details className={styles.plan}>
        <summary>The plan</summary>
        <pre tabIndex={0}>{plan.join("\n")}</pre>
        <p className="muted small">{notes.join(" ")}</p>
      </details>
    </Card>
  );
}

interface ReportProps extends Actions {
  readonly report: Report;
  readonly process: Process;
}

/** Accepting needs the version that the report was made for, and reverting needs the rewrite to be the last. */
function Decision({ report, process, open, work }: ReportProps): ReactNode {
  const made = report.process?.name === process.name ? report.process.version : undefined;
  if (made === process.version) {
    return (
      <Button
        look="primary"
        icon={Check}
        disabled={work.pending}
        onClick={() => open({ kind: "accept", report: report.id })}
      >
        Accept…
      </Button>
    );
  }
  if (made !== process.version - 1 || process.sql !== report.recommended?.sql.trim()) {
    return <span className="muted small">The process has changed since</span>;
  }
  return (
    <>
      <Badge tone="good">accepted as version {process.version}</Badge>
      <Button icon={History} disabled={work.pending} onClick={() => open({ kind: "revert", to: made })}>
        Revert…
      </Button>
    </>
  );
}

export function ReportView(props: ReportProps): ReactNode {
  const { summary, recommended, rejected, before, after, warnings, sql, complexity } = props.report;
  return (
    <>
      <Notice tone={recommended ? "good" : "plain"}>{summary}</Notice>
      <Warnings warnings={warnings} />
      {recommended && (
        <Card title="Recommended rewrite" note={`From ${authorOf(recommended)}`} actions={<Decision {...props} />}>
          <CandidateView candidate={recommended} original={{ sql, complexity }} />
        </Card>
      )}
      {rejected.length > 0 && (
        <Card title={recommended ? "Other candidates" : "Candidates"} flush>
          {rejected.map((candidate, index) => (
            <details key={index} className={styles.candidate}>
              <summary>
                <span className="truncate">{authorOf(candidate)}</span>
                <span className="muted number">{speedOf(candidate)}</span>
                <Badge tone={/different|fails/.test(candidate.trial?.verdict ?? "") ? "bad" : "plain"}>
                  {outcomeOf(candidate)}
                </Badge>
              </summary>
              <div className="stack">
                <CandidateView candidate={candidate} original={{ sql, complexity }} />
              </div>
            </details>
          ))}
        </Card>
      )}
      {before && <Findings title={after ? "Findings before" : "Findings"} of={before} />}
      {after && <Findings title="Findings after" of={after} />}
    </>
  );
}
