import { AlmanacError } from "../../kernel/errors.ts";
import { parseInstant } from "../../kernel/time.ts";
import type { Definitions } from "../catalog/definitions.ts";
import { STEPS, stepAt, stepTime } from "../catalog/steps.ts";
import type { Session } from "../engines/engine.ts";
import { sql } from "../sql/fragment.ts";
import { selectRow, selectRows } from "../sql/rows.ts";

/** What a read may know: everything up to a step, or for each row what was known at the row's own time. */
export type Knowledge = number | "spine";

export const TODAY: Knowledge = Number.POSITIVE_INFINITY;

/** Names the step that knowledge ends at, so that the same can be asked for after the store has moved on. */
export async function pinKnowledge(
  db: Session,
  definitions: Definitions,
  knowledge: Knowledge,
): Promise<{ step: number; at: string; bySpine: boolean }> {
  // On a server, a definition may have landed since these were read. Knowledge then ends before it.
  const { present } = await selectRow<{ present: number }>(
    db,
    sql`select coalesce(min(case when action = 'define' and step > ${definitions.lastStep} then step - 1 end), max(step), 0)
      as present from ${STEPS} where step >= ${definitions.lastStep}`,
  );
  const step = knowledge === "spine" ? present : Math.min(knowledge, present);
  return { step, at: await stepTime(db, step), bySpine: knowledge === "spine" };
}

/** @param knownAt - A run's id, a time, or `spine`. */
export async function knowledgeOf(db: Session, knownAt: string | undefined): Promise<Knowledge> {
  if (knownAt === undefined) return TODAY;
  if (knownAt.toLowerCase() === "spine") return "spine";
  if (!/^\d{1,15}$/.test(knownAt)) return stepAt(db, parseInstant(knownAt));
  const [found] = await selectRows<{ step: number }>(
    db,
    sql`select step from ${STEPS} where run_id = ${Number(knownAt)}`,
  );
  if (found) return found.step;
  throw new AlmanacError(
    "NOT_FOUND",
    `knownAt is ${knownAt}, but no run with that id succeeded. Give a time such as 2024-04-03, or an id from: almanac run list`,
  );
}
