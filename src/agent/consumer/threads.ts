import { createHash } from "node:crypto";
import { z } from "zod";
import { fold } from "../../kernel/text.ts";
import { THREADS, type WorkingState } from "../../kernel/working-state.ts";
import { Transcript } from "./transcript.ts";

export const MOST_THREADS = 500;
/** Pruning reads every thread, so it makes room for many at a time. */
const KEPT_BY_PRUNING = 400;

const Packed = z.tuple([z.string(), z.string()]);
export type Packed = z.infer<typeof Packed>;

const place = { namespace: z.string(), id: z.string() };
const Saved = z.object({
  ...place,
  parent: z.string().optional(),
  checkpoint: Packed,
  metadata: Packed,
  values: z.record(z.string(), Packed),
});
export type Saved = z.infer<typeof Saved>;

const ThreadRecord = z.object({
  thread: z.string(),
  usedAt: z.number(),
  checkpoints: z.array(Saved),
  writes: z.array(z.object({ ...place, task: z.string(), index: z.number(), channel: z.string(), value: Packed })),
  transcript: Transcript.optional(),
});
export type ThreadRecord = z.infer<typeof ThreadRecord>;

/** One id is another thread for another user, and in another domain, where names differ. */
export function ownerOf(domain: string, user: string | undefined): string {
  return `${JSON.stringify([user ?? null, fold(domain)])}\n`;
}

/** The graph's id for a thread. */
export function threadIdOf(id: string, domain: string, user: string | undefined): string {
  return ownerOf(domain, user) + id;
}

const hashOf = (text: string): string => createHash("sha256").update(text).digest("base64url");
/** An owner's keys start alike, so that listing their threads reads nobody else's. */
const prefixOf = (thread: string): string => hashOf(thread.slice(0, thread.indexOf("\n") + 1)).slice(0, 8);
const keyOf = (thread: string): string => prefixOf(thread) + hashOf(thread);

/** One record for each thread. Of two programs that write one thread at the same moment, the later wins. */
export class ThreadRecords {
  readonly #state: WorkingState;
  #lastUpdate: Promise<unknown> = Promise.resolve();

  constructor(state: WorkingState) {
    this.#state = state;
  }

  /** A thread that is new, forgotten or damaged is empty. */
  async get(thread: string): Promise<ThreadRecord> {
    return (await this.#read(keyOf(thread))) ?? { thread, usedAt: 0, checkpoints: [], writes: [] };
  }

  async all(prefix = ""): Promise<ThreadRecord[]> {
    const records = [];
    for (const key of await this.#state.keys(THREADS)) if (key.startsWith(prefix)) records.push(await this.#read(key));
    return records.filter((record) => record !== undefined);
  }

  /** @param owner - From `ownerOf`. */
  async ownedBy(owner: string): Promise<ThreadRecord[]> {
    return (await this.all(prefixOf(owner))).filter(({ thread }) => thread.startsWith(owner));
  }

  /** Updates run one after another, since a graph does not wait for one before it starts the next. */
  update(thread: string, change: (record: ThreadRecord) => Promise<void>): Promise<void> {
    const done = this.#lastUpdate.then(async () => {
      const record = await this.get(thread);
      await change(record);
      await this.#state.put(THREADS, keyOf(thread), { ...record, usedAt: Date.now() });
      return record.usedAt === 0 ? this.#prune() : undefined;
    });
    this.#lastUpdate = done.catch(() => undefined);
    return done;
  }

  remove(thread: string): Promise<void> {
    return this.#state.remove(THREADS, keyOf(thread));
  }

  async #read(key: string): Promise<ThreadRecord | undefined> {
    return ThreadRecord.safeParse(await this.#state.get(THREADS, key)).data;
  }

  /** The threads unused for longest are forgotten first. */
  async #prune(): Promise<void> {
    const keys = await this.#state.keys(THREADS);
    if (keys.length <= MOST_THREADS) return;
    const threads = [];
    for (const key of keys) threads.push({ key, usedAt: (await this.#read(key))?.usedAt ?? 0 });
    const oldest = threads.toSorted((a, b) => b.usedAt - a.usedAt).slice(KEPT_BY_PRUNING);
    for (const { key } of oldest) await this.#state.remove(THREADS, key);
  }
}
