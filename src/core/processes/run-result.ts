import { z } from "zod";
import { type Block, show } from "../../kernel/presentation.ts";
import { plural } from "../../kernel/text.ts";
import { formatInstant } from "../../kernel/time.ts";
import type { ChangeCounts } from "../history/changes.ts";
import type { Place, Run } from "../history/runs.ts";
import { rowsOutput, valueOutput, warningsOutput } from "../schemas.ts";

export const RunResult = z.object({
  id: z.number().describe("For a skipped run, the id of the one that stands; 0 for a preview"),
  process: z.string(),
  version: z.number(),
  at: z.string(),
  segment: z.record(z.string(), valueOutput).optional(),
  status: z.enum(["succeeded", "skipped", "previewed"]),
  rows: z.number(),
  appeared: z.number(),
  changed: z.number(),
  vanished: z.number(),
  examples: rowsOutput.optional().describe("In a preview, a few entities of each kind of change, before and after"),
});
export type RunResult = z.infer<typeof RunResult>;

export const RunsOutput = z.object({
  computed: z.number(),
  skipped: z.number(),
  runs: z.array(RunResult),
  warnings: warningsOutput,
});
export type RunsOutput = z.infer<typeof RunsOutput>;

const RUNS_SHOWN = 12;

export function summarize(runs: RunResult[], warnings: string[] = []): RunsOutput {
  const count = (status: RunResult["status"]): number => runs.filter((run) => run.status === status).length;
  return { computed: count("succeeded"), skipped: count("skipped"), runs, warnings };
}

export function resultOf(
  process: string,
  { id, version, at, segment, rows }: Place & Pick<Run, "id" | "version" | "rows">,
  status: RunResult["status"],
  { appeared, changed, vanished }: ChangeCounts,
): RunResult {
  const slice = segmentOutput(segment);
  return {
    id,
    process,
    version,
    at: formatInstant(at),
    ...(slice && { segment: slice }),
    status,
    rows,
    appeared,
    changed,
    vanished,
  };
}

export function segmentOutput(key: string): RunResult["segment"] {
  return key === "" ? undefined : (JSON.parse(key) as RunResult["segment"]);
}

export function spellSegment(segment: RunResult["segment"]): string | undefined {
  return (
    segment &&
    Object.entries(segment)
      .map(([name, value]) => `${name}=${typeof value === "string" ? value : JSON.stringify(value)}`)
      .join(", ")
  );
}

export function presentRunTable(runs: readonly RunResult[]): Block[] {
  if (runs.length === 0) return [];
  const shown = runs
    .slice(-RUNS_SHOWN)
    .map((run) => ({ ...run, id: run.id || undefined, segment: spellSegment(run.segment) }));
  const segment = shown.some((run) => run.segment) ? (["segment"] as const) : [];
  return [
    show.table(shown, ["id", "process", "at", ...segment, "status", "rows", "appeared", "changed", "vanished"]),
    ...(runs.length > shown.length
      ? [show.text(`Those are the last ${shown.length} of ${runs.length}. For all: almanac run list`)]
      : []),
    ...shown.flatMap(({ examples = [] }) => (examples[0] ? [show.table(examples, Object.keys(examples[0]))] : [])),
  ];
}

export function presentRuns({ computed, skipped, runs, warnings }: RunsOutput): Block[] {
  const previewed = runs.some(({ status }) => status === "previewed");
  const done = `${plural(computed, "run")} computed${skipped > 0 ? `, ${skipped} already up to date` : ""}.`;
  return [
    ...presentRunTable(runs),
    show.text(previewed ? "This is a preview; nothing was written." : done),
    ...show.warnings(warnings),
  ];
}
