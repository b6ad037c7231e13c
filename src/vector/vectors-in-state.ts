import { randomUUID } from "node:crypto";
import { z } from "zod";
import { inChunks } from "../kernel/collections.ts";
import { AlmanacError } from "../kernel/errors.ts";
import { VECTORS, type WorkingState } from "../kernel/working-state.ts";
import { cosine } from "../models/embedding.ts";
import type { VectorStore } from "./vector-store.ts";

const PAGE_SIZE = 256;
/** Each edit adds a small page. Past this many, they are merged. */
const MOST_SMALL_PAGES = 16;

const StoredPage = z.object({ model: z.string(), keys: z.array(z.string()).min(1), floats: z.string() });

interface Page {
  readonly model: string;
  readonly vectors: readonly (readonly [key: string, vector: Float32Array])[];
}

/** Vectors in the store's working state. Pages are added and removed but never edited, so programs need no lock. */
export class VectorsInState implements VectorStore {
  readonly #state: WorkingState;
  readonly #model: string;
  readonly #pages = new Map<string, Page>();
  #vectors = new Map<string, Float32Array>();

  constructor(state: WorkingState, model: string) {
    this.#state = state;
    this.#model = model;
  }

  async keepOnly(keys: ReadonlySet<string>): Promise<Set<string>> {
    await this.#readPages();
    for (const model of new Set([...this.#pages.values()].map((page) => page.model))) await this.#tidy(model, keys);
    const own = [...this.#pages.values()].filter(({ model }) => model === this.#model);
    this.#vectors = new Map(own.flatMap(({ vectors }) => vectors));
    return new Set(this.#vectors.keys());
  }

  async add(vectors: ReadonlyMap<string, Float32Array>): Promise<void> {
    for (const [key, vector] of vectors) this.#vectors.set(key, vector);
    await this.#write({ model: this.#model, vectors: [...vectors] });
  }

  holds(count: number): Promise<boolean> {
    return Promise.resolve(this.#vectors.size >= count);
  }

  async size(): Promise<number | undefined> {
    for (const name of await this.#state.keys(VECTORS)) {
      const page = decode(await this.#state.get(VECTORS, name));
      if (page?.model === this.#model) return page.vectors[0]?.[1].length;
    }
    return undefined;
  }

  similarities(query: Float32Array, keys: readonly string[]): Promise<Float32Array> {
    const similarityOf = (key: string): number => {
      const vector = this.#vectors.get(key);
      if (!vector || vector.length === query.length) return vector ? cosine(query, vector) : 0;
      throw new AlmanacError(
        "MODEL_OUTPUT",
        `The embedding model now gives ${query.length} numbers where it gave ${vector.length}. Embed everything again with: almanac index update --rebuild`,
      );
    };
    return Promise.resolve(Float32Array.from(keys, similarityOf));
  }

  async #readPages(): Promise<void> {
    const names = new Set(await this.#state.keys(VECTORS));
    for (const name of this.#pages.keys()) if (!names.has(name)) this.#pages.delete(name);
    for (const name of names) {
      const page = this.#pages.get(name) ?? decode(await this.#state.get(VECTORS, name));
      if (page) this.#pages.set(name, page);
      else await this.#state.remove(VECTORS, name);
    }
  }

  /** Writes again the pages with a text that is gone, or that an earlier page has too. */
  async #tidy(model: string, keys: ReadonlySet<string>): Promise<void> {
    const unseen = new Set(keys);
    const pages = [...this.#pages]
      .filter(([, page]) => page.model === model)
      .toSorted(([a], [b]) => (a < b ? -1 : 1))
      .map(([name, { vectors }]) => ({
        name,
        size: vectors.length,
        kept: vectors.filter(([key]) => unseen.delete(key)),
      }));
    const merging = pages.filter(({ size }) => size < PAGE_SIZE / 2).length > MOST_SMALL_PAGES;
    const spoilt = pages.filter(({ size, kept }) => kept.length < size || (merging && size < PAGE_SIZE / 2));
    await this.#write({ model, vectors: spoilt.flatMap(({ kept }) => kept) });
    for (const { name } of spoilt) {
      await this.#state.remove(VECTORS, name);
      this.#pages.delete(name);
    }
  }

  async #write({ model, vectors: all }: Page): Promise<void> {
    for (const vectors of inChunks(all, PAGE_SIZE)) {
      const name = randomUUID();
      await this.#state.put(VECTORS, name, encode({ model, vectors }));
      this.#pages.set(name, { model, vectors });
    }
  }
}

function encode({ model, vectors }: Page): z.infer<typeof StoredPage> {
  const bytes = vectors.map(([, { buffer, byteOffset, byteLength }]) => Buffer.from(buffer, byteOffset, byteLength));
  return { model, keys: vectors.map(([key]) => key), floats: Buffer.concat(bytes).toString("base64") };
}

/** `undefined` for a page that is damaged, whose texts are then embedded again. */
function decode(stored: unknown): Page | undefined {
  const { data } = StoredPage.safeParse(stored);
  if (!data) return undefined;
  const { buffer } = new Uint8Array(Buffer.from(data.floats, "base64"));
  const width = buffer.byteLength / Float32Array.BYTES_PER_ELEMENT / data.keys.length;
  if (!Number.isInteger(width) || width === 0) return undefined;
  const floats = new Float32Array(buffer);
  return {
    model: data.model,
    vectors: data.keys.map((key, at) => [key, floats.subarray(at * width, (at + 1) * width)]),
  };
}
