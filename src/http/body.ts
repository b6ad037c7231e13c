import { isUtf8 } from "node:buffer";
import { createWriteStream } from "node:fs";
import { finished } from "node:stream/promises";
import { AlmanacError, throwIfCancelled } from "../kernel/errors.ts";
import { plural } from "../kernel/text.ts";
import type { BodyAllowance } from "./allowance.ts";
import { type Exchange, JSON_TYPE } from "./exchange.ts";
import { HttpError } from "./failure.ts";

export const NESTING_LIMIT = 64;
/** A value of two bytes can take a hundred in memory, so the size of a body does not bound that. */
export const VALUE_LIMIT = 10_000_000;

export function unsupportedBody(message: string): HttpError {
  return new HttpError("INVALID_INPUT", message, { status: 415 });
}

/** Hands the body over chunk by chunk. A stream pipeline would destroy the request on failure, and the answer with it. */
function receive(exchange: Exchange, limit: BodyAllowance, take: (chunk: Buffer) => void): Promise<void> {
  const { request, response, signal } = exchange;
  const { expect, "content-length": length, "content-encoding": encoding = "identity" } = request.headers;
  throwIfCancelled(signal);
  if (encoding !== "identity") throw unsupportedBody("The body must not be compressed. Drop Content-Encoding.");
  // Only what has come is held: to declare a length must not take room from others.
  const refusal = limit.refusal(exchange, Number(length ?? 0));
  if (refusal) throw refusal;
  if (expect !== undefined) response.writeContinue();
  return new Promise((resolve, reject) => {
    let size = 0;
    const refuse = (error: unknown): void => {
      exchange.heardAt = undefined;
      request.off("data", onData);
      reject(error);
    };
    const onData = (chunk: Buffer): void => {
      exchange.heardAt = performance.now();
      size += chunk.length;
      const noRoom = limit.hold(exchange, size);
      if (noRoom) refuse(noRoom);
      else take(chunk);
    };
    exchange.onStop = refuse;
    exchange.heardAt = performance.now();
    request.on("data", onData).on("end", () => {
      exchange.heardAt = undefined;
      resolve();
    });
  });
}

/**
 * The bytes of a body that is declared as JSON, in UTF-8, and within the limits. A web page cannot declare that type
 * without asking the server first, so no form and no plain text gets further.
 */
export async function readJsonBytes(exchange: Exchange, limit: BodyAllowance): Promise<Buffer> {
  if (exchange.contentType !== JSON_TYPE) {
    throw unsupportedBody(`The body must be JSON. Send it with the header "Content-Type: ${JSON_TYPE}".`);
  }
  const chunks: Buffer[] = [];
  await receive(exchange, limit, (chunk) => chunks.push(chunk));
  const bytes = chunks.length === 1 && chunks[0] ? chunks[0] : Buffer.concat(chunks);
  if (!isUtf8(bytes)) throw new AlmanacError("INVALID_INPUT", "The body is not UTF-8. Encode it so.");
  const weight = Math.floor((limit.bytes * countValues(bytes)) / VALUE_LIMIT);
  const refusal = limit.hold(exchange, Math.max(bytes.length, weight));
  if (refusal) throw refusal;
  return bytes;
}

export async function readJson(exchange: Exchange, limit: BodyAllowance): Promise<unknown> {
  const bytes = await readJsonBytes(exchange, limit);
  return bytes.length === 0 ? {} : parseJson(bytes.toString(), "The body");
}

export function parseJson(text: string, subject: string): unknown {
  try {
    // PowerShell and Notepad begin their files with a byte order mark.
    return JSON.parse(text.startsWith("\ufeff") ? text.slice(1) : text);
  } catch (error) {
    throw new AlmanacError("INVALID_INPUT", `${subject} is not JSON: ${(error as Error).message}.`);
  }
}

const [QUOTE, BACKSLASH, COMMA, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('"\\,[]{}');

/** Refuses too many, or too deep, before parsing, which would run out of memory, as what walks the value would of stack. */
function countValues(json: Buffer): number {
  let depth = 0;
  let values = 0;
  let inText = false;
  for (let index = 0; index < json.length; index++) {
    const byte = json[index];
    if (byte === QUOTE) inText = !inText;
    else if (inText) index += byte === BACKSLASH ? 1 : 0;
    else if (byte === COMMA) values += 1;
    else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) depth -= 1;
    else if (byte === OPEN_LIST || byte === OPEN_OBJECT) {
      values += 1;
      if (++depth > NESTING_LIMIT) {
        throw new AlmanacError("LIMIT_EXCEEDED", `The body nests more than ${NESTING_LIMIT} levels deep. Flatten it.`);
      }
    }
  }
  if (values > VALUE_LIMIT) {
    throw new AlmanacError("LIMIT_EXCEEDED", `The body has over ${plural(VALUE_LIMIT, "value")}. Send less at a time.`);
  }
  return values;
}

/** Takes the body no faster than the disk does. */
export async function saveBody(exchange: Exchange, limit: BodyAllowance, path: string): Promise<void> {
  const { request } = exchange;
  const file = createWriteStream(path, { flags: "wx", mode: 0o600, highWaterMark: 2 ** 20 });
  file.on("drain", () => request.resume());
  const written = finished(file);
  try {
    await Promise.race([written, receive(exchange, limit, (chunk) => file.write(chunk) || request.pause())]);
  } finally {
    file.end();
    await written;
  }
}
