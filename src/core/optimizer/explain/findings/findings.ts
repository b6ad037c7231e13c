import { groupBy } from "../../../../kernel/collections.ts";
import type { Span } from "../../../engines/engine.ts";
import type { PlanStep } from "../../../engines/plans/plan.ts";
import { labelsOf } from "../steps.ts";
import { type Case, type Finding, type Rule, SEVERITIES, TITLES } from "./finding.ts";
import { fanOuts, productJoins } from "./joins.ts";
import { perRowSubqueries, repeatedScans, unpushedFilters } from "./scans.ts";
import { needlessSorts, sortsOnDisk } from "./sorts.ts";
import { largeSpools } from "./spools.ts";
import { misjudgedScans, recordedStatistics, unconfidentSteps, wantedStatistics } from "./statistics.ts";

const RULES: readonly Rule[] = [
  productJoins,
  fanOuts,
  perRowSubqueries,
  repeatedScans,
  unpushedFilters,
  needlessSorts,
  sortsOnDisk,
  largeSpools,
  recordedStatistics,
  unconfidentSteps,
  wantedStatistics,
  misjudgedScans,
];
const EXCERPT_LENGTH = 120;

function placeIn(text: string, [start, end]: Span): Finding["place"] {
  const lines = text.slice(0, start).split("\n");
  const whole = text.slice(start, end).replaceAll(/\s+/g, " ");
  const excerpt = whole.length > EXCERPT_LENGTH ? `${whole.slice(0, EXCERPT_LENGTH - 1)}…` : whole;
  return { line: lines.length, column: Array.from(lines.at(-1) ?? "").length + 1, excerpt };
}

/** The worst first. What several steps say of one place is one finding. */
export function findingsOf(given: Case): Finding[] {
  const labels = labelsOf(given.plan);
  // A table that a Teradata step joins has no number of its own.
  const labelOf = (step: PlanStep): string | undefined =>
    labels.get(step) ?? given.steps.find(({ inputs }) => inputs.includes(step))?.number;
  const all = RULES.flatMap((rule) => rule(given));
  const alike = groupBy(all, (found) => (found.span ? `${found.id} ${found.span.join()}` : found));
  const findings = [...alike.values()].flatMap((group): Finding[] => {
    const [first] = group;
    if (!first) return [];
    const { id, severity, evidence, span, remedy } = first;
    const steps = [...new Set(group.flatMap((found) => found.steps).flatMap((step) => labelOf(step) ?? []))];
    const statements = [...new Set(group.flatMap((found) => found.statements ?? []))];
    const place = span && given.sites && placeIn(given.sites.text, span);
    return [
      {
        id,
        severity,
        title: TITLES[id],
        steps,
        evidence,
        place,
        remedy,
        statements: statements.length > 0 ? statements : undefined,
      },
    ];
  });
  return findings.toSorted((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));
}
