import { fold } from "../../../kernel/text.ts";
import { everyStep, type Plan, type PlanStep } from "../../engines/plans/plan.ts";

const tableNames = new WeakMap<PlanStep, ReadonlySet<string>>();

/** What a step calls the table that it reads itself, in lower case. PostgreSQL numbers the aliases of partitions. */
export function ownNames({ kind, table, alias, view }: PlanStep): string[] {
  if (kind !== "scan" || table === undefined) return [];
  const parent = alias?.replace(/_\d{1,9}$/, "");
  return [
    table,
    ...(view === undefined ? [] : [view]),
    ...(parent !== undefined && table.startsWith(parent) ? [parent] : []),
  ].map(fold);
}

/** Those of all the tables that its rows come from. */
export function namesUnder(step: PlanStep): ReadonlySet<string> {
  const known = tableNames.get(step);
  if (known) return known;
  const below = [...step.inputs, ...(step.origin ? [step.origin] : [])];
  const names = new Set([...ownNames(step), ...below.flatMap((input) => [...namesUnder(input)])]);
  tableNames.set(step, names);
  return names;
}

/** The step, and below it those that each pass their rows on to the one before. */
export function chainFrom(step: PlanStep): PlanStep[] {
  const chain = [step];
  for (const { origin, inputs } of chain) {
    const next = origin ?? (inputs.length === 1 ? inputs[0] : undefined);
    if (next) chain.push(next);
  }
  return chain;
}

export function isDuplicated(step: PlanStep): boolean {
  return (step.origin ?? step).spools?.some(({ movement }) => movement === "duplicated") ?? false;
}

/** How many rows it gives: as counted, or else as estimated. Copies on other AMPs do not count, where the plan tells. */
export function rowsOf(step: PlanStep): number | undefined {
  const sizes = chainFrom(step).flatMap(({ actual, rows }) => actual?.rows ?? rows ?? []);
  return isDuplicated(step) && sizes.length > 0 ? Math.min(...sizes) : sizes[0];
}

/** What findings and lines call each step: Teradata's number, or else its line. */
export function labelsOf({ engine, steps }: Plan): Map<PlanStep, string | undefined> {
  return new Map(everyStep(steps).map((step, at) => [step, engine === "teradata" ? step.number : String(at + 1)]));
}
