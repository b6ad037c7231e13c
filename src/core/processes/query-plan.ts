import { now, parseDuration } from "../../kernel/time.ts";
import type { Definitions } from "../catalog/definitions.ts";
import type { PlanStep, Session } from "../engines/engine.ts";
import { bindQuery } from "../sql/binder.ts";
import { Surroundings } from "../sql/bindings.ts";
import type { Process } from "./process.ts";

/** How the engine would compute a run at the present instant. */
export async function queryPlanOf(db: Session, definitions: Definitions, process: Process): Promise<PlanStep[]> {
  const { sql, setup, lookback } = process.spec;
  const { reads, render } = await bindQuery(db, definitions, sql, process, setup);
  const viewpoint = { at: now(), lookback: lookback === undefined ? undefined : parseDuration(lookback) };
  const select = render((await Surroundings.load(db, definitions, reads)).bindings(viewpoint));
  return db.guarded(() => db.plan(select));
}
