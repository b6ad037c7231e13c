import { Worker } from "node:worker_threads";
import { unlessCancelled } from "../kernel/abort.ts";
import type { EmbedOptions } from "./embedding.ts";
import { workerScript } from "./embedding-script.ts";
import type { ModelPlace, WorkerReply, WorkerRequest } from "./embedding-worker.ts";

const IDLE_MS = 15 * 60_000;

export type ThreadFailure = Omit<Extract<WorkerReply, { kind: "failure" }>, "kind">;

interface Waiter extends EmbedOptions {
  readonly resolve: (outcome: Float32Array[] | ThreadFailure) => void;
}

/** By folder. A loaded model is large, so the stores of one program share it. */
const threads = new Map<string, ModelThread>();

/** A model in a thread that keeps the program alive only while someone waits for it, and ends when long idle. */
export class ModelThread {
  readonly #folder: string;
  readonly #worker: Worker;
  readonly #waiters = new Map<number, Waiter>();
  readonly #idle: NodeJS.Timeout;
  #nextId = 0;

  static at(place: ModelPlace): ModelThread {
    const thread = threads.get(place.folder) ?? new ModelThread(place);
    threads.set(place.folder, thread);
    return thread;
  }

  private constructor(place: ModelPlace) {
    this.#folder = place.folder;
    // Some of a program's own flags, such as --input-type, stop a thread from starting.
    this.#worker = new Worker(workerScript, { workerData: place, execArgv: [] })
      .on("message", (reply: WorkerReply) => this.#hear(reply))
      .on("error", ({ message }: Error) => this.#end({ stage: "load", reason: message }))
      .on("exit", () => this.#end({ stage: "load", reason: "its thread ended" }));
    this.#idle = setTimeout(() => (this.#waiters.size > 0 ? this.#idle.refresh() : this.#end()), IDLE_MS).unref();
  }

  async embed(texts: readonly string[], options: EmbedOptions): Promise<Float32Array[] | ThreadFailure> {
    const id = this.#nextId++;
    const outcome = new Promise<Float32Array[] | ThreadFailure>((resolve) => {
      this.#waiters.set(id, { ...options, resolve });
    });
    this.#worker.ref();
    this.#worker.postMessage({ id, texts } satisfies WorkerRequest);
    try {
      return await unlessCancelled(outcome, options.signal);
    } finally {
      this.#waiters.delete(id);
      if (this.#waiters.size === 0) this.#worker.unref();
      this.#idle.refresh();
    }
  }

  #hear(reply: WorkerReply): void {
    if (reply.kind === "failure") return this.#end(reply);
    if (reply.kind === "vectors") return this.#waiters.get(reply.id)?.resolve(reply.vectors);
    for (const { onProgress } of this.#waiters.values()) {
      onProgress?.({ done: reply.megabytes, total: reply.total, message: "Fetching the embedding model, once (MB)" });
    }
  }

  #end(failure?: ThreadFailure): void {
    if (threads.get(this.#folder) === this) threads.delete(this.#folder);
    clearTimeout(this.#idle);
    void this.#worker.terminate();
    if (failure) for (const { resolve } of this.#waiters.values()) resolve(failure);
  }
}
