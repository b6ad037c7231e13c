import type { Background } from "../kernel/background.ts";
import { AlmanacError, hasCode } from "../kernel/errors.ts";
import { millisecondsOf } from "../kernel/settings.ts";
import { type Embedder, embedderOf } from "../models/embedding.ts";
import { vectorStoreOf } from "./open-store.ts";
import { collectionsOf } from "./teradata/open.ts";
import { type Backlog, type Texts, VectorIndex } from "./vector-index.ts";
import type { IndexContext } from "./whole-index.ts";

export interface SearchContext extends IndexContext {
  readonly background: Background;
}

/** A search does not wait out `searchWait` for more texts than would be done by then. */
const HOPELESS_TEXTS_PER_SECOND = 150;
const SHORT_WAIT_MS = 2000;

interface Nearness {
  similarities?: Float32Array;
  hindrance?: string;
}

/** For each open store. */
const opened = new WeakMap<object, { readonly model: string; readonly index: VectorIndex }>();

function vectorIndexOf(embedder: Embedder | undefined, context: SearchContext): VectorIndex {
  const { settings, state, store, background } = context;
  const model = embedder?.id ?? "none";
  const known = opened.get(store.engine);
  if (known?.model === model) return known.index;
  const index = new VectorIndex(vectorStoreOf(settings, store.engine.location, state, model), background);
  opened.set(store.engine, { model, index });
  return index;
}

/** The cosine of the query with the text under each key, or else why there is none. */
export async function similaritiesOf(
  query: string,
  texts: Texts,
  keys: readonly string[],
  context: SearchContext,
): Promise<Nearness> {
  try {
    if (!embedsInDatabase(context)) return await compareVectors(query, texts, keys, context);
    const patience = millisecondsOf(context.settings.searchWait);
    const similarities = await collectionsOf(context).similarities(query, texts, keys, patience, context);
    const hindrance = "Teradata Vector Store is still embedding. To wait for it, run: almanac index update";
    return similarities ? { similarities } : { hindrance };
  } catch (error) {
    if (hasCode(error, "MODEL_UNAVAILABLE"))
      return { hindrance: `${error.message} To try again: almanac index update` };
    if (hasCode(error, "MODEL_OUTPUT", "INDEX_UNAVAILABLE", "TIMEOUT")) return { hindrance: error.message };
    throw error;
  }
}

function embedsInDatabase({ settings }: SearchContext): boolean {
  return settings.vectorIndex === "teradata" && settings.embeddingModel !== "none";
}

async function compareVectors(
  query: string,
  texts: Texts,
  keys: readonly string[],
  context: SearchContext,
): Promise<Nearness> {
  const embedder = await embedderOf(context);
  const index = vectorIndexOf(embedder, context);
  const patience = millisecondsOf(context.settings.searchWait);
  const waits = ({ startedAt, done, total }: Backlog): boolean => {
    const hopeless = total - done > (HOPELESS_TEXTS_PER_SECOND * patience) / 1000;
    return Date.now() - startedAt < (hopeless ? Math.min(SHORT_WAIT_MS, patience) : patience);
  };
  await index.keepOnly(texts);
  if (!embedder) return {};
  if (keys.length === 0) return { similarities: new Float32Array() };
  // First, since it fails soonest when the model cannot be had.
  const vector = await embedQuery(embedder, query, patience, context);
  const { done, total } = await index.fill(embedder, waits, context);
  if (done === total) return { similarities: await index.similarities(vector, keys) };
  const left = `${(total - done).toLocaleString("en-US")} of ${texts.size.toLocaleString("en-US")}`;
  return { hindrance: `${left} entries are not embedded yet. To finish that now, run: almanac index update` };
}

async function embedQuery(
  embedder: Embedder,
  query: string,
  wait: number,
  context: SearchContext,
): Promise<Float32Array> {
  const impatience = new AbortController();
  const late = "The embedding model is not ready yet. To wait for it, run: almanac index update";
  const timer = setTimeout(() => impatience.abort(new AlmanacError("TIMEOUT", late)), wait);
  try {
    const signal = AbortSignal.any([context.signal, impatience.signal]);
    const [vector] = await embedder.embed([query], { signal, onProgress: context.progress });
    return vector as Float32Array;
  } finally {
    clearTimeout(timer);
  }
}

/** Waits until every text has its vector. */
export async function embedAll(
  texts: Texts,
  rebuild: boolean,
  context: SearchContext,
): Promise<{ model: string | undefined; embedded: number }> {
  if (embedsInDatabase(context)) {
    const collections = collectionsOf(context);
    return { model: collections.model, embedded: await collections.update(texts, rebuild, context) };
  }
  const embedder = await embedderOf(context);
  const index = vectorIndexOf(embedder, context);
  await embedder?.forgetFailure();
  // With no texts, this only readies a local model. Before a rebuild, an endpoint too must show that it works.
  await embedder?.embed(rebuild ? ["ready"] : [], {
    signal: context.signal,
    onProgress: context.progress,
    patience: "full",
  });
  if (rebuild) await index.keepOnly(new Map());
  await index.keepOnly(texts);
  if (!embedder) return { model: undefined, embedded: 0 };
  const { done } = await index.fill(embedder, () => true, context);
  return { model: embedder.name, embedded: done };
}
