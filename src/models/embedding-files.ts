import { createWriteStream, existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, rename, rm, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";

export const TOKENIZER = "tokenizer.json";
export const TOKENIZER_CONFIG = "tokenizer_config.json";
export const POOLING = "1_Pooling/config.json";
/** The first that is there is used. */
export const WEIGHTS = ["onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx"];

const DAY_MS = 86_400_000;

export function weightsIn(folder: string): string | undefined {
  return WEIGHTS.map((file) => join(folder, file)).find((path) => existsSync(path));
}

/** Where a model of the hub is kept. */
export function cachedFolderOf(model: string): string {
  const { XDG_CACHE_HOME, LOCALAPPDATA } = process.env;
  const usual = process.platform === "darwin" ? join(homedir(), "Library", "Caches") : join(homedir(), ".cache");
  return join(XDG_CACHE_HOME || LOCALAPPDATA || usual, "almanac", "models", model.replace("/", "--"));
}

export interface Download {
  /** What the names of the model's files are added to. */
  readonly url: string;
  /** How long the hub may take over its first answer, and how long it may fall silent later. In milliseconds. */
  readonly firstTimeout: number;
  readonly timeout: number;
}

type Report = (bytes: number, total: number) => void;

/** The folder appears whole or not at all, also when several programs fetch it at once. */
export async function download(
  folder: string,
  { url, firstTimeout, timeout }: Download,
  report: Report,
): Promise<void> {
  const drafts = join(dirname(folder), ".drafts");
  await mkdir(drafts, { recursive: true });
  await removeAbandoned(drafts);
  const draft = await mkdtemp(join(drafts, "model-"));
  const fetchFirst = async (files: readonly string[], silence: number, onBytes?: Report): Promise<boolean> => {
    for (const file of files) if (await fetchFile(`${url}/${file}`, join(draft, file), silence, onBytes)) return true;
    return false;
  };
  try {
    const whole =
      (await fetchFirst([TOKENIZER_CONFIG], firstTimeout)) &&
      (await fetchFirst([TOKENIZER], timeout)) &&
      (await fetchFirst(WEIGHTS, timeout, report));
    if (!whole) throw new Error("it has no public model of that name with a tokenizer and ONNX weights");
    await fetchFirst([POOLING], timeout);
    await rename(draft, folder).catch((error: unknown) => {
      if (!existsSync(folder)) throw error;
    });
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}

async function removeAbandoned(drafts: string): Promise<void> {
  for (const name of await readdir(drafts)) {
    const made = await stat(join(drafts, name)).catch(() => undefined);
    if (made && made.mtimeMs < Date.now() - DAY_MS) await rm(join(drafts, name), { recursive: true, force: true });
  }
}

/** @returns Whether the hub has the file. */
async function fetchFile(url: string, path: string, silence: number, report?: Report): Promise<boolean> {
  const stop = new AbortController();
  const timer = setTimeout(() => stop.abort(new Error(`it was silent for ${silence / 1000} s`)), silence);
  try {
    const { ok, status, headers, body } = await fetch(url, { signal: stop.signal });
    if (!ok || !body) {
      await body?.cancel();
      // The hub answers 401 for a model that does not exist.
      if ([401, 403, 404].includes(status)) return false;
      throw new Error(`it answered ${status}`);
    }
    await mkdir(dirname(path), { recursive: true });
    await pipeline(async function* () {
      let bytes = 0;
      for await (const chunk of body as AsyncIterable<Uint8Array>) {
        timer.refresh();
        bytes += chunk.length;
        report?.(bytes, Number(headers.get("content-length") ?? 0));
        yield chunk;
      }
    }, createWriteStream(path));
    return true;
  } finally {
    clearTimeout(timer);
  }
}
