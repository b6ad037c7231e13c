import { z } from "zod";
import { CatalogView, ListInput, ShowInput } from "../../core/browse/view.ts";
import { definitionOutput } from "../../core/schemas.ts";
import type { StoreContext } from "../../core/store-access.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { pageOutput, paginate, showPage } from "../../kernel/paging.ts";
import { show } from "../../kernel/presentation.ts";
import { cursorOf, standingOf } from "./bookmark.ts";
import { plainValue } from "./cursor.ts";
import { INGESTION, sourceOf, type Table, tablesOf } from "./job.ts";
import { fieldsOf } from "./origins/origin.ts";
import { currentAmong, isUnderWay, type Run, runsOf } from "./status.ts";

const LastRun = z.object({
  startedAt: z.string(),
  status: z.enum(["running", "failed", "interrupted", "stopped", "succeeded"]),
});

/** A run has done as well as its worst table. */
function outcomeOf({ startedAt, tables }: Run): z.infer<typeof LastRun> {
  const worst = LastRun.shape.status.options.find((status) => tables.some((table) => table.status === status));
  return { startedAt, status: tables.some(isUnderWay) ? "running" : (worst ?? "succeeded") };
}

export const ingestionList = defineOperation({
  name: "ingestion.list",
  summary: "List the ingestion jobs",
  effect: "read",
  input: ListInput,
  output: z.object({
    ingestions: z.array(z.object({ ...definitionOutput, targets: z.array(z.string()), lastRun: LastRun.optional() })),
    ...pageOutput,
  }),
  examples: [{}],
  run: (input, context: StoreContext) =>
    CatalogView.read(input, context, async (view) => {
      const [jobs, page] = paginate(view.listed(view.definitions.all(INGESTION)), input);
      // Only today's runs are kept.
      const runs = view.upTo === undefined ? await runsOf(context, jobs) : [];
      const ingestions = jobs.map((job, index) => {
        const run = currentAmong(runs[index] ?? []);
        const targets = job.spec.tables.map(({ target }) => target);
        return { ...view.summary(job), targets, lastRun: run && outcomeOf(run) };
      });
      return { ingestions, ...page };
    }),
  present: ({ ingestions, ...page }) => [
    show.table(
      ingestions.map((job) => ({ ...job, targets: job.targets.join(", "), lastRun: job.lastRun?.status })),
      ["name", "version", "targets", "lastRun", "description"],
      "No ingestion jobs. Make one with: almanac ingestion define",
    ),
    ...showPage(page),
  ],
});

const ShownTable = z.object({
  target: z.string(),
  source: z.string().optional().describe("The source that it fills, once there is one"),
  enabled: z.boolean(),
  from: z.string(),
  reads: z.string(),
  load: z.string(),
  write: z.string(),
  cursor: z.string().optional(),
  reached: z
    .union([z.string(), z.number()])
    .optional()
    .describe("The cursor's value. Without one, the next run reads all"),
});

function summaryOf({ target, enabled, from, read, load, write, cursor }: Table): z.output<typeof ShownTable> {
  const { files, database, api } = fieldsOf(from);
  const reads = [read.table ?? read.query ?? read.path ?? read.files ?? []].flat().join(", ");
  return { target, enabled, from: files ?? database ?? api ?? "", reads, load, write, cursor };
}

export const ingestionShow = defineOperation({
  name: "ingestion.show",
  summary: "Show an ingestion job's tables, their options and their cursors",
  effect: "read",
  positional: ["name"],
  input: ShowInput,
  output: z.object({
    ...definitionOutput,
    tables: z.array(ShownTable),
    definition: z.record(z.string(), z.unknown()).describe("With its name, what ingestion.define takes"),
  }),
  examples: [{ name: "nightly" }],
  run: (input, context: StoreContext) =>
    CatalogView.read(input, context, async (view) => {
      const job = view.definitions.find(INGESTION, input.name);
      const tables = [];
      for (const table of tablesOf(job.spec)) {
        // Only today's cursor is kept.
        const source = view.upTo === undefined ? sourceOf(view.definitions, job, table) : undefined;
        const cursor = cursorOf(await standingOf(view.db, source), table);
        tables.push({
          ...summaryOf(table),
          source: source && view.definitions.label(source),
          reached: cursor && plainValue(cursor),
        });
      }
      return { ...view.summary(job), tables, definition: job.spec };
    }),
  present: ({ name, version, definedAt, description, tables }) => [
    show.fields({ ingestion: name, version, defined: definedAt, description }),
    show.table(tables, ["target", "enabled", "from", "reads", "load", "write", "cursor", "reached"]),
  ],
});
