import type { Instant } from "../../kernel/time.ts";
import { type Definitions, isA } from "../catalog/definitions.ts";
import type { Session } from "../engines/engine.ts";
import { parseEnd } from "../history/runs.ts";
import { prepareQuery } from "../sql/ad-hoc.ts";
import { selectAllFrom } from "../sql/binder.ts";
import { cast, id, type Sql, sql } from "../sql/fragment.ts";
import { selectRow } from "../sql/rows.ts";
import { FolderReader } from "./folders/reader.ts";
import { SOURCE, type Source, type SourceTime, visibleWindow, withinWindow } from "./source.ts";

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
  if (!source.spec.folder) return timeAmong(db, sql`max`, await rowsOf(db, definitions, source, at), time);
  const window = at === undefined ? undefined : visibleWindow(time, at);
  for await (const rows of FolderReader.of(db, source).newestFirst(window)) {
    const seen = window ? sql`select * from (${rows}) as f where ${withinWindow(time, window)}` : rows;
    const newest = await timeAmong(db, sql`max`, seen, time);
    if (newest !== undefined) return newest;
  }
  return undefined;
}

/** The time of a source's oldest row. It reads all of a folder. */
export async function oldestTime(db: Session, definitions: Definitions, source: Source): Promise<Instant | undefined> {
  const { time } = source.spec;
  return time && timeAmong(db, sql`min`, await rowsOf(db, definitions, source), time);
}

function rowsOf(db: Session, definitions: Definitions, source: Source, at?: Instant): Promise<Sql> {
  return prepareQuery(db, definitions, selectAllFrom(db, `${source.domain}.${source.name}`), at);
}

async function timeAmong(db: Session, extreme: Sql, rows: Sql, time: SourceTime): Promise<Instant | undefined> {
  const select = sql`select ${extreme}(${cast(id(time.column), db.dialect.types.timestamp)}) as "found" from (${rows}) as t`;
  const { found } = await db.guarded(() => selectRow<{ found: string | null }>(db, select));
  return found === null ? undefined : parseEnd(found);
}
