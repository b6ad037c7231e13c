import { setMaxListeners } from "node:events";
import { z } from "zod";
import type { QualifiedName } from "../../core/catalog/names.ts";
import { warningsOutput } from "../../core/schemas.ts";
import { groupBy } from "../../kernel/collections.ts";
import { required } from "../../kernel/errors.ts";
import { shortHash } from "../../kernel/hash.ts";
import { isVisibleTo, POLL_MS, readJobs } from "../../kernel/jobs.ts";
import type { CallContext } from "../../kernel/operation.ts";
import { fold } from "../../kernel/text.ts";
import { formatInstant, now } from "../../kernel/time.ts";
import { recordsOf, type WorkingState } from "../../kernel/working-state.ts";

const RUNS = "ingestions";
const STOP_REQUESTS = "ingestion-stops";
const RUNS_KEPT = 20;
const LOG_LINES_KEPT = 200;
const UNDER_WAY = ["waiting", "reading", "loading"] as const;

export const TableStatus = z.object({
  target: z.string(),
  status: z.enum([...UNDER_WAY, "succeeded", "failed", "stopped", "interrupted", "disabled", "skipped"]),
  rowsFetched: z.number().optional().describe("From the origin so far, where it counts them"),
  rowsLoaded: z.number().optional().describe("New and changed rows. Those that the target has already do not count"),
  rowsRemoved: z.number().optional().describe("Rows that a merge, or a changed file, replaced"),
  rowsBad: z.number().optional().describe("Set aside in errorTable"),
  errorTable: z.string().optional(),
  rowCount: z.number().optional(),
  cursor: z.union([z.string(), z.number()]).optional(),
  warnings: warningsOutput.optional(),
  error: z.object({ code: z.string(), message: z.string() }).optional(),
});
export type TableStatus = z.infer<typeof TableStatus>;

export const logOutput = z.array(z.object({ at: z.string(), message: z.string() }));

const Run = z.object({
  job: z.string().regex(/^\w+$/),
  startedAt: z.string(),
  user: z.string().optional(),
  tables: z.array(TableStatus.extend({ log: logOutput })),
});
/** One run of an ingestion, as working state: other programs can read it while a load holds the store. */
export type Run = z.infer<typeof Run>;

export const isUnderWay = ({ status }: TableStatus): boolean => UNDER_WAY.some((other) => other === status);
export const withoutLog = ({ log: _log, ...status }: Run["tables"][number]): TableStatus => status;

const prefixOf = ({ domain, name }: QualifiedName): string => `${shortHash(fold(`${domain}.${name}`))} `;
const keyOf = (name: QualifiedName, job: string): string => prefixOf(name) + job;

/** Newest first. */
async function keysOf(state: WorkingState, name: QualifiedName): Promise<string[]> {
  return (await state.keys(RUNS)).filter((key) => key.startsWith(prefixOf(name))).toReversed();
}

/** For each of these ingestions, the runs that are kept and that the caller may see, newest first. */
export async function runsOf({ state, user }: CallContext, names: readonly QualifiedName[]): Promise<Run[][]> {
  const kept = groupBy((await state.keys(RUNS)).toReversed(), (key) => key.slice(0, key.indexOf(" ") + 1));
  const own = names.map((name) => kept.get(prefixOf(name)) ?? []);
  const keys = own.flat();
  // The jobs first: if one has ended in good order, its run's last state was saved before.
  const jobs = await readJobs(
    state,
    keys.map((key) => key.slice(key.indexOf(" ") + 1)),
  );
  const running = new Set(jobs.flatMap(({ id, status }) => (status === "running" ? id : [])));
  const records = await recordsOf(state, RUNS, keys);
  const runs = new Map<string | undefined, Run>();
  for (const [index, record] of records.entries()) {
    const run = Run.safeParse(record).data;
    if (!run || !isVisibleTo(user, { id: run.job, user: run.user })) continue;
    for (const table of run.tables) if (!running.has(run.job) && isUnderWay(table)) table.status = "interrupted";
    runs.set(keys[index], run);
  }
  return own.map((ofOne) => ofOne.flatMap((key) => runs.get(key) ?? []));
}

/** The newest that is under way, else the newest. */
export function currentAmong(runs: readonly Run[]): Run | undefined {
  return runs.find(({ tables }) => tables.some(isUnderWay)) ?? runs[0];
}

export function requestTableStop(
  state: WorkingState,
  name: QualifiedName,
  job: string,
  position: number,
): Promise<void> {
  return state.put(STOP_REQUESTS, `${keyOf(name, job)} ${position}`, true);
}

/** How the work on one table tells of itself, and is stopped. */
export interface TableWatch {
  readonly signal: AbortSignal;
  readonly update: (changes: Partial<TableStatus>) => void;
  readonly log: (message: string) => void;
}

/** Keeps the record of a run that this program performs, and listens for requests to stop its tables. */
export class RunRecord {
  readonly #context: CallContext;
  readonly #name: QualifiedName;
  readonly #key: string;
  readonly #run: Run;
  readonly #stops: readonly AbortController[];
  #changed = false;
  #saving = Promise.resolve();

  constructor(context: CallContext, name: QualifiedName, job: string, tables: readonly TableStatus[]) {
    this.#context = context;
    this.#name = name;
    this.#key = keyOf(name, job);
    const { user } = context;
    this.#run = { job, user, startedAt: formatInstant(now()), tables: tables.map((table) => ({ ...table, log: [] })) };
    this.#stops = tables.map(() => new AbortController());
  }

  get tables(): TableStatus[] {
    return this.#run.tables.map(withoutLog);
  }

  watch(position: number): TableWatch {
    const [table, stop] = [required(this.#run.tables[position], "a table"), required(this.#stops[position], "a stop")];
    const signal = AbortSignal.any([this.#context.signal, stop.signal]);
    setMaxListeners(0, signal);
    return {
      signal,
      update: (changes) => {
        Object.assign(table, changes);
        this.#changed = true;
      },
      log: (message) => {
        if (table.log.push({ at: formatInstant(now()), message }) > LOG_LINES_KEPT) table.log.shift();
        this.#context.log(`${table.target}: ${message}`);
        this.#changed = true;
      },
    };
  }

  async during(work: () => Promise<unknown>): Promise<void> {
    await this.#save();
    const timer = setInterval(() => {
      this.#saving = this.#saving.then(() => this.#poll()).catch(() => undefined);
    }, POLL_MS);
    try {
      await work();
    } finally {
      clearInterval(timer);
      await this.#saving;
      await this.#save();
      await this.#tidy();
    }
  }

  #save(): Promise<void> {
    this.#changed = false;
    return this.#context.state.put(RUNS, this.#key, this.#run);
  }

  async #stopRequests(runs: readonly string[]): Promise<string[]> {
    const keys = await this.#context.state.keys(STOP_REQUESTS);
    return keys.filter((key) => runs.some((run) => key.startsWith(`${run} `)));
  }

  async #poll(): Promise<void> {
    for (const key of await this.#stopRequests([this.#key])) this.#stops[Number(key.split(" ").at(-1))]?.abort();
    if (this.#changed) await this.#save();
  }

  async #tidy(): Promise<void> {
    const { state } = this.#context;
    const old = (await keysOf(state, this.#name)).slice(RUNS_KEPT);
    for (const key of await this.#stopRequests([this.#key, ...old])) await state.remove(STOP_REQUESTS, key);
    for (const key of old) await state.remove(RUNS, key);
  }
}
