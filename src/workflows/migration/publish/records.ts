import { domainDocKey, entityDocKey } from "../../../core/browse/entities.ts";
import { isA } from "../../../core/catalog/definitions.ts";
import { DOCS, readDocKey } from "../../../core/docs/descriptions.ts";
import type { Session, Value } from "../../../core/engines/engine.ts";
import { RUNS } from "../../../core/history/runs.ts";
import { PIPELINE_FITS } from "../../../core/prep/pipeline.ts";
import { entityOf, PROCESS } from "../../../core/processes/process.ts";
import { SOURCE_CURSORS } from "../../../core/sources/ingested.ts";
import { sql } from "../../../core/sql/fragment.ts";
import { selectRows } from "../../../core/sql/rows.ts";
import { groupBy } from "../../../kernel/collections.ts";
import { isCarried, type Move } from "../plan/moves.ts";
import type { Survey } from "../plan/survey.ts";

type Row = Readonly<Record<string, Exclude<Value, object> | null>>;
type RunRow = Row & {
  readonly run_id: number;
  readonly process_id: number;
  readonly version: number;
  readonly run_at: string;
  readonly undoes: number | null;
};
type DocRow = Row & { readonly target: string; readonly step: number; readonly version: number | null };
interface CursorRow {
  readonly source_id: number;
  readonly step: number;
  readonly bookmark: string;
}

/** The rows of the origin's catalog that go along with the definitions. */
export interface Records {
  /** By process. */
  readonly runs: ReadonlyMap<number, RunRow[]>;
  readonly docs: readonly DocRow[];
  readonly cursors: readonly CursorRow[];
  readonly fits: readonly { readonly object_id: number; readonly fit_hash: string; readonly fitted: string }[];
}

export async function readRecords(db: Session, survey: Survey, moves: readonly Move[]): Promise<Records> {
  const carried = moves.filter(isCarried).flatMap(({ part }) => part.definition ?? []);
  const ids = new Set(carried.map(({ id }) => id));
  const shared = new Set(
    carried.flatMap((one) => [
      domainDocKey(one.domain),
      ...(isA(PROCESS, one) ? [entityDocKey({ domain: one.domain, name: entityOf(one) })] : []),
    ]),
  );
  const runs = await selectRows<RunRow>(
    db,
    sql`select * from ${RUNS} where process_id in (${[0, ...ids]}) order by run_id`,
  );
  const docs = await selectRows<DocRow>(db, sql`select * from ${DOCS} where step <= ${survey.lastStep}`);
  return {
    runs: groupBy(runs, ({ process_id }) => process_id),
    docs: docs.filter(({ target }) => ids.has(readDocKey(target).owner ?? 0) || shared.has(target)),
    cursors: await selectRows<CursorRow>(db, sql`select * from ${SOURCE_CURSORS}`),
    fits: await selectRows(db, sql`select * from ${PIPELINE_FITS} where object_id in (${[0, ...ids]})`),
  };
}
