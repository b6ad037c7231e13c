import { presentTrial, type Trial } from "../../core/optimizer/accept/trial.ts";
import { type Explanation, presentExplanation } from "../../core/optimizer/explain/explanation.ts";
import type { Document, Section } from "../../kernel/document/document.ts";
import { type Block, show } from "../../kernel/presentation.ts";
import { plural } from "../../kernel/text.ts";
import { applyCommand, nextStep } from "./advice.ts";
import { outcomeOf } from "./outcome.ts";
import type { Candidate, Report, Shown } from "./report.ts";

const authorOf = ({ from, rules }: Candidate): string => (from === "model" ? "the model" : rules.join(", "));

function rewriteOf({ recommended }: Report): Block[] {
  if (!recommended) return [];
  return [show.diff(recommended.diff), show.text(`From ${authorOf(recommended)}: ${recommended.why}`)];
}

/** What is worth saying of a query that stays as it is. */
function findingsOf({ before, recommended }: Report): Block[] {
  if (recommended || !before) return [];
  return before.findings.map(({ title, place, evidence, remedy }) =>
    show.text(`${title}${place ? `, at line ${place.line}` : ""}. ${evidence} ${remedy}`),
  );
}

/** For a chat. It holds no rows. */
export function briefOf(report: Report): Block[] {
  const { goal, before, summary, warnings } = report;
  if (goal === "explain" && before && !report.recommended) {
    const count = before.findings.length;
    return [
      show.text(count > 0 ? `Its plan shows ${plural(count, "thing")} to improve.` : "Its plan shows no known fault."),
      ...findingsOf(report),
      show.lines(before.plan),
      show.text("Ask me to make it faster, and I will try rewrites."),
    ];
  }
  return [
    show.text(summary),
    ...rewriteOf(report),
    ...findingsOf(report),
    ...show.warnings(warnings),
    show.text(nextStep(report)),
  ];
}

/** For a terminal. */
export function resultOf(report: Report): Block[] {
  const { summary, rejected } = report;
  const others = rejected.map((one) => ({ candidate: authorOf(one), reason: one.reason }));
  const findings = findingsOf(report);
  return [
    show.text(summary),
    ...rewriteOf(report),
    ...(others.length > 0 ? [show.heading("Rejected"), show.table(others, ["candidate", "reason"])] : []),
    ...(findings.length > 0 ? [show.heading("Findings"), ...findings] : []),
  ];
}

const planOf = (title: string, explanation: Explanation | undefined): Section[] =>
  explanation ? [{ title, blocks: presentExplanation(explanation) }] : [];

/** Without the heading that gives the verdict, which the report states in its own way. */
const evidenceOf = (trial: Trial): Block[] => presentTrial(trial).slice(1);

function rejection(candidate: Shown, at: number): Section {
  const { diff, why, reason, trial } = candidate;
  return {
    title: `Candidate ${at + 1}, not chosen: ${trial?.verdict === "recommended" ? "passed, but another is better" : outcomeOf(candidate)}`,
    folded: true,
    blocks: [
      ...(reason === trial?.reason ? [] : [show.text(reason)]),
      show.diff(diff),
      show.text(`From ${authorOf(candidate)}: ${why}`),
      ...(trial?.comparison?.counterexample ? [show.text("Below, a is the original and b the candidate.")] : []),
      ...(trial ? evidenceOf(trial) : []),
    ],
  };
}

/** The whole report, for a file. */
export function documentOf(report: Report): Document {
  const { id, goal, summary, process, recommended, rejected, sql, model, madeAt, warnings } = report;
  return {
    title: `${goal === "simplify" ? "Simplifying" : "Optimizing"} ${process?.name ?? "a query"}`,
    lead: { text: summary, isGood: recommended !== undefined },
    blocks: [
      show.fields({
        report: id,
        made: `${madeAt.slice(0, 16).replace("T", " ")} UTC`,
        process: process && `${process.name}, version ${process.version}`,
        model: model && `${model.name}, ${plural(model.requests, "request")}`,
        "to apply": recommended && process && applyCommand(id),
      }),
      ...show.warnings(warnings),
    ],
    sections: [
      recommended
        ? { title: "The change", blocks: rewriteOf(report) }
        : { title: "The query", blocks: [show.sql(sql)] },
      ...(recommended?.trial ? [{ title: "Timing and evidence", blocks: evidenceOf(recommended.trial) }] : []),
      ...planOf(recommended ? "Plan and findings before" : "Plan and findings", report.before),
      ...planOf("Plan and findings after", report.after),
      ...(recommended ? [{ title: "The recommended SQL", blocks: [show.sql(recommended.sql)] }] : []),
      ...rejected.map(rejection),
    ],
  };
}
