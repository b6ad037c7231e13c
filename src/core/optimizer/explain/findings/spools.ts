import type { Span } from "../../../engines/engine.ts";
import type { PlanStep } from "../../../engines/plans/plan.ts";
import { spanOf } from "../../../sql/phrases/phrase.ts";
import { ownPhrases } from "../../../sql/phrases/terms.ts";
import { spellBytes, spellRows } from "../lines.ts";
import { type Case, type Found } from "./finding.ts";

/** Rows count only where the plan gives no bytes. */
const LARGE = { bytes: 1e9, rows: 1e7 };
const HUGE_TIMES = 20;

const KINDS = {
  duplicated: {
    id: "large-duplication",
    moves: "is duplicated on all AMPs",
    remedy:
      "Filter or aggregate this side before the join, and select fewer columns. If the join has an equality, take statistics on its columns, so that the planner can redistribute in place of copying.",
  },
  redistributed: {
    id: "large-redistribution",
    moves: "is redistributed",
    remedy:
      "Filter or aggregate before this point, and select fewer columns. Rows stay where they are if the join or window is on the table's whole primary index, with no cast.",
  },
} as const;

/** The window or the join that the rows are moved for, or else their table. */
function causeOf(step: PlanStep, { steps, sites }: Case): Span | undefined {
  if (!sites) return undefined;
  const windows = sites.blocks.all.flatMap(({ select }) =>
    sites.feeds(select, step) ? ownPhrases(select, "window") : [],
  );
  if (step.kind === "window" && windows[0]) return spanOf(windows[0]);
  const reader = steps.find(({ join, inputs }) => join && inputs.includes(step));
  const table = sites.tables.find((one) => sites.feeds(one.phrase, step) && !sites.originOf(one)?.histories.length);
  return (reader && sites.joinsOf(reader)[0]?.span) ?? (table && spanOf(table.phrase));
}

export function largeSpools(given: Case): Found[] {
  return given.steps.flatMap((step) =>
    (step.spools ?? []).flatMap(({ number, movement, rows = step.rows, bytes }): Found[] => {
      const times = bytes === undefined ? (rows ?? 0) / LARGE.rows : bytes / LARGE.bytes;
      if (movement === undefined || movement === "local" || times < 1) return [];
      const span = causeOf(step, given);
      // A pasted plan holds none of our own steps, so all of it counts.
      if (given.origins.length > 0 && given.sites && !span) return [];
      const { id, moves, remedy } = KINDS[movement];
      const size = [rows !== undefined && spellRows(rows), bytes !== undefined && spellBytes(bytes)].filter(Boolean);
      const evidence = `Spool ${number} ${moves}: ${size.join(", ")}${movement === "duplicated" ? " with all copies" : ""}.`;
      return [{ id, severity: times >= HUGE_TIMES ? "high" : "medium", steps: [step], span, evidence, remedy }];
    }),
  );
}
