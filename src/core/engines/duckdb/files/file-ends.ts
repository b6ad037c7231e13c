import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { constants, gunzipSync } from "node:zlib";
import { AlmanacError, toAlmanacError } from "../../../../kernel/errors.ts";

/** Deflate packs at most 1,032 to 1, which bounds what this many bytes can unpack to. */
const MAX_GZIP_BYTES = 65_536;

export interface FilePart {
  readonly bytes: Uint8Array;
  /** Whether these are all of the file's bytes. */
  readonly whole: boolean;
}

export function isGzip(path: string): boolean {
  return /\.gz$/i.test(path);
}

/** The first `length` bytes, unpacked. */
export function readHead(path: string, length: number): FilePart {
  if (!isGzip(path)) return readPart(path, length, "head");
  const packed = readPart(path, Math.min(length, MAX_GZIP_BYTES), "head");
  try {
    const bytes = gunzipSync(packed.bytes, packed.whole ? {} : { finishFlush: constants.Z_SYNC_FLUSH });
    return { bytes: bytes.subarray(0, length), whole: packed.whole && bytes.length <= length };
  } catch (error) {
    const message = `${path} is not a complete gzip file. Fetch it again, or drop the .gz from its name.`;
    throw new AlmanacError("INVALID_FILE", message, { file: path }, error);
  }
}

/** The last `length` bytes. A gzip file cannot be read from its end. */
export function readTail(path: string, length: number): Uint8Array | undefined {
  return isGzip(path) ? undefined : readPart(path, length, "tail").bytes;
}

function readPart(path: string, length: number, end: "head" | "tail"): FilePart {
  let file: number | undefined;
  try {
    file = openSync(path, "r");
    const { size } = fstatSync(file);
    const bytes = Buffer.allocUnsafe(Math.min(size, length));
    const read = readSync(file, bytes, 0, bytes.length, end === "head" ? 0 : size - bytes.length);
    return { bytes: bytes.subarray(0, read), whole: size <= length };
  } catch (error) {
    throw toAlmanacError(error);
  } finally {
    if (file !== undefined) closeSync(file);
  }
}
