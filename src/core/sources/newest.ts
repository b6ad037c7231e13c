import type { Instant } from "../../kernel/time.ts";
import { type Definitions, isA } from "../catalog/definitions.ts";
import type { Session } from "../engines/engine.ts";
import { parseEnd } from "../history/runs.ts";
import { prepareQuery } from "../sql/ad-hoc.ts";
import { selectAllFrom } from "../sql/binder.ts";
import { cast, id, sql } from "../sql/fragment.ts";
import { selectRow } from "../sql/rows.ts";
import { SOURCE, type Source } from "./source.ts";

/** The timed sources that say how far data has come. One made from others may be empty for good reason, so they speak for it. */
export function feedsAmong(definitions: Definitions, sources: Iterable<Source>): Source[] {
  return [...sources].filter(
    (source) =>
      source.spec.time && !definitions.graph.upstream(source).some((other) => isA(SOURCE, other) && other.spec.time),
  );
}

/** The time of a source's newest row, of those that exist at `at` if it is given. `undefined` when it has none. */
export async function newestTime(
  db: Session,
  definitions: Definitions,
  source: Source,
  at?: Instant,
): Promise<Instant | undefined> {
  const { time } = source.spec;
  if (!time) return undefined;
  const rows = await prepareQuery(db, definitions, selectAllFrom(db, `${source.domain}.${source.name}`), at);
  const select = sql`select max(${cast(id(time.column), db.dialect.types.timestamp)}) as newest from (${rows}) as t`;
  const { newest } = await db.guarded(() => selectRow<{ newest: string | null }>(db, select));
  return newest === null ? undefined : parseEnd(newest);
}
