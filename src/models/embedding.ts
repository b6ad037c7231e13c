import { AlmanacError, hasCode } from "../kernel/errors.ts";
import type { CallContext, Progress } from "../kernel/operation.ts";
import type { Settings } from "../kernel/settings-table.ts";

export const DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2";
const PAUSE_MINUTES = 10;
const FAILURES = "embedding-failure";

export interface EmbedOptions {
  readonly signal?: AbortSignal | undefined;
  /** Hears of the model's download. */
  readonly onProgress?: ((progress: Progress) => void) | undefined;
  /**
   * `"little"`, the default, is for a caller who can do without: a silent server gets a few seconds. `"full"` keeps to
   * modelTimeout and modelAttempts.
   */
  readonly patience?: "little" | "full";
}

export interface Embedder {
  /** The model's name, for people. */
  readonly name: string;
  /** Vectors can be compared only if this was the same when they were made. */
  readonly id: string;
  /** How many texts to give it at a time to keep it busy. */
  readonly batchSize: number;
  /**
   * One vector of length 1 for each text, so that a dot product is a cosine.
   *
   * @throws {AlmanacError} `MODEL_UNAVAILABLE`. For some minutes after that, calls fail at once, in every program.
   */
  embed(texts: readonly string[], options?: EmbedOptions): Promise<Float32Array[]>;
  /** Lets the next call try a model that failed a moment ago. */
  forgetFailure(): Promise<void>;
}

interface Failure {
  readonly id: string;
  readonly message: string;
  readonly until: number;
}

/** The embedder that the settings ask for; `undefined` when they turn embeddings off. It loads on first use. */
export async function embedderOf({
  settings,
  state,
}: Pick<CallContext, "settings" | "state">): Promise<Embedder | undefined> {
  if (settings.embeddingModel === "none") return undefined;
  const { circumstances, ...embedder } = await rawEmbedderOf(settings);
  return {
    ...embedder,
    forgetFailure: () => state.remove(FAILURES, "last"),
    async embed(texts, options = {}) {
      const failure = (await state.get(FAILURES, "last")) as Failure | undefined;
      if (failure?.id === circumstances && failure.until > Date.now()) {
        throw new AlmanacError("MODEL_UNAVAILABLE", failure.message);
      }
      try {
        return (await embedder.embed(texts, options)).map(normalized);
      } catch (error) {
        if (hasCode(error, "MODEL_UNAVAILABLE")) {
          const until = Date.now() + PAUSE_MINUTES * 60_000;
          await state.put(FAILURES, "last", { id: circumstances, message: error.message, until } satisfies Failure);
        }
        throw error;
      }
    },
  };
}

export interface RawEmbedder extends Omit<Embedder, "forgetFailure"> {
  /** Changes with whatever might mend a failure, such as another key or a model that has arrived. */
  readonly circumstances: string;
}

/** It remembers no failure, and its vectors may be of any length. */
export async function rawEmbedderOf(settings: Settings): Promise<RawEmbedder> {
  const { embeddingModel: model, embeddingUrl: url, embeddingKey: key } = settings;
  if (url === undefined) return (await import("./embedding-local.ts")).localEmbedder(model ?? DEFAULT_MODEL, settings);
  if (model === undefined) {
    throw new AlmanacError(
      "INVALID_SETTING",
      `"embeddingUrl" is set, so "embeddingModel" must name a model there, such as text-embedding-3-small.`,
    );
  }
  return (await import("./embedding-endpoint.ts")).endpointEmbedder({ model, url, key }, settings);
}

function normalized(vector: Float32Array): Float32Array {
  const length = Math.sqrt(cosine(vector, vector)) || 1;
  return vector.map((value) => value / length);
}

/** Of two vectors from one embedder. */
export function cosine(a: Float32Array, b: Float32Array): number {
  let sum = 0;
  for (let at = 0; at < a.length; at += 1) sum += (a[at] as number) * (b[at] as number);
  return sum;
}
