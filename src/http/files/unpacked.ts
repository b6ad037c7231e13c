import { createReadStream } from "node:fs";
import { basename } from "node:path";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { AlmanacError, hasCode } from "../../kernel/errors.ts";
import type { BodyAllowance } from "../allowance.ts";
import type { Exchange } from "../exchange.ts";

type Check = (bytes: number) => void;

const PARQUET_MARK = "PAR1";

/** A packed upload counts at the size that it unpacks to, which is measured before any of that reaches the disk. */
export async function holdUnpacked(exchange: Exchange, limit: BodyAllowance, path: string): Promise<void> {
  const check: Check = (bytes) => {
    const refusal = limit.hold(exchange, bytes);
    if (refusal)
      throw new AlmanacError(refusal.code, `${basename(path)} counts at its unpacked size. ${refusal.message}`);
  };
  // By its content, since the "format" option can make a file of any name Parquet.
  const opening = await buffer(createReadStream(path, { end: PARQUET_MARK.length - 1 }));
  if (opening.toString() === PARQUET_MARK) await checkParquet(path, check, exchange.signal);
  else if (/\.gz$/i.test(path)) await checkGzip(path, check, exchange.signal);
}

async function checkGzip(path: string, check: Check, signal: AbortSignal): Promise<void> {
  let refusal: unknown;
  const measure = async (chunks: AsyncIterable<Buffer>): Promise<void> => {
    let size = 0;
    for await (const chunk of chunks) {
      try {
        check((size += chunk.length));
      } catch (error) {
        refusal = error;
        return;
      }
    }
  };
  await pipeline(createReadStream(path), createGunzip({ chunkSize: 1 << 20 }), measure, { signal }).catch(
    (error: NodeJS.ErrnoException) => {
      // The file's reader stops at the same broken byte, and says so.
      if (!refusal && !error.code?.startsWith("Z_")) throw error;
    },
  );
  if (refusal) throw refusal;
}

async function checkParquet(path: string, check: Check, signal: AbortSignal): Promise<void> {
  const { withLocalEngine } = await import("../../core/engines/duckdb/local-engine.ts");
  const { measureParquet } = await import("../../core/engines/duckdb/files/parquet-size.ts");
  const access = { files: [path], memoryLimit: "1GB", threads: 1, signal };
  await withLocalEngine(access, (local) => measureParquet(local, path, check)).catch((error: unknown) => {
    // The file's reader meets the same fault, and words it.
    if (!hasCode(error, "QUERY_FAILED", "INVALID_SQL", "IO_ERROR")) throw error;
  });
}
