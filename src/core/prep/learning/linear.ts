import { join, type Sql, sql } from "../../sql/fragment.ts";
import { float } from "../float.ts";

/** PostgreSQL fails where a product rounds to 0. No two factors near this size make one that does. */
const SMALLEST = 1e-120;

/** A difference from a mean that is not quite 0 is either 0 or far from tiny. */
export function centered(value: Sql, mean: number): Sql {
  return sql`(${value} - ${float(Math.abs(mean) < SMALLEST ? SMALLEST : mean)})`;
}

export function weightedSum(values: readonly Sql[], weights: readonly number[], intercept = 0): Sql {
  const terms = values.flatMap((value, index) => {
    const weight = weights[index] ?? 0;
    return Math.abs(weight) < SMALLEST ? [] : [sql`${float(weight)} * ${value}`];
  });
  return join(intercept === 0 && terms.length > 0 ? terms : [float(intercept), ...terms], " + ");
}
