import { setTimeout as sleep } from "node:timers/promises";
import type { TextTables } from "../../core/engines/engine.ts";
import { AlmanacError, throwIfCancelled } from "../../kernel/errors.ts";
import type { CallContext } from "../../kernel/operation.ts";
import { slugOf } from "../slug.ts";
import type { Texts } from "../vector-index.ts";
import type { VectorStoreApi } from "./api.ts";

/** Each costs a search one request. */
const MOST_PARTS = 4;
/** A part is embedded again once less than this share of its texts is still wanted. */
const LEAST_LIVE = 0.75;
const [FIRST_POLL_MS, LAST_POLL_MS] = [50, 5000];

type Call = Pick<CallContext, "signal" | "progress">;

/** What one look at the database and the service found, and set going. */
interface Step {
  readonly parts: readonly string[];
  readonly ready: boolean;
  /** Whether nothing unwanted is left. */
  readonly tidy: boolean;
  readonly sent: number;
}

/**
 * The catalog's texts in Teradata Vector Store, which embeds them in the database.
 *
 * They are kept in a few parts, each a table with a collection over it. A part is named after its model and texts and
 * never changes, so programs that share a store need no lock, and any of them can finish what another began.
 */
export class TeradataCollections {
  readonly model: string;
  readonly #api: VectorStoreApi;
  readonly #tables: TextTables;
  /** Collections of all stores share one namespace. */
  readonly #prefix: string;
  readonly #modelPrefix: string;
  #keys = new Map<string, readonly string[]>();
  #current: { readonly texts: Texts; readonly parts: readonly string[] } | undefined;

  constructor(api: VectorStoreApi, tables: TextTables, model: string) {
    this.model = model;
    this.#api = api;
    this.#tables = tables;
    this.#prefix = `almanac_${slugOf(tables.database.toLowerCase())}_`;
    this.#modelPrefix = `${slugOf(model)}_`;
  }

  /** Throws unless the service is of a release that fits, and takes the credential. */
  async check(signal: AbortSignal): Promise<void> {
    await this.#api.checkVersion(signal);
    await this.#api.statuses(signal);
  }

  /** `undefined` if the service is still embedding after `waitMs`. It goes on with that. */
  async similarities(
    query: string,
    texts: Texts,
    keys: readonly string[],
    waitMs: number,
    call: Call,
  ): Promise<Float32Array | undefined> {
    let current = this.#current;
    if (current?.texts !== texts) {
      const { ready, parts } = await this.#settle(texts, false, Date.now() + waitMs, call);
      if (!ready) return undefined;
      current = this.#current = { texts, parts };
    }
    try {
      const asked = current.parts.map((part) => this.#api.nearest(this.#prefix + part, query, call.signal));
      const scores = new Map<string | undefined, number>();
      for (const { text_key: key, text_body: text, score } of (await Promise.all(asked)).flat())
        scores.set(key ?? text, score);
      return Float32Array.from(keys, (key) => scores.get(key) ?? scores.get(texts.get(key)) ?? 0);
    } catch (error) {
      // Another program may have replaced a part.
      this.#current = undefined;
      throw error;
    }
  }

  /** Waits until the service holds just these texts, and gives the number that it was sent. */
  async update(texts: Texts, rebuild: boolean, call: Call): Promise<number> {
    this.#current = undefined;
    if (rebuild) await this.#settle(new Map(), true, Infinity, call);
    return (await this.#settle(texts, true, Infinity, call)).sent;
  }

  /** @param exact - Also clears away every text that is not wanted, and parts that have failed or are another model's. */
  async #settle(texts: Texts, exact: boolean, deadline: number, { signal, progress }: Call): Promise<Step> {
    await this.#api.checkVersion(signal);
    const started = new Set<string>();
    for (let pause = FIRST_POLL_MS, sent = 0; ; pause = Math.min(pause * 2, LAST_POLL_MS)) {
      const step = await this.#step(texts, exact, started, signal).catch((error: unknown) => {
        if (!(error instanceof AlmanacError) || ["INDEX_UNAVAILABLE", "CANCELLED"].includes(error.code)) throw error;
        throw new AlmanacError("INDEX_UNAVAILABLE", `The tables of texts for Vector Store failed: ${error.message}`);
      });
      sent += step.sent;
      if ((step.ready && (step.tidy || !exact)) || Date.now() + pause > deadline) return { ...step, sent };
      progress({ done: 0, total: texts.size, message: "Waiting for Teradata Vector Store" });
      await sleep(pause, undefined, { signal }).catch(() => throwIfCancelled(signal));
    }
  }

  /** @param started - The parts that this call has asked for. None is asked for twice. */
  async #step(texts: Texts, exact: boolean, started: Set<string>, signal: AbortSignal): Promise<Step> {
    // In this order, since a part's table is made before its collection.
    const statuses = await this.#statuses(signal);
    const held = await this.#heldKeys();
    const { parts, missing } = choose(
      texts,
      [...held].filter(([part]) => part.startsWith(this.#modelPrefix)),
      exact ? 1 : LEAST_LIVE,
    );
    if (missing.size > 0) {
      const part = this.#modelPrefix + slugOf([...missing.keys()].toSorted().join());
      await this.#tables.create(part, missing);
      held.set(part, [...missing.keys()]);
      parts.push(part);
    }

    let sent = 0;
    for (const part of parts) {
      const status = statuses.get(part);
      if (status === undefined && !started.has(part)) {
        started.add(part);
        await this.#create(part, signal);
        sent += held.get(part)?.length ?? 0;
      } else if (status?.includes("fail")) {
        if (exact && !started.has(part)) await this.#api.destroy(this.#prefix + part, signal);
        else
          throw this.#api.failure(
            `${this.#prefix}${part} has the status "${status}"`,
            "Check vectorStoreModel, then run: almanac index update",
          );
      }
    }

    const unwanted = [...new Set([...statuses.keys(), ...held.keys()])].filter(
      (part) => !parts.includes(part) && (exact || part.startsWith(this.#modelPrefix)),
    );
    for (const part of unwanted) {
      const status = statuses.get(part);
      // The service's own views read the table until the collection is gone.
      if (status === undefined) await this.#tables.drop(part);
      else if (/(destroy|delet).*fail/.test(status)) {
        if (exact) throw this.#api.failure(`${this.#prefix}${part} has the status "${status}"`, "Have it removed.");
      } else if (status === "ready" || status.includes("fail")) await this.#api.destroy(this.#prefix + part, signal);
    }
    return { parts, sent, ready: parts.every((part) => statuses.get(part) === "ready"), tidy: unwanted.length === 0 };
  }

  async #create(part: string, signal: AbortSignal): Promise<void> {
    const from = { database: this.#tables.database, table: this.#tables.qualified(part), model: this.model };
    try {
      await this.#api.create(this.#prefix + part, from, signal);
    } catch (error) {
      // Another program may have been first.
      if (!(await this.#statuses(signal)).has(part)) throw error;
    }
  }

  async #statuses(signal: AbortSignal): Promise<Map<string, string>> {
    const ours = [...(await this.#api.statuses(signal))].filter(([name]) => name.startsWith(this.#prefix));
    const parts = ours.map(([name, status]) => [name.slice(this.#prefix.length), status] as const);
    return new Map(parts.filter(([part]) => /^\w+$/.test(part)));
  }

  async #heldKeys(): Promise<Map<string, readonly string[]>> {
    const held = new Map<string, readonly string[]>();
    for (const part of await this.#tables.names())
      held.set(part, this.#keys.get(part) ?? (await this.#tables.keys(part)));
    this.#keys = new Map([...held].filter(([, keys]) => keys.length > 0));
    return held;
  }
}

/** The parts worth keeping, fullest first, and the texts for one more. */
function choose(
  texts: Texts,
  held: readonly (readonly [string, readonly string[]])[],
  leastLive: number,
): { parts: string[]; missing: Texts } {
  const missing = new Map(texts);
  const live = (keys: readonly string[]): number => keys.filter((key) => missing.has(key)).length;
  const parts: string[] = [];
  for (const [part, keys] of held.toSorted(([a, x], [b, y]) => live(y) - live(x) || a.localeCompare(b))) {
    const adds = live(keys);
    // The last place is for a part that leaves nothing out.
    const hasPlace = parts.length < MOST_PARTS - 1 || adds === missing.size;
    if (adds === 0 || adds < leastLive * keys.length || !hasPlace) continue;
    parts.push(part);
    for (const key of keys) missing.delete(key);
  }
  return { parts, missing };
}
