import { z } from "zod";
import { type Block, show } from "../../../kernel/presentation.ts";
import { plural } from "../../../kernel/text.ts";
import { type Finding, findingOutput } from "./findings/finding.ts";
import { spellFigure } from "./lines.ts";

export const explanationOutput = z.object({
  engine: z.enum(["duckdb", "postgres", "teradata", "trino"]),
  at: z.string().optional().describe("The instant that the query was bound at"),
  plan: z.array(z.string()).describe("The tree of steps, one on each line"),
  cost: z.number().optional().describe("The planner's estimate: PostgreSQL's units, or Teradata's relative seconds"),
  ms: z.number().optional().describe("How long it ran, with analyze"),
  findings: z.array(findingOutput),
  notes: z.array(z.string()),
});
export type Explanation = z.output<typeof explanationOutput>;

const ENGINES = { duckdb: "DuckDB", postgres: "PostgreSQL", teradata: "Teradata", trino: "Trino" };

function presentFinding({ id, severity, title, steps, evidence, place, remedy, statements }: Finding): Block[] {
  const where = [
    place && `line ${place.line}, column ${place.column}`,
    steps.length > 0 && `${steps.length > 1 ? "steps" : "step"} ${steps.join(", ")}`,
  ].filter(Boolean);
  return [
    show.heading(`${title} (${severity}, ${id})`),
    ...(where.length > 0 ? [show.text(`At ${where.join("; ")}${place ? ":" : "."}`)] : []),
    ...(place ? [show.lines([`    ${place.excerpt}`])] : []),
    show.text(`${evidence}\nRemedy: ${remedy}`),
    ...(statements ? [show.sql(statements.join("\n"))] : []),
  ];
}

export function presentExplanation({ engine, at, plan, cost, ms, findings, notes }: Explanation): Block[] {
  const about = [
    `${ENGINES[engine]}'s plan${at === undefined ? "" : ` at ${at}`}`,
    cost !== undefined && `estimated cost ${spellFigure(cost)}${engine === "teradata" ? " s" : ""}`,
    ms !== undefined && `ran in ${spellFigure(ms)} ms`,
  ];
  return [
    show.heading(about.filter(Boolean).join(", ")),
    show.lines(plan.map((line) => `  ${line}`)),
    show.text(notes.join("\n")),
    ...findings.flatMap(presentFinding),
    show.text(findings.length > 0 ? `${plural(findings.length, "finding")}.` : "No rule finds anything to improve."),
  ];
}
