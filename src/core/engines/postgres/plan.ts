import { type Fields } from "../../../kernel/json.ts";
import { conditionIn, meaningOf, nodesIn, numberIn, textIn } from "../plans/fields.ts";
import { everyStep, JOIN_KINDS, type Join, type Plan, type PlanStep, type StepKind } from "../plans/plan.ts";

const KINDS: readonly (readonly [RegExp, StepKind])[] = [
  [/join|nested loop/, "join"],
  [/^(cte|worktable) scan/, "reuse"],
  [/^(subquery|bitmap index) scan/, "other"],
  [/scan/, "scan"],
  [/^windowagg/, "window"],
  [/aggregate|^group|^unique/, "aggregate"],
  [/sort/, "sort"],
  [/^limit/, "limit"],
  [/append|union|setop/, "union"],
  [/^(materialize|memoize|hash)$/, "materialize"],
  [/^(modifytable|insert|update|delete|merge)/, "write"],
];
/** Text plans put the strategy in the name. */
const STRATEGIES: Readonly<Record<string, string>> = { Hashed: "hash", Sorted: "group", Mixed: "mixed" };

interface Reading {
  /** By name, the WITH queries so far. */
  readonly made: Map<string, PlanStep>;
  /** The subplans that are computed once, and then looked up. */
  readonly hashed: Set<string>;
}

/** A nested loop is a product unless its inner side depends on the outer row. */
function loopMethod([outer, inner]: readonly PlanStep[]): Join["method"] {
  const outside = new Set(everyStep(outer ? [outer] : []).flatMap(({ alias }) => alias ?? []));
  const dependent = everyStep(inner ? [inner] : []).filter(
    ({ filter, operation }) =>
      operation === "function scan" || filter?.columns.some(({ table }) => outside.has(table ?? "")),
  );
  if (dependent.length === 0) return "product";
  return dependent.some(({ access }) => access === "full") ? "other" : "index";
}

function joinOf(node: Fields, name: string, inputs: readonly PlanStep[]): Join {
  const condition = conditionIn(node["Hash Cond"], node["Merge Cond"], node["Join Filter"]);
  const method = name.startsWith("hash") ? "hash" : name.startsWith("merge") ? "merge" : loopMethod(inputs);
  const type = textIn(node["Join Type"])?.toLowerCase().split(" ").at(-1);
  const kind = JOIN_KINDS.find((known) => known === type) ?? "inner";
  return { method, kind: kind === "inner" && method === "product" && !condition ? "cross" : kind, condition };
}

function stepOf(node: Fields, reading: Reading): PlanStep {
  for (const value of Object.values(node).flat()) {
    for (const [, name = ""] of textIn(value)?.matchAll(/hashed (SubPlan \w+)/g) ?? []) reading.hashed.add(name);
  }
  const type = (textIn(node["Node Type"]) ?? "other").toLowerCase();
  const name = type === "aggregate" ? `${STRATEGIES[textIn(node.Strategy) ?? ""] ?? ""}${type}` : type;
  const kind = meaningOf(name, KINDS) ?? "other";
  const children = nodesIn(node.Plans).map((child) => ({ child, step: stepOf(child, reading) }));
  const [own, subplans] = [false, true].map((named) =>
    children.filter(({ child }) => "Subplan Name" in child === named).map(({ step }) => step),
  ) as [PlanStep[], PlanStep[]];
  const inputs = [...own, ...subplans];
  const join = kind === "join" ? joinOf(node, name, own) : undefined;
  const [lateral] = join?.method === "other" ? inputs.slice(1) : [];
  if (lateral) inputs[1] = { ...lateral, perRow: true };

  const subplan = textIn(node["Subplan Name"]) ?? "";
  const table = textIn(node["Relation Name"]);
  const [rows, loops, ms] = ["Actual Rows", "Actual Loops", "Actual Total Time"].map((field) => numberIn(node[field]));
  const step: PlanStep = {
    kind,
    operation: join ? `${textIn(node["Join Type"])?.toLowerCase() ?? "inner"} ${name}` : name,
    schema: textIn(node.Schema),
    table,
    alias: textIn(node.Alias),
    access: table === undefined || kind !== "scan" ? undefined : /index|bitmap|tid/.test(name) ? "index" : "full",
    filter: conditionIn(node.Filter, node["Index Cond"], node["Recheck Cond"]),
    join,
    rows: numberIn(node["Plan Rows"]),
    cost: numberIn(node["Total Cost"]),
    actual: rows === undefined || !loops ? undefined : { rows, loops, ms: ms === undefined ? undefined : ms * loops },
    perRow: (subplan.startsWith("SubPlan") && !reading.hashed.has(subplan)) || undefined,
    spilled: node["Sort Space Type"] === "Disk" || undefined,
    origin: kind === "reuse" ? reading.made.get(`CTE ${textIn(node["CTE Name"])}`) : undefined,
    inputs,
  };
  reading.made.set(subplan, step);
  return step;
}

/** @param json - What EXPLAIN (FORMAT JSON) gave, with or without ANALYZE. */
export function readPlan(json: unknown): Plan {
  const [first = {}] = nodesIn(json);
  const steps = nodesIn(first.Plan).map((node) => stepOf(node, { made: new Map(), hashed: new Set() }));
  return { engine: "postgres", steps, cost: steps[0]?.cost, ms: numberIn(first["Execution Time"]) };
}
