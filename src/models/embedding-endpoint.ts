import { OpenAIEmbeddings } from "@langchain/openai";
import { unlessCancelled } from "../kernel/abort.ts";
import { shortHash } from "../kernel/hash.ts";
import type { Settings } from "../kernel/settings-table.ts";
import type { RawEmbedder } from "./embedding.ts";
import { limitsOf } from "./embedding-patience.ts";
import { clientOptions, type Endpoint, endpointError } from "./endpoint.ts";

/** The most that some self-hosted servers take in one request. */
const TEXTS_PER_REQUEST = 32;

export function endpointEmbedder(endpoint: Endpoint, settings: Settings): RawEmbedder {
  const id = `${endpoint.model} at ${endpoint.url}`;
  return {
    name: endpoint.model,
    id,
    circumstances: shortHash(`${id} ${endpoint.key}`),
    batchSize: TEXTS_PER_REQUEST * settings.modelConcurrency,
    async embed(texts, options = {}) {
      const { timeout, attempts } = limitsOf(settings, options);
      const shared = clientOptions(endpoint, settings);
      // The client takes no signal. This one ends its other requests, and their retries, when the call is over.
      const over = new AbortController();
      const client = new OpenAIEmbeddings({
        ...shared,
        timeout,
        maxRetries: attempts - 1,
        batchSize: TEXTS_PER_REQUEST,
        // The default, base64, is misread from servers that always answer with numbers.
        encodingFormat: "float",
        onFailedAttempt: (error: unknown) =>
          over.signal.aborted ? Promise.reject(error) : shared.onFailedAttempt(error),
        configuration: {
          ...shared.configuration,
          fetch: (url, init) =>
            shared.configuration.fetch(url, {
              ...init,
              signal: AbortSignal.any([over.signal, ...(init?.signal ? [init.signal] : [])]),
            }),
        },
      });
      try {
        return checked(await unlessCancelled(client.embedDocuments([...texts]), options.signal));
      } catch (error) {
        const misread = error instanceof TypeError || error instanceof SyntaxError;
        throw endpointError(misread ? "Its answer was not one vector for each text" : error, endpoint, options.signal);
      } finally {
        over.abort();
      }
    },
  };
}

function checked(vectors: readonly number[][]): Float32Array[] {
  const isSound = (vector: number[]): boolean =>
    vector.length > 0 && vector.length === vectors[0]?.length && vector.every(Number.isFinite);
  if (!vectors.every(isSound)) throw new TypeError("Not vectors");
  return vectors.map((vector) => Float32Array.from(vector));
}
