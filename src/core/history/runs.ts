import { memoized } from "../../kernel/collections.ts";
import { END_OF_TIME, type Instant, parseInstant } from "../../kernel/time.ts";
import { STEPS } from "../catalog/steps.ts";
import { CatalogTable } from "../catalog/tables.ts";
import type { Session } from "../engines/engine.ts";
import { type Sql, sql } from "../sql/fragment.ts";
import { recalledRows } from "../sql/recall.ts";
import { selectRows } from "../sql/rows.ts";

/** Every attempt to run a process, and every undo. One counts only once a step names it. */
export const RUNS = new CatalogTable(
  "runs",
  {
    run_id: "integer",
    process_id: "integer",
    version: "integer",
    run_at: "timestamp",
    segment: "text",
    undoes: "integer",
    started_at: "timestamp",
    duration_ms: "integer",
    inputs: "text",
    row_count: "integer",
    stated_from: "timestamp",
    changed_from: "timestamp",
    changed_to: "timestamp",
    appeared: "integer",
    changed: "integer",
    vanished: "integer",
    error_code: "text",
    error_message: "longText",
  },
  ["run_id"],
);

/** The published runs and undos as `r`, with their steps as `s`. */
export const PUBLISHED_RUNS: Sql = sql`${RUNS} r join ${STEPS} s on s.run_id = r.run_id`;

/** The same for runs that were computed together, and for no others in the store. */
export function batchLabel(processId: number, startedAt: Instant): string {
  return `${processId}-${startedAt}`;
}

export interface Range {
  readonly from: Instant;
  readonly to: Instant;
}

/** Where a run stands in its process's history. */
export interface Place {
  readonly at: Instant;
  /** The key of its segment; empty for a process that has none. */
  readonly segment: string;
}

export interface Run extends Place {
  /** Within one process, ids rise in the order of publication. */
  readonly id: number;
  readonly processId: number;
  readonly version: number;
  /** Set when this only takes back the run of that id. */
  readonly undoes?: number | undefined;
  readonly step: number;
  readonly publishedAt: Instant;
  /** The revisions of all that it read. */
  readonly inputs: string;
  readonly rows: number;
  /** Its instant or, with `validTime`, the time of its earliest row if that is earlier. */
  readonly statedFrom: Instant;
  /** Bounds the times at which it changed any value. */
  readonly touched?: Range | undefined;
}

/** Among the inputs of a run that another system made. What it read is unknown, so only `force` computes it again. */
export const IMPORTED = "imported";

export function isImported({ inputs }: Pick<Run, "inputs">): boolean {
  return inputs.includes(`"${IMPORTED}":`);
}

/** In order of publication. */
export async function publishedRuns(db: Session, processIds: readonly number[]): Promise<Run[]> {
  if (processIds.length === 0) return [];
  const read = (ids: readonly number[]): Promise<Run[]> => readRuns(db, ids);
  const runs = await recalledRows(db, "runs", processIds, read, ({ processId }) => processId);
  return processIds.length === 1 ? runs : runs.toSorted((a, b) => a.step - b.step);
}

async function readRuns(db: Session, processIds: readonly number[]): Promise<Run[]> {
  type Times = "at" | "publishedAt" | "statedFrom";
  type Row = Omit<Run, Times | "undoes"> &
    Record<Times, string> & { undoes: number | null; from: string | null; to: string };
  const rows = await selectRows<Row>(
    db,
    sql`select r.run_id as id, r.process_id as "processId", r.version, r.run_at as "at", r.segment, r.undoes, s.step,
        s.committed_at as "publishedAt", r.inputs, r.row_count as "rows", r.stated_from as "statedFrom",
        r.changed_from as "from", r.changed_to as "to"
      from ${PUBLISHED_RUNS} where r.process_id in (${processIds}) order by s.step`,
  );
  // Runs share most of their times.
  const [instantOf, endOf] = [memoized(parseInstant), memoized(parseEnd)];
  return rows.map((row) => ({
    id: row.id,
    processId: row.processId,
    version: row.version,
    at: instantOf(row.at),
    segment: row.segment,
    undoes: row.undoes ?? undefined,
    step: row.step,
    publishedAt: instantOf(row.publishedAt),
    inputs: row.inputs,
    rows: row.rows,
    statedFrom: instantOf(row.statedFrom),
    touched: row.from === null ? undefined : { from: instantOf(row.from), to: endOf(row.to) },
  }));
}

/** The end of a stored period, which unlike a user's time may be the end of time itself. */
export function parseEnd(text: string): Instant {
  return text.startsWith("9999-12-31") ? END_OF_TIME : parseInstant(text);
}

/** The ids of the runs that have been taken back. */
export const UNDONE: Sql = sql`select r.undoes from ${PUBLISHED_RUNS} where r.undoes is not null`;

export interface Failure extends Place {
  readonly id: number;
}

/** The attempts that failed, apart from those that were interrupted or have been dismissed by an undo. */
export async function failuresOf(db: Session, processId: number): Promise<Failure[]> {
  type Row = Omit<Failure, "at"> & { at: string; processId: number };
  const read = (ids: readonly number[]): Promise<Row[]> =>
    selectRows<Row>(
      db,
      sql`select run_id as id, process_id as "processId", run_at as "at", segment from ${RUNS}
        where process_id in (${ids}) and error_code <> 'CANCELLED' and run_id not in (${UNDONE})`,
    );
  const rows = await recalledRows(db, "failures", [processId], read, (row) => row.processId);
  return rows.map(({ id, at, segment }) => ({ id, at: parseInstant(at), segment }));
}

/** The runs that are neither undone nor replaced by a later one at their place, for SQL that outlives this moment. */
export const STANDING_RUNS: Sql = sql`(select * from (
    select r.run_id, r.process_id, r.version, r.run_at, r.segment, r.stated_from,
      row_number() over (partition by r.process_id, r.segment, r.run_at order by r.run_id desc) as recency
    from ${PUBLISHED_RUNS} where r.undoes is null and r.run_id not in (${UNDONE})
  ) as ranked where recency = 1)`;

export interface RunSpan {
  readonly instants: number;
  readonly firstRunAt?: string;
  readonly lastRunAt?: string;
}

/** Gives, for each of these processes, the instants that its runs cover. */
export async function runSpans(db: Session, processIds: readonly number[]): Promise<(processId: number) => RunSpan> {
  // Wherever a run has not been undone, one stands: there is no need to rank them.
  const rows = await selectRows<RunSpan & { id: number }>(
    db,
    sql`select r.process_id as id, count(distinct r.run_at) as instants,
        min(r.run_at) as "firstRunAt", max(r.run_at) as "lastRunAt"
      from ${PUBLISHED_RUNS}
      where r.process_id in (${[0, ...processIds]}) and r.undoes is null and r.run_id not in (${UNDONE})
      group by r.process_id`,
  );
  const spans = new Map(rows.map(({ id, ...span }) => [id, span]));
  return (processId) => spans.get(processId) ?? { instants: 0 };
}
