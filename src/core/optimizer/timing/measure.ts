import { hasCode } from "../../../kernel/errors.ts";
import type { Session } from "../../engines/engine.ts";
import { id, type Sql, sql } from "../../sql/fragment.ts";
import { type Contender, race, type TimeLimits } from "./race.ts";
import type { Timing } from "./timing.ts";

/** Estimates are often off by more than a measured gain needs to be. */
const LEAST_COST_RATIO = 1.5;

/** Times two bound queries. Not inside `transaction` or `guarded`. */
export async function timeQueries(db: Session, original: Sql, candidate: Sql, limits: TimeLimits): Promise<Timing> {
  return race({ original: await contenderOf(db, original), candidate: await contenderOf(db, candidate) }, limits);
}

/** A sum of row hashes needs every value of every row, and sends back one. */
async function contenderOf(db: Session, select: Sql): Promise<Contender> {
  const described = await db.guarded(() => db.describe(select));
  const columns = described.map(({ type }, index) => ({ name: `c${index}`, type }));
  const whole = sql`select ${db.dialect.digest("q", columns)} as digest
    from (${select}\n) as q (${columns.map(({ name }) => id(name))})`;
  return async (limitMs) => {
    const start = performance.now();
    try {
      await db.queryWithin(whole, limitMs);
      return performance.now() - start;
    } catch (error) {
      // The server may have a shorter limit of its own, and a run stopped by that says nothing of ours.
      if (hasCode(error, "TIMEOUT") && performance.now() - start >= 0.9 * limitMs) return undefined;
      throw error;
    }
  };
}

/** For where queries may not be run. */
export function compareCosts(original: number | undefined, candidate: number | undefined): Timing {
  const known = { basis: "plan_cost", pairs: 0 } as const;
  if (!original || !candidate) return { ...known, outcome: "unknown" };
  const speedUp = original / candidate;
  if (speedUp >= LEAST_COST_RATIO) return { ...known, outcome: "faster", speedUp };
  return { ...known, outcome: speedUp <= 1 / LEAST_COST_RATIO ? "slower" : "no_gain", speedUp };
}
