import { z } from "zod";
import type { Span } from "../../../engines/engine.ts";
import type { Plan, PlanStep } from "../../../engines/plans/plan.ts";
import type { Origin } from "../origins.ts";
import type { Sites } from "../sites.ts";

export const TITLES = {
  "product-join": "Product join",
  "fan-out": "A join multiplies rows",
  "per-row-subquery": "A subquery runs for each row",
  "repeated-scan": "A table is scanned several times",
  "unpushed-filter": "A function hides a column from its scan",
  "needless-sort": "Needless sort",
  "sort-on-disk": "A sort does not fit in memory",
  "large-duplication": "A large spool is copied to every AMP",
  "large-redistribution": "A large spool is redistributed",
  "missing-statistics": "Missing statistics",
  "stale-statistics": "Stale statistics",
} as const;

/** The worst first. */
export const SEVERITIES = ["high", "medium", "low"] as const;
export type Severity = (typeof SEVERITIES)[number];

export const findingOutput = z.object({
  id: z.enum(Object.keys(TITLES) as (keyof typeof TITLES)[]),
  severity: z.enum(SEVERITIES),
  title: z.string(),
  steps: z.array(z.string()).describe("As the plan's lines number them"),
  evidence: z.string(),
  place: z
    .object({ line: z.number(), column: z.number(), excerpt: z.string() })
    .optional()
    .describe("In the SQL as it was written, counting from 1"),
  remedy: z.string(),
  statements: z.array(z.string()).optional().describe("To run in the database"),
});
export type Finding = z.output<typeof findingOutput>;

/** A finding as a rule gives it. */
export interface Found extends Omit<Finding, "title" | "steps" | "place"> {
  readonly steps: readonly PlanStep[];
  readonly span: Span | undefined;
}

export interface Case {
  readonly plan: Plan;
  /** Each before its inputs. */
  readonly steps: readonly PlanStep[];
  /** Missing without SQL that can be read. With it, a rule reports only what it can place there. */
  readonly sites: Sites | undefined;
  readonly origins: readonly Origin[];
  /** Whether the order of the result matters to nobody, as a process's does not. */
  readonly isUnordered: boolean;
}

export type Rule = (given: Case) => Found[];

/** By how many rows, or pairs of rows, the engine handles for it. */
export function severityOf(rows: number | undefined): Severity {
  return rows === undefined ? "medium" : rows >= 1e7 ? "high" : rows >= 1e5 ? "medium" : "low";
}
