import { once } from "node:events";
import { createReadStream } from "node:fs";
import { type FileHandle, open, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { addAbortSignal, Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { z } from "zod";
import { AlmanacError, messageOf, throwIfCancelled, toAlmanacError } from "../../kernel/errors.ts";
import type { CallContext } from "../../kernel/operation.ts";
import { newScratchFolder } from "../../kernel/scratch.ts";
import { plural } from "../../kernel/text.ts";
import type { FileOptions } from "../files/formats.ts";
import { gunzipFile } from "../files/gunzip.ts";
import { rowSpeller } from "./row-json.ts";

/** Objects, one a row; or the pieces of a file, as a stream gives them. */
export type GivenRows = Iterable<object | string> | AsyncIterable<object | string>;

const isIterable = (value: unknown): boolean =>
  typeof value === "object" && value !== null && (Symbol.iterator in value || Symbol.asyncIterator in value);

/** The rows are checked as they are read, since an iterable can be read only once. JSON can only hold a list. */
export const rowsInput = z
  .unknown()
  .refine(
    isIterable,
    "must be a list of rows, an iterable or a stream. A job keeps no rows, so it cannot resume their load",
  )
  .meta({ type: "array", items: { type: "object" } }) as z.ZodType<GivenRows, GivenRows>;

const LABEL = '"rows"';
const WRITE_AT_CHARACTERS = 1 << 18;

type Format = NonNullable<FileOptions["format"]>;
type Options = FileOptions & { readonly badRows?: string };
type Context = Pick<CallContext, "signal" | "progress">;

/**
 * Writes the rows to a private file for the length of `work`, so that they load as any file does. The store is not
 * held while they arrive.
 *
 * @param work - Gets no file when there were no rows.
 */
export async function withSpooled<T>(
  rows: GivenRows,
  options: Options,
  context: Context,
  work: (spool: { path: string; format: Format } | undefined) => Promise<T>,
): Promise<T> {
  const folder = await newScratchFolder("rows");
  const path = join(folder, "rows");
  const ended = new AbortController();
  let areObjects = false;
  try {
    const file = await open(path, "w");
    if (rows instanceof Readable) addAbortSignal(context.signal, rows);
    // An iterable that is waiting for its next row cannot be interrupted, only left.
    const cancelled = once(context.signal, "abort", { signal: ended.signal }).then(() => undefined);
    const found = await Promise.race([spool(rows, file, options, context), cancelled])
      .catch((error: unknown) => {
        throwIfCancelled(context.signal);
        throw asCallersFault(error);
      })
      .finally(() => file.close());
    throwIfCancelled(context.signal);
    areObjects = found === "objects";
    if (found === undefined) return await work(undefined);
    if (found === "objects") return await work({ path, format: "jsonl" });
    if (await isGzip(path)) await unpack(path, context.signal);
    return await work({ path, format: options.format ?? formatOf(await startOf(path)) });
  } catch (error) {
    if (!(error instanceof AlmanacError && error.message.includes(path))) throw error;
    const { file: _file, ...details } = error.details;
    const message = areObjects ? error.message.replaceAll(`${path}, line`, `${path}, row`) : error.message;
    throw new AlmanacError(error.code, message.replaceAll(path, LABEL), details);
  } finally {
    ended.abort();
    await rm(folder, { recursive: true, force: true });
  }
}

/** What an iterable throws is no bug of ours. */
function asCallersFault(error: unknown): AlmanacError {
  const coded = toAlmanacError(error);
  if (coded.code !== "INTERNAL") return coded;
  const cause = messageOf(error);
  return new AlmanacError("INVALID_INPUT", `Reading ${LABEL} failed: ${cause}. Nothing was loaded.`, {}, error);
}

async function spool(
  rows: GivenRows,
  file: FileHandle,
  options: Options,
  { signal, progress }: Context,
): Promise<"objects" | "bytes" | undefined> {
  const spell = rowSpeller(options.types, options.badRows === "setAside");
  let [count, bytes, lines] = [0, 0, ""];
  for await (const item of rows instanceof Uint8Array ? [rows] : rows) {
    throwIfCancelled(signal);
    // A list of texts is more likely a mistake than the pieces of a file.
    const isPiece = item instanceof Uint8Array || (typeof item === "string" && Symbol.asyncIterator in rows);
    if (isPiece && count === 0) {
      const piece = Buffer.from(item);
      await file.writeFile(piece);
      bytes += piece.length;
      progress({ done: 0, total: 1, message: `Received ${plural(bytes, "byte")}` });
      continue;
    }
    if (bytes > 0) throw new AlmanacError("INVALID_INPUT", `${LABEL} gave bytes, then a row. Give one or the other.`);
    lines += spell(item, ++count);
    if (lines.length < WRITE_AT_CHARACTERS) continue;
    await file.writeFile(lines);
    lines = "";
    // The last unit is the load itself.
    const [done, total] = Array.isArray(rows) ? [count, rows.length + 1] : [0, 1];
    progress({ done, total, message: `Received ${plural(count, "row")}` });
  }
  await file.writeFile(lines);
  if (count > 0) return "objects";
  return bytes > 0 ? "bytes" : undefined;
}

async function startOf(path: string): Promise<Buffer> {
  return buffer(createReadStream(path, { end: 255 }));
}

async function isGzip(path: string): Promise<boolean> {
  return (await startOf(path)).toString("hex").startsWith("1f8b");
}

async function unpack(path: string, signal: AbortSignal): Promise<void> {
  const packed = `${path}.gz`;
  await rename(path, packed);
  await gunzipFile(packed, path, signal, `${LABEL} is not a complete gzip stream. Nothing was loaded. Send it again.`);
}

function formatOf(start: Buffer): Format {
  const text = start.toString();
  if (text.startsWith("PAR1")) return "parquet";
  return /^\s*(\{|\[\s*(\{|$))/.test(text) ? "jsonl" : "csv";
}
