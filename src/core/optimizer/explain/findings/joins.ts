import type { PlanStep } from "../../../engines/plans/plan.ts";
import { comparisonsIn } from "../../../sql/phrases/terms.ts";
import { spellRows } from "../lines.ts";
import type { JoinSite } from "../sites.ts";
import { chainFrom, isDuplicated, rowsOf } from "../steps.ts";
import { type Case, type Found, severityOf } from "./finding.ts";

/** A product with no more rows than this on one side is taken to be meant, if the SQL spells the join out. */
const SMALL_SIDE = 100;
/** Planners rightly choose a product over a keyed join for fewer pairs. */
const KEYED_PAIRS = 1e9;
const FAN_OUT = { times: 10, countedTimes: 3, rows: 100_000 };

const spellSide = (rows: number | undefined): string => (rows === undefined ? "a whole table" : spellRows(rows));

/** Gives each site to one step, so that like joins each get their own place. */
function claim(sites: readonly JoinSite[] | undefined, taken: Set<JoinSite>): JoinSite | undefined {
  const site = sites?.find((one) => !taken.has(one));
  if (site) taken.add(site);
  return site;
}

function productRemedy({ join }: PlanStep): string {
  if (join?.condition?.keyed)
    return "The join has a key, so the planner must take one side to be tiny. Take statistics on the join's columns, and give them one type.";
  if (join?.kind === "anti")
    return "Write NOT EXISTS with an equality in place of NOT IN, or rule out NULL on both sides.";
  if (!join?.condition)
    return "Add the condition that ties the two sides. If every pair is meant, filter or aggregate each side first.";
  return "Give the join an equality that holds whatever else does. Split an OR into joins under UNION ALL; for a running total or a rank, use a window function.";
}

/** One inequality alone keeps about half of all pairs, whatever the estimate says. Once counted, that is fan-out. */
function isOpenRange(step: PlanStep, sites: Case["sites"]): boolean {
  if (step.join?.method !== "range" || step.actual || /semi|anti/.test(step.join.kind)) return false;
  return (
    sites
      ?.joinsOf(step)
      .some(({ source: { on } }) => on && comparisonsIn(on).some(({ operator }) => operator.startsWith("<"))) ?? false
  );
}

export function productJoins({ steps, sites }: Case): Found[] {
  const taken = new Set<JoinSite>();
  return steps.flatMap((step): Found[] => {
    if (!step.join || (step.join.method !== "product" && !isOpenRange(step, sites))) return [];
    const [left, right] = step.inputs.map(rowsOf);
    const smaller = Math.min(left ?? Infinity, right ?? Infinity);
    const pairs = left === undefined || right === undefined ? undefined : left * right;
    const isKeyed = step.join.condition?.keyed ?? false;
    if (smaller <= 1 || (isKeyed && (smaller <= 100 * SMALL_SIDE || (pairs ?? Infinity) < KEYED_PAIRS))) return [];

    const site = claim(
      sites?.joinsOf(step).filter((one) => one.isKeyed === isKeyed && (isKeyed || !one.isToOne)),
      taken,
    );
    const span = site?.span ?? sites?.viewOf(step);
    const isForgotten = site?.source.join === "from" && !step.join.condition;
    if ((!span && sites?.accountsFor(step)) || (smaller <= SMALL_SIDE && !isForgotten)) return [];
    const condition = step.join.condition
      ? isKeyed
        ? ""
        : ", since its condition has no equality to match rows by"
      : ", with no condition";
    const evidence = `The ${step.operation} pairs each of ${spellSide(left)} with each of ${spellSide(right)}${condition}.`;
    const severity = severityOf(pairs ?? rowsOf(step));
    return [{ id: "product-join", severity, steps: [step], span, evidence, remedy: productRemedy(step) }];
  });
}

export function fanOuts({ steps, sites }: Case): Found[] {
  const taken = new Set<JoinSite>();
  return steps.flatMap((step): Found[] => {
    const { join, actual, inputs } = step;
    if (!join || join.method === "product" || /semi|anti/.test(join.kind) || isDuplicated(step)) return [];
    if (join.method === "range" && !actual) return [];
    const [rows, [left, right]] = [actual?.rows ?? step.rows, inputs.map(rowsOf)];
    if (rows === undefined || left === undefined || right === undefined) return [];
    const times = rows / Math.max(left, right, 1);
    if (rows < FAN_OUT.rows || times < (actual ? FAN_OUT.countedTimes : FAN_OUT.times)) return [];
    // Planners only guess how many groups there are, and do not know that each has one row.
    if (!actual && inputs.flatMap(chainFrom).some(({ kind }) => kind === "aggregate" || kind === "window")) return [];

    const span =
      claim(
        sites?.joinsOf(step).filter(({ isToOne }) => !isToOne),
        taken,
      )?.span ?? sites?.viewOf(step);
    if (!span && sites?.accountsFor(step)) return [];
    const gives = actual ? "gave" : "is estimated to give";
    return [
      {
        id: "fan-out",
        severity: severityOf(rows),
        steps: [step],
        span,
        evidence: `The ${step.operation} ${gives} ${spellRows(rows)} from ${spellRows(left)} and ${spellRows(right)}, ${Math.round(times)} times its larger input.`,
        remedy:
          "Aggregate a side to one row for each key before the join, or add the rest of the key; sums over this join count rows repeatedly. For a table joined to its own earlier rows, use a window function.",
      },
    ];
  });
}
