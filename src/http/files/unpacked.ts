import { createReadStream } from "node:fs";
import { basename } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { AlmanacError } from "../../kernel/errors.ts";
import type { BodyAllowance } from "../allowance.ts";
import type { Exchange } from "../exchange.ts";

/** A packed upload counts at the size that it unpacks to, which is measured before any of that reaches the disk. */
export async function holdUnpacked(exchange: Exchange, limit: BodyAllowance, path: string): Promise<void> {
  if (!/\.gz$/i.test(path)) return;
  let refusal: AlmanacError | undefined;
  const measure = async (chunks: AsyncIterable<Buffer>): Promise<void> => {
    let size = 0;
    for await (const chunk of chunks) {
      size += chunk.length;
      refusal = limit.hold(exchange, size);
      if (refusal) return;
    }
  };
  await pipeline(createReadStream(path), createGunzip({ chunkSize: 1 << 20 }), measure, {
    signal: exchange.signal,
  }).catch((error: NodeJS.ErrnoException) => {
    // The file's reader stops at the same broken byte, and says so.
    if (!refusal && !error.code?.startsWith("Z_")) throw error;
  });
  if (refusal)
    throw new AlmanacError(refusal.code, `${basename(path)} counts at its unpacked size. ${refusal.message}`);
}
