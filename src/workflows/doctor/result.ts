import { z } from "zod";
import { type Block, show } from "../../kernel/presentation.ts";
import { plural } from "../../kernel/text.ts";

/** In the order of the report. A check comes after all that it depends on. */
export const checkNames = [
  "node",
  "settings",
  "tls",
  "sign-in",
  "store",
  "rights",
  "query-log",
  "model",
  "model-output",
  "vectors",
  "embedding",
  "mcp",
  "self-test",
] as const;
export type CheckName = (typeof checkNames)[number];

export const DEFAULT_TIMEOUT = "20 seconds";

export const CheckResult = z.object({
  check: z.string(),
  subject: z.string().optional().describe("The setting, file or server, where a check looks at several"),
  status: z.enum(["ok", "warning", "failed", "skipped"]),
  code: z.string().optional().describe("The error's code, where a check ended in one"),
  message: z.string().describe("What was found, or why the check was skipped"),
  fix: z.string().optional(),
});
export type CheckResult = z.output<typeof CheckResult>;

export function anyFailed(results: readonly CheckResult[]): boolean {
  return results.some(({ status }) => status === "failed");
}

/** A line for each result, with its fix beneath, then the count of what is wrong. */
export function presentChecks(results: readonly CheckResult[]): Block[] {
  const width = Math.max(0, ...results.map(({ check }) => check.length));
  const lines = results.flatMap(({ check, subject, status, message, fix }) => {
    const head = `${(status === "failed" ? "FAILED" : status).padEnd(9)}${check.padEnd(width + 2)}`;
    const body = `${subject === undefined ? "" : `${subject}: `}${message}${fix === undefined ? "" : `\nFix: ${fix}`}`;
    return body.split("\n").map((line, at) => (at === 0 ? head : " ".repeat(head.length)) + line);
  });
  const count = (wanted: CheckResult["status"]): number => results.filter(({ status }) => status === wanted).length;
  const tally = `${count("ok")} ok, ${plural(count("warning"), "warning")}, ${count("failed")} failed, ${count("skipped")} skipped.`;
  return [show.lines(lines), show.text(tally)];
}
