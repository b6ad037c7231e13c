import type { PlanStep } from "../engine.ts";

interface Node {
  readonly "Node Type": string;
  readonly "Join Type"?: string;
  readonly "Relation Name"?: string;
  readonly "Plan Rows": number;
  readonly Plans?: readonly Node[];
}

function stepOf(node: Node): PlanStep {
  return {
    operation: [node["Join Type"], node["Node Type"]].filter(Boolean).join(" ").toLowerCase(),
    table: node["Relation Name"],
    rows: node["Plan Rows"],
    inputs: (node.Plans ?? []).map(stepOf),
  };
}

/** @param json - What EXPLAIN (FORMAT JSON) gave. */
export function readPlan(json: string): PlanStep[] {
  return (JSON.parse(json) as { Plan: Node }[]).map(({ Plan }) => stepOf(Plan));
}
