import { z } from "zod";
import { AlmanacError } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { millisecondsOf } from "../../kernel/settings.ts";
import { parseInstant } from "../../kernel/time.ts";
import { effectOfOut, writerFor } from "../prep/catalog/text-output.ts";
import { domainInput, durationText, featureNames, instantText, objectName } from "../schemas.ts";
import { presentBenchmark } from "./present.ts";
import type { BenchmarkContext } from "./probes.ts";
import { Benchmark, PHASES, Phase } from "./result.ts";

const DEFAULT_BUDGET_MS = 30_000;
/** As many sessions as one program opens on PostgreSQL. */
const MOST_CALLERS = 8;

const counts = (most: number): z.ZodArray<z.ZodNumber> => z.array(z.number().int().min(1).max(most)).min(1).max(8);

function budgetOf(budget: string | undefined, queryTimeout: string): number {
  const most = millisecondsOf(queryTimeout);
  const asked = budget === undefined ? Math.min(DEFAULT_BUDGET_MS, most) : millisecondsOf(budget);
  if (asked >= 1 && asked <= most) return asked;
  throw new AlmanacError(
    "LIMIT_EXCEEDED",
    `"budget" must be above zero and at most the queryTimeout setting, which is ${queryTimeout}. Give one such as "20 seconds".`,
  );
}

export const datasetBenchmark = defineOperation({
  name: "dataset.benchmark",
  summary: "Time look-ups of a dataset's features on this store, with a report",
  description:
    "Times cold and warm look-ups, planning, batch sizes, concurrency and time travel, with keys sampled from the store. It changes nothing there, but keeps the database busy for up to its budget.",
  effect: "write",
  effectOf: effectOfOut,
  positional: ["name"],
  input: z.strictObject({
    name: objectName.optional().describe("The dataset whose features are looked up"),
    features: featureNames.optional().describe("In place of a dataset: features, as feature.get takes them"),
    phases: z
      .array(Phase)
      .min(1)
      .default([...PHASES])
      .describe("What to time"),
    batchSizes: counts(100_000).default([1, 10, 100, 1000]).describe("Keys in one call"),
    callers: counts(MOST_CALLERS).default([1, 2, 4]).describe("Calls under way at once"),
    asOf: z
      .array(instantText)
      .min(1)
      .max(8)
      .optional()
      .describe("Past instants; the first, middle and last run when left out"),
    samples: z.number().int().min(1).max(100_000).default(10_000).describe("The most calls to time in each case"),
    budget: durationText.optional().describe("The most time for all cases together; 30 seconds when left out"),
    out: z.string().min(1).max(4096).optional().describe("An .html file to write the report to"),
    html: z.boolean().default(false).describe("Also return the report as text"),
    ...domainInput,
  }),
  output: Benchmark.extend({ path: z.string().optional(), html: z.string().optional() }),
  examples: [
    { name: "customers_now", out: "benchmark.html" },
    { features: ["spend_30d"], phases: ["warm", "batches"], budget: "10 seconds" },
  ],
  async run(input, context: BenchmarkContext) {
    if ((input.name === undefined) === (input.features === undefined)) {
      throw new AlmanacError(
        "INVALID_INPUT",
        `Give either the "name" of a dataset or "features". To see the datasets: almanac dataset list`,
      );
    }
    const budgetMs = budgetOf(input.budget, context.settings.queryTimeout);
    const asOf = input.asOf?.map((text) => parseInstant(text));
    const write = writerFor(input.out, ".html", context);
    const result = await (await import("./run.ts")).runBenchmark({ ...input, asOf, budgetMs }, context);
    if (!write && !input.html) return result;
    const html = (await import("./report.ts")).reportOf(result);
    return { ...result, path: await write?.(html), html: input.html ? html : undefined };
  },
  present: presentBenchmark,
});
