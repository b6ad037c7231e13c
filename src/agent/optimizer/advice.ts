import { z } from "zod";
import { type Block, show } from "../../kernel/presentation.ts";
import { Report } from "./report.ts";

/** A report in short, with no rows in it. */
export const Advice = Report.pick({ id: true, verdict: true, summary: true, process: true, warnings: true }).extend({
  diff: z.string().optional(),
});
export type Advice = z.infer<typeof Advice>;

export function adviceOf({ id, verdict, summary, process, recommended, warnings }: Report): Advice {
  return { id, verdict, summary, process, ...(recommended && { diff: recommended.diff }), warnings };
}

export const applyCommand = (id: string): string => `almanac sql report ${id} --apply --confirm`;

export function nextStep({ id, verdict, process }: Pick<Advice, "id" | "verdict" | "process">): string {
  return verdict === "recommended" && process
    ? `Nothing was changed. To apply this rewrite: ${applyCommand(id)}`
    : `For the plans and the evidence: almanac sql report ${id} --out report.html`;
}

export function showAdvice(advice: Advice): Block[] {
  const { summary, process, diff, warnings } = advice;
  return [
    show.text(process ? `${process.name}: ${summary}` : summary),
    ...(diff === undefined ? [] : [show.diff(diff)]),
    show.text(nextStep(advice)),
    ...show.warnings(warnings),
  ];
}
