// Runs in a thread of its own, so that neither loading the model nor running it holds up the caller's event loop.
import { existsSync } from "node:fs";
import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { parentPort, workerData } from "node:worker_threads";
import { Tokenizer } from "@huggingface/tokenizers";
import { env, InferenceSession, Tensor } from "onnxruntime-web";
import {
  type Download,
  download,
  POOLING,
  TOKENIZER,
  TOKENIZER_CONFIG,
  WEIGHTS,
  weightsIn,
} from "./embedding-files.ts";

export interface ModelPlace {
  readonly folder: string;
  /** Where to fetch it from if the folder is not there. */
  readonly hub: Download | undefined;
}

export interface WorkerRequest {
  readonly id: number;
  readonly texts: readonly string[];
}

export type WorkerReply =
  | { readonly kind: "vectors"; readonly id: number; readonly vectors: Float32Array[] }
  | { readonly kind: "download"; readonly megabytes: number; readonly total: number }
  | { readonly kind: "failure"; readonly stage: "download" | "load"; readonly reason: string };

/** Time grows with length, and the start of a text says most about it. */
const MOST_TOKENS = 128;

/** The package's own types do not resolve the way that Node resolves modules. */
const TypedTokenizer = Tokenizer as new (model: object, config: object) => { encode(text: string): { ids: number[] } };

const reply = (message: WorkerReply): void => parentPort?.postMessage(message);

async function load(folder: string): Promise<(text: string) => Promise<Float32Array>> {
  const weights = weightsIn(folder);
  if (weights === undefined) throw new Error(`it has none of ${WEIGHTS.join(", ")}`);
  const readJson = async (file: string): Promise<Record<string, unknown>> =>
    JSON.parse(await readFile(join(folder, file), "utf8")) as Record<string, unknown>;
  const tokenizer = new TypedTokenizer(await readJson(TOKENIZER), await readJson(TOKENIZER_CONFIG));
  const firstOnly = existsSync(join(folder, POOLING)) && (await readJson(POOLING)).pooling_mode_cls_token === true;
  env.logLevel = "error";
  env.wasm.numThreads = 1;
  // The build puts the runtime's two files beside this one.
  env.wasm.wasmPaths = new URL("./", import.meta.url).href;
  const session = await InferenceSession.create(await readFile(weights));

  // One text at a time: a quantized model scales a batch as a whole, so a vector would depend on its neighbours.
  return async (text) => {
    const { ids } = tokenizer.encode(text);
    const tokens = ids.length > MOST_TOKENS ? [...ids.slice(0, MOST_TOKENS - 1), ...ids.slice(-1)] : ids;
    const inputOf = (name: string): Tensor => {
      const values = name === "input_ids" ? tokens : tokens.map(() => Number(name === "attention_mask"));
      return new Tensor("int64", BigInt64Array.from(values, BigInt), [1, tokens.length]);
    };
    const outputs = await session.run(Object.fromEntries(session.inputNames.map((name) => [name, inputOf(name)])));
    const { data, dims } = (outputs.sentence_embedding ?? Object.values(outputs)[0]) as Tensor;
    const width = dims.at(-1) ?? 0;
    return sumOfRows((data as Float32Array).subarray(0, firstOnly ? width : undefined), width);
  };
}

/** Points the same way as their mean. */
function sumOfRows(rows: Float32Array, width: number): Float32Array {
  const sum = new Float32Array(width);
  for (let at = 0; at < rows.length; at += 1) sum[at % width] = (sum[at % width] as number) + (rows[at] as number);
  return sum;
}

function fail(stage: "download" | "load", error: unknown): void {
  const { message, cause } = error instanceof Error ? error : new Error(String(error));
  reply({ kind: "failure", stage, reason: (cause instanceof Error && cause.message) || message });
}

async function serve({ folder, hub }: ModelPlace): Promise<void> {
  try {
    let reported = -1;
    const report = (bytes: number, total: number): void => {
      const megabytes = Math.round(bytes / 1e6);
      if (megabytes > reported) reply({ kind: "download", megabytes, total: Math.round(total / 1e6) });
      reported = megabytes;
    };
    if (hub && !existsSync(folder)) await download(folder, hub, report);
  } catch (error) {
    return fail("download", error);
  }
  try {
    const embed = await load(folder);
    let queue = Promise.resolve();
    parentPort?.on("message", ({ id, texts }: WorkerRequest) => {
      queue = queue
        .then(async () => {
          const vectors = [];
          for (const text of texts) vectors.push(await embed(text));
          reply({ kind: "vectors", id, vectors });
        })
        .catch((error: unknown) => fail("load", error));
    });
  } catch (error) {
    // What came may have been a proxy's login page. Without it, the next attempt fetches the model again.
    if (hub) await rm(folder, { recursive: true, force: true });
    fail("load", error);
  }
}

await serve(workerData as ModelPlace);
