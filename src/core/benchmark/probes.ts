import { hasCode } from "../../kernel/errors.ts";
import type { InputOf } from "../../kernel/operation.ts";
import { now } from "../../kernel/time.ts";
import { validator } from "../../kernel/validate.ts";
import type { Definitions } from "../catalog/definitions.ts";
import type { TableName } from "../engines/dialect.ts";
import type { Engine, OpenEngine, Session } from "../engines/engine.ts";
import { TODAY } from "../history/knowledge.ts";
import { ServingCache } from "../serving/cache.ts";
import { featureGet } from "../serving/get.ts";
import { type GivenKey, keyTexts } from "../serving/keys.ts";
import { joinKeys, openLookUp, selectOf } from "../serving/look-up.ts";
import { sql, table } from "../sql/fragment.ts";
import { nested } from "../sql/order.ts";
import { type StoreAccess, type StoreContext, storeAccess } from "../store-access.ts";
import type { Subject } from "./subject.ts";

export interface BenchmarkContext extends StoreContext {
  readonly openEngine: OpenEngine;
}

export interface Timed {
  readonly ms: number;
  readonly answeredBy?: "memory" | "sql";
}

/** Does one thing once, and times it. */
export type Probe = () => Promise<Timed>;

type Wish = Pick<InputOf<typeof featureGet>, "asOf" | "knownAt"> & { readonly keys?: number };

const validate = validator(featureGet.input, "Invalid look-up");

async function timed(work: () => Promise<unknown>): Promise<Timed> {
  const start = performance.now();
  await work();
  return { ms: performance.now() - start };
}

/** The things that a benchmark times. They use caches of their own, and leave that of the open store as it is. */
export class Probes {
  readonly noCache = new ServingCache("0MB");
  /** False once a new connection has been refused, as it is where a server logs on as each caller. */
  reconnects = true;
  readonly #context: BenchmarkContext;
  readonly #subject: Subject;
  readonly #domain: string | undefined;
  #nextKey = 0;

  /** @param context - Its signal stops any query under way. */
  constructor(context: BenchmarkContext, subject: Subject, domain: string | undefined) {
    this.#context = context;
    this.#subject = subject;
    this.#domain = domain;
  }

  newCache(): ServingCache {
    return new ServingCache(this.#context.settings.cacheSize);
  }

  /** `feature.get` itself, with the check of its input. */
  lookUp(cache: ServingCache, { keys = 1, ...times }: Wish = {}, store = this.#context.store): Probe {
    return async () => {
      let answeredBy: Timed["answeredBy"] = "memory";
      const read: StoreAccess["read"] = (options, work) => {
        answeredBy = "sql";
        return store.read({ ...options, signal: this.#context.signal }, work);
      };
      const context = { ...this.#context, store: { ...store, read }, cache };
      const input = { features: this.#subject.features, keys: this.#take(keys), domain: this.#domain, ...times };
      const { ms } = await timed(() => featureGet.run(validate(input), context));
      return { ms, answeredBy };
    };
  }

  /** With an empty cache, on an engine that has yet to connect. */
  readonly firstLookUp: Probe = async () => {
    const { store, settings, user } = this.#context;
    const engine = await this.#newEngine();
    const call = { effect: "read", operation: "dataset.benchmark", caller: { user } } as const;
    try {
      return await this.lookUp(this.newCache(), {}, engine ? storeAccess(engine, call, settings.domain) : store)();
    } finally {
      await engine?.close();
    }
  };

  /** The second call, which also loads the cache. */
  readonly secondLookUp: Probe = async () => {
    const lookUp = this.lookUp(this.newCache());
    await lookUp();
    return lookUp();
  };

  readonly opening: Probe = () => timed(() => this.#read(() => Promise.resolve()));

  readonly resolving: Probe = () =>
    this.#read((db, definitions) => timed(() => openLookUp(db, definitions, this.#subject.features, TODAY)));

  readonly planning: Probe = () =>
    this.#read(async (db, definitions) => {
      const lookUp = await openLookUp(db, definitions, this.#subject.features, TODAY);
      const texts = this.#take(1).map((key) => keyTexts(key, lookUp.keys, 0));
      const select = nested(selectOf(await joinKeys(db, lookUp, texts, now())));
      return timed(() => db.plan(select));
    });

  planningOf(view: TableName): Probe {
    return () => this.#read((db) => timed(() => db.plan(sql`select * from ${table(view)}`)));
  }

  #read<T>(work: (db: Session, definitions: Definitions) => Promise<T>): Promise<T> {
    return this.#context.store.read({ domain: this.#domain, signal: this.#context.signal }, work);
  }

  async #newEngine(): Promise<Engine | undefined> {
    try {
      return await this.#context.openEngine(this.#context.settings.store);
    } catch (error) {
      if (!hasCode(error, "ACCESS_DENIED")) throw error;
      this.reconnects = false;
      return undefined;
    }
  }

  /** Each call goes on through the sample, so that none repeats the one before it. */
  #take(count: number): GivenKey[] {
    const { keys } = this.#subject;
    const taken = keys.slice(this.#nextKey, this.#nextKey + count);
    this.#nextKey = (this.#nextKey + count) % keys.length;
    return taken.concat(keys.slice(0, count - taken.length));
  }
}
