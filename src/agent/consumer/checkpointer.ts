import { isDeepStrictEqual } from "node:util";
import type { RunnableConfig } from "@langchain/core/runnables";
import {
  BaseCheckpointSaver,
  type ChannelVersions,
  type Checkpoint,
  type CheckpointListOptions,
  type CheckpointMetadata,
  type CheckpointPendingWrite,
  type CheckpointTuple,
  getCheckpointId,
  maxChannelVersion,
  type PendingWrite,
  TASKS,
  WRITES_IDX_MAP,
} from "@langchain/langgraph-checkpoint";
import { AlmanacError } from "../../kernel/errors.ts";
import type { Packed, Saved, ThreadRecord, ThreadRecords } from "./threads.ts";

/** Of the graph itself, and as many again of its subgraphs. */
export const MOST_CHECKPOINTS = 4;

interface Place {
  readonly thread_id?: string | undefined;
  readonly checkpoint_ns?: string | undefined;
  readonly checkpoint_id?: string | undefined;
}

const placeOf = (config: RunnableConfig): Place => config.configurable ?? {};

function needed(config: RunnableConfig, field: keyof Place): string {
  const value = placeOf(config)[field];
  if (value === undefined) throw new AlmanacError("INTERNAL", `A checkpoint needs "${field}" in its configuration.`);
  return value;
}

const configOf = (thread: string, namespace: string, id: string): RunnableConfig => ({
  configurable: { thread_id: thread, checkpoint_ns: namespace, checkpoint_id: id },
});

/** Puts the newest first, and forgets the oldest with their writes. */
function trim(record: ThreadRecord): void {
  const sorted = record.checkpoints.toSorted((a, b) => (a.id < b.id ? 1 : -1));
  const dropped = [true, false].flatMap((isRoot) =>
    sorted.filter(({ namespace }) => (namespace === "") === isRoot).slice(MOST_CHECKPOINTS),
  );
  record.checkpoints = sorted.filter((saved) => !dropped.includes(saved));
  record.writes = record.writes.filter(
    (write) => !dropped.some(({ namespace, id }) => write.namespace === namespace && write.id <= id),
  );
}

/** A LangGraph checkpointer that keeps each thread's last few checkpoints in one record of the working state. */
export class StateCheckpointer extends BaseCheckpointSaver {
  readonly #records: ThreadRecords;

  constructor(records: ThreadRecords) {
    super();
    this.#records = records;
  }

  async getTuple(config: RunnableConfig): Promise<CheckpointTuple | undefined> {
    const { thread_id, checkpoint_ns = "" } = placeOf(config);
    if (thread_id === undefined) return undefined;
    const configurable = { thread_id, checkpoint_ns, checkpoint_id: getCheckpointId(config) || undefined };
    for await (const tuple of this.list({ configurable })) return tuple;
    return undefined;
  }

  async *list(config: RunnableConfig, options: CheckpointListOptions = {}): AsyncGenerator<CheckpointTuple> {
    const { thread_id, checkpoint_ns, checkpoint_id } = placeOf(config);
    const before = options.before && placeOf(options.before).checkpoint_id;
    let left = options.limit ?? Number.POSITIVE_INFINITY;
    for (const record of thread_id === undefined ? await this.#records.all() : [await this.#records.get(thread_id)]) {
      for (const saved of record.checkpoints) {
        const { namespace, id } = saved;
        if (namespace !== (checkpoint_ns ?? namespace) || id !== (checkpoint_id ?? id)) continue;
        if (before !== undefined && id >= before) continue;
        const tuple = await this.#tupleOf(record, saved);
        const metadata: Record<string, unknown> = { ...tuple.metadata };
        if (!Object.entries(options.filter ?? {}).every(([key, value]) => isDeepStrictEqual(metadata[key], value)))
          continue;
        if (left <= 0) return;
        left -= 1;
        yield tuple;
      }
    }
  }

  async put(
    config: RunnableConfig,
    { channel_values: channels, ...checkpoint }: Checkpoint,
    metadata: CheckpointMetadata,
    newVersions: ChannelVersions,
  ): Promise<RunnableConfig> {
    const thread = needed(config, "thread_id");
    const { checkpoint_ns: namespace = "", checkpoint_id: parent } = placeOf(config);
    const { id } = checkpoint;
    await this.#records.update(thread, async (record) => {
      const values: Saved["values"] = {};
      for (const [channel, value] of Object.entries(channels)) {
        // Each checkpoint is whole, so that its parent can be forgotten.
        if (parent !== undefined || channel in newVersions) values[channel] = await this.#pack(value);
      }
      const saved = {
        namespace,
        id,
        parent,
        values,
        checkpoint: await this.#pack(checkpoint),
        metadata: await this.#pack(metadata),
      };
      record.checkpoints = [saved, ...record.checkpoints.filter((old) => old.namespace !== namespace || old.id !== id)];
      trim(record);
    });
    return configOf(thread, namespace, id);
  }

  async putWrites(config: RunnableConfig, writes: PendingWrite[], task: string): Promise<void> {
    const [thread, id] = [needed(config, "thread_id"), needed(config, "checkpoint_id")];
    const { checkpoint_ns: namespace = "" } = placeOf(config);
    await this.#records.update(thread, async (record) => {
      for (const [at, [channel, value]] of writes.entries()) {
        const index = WRITES_IDX_MAP[channel] ?? at;
        const write = { namespace, id, task, index, channel, value: await this.#pack(value) };
        const old = record.writes.find(
          (one) => one.namespace === namespace && one.id === id && one.task === task && one.index === index,
        );
        // Errors and interrupts have negative indexes, and only they are replaced.
        if (!old) record.writes.push(write);
        else if (index < 0) Object.assign(old, write);
      }
    });
  }

  deleteThread(thread: string): Promise<void> {
    return this.#records.remove(thread);
  }

  async #tupleOf(record: ThreadRecord, saved: Saved): Promise<CheckpointTuple> {
    const { namespace, id, parent } = saved;
    const checkpoint = {
      ...(await this.#unpack<Checkpoint>(saved.checkpoint)),
      channel_values: {} as Record<string, unknown>,
    };
    for (const [channel, value] of Object.entries(saved.values))
      checkpoint.channel_values[channel] = await this.#unpack(value);
    // The checkpointer contract: before format 4, a checkpoint's sends are among its parent's writes.
    if (checkpoint.v < 4 && parent !== undefined) {
      const sends = (await this.#writesOf(record, namespace, parent)).filter(([, channel]) => channel === TASKS);
      const versions = Object.values(checkpoint.channel_versions);
      checkpoint.channel_values[TASKS] = sends.map(([, , value]) => value);
      checkpoint.channel_versions[TASKS] = versions.length > 0 ? maxChannelVersion(...versions) : 1;
    }
    return {
      config: configOf(record.thread, namespace, id),
      checkpoint,
      metadata: await this.#unpack<CheckpointMetadata>(saved.metadata),
      pendingWrites: await this.#writesOf(record, namespace, id),
      ...(parent !== undefined && { parentConfig: configOf(record.thread, namespace, parent) }),
    };
  }

  #writesOf({ writes }: ThreadRecord, namespace: string, id: string): Promise<CheckpointPendingWrite[]> {
    return Promise.all(
      writes
        .filter((write) => write.namespace === namespace && write.id === id)
        .map(
          async ({ task, channel, value }): Promise<CheckpointPendingWrite> => [
            task,
            channel,
            await this.#unpack(value),
          ],
        ),
    );
  }

  async #pack(value: unknown): Promise<Packed> {
    const [type, bytes] = await this.serde.dumpsTyped(value);
    return [type, Buffer.from(bytes).toString(type === "json" ? "utf8" : "base64")];
  }

  #unpack<Value>([type, text]: Packed): Promise<Value> {
    return this.serde.loadsTyped(type, Buffer.from(text, type === "json" ? "utf8" : "base64")) as Promise<Value>;
  }
}
