import { z } from "zod";
import { inChunks } from "../kernel/collections.ts";
import { hasCode } from "../kernel/errors.ts";
import type { ChromaApi } from "./chroma-api.ts";
import { slugOf } from "./slug.ts";
import type { VectorStore } from "./vector-store.ts";

/** The most records in one request or answer: the limit of Chroma's hosted service. */
const PAGE_SIZE = 300;
/** Past this many, a filter lets so much through that it is cheaper applied afterwards. */
const MOST_FILTERED = 5000;

const Collection = z.object({ id: z.string(), name: z.string(), dimension: z.number().nullish() });
const Records = z.object({ ids: z.array(z.string()) });
const Nearest = z.object({ ids: z.tuple([z.array(z.string())]), distances: z.tuple([z.array(z.number())]) });

/** One collection for each store and model. Stores can share a server, and no other collection is touched. */
export class VectorsInChroma implements VectorStore {
  readonly #api: ChromaApi;
  readonly #prefix: string;
  readonly #name: string;
  #id: string | undefined;

  constructor(api: ChromaApi, store: string, model: string) {
    this.#api = api;
    this.#prefix = `almanac-${slugOf(store)}-`;
    this.#name = this.#prefix + slugOf(model);
  }

  async keepOnly(keys: ReadonlySet<string>): Promise<Set<string>> {
    const api = this.#api;
    const collections = await this.#collections();
    let own: { id: string; kept: string[] } | undefined;
    for (const { id, name } of collections.filter((collection) => collection.name.startsWith(this.#prefix))) {
      const held = await allPages(
        async (offset) =>
          (await api.request("POST", `/${id}/get`, Records, { include: [], limit: PAGE_SIZE, offset })).ids,
      );
      const [kept, gone] = [held.filter((key) => keys.has(key)), held.filter((key) => !keys.has(key))];
      if (kept.length === 0 && gone.length > 0) {
        await api.request("DELETE", `/${name}`, z.unknown());
        continue;
      }
      for (const ids of inChunks(gone, PAGE_SIZE)) await api.request("POST", `/${id}/delete`, z.unknown(), { ids });
      if (name === this.#name) own = { id, kept };
    }
    this.#id = own?.id;
    return new Set(own?.kept);
  }

  async add(vectors: ReadonlyMap<string, Float32Array>): Promise<void> {
    const wanted = { name: this.#name, get_or_create: true, configuration: { hnsw: { space: "cosine" } } };
    for (const page of inChunks([...vectors], PAGE_SIZE)) {
      this.#id ??= (await this.#api.request("POST", "", Collection, wanted)).id;
      const records = { ids: page.map(([key]) => key), embeddings: page.map(([, vector]) => [...vector]) };
      await this.#api.request("POST", `/${this.#id}/upsert`, z.unknown(), records);
    }
  }

  async holds(count: number): Promise<boolean> {
    if (this.#id === undefined) return count === 0;
    try {
      return (await this.#api.request("GET", `/${this.#id}/count`, z.number())) >= count;
    } catch (error) {
      if (hasCode(error, "INDEX_UNAVAILABLE")) return false;
      throw error;
    }
  }

  async size(): Promise<number | undefined> {
    return (await this.#collections()).find(({ name }) => name === this.#name)?.dimension ?? undefined;
  }

  #collections(): Promise<z.output<typeof Collection>[]> {
    return allPages((offset) => this.#api.request("GET", `?limit=${PAGE_SIZE}&offset=${offset}`, z.array(Collection)));
  }

  async similarities(query: Float32Array, keys: readonly string[]): Promise<Float32Array> {
    if (keys.length === 0) return new Float32Array();
    const { ids, distances } = await this.#api.request("POST", `/${this.#id}/query`, Nearest, {
      query_embeddings: [[...query]],
      n_results: PAGE_SIZE,
      include: ["distances"],
      ...(keys.length <= MOST_FILTERED && { ids: [...new Set(keys)] }),
    });
    const found = new Map(ids[0].map((key, at) => [key, 1 - (distances[0][at] ?? 1)]));
    return Float32Array.from(keys, (key) => found.get(key) ?? 0);
  }
}

async function allPages<T>(pageAt: (offset: number) => Promise<T[]>): Promise<T[]> {
  const items: T[] = [];
  for (;;) {
    const page = await pageAt(items.length);
    items.push(...page);
    if (page.length < PAGE_SIZE) return items;
  }
}
