import { z } from "zod";
import type { Definition, Definitions } from "../catalog/definitions.ts";

/** Each problem, and whether it is a `fault`, under which reads can fail or be wrong, or only a `notice`. */
const SEVERITIES = {
  missing: "fault",
  overlap: "fault",
  unmerged: "notice",
  unpublished: "notice",
  statistics: "notice",
  kept: "notice",
} as const;
export type Problem = keyof typeof SEVERITIES;

export const Finding = z.object({
  problem: z.enum(Object.keys(SEVERITIES) as Problem[]),
  severity: z.enum(["fault", "notice"]),
  kind: z.string(),
  name: z.string(),
  rows: z.number().optional(),
  message: z.string(),
  remedy: z.string(),
});
export type Finding = z.infer<typeof Finding>;

export const FIX_COMMAND = "almanac storage check --fix";

export function finding(
  definitions: Definitions,
  of: Definition,
  found: Omit<Finding, "severity" | "kind" | "name"> & Partial<Pick<Finding, "kind" | "name">>,
): Finding {
  return { severity: SEVERITIES[found.problem], kind: of.kind, name: definitions.label(of), ...found };
}
