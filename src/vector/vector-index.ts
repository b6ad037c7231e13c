import { setTimeout as sleep } from "node:timers/promises";
import type { Background } from "../kernel/background.ts";
import { inChunks } from "../kernel/collections.ts";
import { throwIfCancelled } from "../kernel/errors.ts";
import type { CallContext } from "../kernel/operation.ts";
import type { Embedder } from "../models/embedding.ts";
import type { VectorStore } from "./vector-store.ts";

/** What one revision of the catalog needs embedded, by the hash of each text. */
export type Texts = ReadonlyMap<string, string>;

const SAVE_EVERY = 256;
const REPORT_MS = 100;

export interface Backlog {
  readonly startedAt: number;
  done: number;
  total: number;
}

/** Keeps a store of vectors in step with the catalog. It embeds in the background, and callers wait as long as they like. */
export class VectorIndex {
  readonly #store: VectorStore;
  readonly #background: Background;
  #wanted: Texts = new Map();
  /** The keys of `#wanted` that have a vector; `undefined` when the store has to be asked. */
  #held: Set<string> | undefined;
  #run: { readonly backlog: Backlog; readonly finished: Promise<void> } | undefined;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(store: VectorStore, background: Background) {
    this.#store = store;
    this.#background = background;
  }

  /** Deletes the vectors of all other texts. It needs no model. */
  keepOnly(texts: Texts): Promise<void> {
    return this.#inTurn(async () => {
      if (texts === this.#wanted && this.#held && (await this.#store.holds(this.#held.size))) return;
      this.#held = undefined;
      this.#held = await this.#store.keepOnly(new Set(texts.keys()));
      this.#wanted = texts;
    });
  }

  /**
   * Embeds the texts that were last kept and have no vector.
   *
   * @param waits - Whether to go on waiting. The work goes on either way.
   * @returns How far it has come: all is there when `done` is `total`.
   */
  async fill(
    embedder: Embedder,
    waits: (backlog: Backlog) => boolean,
    context: Pick<CallContext, "signal" | "progress">,
  ): Promise<Backlog> {
    const backlog: Backlog = { startedAt: Date.now(), done: 0, total: this.#wanted.size - (this.#held?.size ?? 0) };
    if (!this.#run && backlog.total === 0) return backlog;
    this.#run ??= {
      backlog,
      finished: this.#background.run((signal) =>
        this.#embedMissing(embedder, backlog, signal).finally(() => {
          this.#run = undefined;
        }),
      ),
    };
    const run = this.#run;
    const finished = run.finished.then(() => true);
    while (!(await Promise.race([finished, sleep(REPORT_MS, false)]))) {
      throwIfCancelled(context.signal);
      const { done, total } = run.backlog;
      if (!waits(run.backlog)) return { ...run.backlog, done: Math.min(done, total - 1) };
      context.progress({ done, total, message: "Embedding the catalog" });
    }
    return run.backlog;
  }

  similarities(query: Float32Array, keys: readonly string[]): Promise<Float32Array> {
    return this.#store.similarities(query, keys);
  }

  /** Goes round again whenever the catalog changes under it. */
  async #embedMissing(embedder: Embedder, backlog: Backlog, signal: AbortSignal): Promise<void> {
    for (;;) {
      await this.#inTurn(async () => {
        this.#held ??= await this.#store.keepOnly(new Set(this.#wanted.keys()));
      });
      const missing = [...this.#wanted].filter(([key]) => !this.#held?.has(key));
      backlog.total = backlog.done + missing.length;
      if (missing.length === 0) return;
      const made = new Map<string, Float32Array>();
      try {
        for (const batch of inChunks(missing.slice(0, Math.max(SAVE_EVERY, embedder.batchSize)), embedder.batchSize)) {
          const vectors = await embedder.embed(
            batch.map(([, text]) => text),
            { signal, patience: "full" },
          );
          for (const [at, [key]] of batch.entries()) made.set(key, vectors[at] as Float32Array);
          backlog.done += batch.length;
        }
      } finally {
        await this.#save(made);
      }
    }
  }

  #save(made: ReadonlyMap<string, Float32Array>): Promise<void> {
    return this.#inTurn(async () => {
      const stillWanted = new Map([...made].filter(([key]) => this.#wanted.has(key)));
      const held = this.#held;
      this.#held = undefined;
      await this.#store.add(stillWanted);
      for (const key of stillWanted.keys()) held?.add(key);
      this.#held = held;
    });
  }

  #inTurn(work: () => Promise<void>): Promise<void> {
    const result = this.#queue.then(work);
    this.#queue = result.catch(() => undefined);
    return result;
  }
}
