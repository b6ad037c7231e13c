import { countLeading } from "../../kernel/collections.ts";
import { compareInstants, type Instant, parseInstant } from "../../kernel/time.ts";
import { STEPS } from "../catalog/steps.ts";
import { CatalogTable } from "../catalog/tables.ts";
import type { Session } from "../engines/engine.ts";
import { type Sql, sql } from "../sql/fragment.ts";
import { selectRows } from "../sql/rows.ts";

/** Every attempt to run a process. One counts only once a step names it. */
export const RUNS = new CatalogTable("runs", {
  run_id: "integer",
  process_id: "integer",
  version: "integer",
  run_at: "timestamp",
  started_at: "timestamp",
  duration_ms: "integer",
  inputs: "text",
  row_count: "integer",
  appeared: "integer",
  changed: "integer",
  vanished: "integer",
  error_code: "text",
  error_message: "text",
});

/** The published runs as `r`, with their steps as `s`. */
export const PUBLISHED_RUNS: Sql = sql`${RUNS} r join ${STEPS} s on s.run_id = r.run_id`;

export interface Run {
  /** Within one process, ids rise in the order of publication. */
  readonly id: number;
  readonly processId: number;
  readonly version: number;
  readonly at: Instant;
  readonly step: number;
  readonly publishedAt: Instant;
  /** The revisions of all that it read. */
  readonly inputs: string;
  readonly rows: number;
}

/** In order of publication. */
export async function publishedRuns(db: Session, processIds: readonly number[]): Promise<Run[]> {
  if (processIds.length === 0) return [];
  const rows = await selectRows<Omit<Run, "at" | "publishedAt"> & { at: string; publishedAt: string }>(
    db,
    sql`select r.run_id as id, r.process_id as "processId", r.version, r.run_at as "at", s.step,
        s.committed_at as "publishedAt", r.inputs, r.row_count as "rows"
      from ${PUBLISHED_RUNS} where r.process_id in (${processIds}) order by s.step`,
  );
  return rows.map((row) => ({ ...row, at: parseInstant(row.at), publishedAt: parseInstant(row.publishedAt) }));
}

export interface Period {
  readonly from: Instant;
  readonly run: Run;
}

/** Which run of one process states the truth when: each does from its period's start until the next one's. */
export class Timeline {
  readonly #periods: Period[] = [];
  #head = 0;

  /** Of two runs at one instant, the later published stands. */
  static of(runs: readonly Run[]): Timeline {
    const timeline = new Timeline();
    for (const run of runs) timeline.add(run);
    return timeline;
  }

  /** As it looked at each moment: a run counts only once it has been published, and only if no later one does. */
  static asLived(runs: readonly Run[]): Timeline {
    const timeline = new Timeline();
    const periods = runs.map((run) => ({ run, from: run.at > run.publishedAt ? run.at : run.publishedAt }));
    for (const { run, from } of periods.toSorted((a, b) => compareInstants(a.from, b.from))) {
      if (run.at >= (timeline.last?.run.at ?? run.at)) timeline.add(run, from);
    }
    return timeline;
  }

  add(run: Run, from: Instant = run.at): void {
    const index = countLeading(this.#periods, (period) => period.from < from);
    this.#periods.splice(index, this.#periods[index]?.from === from ? 1 : 0, { from, run });
    this.#head = Math.max(this.#head, run.id);
  }

  get periods(): readonly Period[] {
    return this.#periods;
  }

  get last(): Period | undefined {
    return this.#periods.at(-1);
  }

  /** The id of the last run published; 0 before the first. */
  get head(): number {
    return this.#head;
  }

  /** The run in force at an instant, and when the next one takes over. */
  around(at: Instant): { run: Run | undefined; next: Instant | undefined } {
    const index = countLeading(this.#periods, ({ from }) => from <= at);
    return { run: this.#periods[index - 1]?.run, next: this.#periods[index]?.from };
  }
}

export interface RunSpan {
  readonly instants: number;
  readonly firstRunAt?: string;
  readonly lastRunAt?: string;
}

/** Gives, for any process, the instants that its runs cover. */
export async function runSpans(db: Session): Promise<(processId: number) => RunSpan> {
  const rows = await selectRows<RunSpan & { id: number }>(
    db,
    sql`select r.process_id as id, count(distinct r.run_at) as instants,
        min(r.run_at) as "firstRunAt", max(r.run_at) as "lastRunAt"
      from ${PUBLISHED_RUNS} group by r.process_id`,
  );
  const spans = new Map(rows.map(({ id, ...span }) => [id, span]));
  return (processId) => spans.get(processId) ?? { instants: 0 };
}
