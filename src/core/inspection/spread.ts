import { compareInstants, DAY, floorTo, type Instant, parseInstant, START_OF_TIME } from "../../kernel/time.ts";
import type { Session } from "../engines/engine.ts";
import { isKnown } from "../history/holds.ts";
import type { HistoryReader } from "../history/read.ts";
import { valuesTable } from "../history/values-table.ts";
import { instant, sql } from "../sql/fragment.ts";

/** With `validTime`, the rows' own times make the history, whenever the runs were. */
async function instantsOf(db: Session, { process, timeline, spans }: HistoryReader, count: number): Promise<Instant[]> {
  if (process.spec.validTime === undefined) return spans.map(({ run }) => run.at);
  const { rows } = await db.query(sql`select min(valid_from), max(valid_from) from ${valuesTable(process)} as v
    where ${isKnown("v", sql`${timeline.head}`)} and valid_from > ${instant(START_OF_TIME)}`);
  const [first, last] = (rows[0] ?? []).map((time) => (typeof time === "string" ? parseInstant(time) : undefined));
  if (first === undefined || last === undefined) return [];
  const step = (last - first) / BigInt(count - 1);
  const between = Array.from({ length: count - 2 }, (_, index) => first + step * BigInt(index + 1));
  return [first, ...between.map((at) => floorTo(at, step > DAY ? DAY : 1n)), last];
}

/** At most `count` instants, in order, spread over the history of some processes. The first and the last are among them. */
export async function spreadOver(db: Session, readers: readonly HistoryReader[], count: number): Promise<Instant[]> {
  const found = new Set<Instant>();
  for (const reader of readers) for (const at of await instantsOf(db, reader, count)) found.add(at);
  const all = [...found].toSorted(compareInstants);
  const picked = new Set(
    Array.from({ length: count }, (_, index) => Math.round((index * (all.length - 1)) / (count - 1))),
  );
  return all.filter((_, index) => picked.has(index));
}
