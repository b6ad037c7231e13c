import { plural } from "../../../kernel/text.ts";
import type { Plan, PlanStep, Spool } from "../../engines/plans/plan.ts";

/** Deeper steps are indented no further. */
const DEEPEST = 40;
const ACCESSES = { full: undefined, index: "by index", partitions: "some partitions" };

export const spellRows = (rows: number): string => plural(Math.round(rows), "row");

export function spellBytes(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${["bytes", "kB", "MB", "GB", "TB"][power]}`;
}

export const spellFigure = (figure: number): string => Number(figure.toPrecision(3)).toLocaleString("en-US");

function spellSpool({ number, movement, bytes }: Spool): string {
  const notes = [movement, bytes === undefined ? undefined : spellBytes(bytes)].filter(Boolean);
  return `spool ${number}${notes.length > 0 ? ` (${notes.join(", ")})` : ""}`;
}

function stepName({ operation, table }: PlanStep): string {
  return table === undefined ? operation : `${operation} on ${table}`;
}

function spellStep(step: PlanStep, { engine }: Plan): string {
  const { kind, access, filter, rows, confidence, cost, actual, spools } = step;
  const details = [
    access && ACCESSES[access],
    filter && (kind === "scan" ? "filter pushed" : kind !== "filter" && "filtered"),
    step.perRow && "per row",
    step.sorts && "sorts",
    step.spilled && "on disk",
    rows !== undefined && `~${spellRows(rows)}`,
    confidence && `${confidence} confidence`,
    actual && `${spellRows(actual.rows)} in fact${(actual.loops ?? 1) > 1 ? ` × ${actual.loops}` : ""}`,
    actual?.ms !== undefined && `${spellFigure(actual.ms)} ms`,
    cost !== undefined && !actual && (engine === "teradata" ? `${spellFigure(cost)} s` : `cost ${spellFigure(cost)}`),
  ].filter(Boolean);
  const into = spools ? ` → ${spools.map(spellSpool).join(", ")}` : "";
  return `${stepName(step)}${details.length > 0 ? ` (${details.join(", ")})` : ""}${into}`;
}

/** The plan as a tree, a step on each line. It holds no value from the data. */
export function planLines(
  plan: Plan,
  labelOf: (step: PlanStep) => string | undefined = ({ number }) => number,
): string[] {
  const lines: string[] = [];
  const add = (step: PlanStep, branch: string, stem: string): void => {
    const label = labelOf(step);
    lines.push(`${branch}${label === undefined ? "" : `[${label}] `}${spellStep(step, plan)}`);
    for (const [at, input] of step.inputs.entries()) {
      const isLast = at === step.inputs.length - 1;
      const further = stem.length >= DEEPEST * 3 ? "" : isLast ? "   " : "│  ";
      add(input, `${stem}${isLast ? "└─ " : "├─ "}`, stem + further);
    }
  };
  for (const step of plan.steps) add(step, "", "");
  return lines;
}
