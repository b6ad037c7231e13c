import { existsSync } from "node:fs";
import { z } from "zod";
import { inChunks } from "../../kernel/collections.ts";
import { hasCode, throwIfCancelled } from "../../kernel/errors.ts";
import { shortHash } from "../../kernel/hash.ts";
import type { CallContext } from "../../kernel/operation.ts";
import { packageVersion } from "../../kernel/package-info.ts";
import { millisecondsOf } from "../../kernel/settings.ts";
import { folderState, type WorkingState } from "../../kernel/working-state.ts";
import { embedderOf } from "../../models/embedding.ts";
import { cachedFolderOf } from "../../models/embedding-files.ts";
import type { Vectors } from "./router.ts";

const COLLECTION = "example-vectors";
/** No skill can have this name. */
const WEIGHTS = "fitted weights";
const Stored = z.object({ hash: z.string(), floats: z.string() });

function decode(floats: string, width: number): Float32Array[] {
  const all = new Float32Array(new Uint8Array(Buffer.from(floats, "base64")).buffer);
  return Array.from({ length: all.length / width }, (_, at) => all.subarray(at * width, (at + 1) * width));
}

const encode = (vectors: readonly Float32Array[]): string =>
  Buffer.concat(vectors.map((one) => Buffer.from(one.buffer, one.byteOffset, one.byteLength))).toString("base64");

/**
 * Vectors for one question. Those of each skill's examples, and the weights fitted to them, are kept beside a downloaded model, where every store finds
 * them, and else in the working state. After `searchWait` the question does without, and the next one goes on from there.
 */
export async function vectorsOf(context: CallContext): Promise<Vectors | undefined> {
  const embedder = await embedderOf(context);
  if (!embedder) return undefined;
  const patience = millisecondsOf(context.settings.searchWait);
  const deadline = Date.now() + patience;
  const folder = cachedFolderOf(embedder.name);
  let width = 0;

  const embed = async (texts: readonly string[], signal: AbortSignal): Promise<Float32Array[] | undefined> => {
    try {
      return await embedder.embed(texts, { signal, onProgress: context.progress });
    } catch (error) {
      throwIfCancelled(context.signal);
      if (signal.aborted || hasCode(error, "MODEL_UNAVAILABLE", "MODEL_OUTPUT", "TIMEOUT")) return undefined;
      throw error;
    }
  };

  const cache = (): WorkingState => (existsSync(folder) ? folderState(folder, folder) : context.state);

  const kept = async (name: string, hash: string, length: number): Promise<string | undefined> => {
    const { data } = Stored.safeParse(await cache().get(COLLECTION, name));
    const isWhole = data && Buffer.byteLength(data.floats, "base64") === length * Float32Array.BYTES_PER_ELEMENT;
    return isWhole && data.hash === hash ? data.floats : undefined;
  };

  const ofSet = async (name: string, texts: readonly string[]): Promise<Float32Array[] | undefined> => {
    const hash = shortHash(JSON.stringify([embedder.id, width, texts]));
    const floats = await kept(name, hash, texts.length * width);
    if (floats !== undefined) return decode(floats, width);
    if (Date.now() > deadline) return undefined;
    const vectors: Float32Array[] = [];
    for (const batch of inChunks(texts, embedder.batchSize)) {
      context.progress({ done: vectors.length, total: texts.length, message: "Learning to route questions, once" });
      const found = await embed(batch, context.signal);
      if (!found) return undefined;
      vectors.push(...found);
    }
    await cache().put(COLLECTION, name, { hash, floats: encode(vectors) });
    return vectors;
  };

  return {
    model: embedder.id,
    async of(text) {
      const [vector] = (await embed([text], AbortSignal.any([context.signal, AbortSignal.timeout(patience)]))) ?? [];
      width = vector?.length ?? 0;
      return vector;
    },
    async ofSets(sets) {
      const all: Float32Array[] = [];
      for (const [name, texts] of sets) {
        const vectors = await ofSet(name, texts);
        if (!vectors) return undefined;
        all.push(...vectors);
      }
      return all;
    },
    async weights(examples, length, fit) {
      const hash = shortHash(JSON.stringify([packageVersion, embedder.id, examples]));
      const floats = await kept(WEIGHTS, hash, length);
      const [weights = fit()] = floats === undefined ? [] : decode(floats, length);
      if (floats === undefined) await cache().put(COLLECTION, WEIGHTS, { hash, floats: encode([weights]) });
      return weights;
    },
  };
}
