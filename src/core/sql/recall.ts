import { groupBy } from "../../kernel/collections.ts";

interface Memory {
  readonly answers: Map<string, Promise<unknown>>;
  /** By topic, the rows of each definition. */
  readonly rows: Map<string, Map<number, unknown[]>>;
  /** The ids of the definitions that the work is about. */
  readonly foreseen: Set<number>;
}

/** By session. */
const memories = new WeakMap<object, Memory>();

/**
 * For work on many definitions that writes nothing, such as planning: what they share is read once, and what the
 * catalog holds on each is read for all of them together. Calls may nest.
 *
 * @param foreseen - The ids of the definitions that will be asked about.
 */
export async function recalling<T>(db: object, foreseen: Iterable<number>, work: () => Promise<T>): Promise<T> {
  const outer = memories.get(db);
  const memory: Memory = outer ?? { answers: new Map(), rows: new Map(), foreseen: new Set() };
  for (const id of foreseen) memory.foreseen.add(id);
  memories.set(db, memory);
  try {
    return await work();
  } finally {
    if (!outer) memories.delete(db);
  }
}

/** Inside `recalling`, reads once for each key. Elsewhere it just reads. */
export function recalled<T>(db: object, key: readonly unknown[], read: () => Promise<T>): Promise<T> {
  const answers = memories.get(db)?.answers;
  if (!answers) return read();
  const text = JSON.stringify(key);
  if (!answers.has(text)) answers.set(text, read());
  return answers.get(text) as Promise<T>;
}

/** The rows of some definitions, each one's in the order of `read`. Inside `recalling`, one read serves all foreseen. */
export async function recalledRows<Row>(
  db: object,
  topic: string,
  ids: readonly number[],
  read: (ids: readonly number[]) => Promise<Row[]>,
  idOf: (row: Row) => number,
): Promise<Row[]> {
  const memory = memories.get(db);
  if (!memory) return read(ids);
  const known = (memory.rows.get(topic) ?? new Map()) as Map<number, Row[]>;
  memory.rows.set(topic, known);
  if (!ids.every((id) => known.has(id))) {
    const wanted = [...new Set([...ids, ...memory.foreseen])].filter((id) => !known.has(id));
    const found = groupBy(await read(wanted), idOf);
    for (const id of wanted) known.set(id, found.get(id) ?? []);
  }
  return [...new Set(ids)].flatMap((id) => known.get(id) ?? []);
}
