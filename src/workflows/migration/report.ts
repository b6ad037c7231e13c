import type { Document } from "../../kernel/document/document.ts";
import { type Block, show } from "../../kernel/presentation.ts";
import { plural } from "../../kernel/text.ts";
import type { Outcome, Recheck } from "./request.ts";

/** What the terminal, the Markdown and the HTML all show. */
export function presentOutcome({
  from,
  to,
  plan,
  translations,
  ready,
  applied,
  recomputed,
  rechecked = [],
  warnings,
}: Outcome): Block[] {
  const columns = (["action", "kind", "name", "as", "rows", "runs", "checksum"] as const).filter((column) =>
    plan.some((entry) => entry[column] !== undefined),
  );
  const problems = plan.flatMap(({ name, problem }) =>
    problem === undefined ? [] : [show.text(`${name}: ${problem}`)],
  );
  const pending = ready
    ? "This is the plan; nothing was changed. To carry it out, add --confirm."
    : `This is the plan; nothing was changed. Settle its ${plural(problems.length, "problem")} first.`;
  const isIdle = plan.every(({ action }) => action === "none" || action === "skip") && !recomputed;
  return [
    show.fields({ from, to, recomputed }),
    show.table(plan, columns, "The origin holds nothing."),
    ...(problems.length > 0 ? [show.heading("Problems"), ...problems] : []),
    ...translations.flatMap(({ name, original, sql, accepted, detail }) => [
      show.heading(`${accepted ? "Accepted" : "Offered"} translation of ${name}`),
      show.sql(original),
      show.text("becomes"),
      show.sql(sql),
      show.text(detail),
    ]),
    ...presentRechecks(rechecked),
    ...show.warnings(warnings),
    show.text(isIdle ? "Nothing to move." : applied ? "Done. All rows were verified by their checksums." : pending),
  ];
}

function presentRechecks(rechecked: readonly Recheck[]): Block[] {
  if (rechecked.length === 0) return [];
  return [
    show.heading("Each process's last instant, computed again and not stored"),
    show.table(rechecked, ["name", "at", "rows", "added", "changed", "missing"]),
    ...rechecked.flatMap(({ name, examples = [], problem }) =>
      [...examples, ...(problem === undefined ? [] : [problem])].map((text) => show.text(`${name}: ${text}`)),
    ),
  ];
}

export function reportOf(outcome: Outcome): Document {
  return { title: outcome.applied ? "Migration" : "Migration plan", blocks: presentOutcome(outcome) };
}
