import { DAY, floorTo, formatBriefly, type Instant } from "../../kernel/time.ts";
import { shiftIn } from "../../kernel/zones.ts";
import { type Definitions, isA } from "../catalog/definitions.ts";
import type { Session } from "../engines/engine.ts";
import { parseEnd } from "../history/runs.ts";
import { SOURCE } from "../sources/source.ts";
import { prepareQuery } from "../sql/ad-hoc.ts";
import { cast, id, sql } from "../sql/fragment.ts";
import { selectRow } from "../sql/rows.ts";
import type { CompiledProcess } from "./compile.ts";
import type { Schedule } from "./schedule.ts";

/**
 * Gives, for an instant, why its data has not arrived; `undefined` when it has.
 *
 * A source has arrived once it holds a row from the step that the instant ends, or from any later time. So a day with
 * no rows holds its run back only until the next rows come.
 */
export async function arrivalOf(
  db: Session,
  definitions: Definitions,
  { process, query }: CompiledProcess,
  { every, zone }: Schedule,
): Promise<(at: Instant) => string | undefined> {
  const sources = process.spec.waitFor?.map((name) => definitions.find(SOURCE, name)) ?? [...query.reads.sources];
  // A source made from others may be empty for good reason, so those others speak for it.
  const timed = sources.filter(
    (source) =>
      process.spec.waitFor ??
      !definitions.graph.upstream(source).some((other) => isA(SOURCE, other) && other.spec.time),
  );
  const tests: ((at: Instant) => string | undefined)[] = [];
  for (const source of timed) {
    const { time } = source.spec;
    if (!time) continue;
    const rows = await prepareQuery(
      db,
      definitions,
      sql`select * from ${id(source.domain, source.name)}`.render(db.dialect),
    );
    const select = sql`select max(${cast(id(time.column), db.dialect.types.timestamp)}) as newest from (${rows}) as t`;
    const { newest } = await db.guarded(() => selectRow<{ newest: string | null }>(db, select));
    const reached = newest === null ? undefined : parseEnd(newest);
    tests.push((at) => {
      const stepStart = shiftIn(zone, at, every, -1);
      const needed = (time.isDate ? floorTo(stepStart, DAY) : stepStart) + (time.inclusive ? 1n : 0n);
      if (reached !== undefined && reached >= needed) return undefined;
      return `"${definitions.label(source)}" has no rows${reached === undefined ? "" : ` after ${formatBriefly(reached)}`}`;
    });
  }
  return (at) => tests.map((test) => test(at)).find((reason) => reason !== undefined);
}
