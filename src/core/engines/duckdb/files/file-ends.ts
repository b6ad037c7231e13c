import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { toAlmanacError } from "../../../../kernel/errors.ts";

export interface FilePart {
  readonly bytes: Uint8Array;
  /** Whether these are all of the file's bytes. */
  readonly whole: boolean;
}

export function readHead(path: string, length: number): FilePart {
  return readPart(path, length, "head");
}

export function readTail(path: string, length: number): Uint8Array {
  return readPart(path, length, "tail").bytes;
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
