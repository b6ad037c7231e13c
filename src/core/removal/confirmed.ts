import type { Access } from "../../kernel/access.ts";
import { AlmanacError, hasCode } from "../../kernel/errors.ts";
import { type PlannedStep, type PlanResult, planAndConfirm } from "../../kernel/plan.ts";
import type { Session } from "../engines/engine.ts";
import type { StoreAccess, StoreContext } from "../store-access.ts";

/** For an operation that previews, and deletes on `confirm`. */
export const adminOnConfirm = {
  effect: "admin",
  effectOf: ({ confirm }: { readonly confirm: boolean }): Access => (confirm ? "admin" : "read"),
} as const;

/** For one that previews, and on `confirm` changes the store but deletes nothing. */
export const writeOnConfirm = {
  effect: "write",
  effectOf: ({ confirm }: { readonly confirm: boolean }): Access => (confirm ? "write" : "read"),
} as const;

/** A session that can write only on `confirm`. */
export function sessionFor(confirm: boolean, { store }: StoreContext): StoreAccess["read"] {
  return (options, work) => (confirm ? store.write(options, work) : store.read(options, work));
}

/** As `planAndConfirm`, in one transaction. */
export function confirmWhole(
  db: Session,
  steps: readonly PlannedStep[],
  confirm: boolean,
  context: StoreContext,
): Promise<PlanResult> {
  return db
    .transaction(() => planAndConfirm(steps, confirm, context))
    .catch((error: unknown) => {
      // The usual message says that finished steps are kept.
      throw hasCode(error, "CANCELLED") ? new AlmanacError("CANCELLED", "Cancelled. Nothing was changed.") : error;
    });
}
