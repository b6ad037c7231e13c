import { z } from "zod";
import { type QualifiedName, splitName } from "../../core/catalog/names.ts";
import { refresh } from "../../core/processes/refresh.ts";
import { objectName } from "../../core/schemas.ts";
import type { StoreContext } from "../../core/store-access.ts";
import { AlmanacError, required } from "../../kernel/errors.ts";
import { findOwnJob } from "../../kernel/job-operations.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { type Block, show } from "../../kernel/presentation.ts";
import { shellWord } from "../../kernel/text.ts";
import { parseInstant } from "../../kernel/time.ts";
import type { IngestionContext } from "./copy.ts";
import { jobName, targetNames } from "./define-operations.ts";
import { findTable, INGESTION, tableNamed } from "./job.ts";
import {
  currentAmong,
  isUnderWay,
  logOutput,
  type Run,
  requestTableStop,
  runsOf,
  TableStatus,
  withoutLog,
} from "./status.ts";

const runFields = { ...jobName, job: z.string().min(1).max(100).optional().describe("The run, by its job's id") };
const RunInput = z.strictObject(runFields);
const TableOfRun = z.strictObject({ ...runFields, table: objectName.describe("The table, by target") });

function showTables(tables: readonly TableStatus[]): Block[] {
  const remarks = tables.flatMap(({ target, error, warnings = [] }) =>
    [...(error ? [error.message] : []), ...warnings].map((text) => `${target}: ${text}`),
  );
  return [
    show.table(tables, [
      "target",
      "status",
      "rowsFetched",
      "rowsLoaded",
      "rowsRemoved",
      "rowsBad",
      "rowCount",
      "cursor",
    ]),
    ...show.warnings(remarks),
  ];
}

export const ingestionRun = defineOperation({
  name: "ingestion.run",
  summary: "Copy the tables of an ingestion job",
  description:
    "Rows land together with their cursor, so it is safe to repeat after any failure. " +
    "When a table fails the others go on, and the call fails at the end.",
  effect: "write",
  job: true,
  positional: ["name", "tables"],
  input: z.strictObject({
    ...jobName,
    tables: targetNames.optional().describe("Only these targets, disabled or not"),
    full: z.boolean().default(false).describe("Read all rows, whatever the cursor, and replace the targets"),
    refresh: z
      .boolean()
      .optional()
      .describe("Then refresh the processes that depend on them; the job's choice when left out"),
  }),
  output: z.object({
    name: z.string(),
    job: z.string(),
    tables: z.array(TableStatus),
    refreshed: refresh.output.optional(),
  }),
  examples: [{ name: "nightly" }, { name: "nightly", tables: ["orders"], full: true, refresh: true }],
  run: async (input, context: IngestionContext) => (await import("./run.ts")).runIngestion(input, context),
  present: ({ tables, refreshed }) => [...showTables(tables), ...(refreshed ? refresh.present(refreshed) : [])],
});

/** It needs no store, which a load may hold. */
async function findRun(
  input: z.output<typeof RunInput>,
  context: StoreContext,
): Promise<{ name: QualifiedName; run: Run | undefined }> {
  const name = splitName(input.name, input.domain ?? context.settings.domain);
  const [runs = []] = await runsOf(context, [name]);
  const run = currentAmong(runs.filter(({ job }) => job === (input.job ?? job)));
  if (run || input.job === undefined) return { name, run };
  throw new AlmanacError(
    "NOT_FOUND",
    `No run of "${input.name}" is kept under the job "${input.job}". Leave "job" out for the newest.`,
  );
}

/** @throws {AlmanacError} `NOT_FOUND`. */
function definedTables(
  { name, domain }: z.output<typeof RunInput>,
  { store }: StoreContext,
): Promise<{ target: string }[]> {
  return store.read({ domain }, async (_db, definitions) => definitions.find(INGESTION, name).spec.tables);
}

const neverRun = (name: string): string =>
  `No run of "${name}" is on record. Start one with: almanac ingestion run ${shellWord(name)}`;

export const ingestionStatus = defineOperation({
  name: "ingestion.status",
  summary: "Show how far each table of an ingestion's running or last run has come",
  effect: "read",
  positional: ["name"],
  input: RunInput,
  output: z.object({
    name: z.string(),
    job: z.string().optional(),
    startedAt: z.string().optional(),
    running: z.boolean(),
    tables: z.array(TableStatus),
  }),
  examples: [{ name: "nightly" }],
  async run(input, context: StoreContext) {
    const { run } = await findRun(input, context);
    if (!run) await definedTables(input, context);
    const tables = run?.tables.map(withoutLog) ?? [];
    return { name: input.name, job: run?.job, startedAt: run?.startedAt, running: tables.some(isUnderWay), tables };
  },
  present: ({ name, job, startedAt, tables }) =>
    job === undefined
      ? [show.text(neverRun(name))]
      : [show.fields({ ingestion: name, job, started: startedAt }), ...showTables(tables)],
});

const SILENCES: Partial<Record<TableStatus["status"], string>> = {
  waiting: "It has not started: it waits for a free worker, or for the store.",
  disabled: "It is disabled, so this run skipped it.",
  skipped: "This run was asked for other tables only.",
  interrupted: "The run's program ended before it came to this table.",
};

function wholeLog({ tables }: Run): { at: string; table: string; message: string }[] {
  const lines = tables.flatMap(({ target, log }) => log.map((line) => ({ ...line, table: target })));
  return lines.toSorted((a, b) => Number(parseInstant(a.at) - parseInstant(b.at)));
}

export const ingestionLogs = defineOperation({
  name: "ingestion.logs",
  summary: "Show the log of an ingestion or of one of its tables, while it runs or afterwards",
  description: "Where there is none, the reason says why.",
  effect: "read",
  positional: ["name", "table"],
  input: RunInput.extend({
    table: objectName.optional().describe("The table, by target; every table when left out"),
    lines: z.number().int().min(1).max(10_000).default(50).describe("The most lines, from the end"),
  }),
  output: z.object({
    job: z.string().optional(),
    status: TableStatus.shape.status.optional(),
    log: z.array(logOutput.element.extend({ table: z.string().optional().describe("Where none was named") })),
    reason: z.string().optional().describe("Why the log is empty"),
  }),
  examples: [{ name: "nightly", table: "orders" }],
  async run(input, context: StoreContext) {
    const { name, run } = await findRun(input, context);
    if (input.table === undefined) {
      if (run) return { job: run.job, log: wholeLog(run).slice(-input.lines) };
      await definedTables(input, context);
      return { log: [], reason: neverRun(input.name) };
    }
    const table = run && tableNamed(name, run.tables, input.table);
    if (!run || !table) {
      findTable(name, await definedTables(input, context), input.table);
      return { job: run?.job, log: [], reason: run ? "It was added after this run started." : neverRun(input.name) };
    }
    const { status, log } = table;
    return {
      job: run.job,
      status,
      log: log.slice(-input.lines),
      reason: log.length === 0 ? SILENCES[status] : undefined,
    };
  },
  present: ({ job, status, log, reason }) => [
    show.fields({ job, status }),
    show.table(log, log[0]?.table === undefined ? ["at", "message"] : ["at", "table", "message"], reason),
  ],
});

export const ingestionStop = defineOperation({
  name: "ingestion.stop",
  summary: "Stop one table of a running ingestion, and let the others go on",
  description:
    "It works from any program. What has landed is kept, and the next run does the rest. job.cancel stops all.",
  effect: "write",
  positional: ["name", "table"],
  input: TableOfRun,
  output: z.object({ job: z.string(), table: z.string() }),
  examples: [{ name: "nightly", table: "orders" }],
  async run(input, context: StoreContext) {
    const { name, run } = await findRun(input, context);
    const table = findTable(name, run?.tables ?? (await definedTables(input, context)), input.table);
    const position = run?.tables.findIndex((other) => other === table && isUnderWay(other)) ?? -1;
    if (position < 0) {
      throw new AlmanacError("JOB_STATE", `"${table.target}" is not being copied by "${input.name}": nothing to stop.`);
    }
    const { id } = await findOwnJob(context, required(run, "a run").job);
    await requestTableStop(context.state, name, id, position);
    return { job: id, table: table.target };
  },
  present: ({ job, table }) => [show.text(`Asked job ${job} to stop copying ${table}.`)],
});
