import { type AlmanacError, required } from "../../kernel/errors.ts";
import { END_OF_TIME, type Instant, now, parseInstant } from "../../kernel/time.ts";
import { recordSteps, STEPS } from "../catalog/steps.ts";
import type { Session } from "../engines/engine.ts";
import { type Process, recordsStatements } from "../processes/process.ts";
import { instant, type Sql, sql } from "../sql/fragment.ts";
import { countRows, selectRow } from "../sql/rows.ts";
import type { ChangeCounts } from "./changes.ts";
import { type Place, RUNS, type Run } from "./runs.ts";
import { keyNames, statedTable, valuesTable } from "./values-table.ts";

export interface Attempt extends Place {
  readonly process: Process;
  readonly startedAt: Instant;
}

/** An attempt that is ready to be written. */
export interface Outcome extends Attempt, Pick<Run, "undoes" | "inputs" | "rows" | "statedFrom" | "touched"> {
  readonly counts: ChangeCounts;
  readonly finishedAt: Instant;
}

type LogRow = Parameters<typeof RUNS.insert>[0];

function logRow({ process, at, segment, startedAt }: Attempt, finishedAt: Instant): LogRow {
  return {
    process_id: process.id,
    version: process.version,
    run_at: instant(at),
    segment,
    started_at: instant(startedAt),
    duration_ms: (finishedAt - startedAt) / 1000n,
  };
}

/** Gives the rows consecutive ids, and the first of them. */
function log(db: Session, rows: readonly LogRow[]): Promise<number> {
  return db.transaction(async () => {
    await db.serialize();
    const { id } = await selectRow<{ id: number }>(db, sql`select coalesce(max(run_id), 0) + 1 as id from ${RUNS}`);
    await db.execute(RUNS.insert(...rows.map((row, index) => ({ run_id: id + index, ...row }))));
    return id;
  });
}

/**
 * Logs runs of one process, writes their values, then publishes them with one write. Readers ignore what carries the
 * id of an unpublished run, so this is whole or nothing even on an engine with no transaction across tables.
 *
 * @param write - The statements that write the values, given the first run's id.
 */
export async function publish(
  db: Session,
  outcomes: readonly Outcome[],
  write: (firstId: number) => Sql[],
): Promise<(Run & ChangeCounts)[]> {
  const firstId = await log(
    db,
    outcomes.map(({ undoes, inputs, rows, statedFrom, touched, counts, finishedAt, ...attempt }) => ({
      ...logRow(attempt, finishedAt),
      undoes,
      inputs,
      row_count: rows,
      stated_from: instant(statedFrom),
      changed_from: touched && instant(touched.from),
      changed_to: touched && instant(touched.to),
      ...counts,
    })),
  );
  const steps = await db.transaction(async () => {
    await db.execute(...write(firstId));
    const { process } = required(outcomes[0], "a run");
    await db.tune(valuesTable(process), [keyNames(process)]);
    if (recordsStatements(process)) await db.tune(statedTable(process), [keyNames(process), ["run_id"]]);
    return recordSteps(
      db,
      outcomes.map(({ undoes }, index) => ({
        action: undoes === undefined ? "run" : "undo",
        objectId: process.id,
        runId: firstId + index,
      })),
    );
  });
  return outcomes.map(({ process, counts, startedAt: _startedAt, finishedAt: _finishedAt, ...run }, index) => {
    const { step, committedAt } = required(steps[index], "a step");
    const publishedAt = parseInstant(committedAt);
    return {
      ...run,
      ...counts,
      id: firstId + index,
      processId: process.id,
      version: process.version,
      step,
      publishedAt,
    };
  });
}

export function logFailure(db: Session, attempt: Attempt, { code, message }: AlmanacError): Promise<number> {
  return log(db, [{ ...logRow(attempt, now()), error_code: code, error_message: message }]);
}

/** Takes back what interrupted runs left. A writer calls it first, so that it can trust every row. */
export async function clearUnpublished(db: Session, process: Process, head: number): Promise<void> {
  const unfinished: Sql = sql`process_id = ${process.id} and run_id > ${head} and error_code is null
    and run_id not in (select run_id from ${STEPS} where run_id > ${head})`;
  if ((await countRows(db, sql`${RUNS} where ${unfinished}`)) === 0) return;
  const values = valuesTable(process);
  await db.transaction(() =>
    db.execute(
      ...(recordsStatements(process) ? [sql`delete from ${statedTable(process)} where run_id > ${head}`] : []),
      sql`delete from ${values} where written > ${head}`,
      sql`update ${values} set valid_to = ${instant(END_OF_TIME)}, closed = null where closed > ${head}`,
      sql`update ${values} set retired = null where retired > ${head}`,
      sql`update ${RUNS} set error_code = 'CANCELLED', error_message = 'Interrupted before it was published.'
        where ${unfinished}`,
    ),
  );
}
