import { z } from "zod";
import { throwIfCancelled } from "./errors.ts";
import type { CallContext } from "./operation.ts";
import { type Block, show } from "./presentation.ts";

const PlanStep = z.object({
  action: z.enum(["create", "update", "remove", "purge", "none"]),
  kind: z.string(),
  name: z.string(),
  detail: z.string().optional(),
});

/** One step of a plan. Without `perform` it only reports, as for something that is already as wanted. */
export interface PlannedStep extends z.infer<typeof PlanStep> {
  readonly perform?: (() => Promise<unknown>) | undefined;
}

export const confirmInput = {
  confirm: z.boolean().default(false).describe("Carry out the plan; without it, the plan is only shown"),
};

export const PlanResult = z.object({ plan: z.array(PlanStep), applied: z.boolean() });
export type PlanResult = z.infer<typeof PlanResult>;

/** Reports the steps, and on `confirm` performs them in order. */
export async function planAndConfirm(
  steps: readonly PlannedStep[],
  confirm: boolean,
  { signal, progress, log }: Pick<CallContext, "signal" | "progress" | "log">,
): Promise<PlanResult> {
  const work = confirm ? steps.filter((step) => step.perform) : [];
  for (const [index, step] of work.entries()) {
    throwIfCancelled(signal);
    await step.perform?.();
    const message = `${step.action} ${step.kind} ${step.name}`;
    log(message);
    progress({ done: index + 1, total: work.length, message });
  }
  return { plan: steps.map(({ perform: _perform, ...step }) => step), applied: confirm };
}

export function presentPlan({ plan, applied }: PlanResult): Block[] {
  const pending = "This is the plan; nothing was changed. To carry it out, add --confirm.";
  const outcome = applied ? "Done." : pending;
  return [
    show.table(plan, ["action", "kind", "name", "detail"], "The plan is empty."),
    show.text(plan.every((step) => step.action === "none") ? "Nothing to do." : outcome),
  ];
}
