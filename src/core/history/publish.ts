import type { AlmanacError } from "../../kernel/errors.ts";
import { type Instant, now, parseInstant } from "../../kernel/time.ts";
import { recordStep, STEPS } from "../catalog/steps.ts";
import type { Session } from "../engines/engine.ts";
import type { Process } from "../processes/process.ts";
import { instant, type Sql, sql } from "../sql/fragment.ts";
import { countRows, selectRow } from "../sql/rows.ts";
import { RUNS, type Run } from "./runs.ts";
import { type ChangeCounts, type Statement, unwriteAfter, writeChanges } from "./write.ts";

export interface Attempt {
  readonly process: Process;
  readonly at: Instant;
  readonly startedAt: Instant;
}

async function logAttempt(db: Session, attempt: Attempt, outcome: Parameters<typeof RUNS.insert>[0]): Promise<number> {
  const { id } = await selectRow<{ id: number }>(db, sql`select coalesce(max(run_id), 0) + 1 as id from ${RUNS}`);
  await db.execute(
    RUNS.insert({
      run_id: id,
      process_id: attempt.process.id,
      version: attempt.process.version,
      run_at: instant(attempt.at),
      started_at: instant(attempt.startedAt),
      duration_ms: (now() - attempt.startedAt) / 1000n,
      ...outcome,
    }),
  );
  return id;
}

/**
 * Logs the run, writes its values, then publishes it with one step. Readers ignore what carries the id of an
 * unpublished run, so this is whole or nothing even on an engine with no transaction across tables.
 */
export function publishRun(
  db: Session,
  attempt: Attempt,
  statement: Statement,
  { rows, inputs, ...counts }: ChangeCounts & Pick<Run, "rows" | "inputs">,
): Promise<Run> {
  const { process, at } = attempt;
  return db.transaction(async () => {
    const id = await logAttempt(db, attempt, { inputs, row_count: rows, ...counts });
    await db.execute(...writeChanges(db, statement, counts, id));
    const { step, committedAt } = await recordStep(db, { action: "run", objectId: process.id, runId: id });
    const publishedAt = parseInstant(committedAt);
    return { id, processId: process.id, version: process.version, at, step, publishedAt, inputs, rows };
  });
}

export function logFailure(db: Session, attempt: Attempt, { code, message }: AlmanacError): Promise<number> {
  return logAttempt(db, attempt, { error_code: code, error_message: message });
}

/** Takes back what an interrupted run left. A writer calls it first, so that it can trust every row. */
export async function clearUnpublished(db: Session, process: Process, head: number): Promise<void> {
  const unfinished: Sql = sql`process_id = ${process.id} and run_id > ${head} and error_code is null
    and run_id not in (select run_id from ${STEPS} where run_id > ${head})`;
  if ((await countRows(db, sql`${RUNS} where ${unfinished}`)) === 0) return;
  await db.transaction(() =>
    db.execute(
      ...unwriteAfter(process, head),
      sql`update ${RUNS} set error_code = 'CANCELLED', error_message = 'Interrupted before it was published.'
        where ${unfinished}`,
    ),
  );
}
