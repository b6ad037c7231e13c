import { createHash } from "node:crypto";
import { z } from "zod";
import { fold } from "../../kernel/text.ts";
import type { WorkingState } from "../../kernel/working-state.ts";
import { Focus } from "./reply.ts";

const COLLECTION = "threads";
export const MOST_THREADS = 500;
/** Pruning reads every thread, so it makes room for many at a time. */
const KEPT_BY_PRUNING = 400;

const Thread = z.object({ usedAt: z.number(), focus: Focus });

export interface ThreadId {
  readonly id: string;
  /** Names are written from a domain, so one id in two domains is two threads. */
  readonly domain: string;
}

function keyOf({ id, domain }: ThreadId): string {
  return createHash("sha256")
    .update(JSON.stringify([fold(domain), id]))
    .digest("base64url");
}

async function read(state: WorkingState, key: string): Promise<z.infer<typeof Thread> | undefined> {
  return Thread.safeParse(await state.get(COLLECTION, key)).data;
}

/** A thread that is new, forgotten or damaged has nothing in focus. */
export async function loadFocus(state: WorkingState, thread: ThreadId): Promise<Focus> {
  return (await read(state, keyOf(thread)))?.focus ?? { subjects: [], offered: [] };
}

/** Keeps names only, never a question or an answer. The threads unused for longest are forgotten first. */
export async function saveFocus(state: WorkingState, thread: ThreadId, focus: Focus): Promise<void> {
  await state.put(COLLECTION, keyOf(thread), Thread.parse({ usedAt: Date.now(), focus }));
  const keys = await state.keys(COLLECTION);
  if (keys.length <= MOST_THREADS) return;
  const threads = [];
  for (const key of keys) threads.push({ key, usedAt: (await read(state, key))?.usedAt ?? 0 });
  const oldest = threads.toSorted((a, b) => b.usedAt - a.usedAt).slice(KEPT_BY_PRUNING);
  for (const { key } of oldest) await state.remove(COLLECTION, key);
}
