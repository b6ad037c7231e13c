import type { ReactNode } from "react";
import type { Column, Output, Value } from "../../../api/types.ts";
import { Diff } from "../../../ui/diff.tsx";
import { Facts } from "../../../ui/facts.tsx";
import { formatDuration, formatInstant, formatNumber, plural } from "../../../ui/format.ts";
import { Notice, Warnings } from "../../../ui/notice.tsx";
import { RowsTable } from "../../../ui/rows-table.tsx";
import styles from "./report.module.css";

type Candidate = Output<"sql.report">["rejected"][number];
type Trial = NonNullable<Candidate["trial"]>;
type Comparison = NonNullable<Trial["comparison"]>;

export const authorOf = ({ from, rules }: Candidate): string => (from === "model" ? "the model" : rules.join(", "));

export function speedOf({ trial }: Candidate): string | undefined {
  const { speedUp, bound, basis } = trial?.timing ?? {};
  if (speedUp === undefined) return undefined;
  const limit = bound ? `${bound.replace("_", " ")} ` : "";
  return `${limit}${formatNumber(speedUp)}× the speed${basis === "plan_cost" ? ", by plan cost" : ""}`;
}

function Timings({ originalMs, candidateMs }: NonNullable<Trial["timing"]>): ReactNode {
  if (originalMs === undefined || candidateMs === undefined) return null;
  return (
    <dl className={styles.timings}>
      {Object.entries({ Original: originalMs, Rewrite: candidateMs }).map(([label, milliseconds]) => (
        <div key={label}>
          <dt className="muted">{label}</dt>
          <dd>
            <span style={{ width: `${(75 * milliseconds) / Math.max(originalMs, candidateMs)}%` }} />
            {formatDuration(milliseconds)}
          </dd>
        </div>
      ))}
    </dl>
  );
}

function Counterexample({ tables, a, b, at }: NonNullable<Comparison["counterexample"]>): ReactNode {
  const parts: { name: string; columns: Column[]; rows: Record<string, Value>[]; error?: string }[] = [
    ...tables.map((table) => ({ ...table, name: `With these rows in ${table.name}` })),
    { ...a, name: `The original gives${at === undefined ? "" : `, at ${formatInstant(at)}`}` },
    { ...b, name: "The rewrite gives" },
  ];
  return parts.map(({ name, columns, rows, error }) => (
    <div key={name} className="stack tight">
      <h3>{name}</h3>
      {error === undefined ? (
        <RowsTable label={name} columns={columns} rows={rows} />
      ) : (
        <Notice tone="warn">{error}</Notice>
      )}
    </div>
  ));
}

function spellEvidence({ databases, realData }: Comparison["evidence"]): string {
  const real = realData.length > 0 ? `, and the real rows at ${plural(realData.length, "instant")}` : "";
  return plural(databases, "generated database") + real;
}

interface CandidateProps {
  readonly candidate: Candidate;
  readonly original: { readonly sql: string; readonly complexity: number | undefined };
}

export function CandidateView({ candidate, original }: CandidateProps): ReactNode {
  const { sql, why, reason, complexity, trial } = candidate;
  const { comparison, timing } = trial ?? {};
  const { interval } = timing ?? {};
  return (
    <>
      {timing && <Timings {...timing} />}
      <Diff before={original.sql} after={sql} />
      <Facts
        facts={{
          Idea: why,
          Verdict: reason,
          "Speed-up": interval && `Between ${formatNumber(interval.low)}× and ${formatNumber(interval.high)}×`,
          "Compared on": comparison && spellEvidence(comparison.evidence),
          Complexity:
            complexity !== undefined && original.complexity !== undefined && `${original.complexity} → ${complexity}`,
        }}
      />
      {comparison?.counterexample && <Counterexample {...comparison.counterexample} />}
      <Warnings warnings={comparison?.evidence.notes} />
    </>
  );
}
