import { rm } from "node:fs/promises";
import { join } from "node:path";
import { type Definition, isA } from "../../core/catalog/definitions.ts";
import { PROCESS } from "../../core/processes/process.ts";
import { refresh } from "../../core/processes/refresh.ts";
import { AlmanacError, required, throwIfCancelled, toAlmanacError } from "../../kernel/errors.ts";
import { call, type OutputOf } from "../../kernel/operation.ts";
import { newScratchFolder } from "../../kernel/scratch.ts";
import { plural, shellWord } from "../../kernel/text.ts";
import { type CopyRequest, type IngestionContext, TableCopy } from "./copy.ts";
import { findTable, INGESTION, type Ingestion, sourceOf, type Table, tablesOf } from "./job.ts";
import { Slots } from "./slots.ts";
import { isUnderWay, RunRecord, type TableStatus } from "./status.ts";

const WORKERS = 4;
const FAILURES_TOLD = 5;

export interface RunRequest {
  readonly name: string;
  readonly domain?: string | undefined;
  readonly tables?: readonly string[] | undefined;
  readonly full: boolean;
  readonly refresh?: boolean | undefined;
}

type Refreshed = OutputOf<typeof refresh>;

export async function runIngestion(
  request: RunRequest,
  context: IngestionContext,
): Promise<{ name: string; job: string; tables: TableStatus[]; refreshed?: Refreshed | undefined }> {
  const { job, name } = await context.store.read({ domain: request.domain }, async (_db, definitions) => {
    const found = definitions.find(INGESTION, request.name);
    return { job: found, name: definitions.label(found) };
  });
  const tables = tablesOf(job.spec);
  const named = request.tables?.map((written) => findTable(job, tables, written));
  const jobId = required(context.jobId, "the job of a run");
  const record = new RunRecord(
    context,
    job,
    jobId,
    tables.map((table) => ({ target: table.target, status: firstStatus(table, named) })),
  );
  const failures = new Map<string, AlmanacError>();
  await record.during(() => copyAll({ job, tables, record, failures, full: request.full }, context));
  throwIfCancelled(context.signal);

  const refreshing = (request.refresh ?? job.spec.refresh) ? refreshDependents(job, record.tables, context) : undefined;
  if (failures.size === 0) return { name, job: jobId, tables: record.tables, refreshed: await refreshing };
  await refreshing?.catch((error: unknown) => failures.set("the refresh", toAlmanacError(error)));
  const told = [...failures].slice(0, FAILURES_TOLD).map(([target, { message }]) => `${target}: ${message}`);
  const count = (wanted: string): number => record.tables.filter(({ status }) => status === wanted).length;
  throw new AlmanacError(
    required([...failures.values()][0], "a failure").code,
    `${plural(count("failed"), "table")} of "${name}" failed, and ${count("succeeded")} succeeded.\n${told.join("\n")}\nSee every table with: almanac ingestion status ${shellWord(name)}`,
    { job: jobId, tables: record.tables },
  );
}

function firstStatus(table: Table, named: readonly Table[] | undefined): TableStatus["status"] {
  if (named) return named.includes(table) ? "waiting" : "skipped";
  return table.enabled ? "waiting" : "disabled";
}

interface Work extends Pick<CopyRequest, "job" | "full"> {
  readonly tables: readonly Table[];
  readonly record: RunRecord;
  /** Filled in, by target. */
  readonly failures: Map<string, AlmanacError>;
}

async function copyAll({ job, tables, record, failures, full }: Work, context: IngestionContext): Promise<void> {
  const spool = await newScratchFolder("ingestion");
  const due = record.tables.flatMap((table, position) => (isUnderWay(table) ? position : []));
  const [workers, store] = [new Slots(job.spec.workers ?? WORKERS), new Slots(1)];
  let done = 0;
  const copy = async (position: number): Promise<void> => {
    const [table, watch] = [required(tables[position], "a table"), record.watch(position)];
    const inTurn: CopyRequest["inTurn"] = (work) => store.use(work, watch.signal);
    const request = { job, table, full, watch, inTurn, folder: join(spool, String(position)) };
    try {
      await workers.use(() => new TableCopy(request, context).perform(), watch.signal);
      watch.update({ status: "succeeded" });
    } catch (thrown) {
      const error = toAlmanacError(thrown);
      const stopped = watch.signal.aborted && error.code !== "OUTCOME_UNKNOWN";
      watch.log(stopped ? "Stopped on request. The next run goes on from what has landed." : error.message);
      watch.update(
        stopped ? { status: "stopped" } : { status: "failed", error: { code: error.code, message: error.message } },
      );
      if (!stopped) failures.set(table.target, error);
    }
    context.progress({ done: ++done, total: due.length, message: table.target });
  };
  await Promise.all(due.map(copy)).finally(() => rm(spool, { recursive: true, force: true }));
}

/** Also after a run that loaded nothing, since the one before may have died between its load and its refresh. */
async function refreshDependents(
  job: Ingestion,
  tables: readonly TableStatus[],
  context: IngestionContext,
): Promise<Refreshed | undefined> {
  const names = await context.store.read({}, async (_db, definitions) => {
    const readersOf = (...wanted: TableStatus["status"][]): Definition[] =>
      definitions.graph.withDependents(
        tables
          .filter(({ status }) => wanted.includes(status))
          .flatMap((table) => sourceOf(definitions, job, table) ?? []),
      );
    const held = readersOf("failed", "stopped");
    const ready = readersOf("succeeded").filter((reader) => isA(PROCESS, reader) && !held.includes(reader));
    return ready.map((process) => definitions.label(process));
  });
  return names.length === 0 ? undefined : call(context.invoke, refresh, { names });
}
